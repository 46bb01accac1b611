table-more-columns = { $named } 及另外 { $more } 列
table-markers = { $named } 中的 NA、None 之类的标记已视为空值。
table-day-first = 日在前
table-month-first = 月在前
table-row = 第 { $rows } 行
table-rows = 第 { $rows } 行
table-more-rows = 第 { $rows } 行及另外 { $more } 行
table-titles = 已忽略表头上方的内容：{ $rows }。如果表头不在此处，请设置表头所在行。
table-repeats = 已忽略重复的表头：{ $rows }。
table-totals = 为避免重复求和，已忽略合计行：{ $rows }。如需保留，请勾选“保留合计行”。
table-units = 已忽略注明各列单位的行：{ $rows }。
table-notes = 已忽略备注行：{ $rows }。
table-hidden-rows = 工作表有 { $count } 个隐藏行，已照常读取。
table-hidden-columns = 工作表有 { $count } 个隐藏列，已照常读取。
table-unsaved-formulas = 工作表有 { $count } 个公式未保存计算结果，已视为空值。请用电子表格软件重新保存该文件。
table-ambiguous-numbers =
    数值中的{ $name ->
        [point] 句点
       *[comma] 逗号
    }既可能是小数点，也可能是千位分隔符，现按{ $role }读取。请指定小数点符号
table-mixed-types =
    大多是{ $what ->
        [numbers] 数值
        [dates] 日期
       *[booleans] 布尔值
    }，但有 { $others } 个单元格不是（首次出现在第 { $row } 行），因此按文本保留
