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
common-server = 服务器
common-user = 此用户
common-tenant = 此租户
common-lines = { LIST($lines, separator: "\u000A") }
common-sentences = { LIST($sentences, separator: "") }
common-key = 此密钥
common-and-more = { $names } 及另外 { $count } 个
