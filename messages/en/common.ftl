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