table-aside-limit = 合计、备注和重复表头超过了 { $max } 行的上限。请设置 `keep_totals`，或拆分文件
table-copy-failed = 无法写出整理后的副本
table-text-markers = 有 { $count } 个单元格是 NA、None 之类的标记，即使本意是文本也已视为空值
table-all-excluded = 所有列都被排除了。请至少保留一列
table-empty-columns = 已跳过 { $unused } 个既无列名也无数据的列。
table-renamed = 与前面的列重名，已加上序号
table-excluded-within = 的单元格含有已排除的 { QUOTE($key) }，因此整列被略去
table-offsets = 含有带时区的时间，已转换为 UTC
table-short-years = 含有两位数的年份，已按 1969 至 2068 年处理
table-order-ignored = 的日期只可能是{ $name }，已按此读取
table-ambiguous-dates = 的日期既可能是日在前，也可能是月在前，现按{ $name }读取。请指定日期顺序
table-mixed-orders = 混有日在前和月在前的日期，因此按文本保留
table-separator = 千位分隔符
table-decimal-mark = 小数点
table-scaled = 含有带数量级单位的数值，{ $target }
table-converted = 已换算为表格注明的单位
table-multiplied = 已换算
table-percentages = 混有百分数和普通数值：前者按小数读取，后者保持原样
table-mixed-marks = 混用了小数点和小数逗号，因此按文本保留
table-mixed-units = 的数值单位或币种不一致，因此按文本保留
table-placeholders = 有 { $count } 个单元格是横线或表格错误值，已视为空值
table-formula-like = 有 { $count } 个单元格的文本可能被电子表格当作公式执行，已按文本保留
table-shifted = 以下行的单元格比表头多：{ $rows }。可能属于已排除列的单元格已置空。请给含有分隔符的单元格加上引号。
table-skip-limit = `header_row` 最多可跳过 { $max } 行
table-header-empty = 第 { $wanted } 行是空行。请把表头所在行设为列名所在的行（从 1 开始计数）
table-exclusion-limit = 最多可排除 { $max } 列
table-sample-limit = sample_rows 最大为 { $max }
table-no-rows = 只有表头，没有数据。如果那一行是数据，请把表头所在行设为 0。
table-blank-rows = 已跳过表内的 { $count } 个空行。
table-ragged = 以下行的单元格数与表头不一致：{ $rows }。缺少的视为空值，多出的归入按序号命名的列。
table-kept-totals = 以下行看起来像合计，但仍作为数据保留：{ $rows }。求和时可能重复计算。
table-unit = 表格注明了单位。数值均以该单位计，未做换算。
table-row-names = 表头比每一行都少一格，因此第一列被视为没有列名。
table-no-header = 第一行看起来是数据，因此各列按序号命名。如果它是表头，请设置表头所在行。
table-header-levels = 第 { $first } 至 { $last } 行是多级表头，各级已用“_”连接。如只想用其中一行，请设置表头所在行。
table-column = 列“{ $column }”{ $predicate }。
table-stray-quotes = { $rows }中未配对的引号已按文本保留。
table-bad-bytes = 部分字节不符合此编码，已替换为 U+FFFD。如果文件使用其他编码，请指定编码。
table-rival-delimiter = 已按 { $delimiter } 分列，但 { $rival } 也基本吻合。请指定分隔符。
table-row-size = 第 { $number } 行超过了 { $max } MiB 的上限。请检查该处是否有未闭合的引号
table-two-delimiters = { $first } 和 { $second } 都能同样好地分列。请指定分隔符
table-bad-delimiter = { QUOTE($given) } 不能用作分隔符。请给出一个 ASCII 符号，如 "," 或 ";"，或单词 tab
table-bad-encoding = { QUOTE($given) } 不是已知的编码。请使用 utf-8、utf-16le、gb18030、big5、shift_jis 或 windows-1252 等名称
table-encoding-guessed = 文件不是 Unicode 编码，已按最匹配的 { $name } 读取。如出现乱码，请指定编码。
table-bad-json = 第 { $line } 行第 { $column } 列处不是有效的 JSON。请在该处修正
table-json = 有效的 JSON
table-too-deep = 某个值的嵌套超过了查找已排除列时 { $max } 层的上限。请将其展平
table-nested-json = 嵌套对象已展开为以点连接命名的列，列表以 JSON 文本保留。
table-object-size = 它是单个 JSON 对象，超过了 { $max } MiB 的上限。请把记录保存为列表或 JSON Lines
table-file-size = 它超过了{ $what } { $mib } MiB 的上限。请拆分为较小的文件
table-unknown-format = 不是 CSV、TSV、xlsx、xls、JSON、JSON Lines 或 Parquet。请另存为其中一种格式；如果是文本，请指定编码
table-any = 表格
table-zones = 带时区的时间已转换为 UTC。
table-nested-parquet = 列表、映射和结构体以文本保留。
table-compression = 它使用了 Brotli 或 LZO 压缩。请改用 Snappy、Zstandard、gzip 或 LZ4 保存
table-other-sheets = 只读取了工作表 { QUOTE($name) }。其他工作表：{ $others }。
table-no-sheet = 没有工作表 { QUOTE($wanted) }。请把 `sheet` 设为以下之一：{ $sheets }
table-sheet-limit = 工作表超过了 { $max } 个的上限。请单独保存一个
table-row-order = 文件已损坏：第 { $row } 行出现在第 { $earlier } 行之后。请重新保存
table-merged = 跨行合并的标签已填充到每一行；金额只保留在第一行，以免重复求和。
table-xls-cells = 其工作表的范围（含空单元格）超过了 xls 的 { $max } 个单元格上限。请另存为 xlsx
table-xls = xls 工作簿
table-save-as-csv = { $limit }。请把工作表另存为 CSV
table-xlsx = xlsx 工作簿
table-workbook = xlsx 或 xls 工作簿
table-empty = 没有找到表格
table-column-limit = 列数超过了 { $most } 的上限。请只保存需要的列
table-io-failed = 读取文件或写出副本失败：{ $kind }
table-damaged = 文件已损坏、已加密或格式不符（应为 { $format }）。请去掉密码后重新保存
table-damaged-or-unknown = 文件已损坏，或使用了无法读取的功能。请重新保存
table-over-limits = 无法在 { $seconds } 秒和 768 MiB 的限制内读取。请拆分文件，或另存为 CSV
table-busy = 等待检查的表格过多
