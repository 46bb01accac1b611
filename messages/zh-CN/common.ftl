common-none = 无
common-list = { $items }
common-clauses = { LIST($clauses, separator: "，") }
common-duration =
    { $count } { $unit ->
        [day] 天
        [hour] 小时
        [minute] 分钟
       *[second] 秒
    }
common-about = { $name }：{ $reason }
common-more = 另外 { $more } 个
common-could-not = 无法{ $action }：{ $cause }
common-sentence = { $clause }。
