common-none = none
common-list = { LIST($items, separator: ", ", last: " and ") }
common-clauses = { $clauses }
common-duration =
    { $count } { $unit ->
        [day] day
        [hour] hour
        [minute] minute
       *[second] second
    }{ $count ->
        [1] { "" }
       *[other] s
    }
common-about = { $name }: { $reason }
common-more = { $more } more
common-could-not = could not { $action }: { $cause }
common-sentence = { SENTENCE($clause) }.
common-server = the server
common-user = this user
common-tenant = this tenant
common-lines = { LIST($lines, separator: "\u000A") }
common-sentences = { LIST($sentences, separator: " ") }
common-key = this key
common-and-more = { $names } and { $count } more
