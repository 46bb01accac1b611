run-contract-unusable = output_contract 无法使用：{ $reason }
run-language-refused = 运行策略 { QUOTE($profile) } 不能运行 { $language }，只能运行 { $allowed }
run-template-refused = 运行策略 { QUOTE($profile) } 不能使用该模板，只能使用 { $allowed }
run-inputs-refused = 运行策略 { QUOTE($profile) } 不接受输入文件。请把数据写入代码，或改用其他运行策略
run-unknown-profile = 没有名为 { QUOTE($name) } 的运行策略。可选：{ $known }
run-disk-limit = 运行达到了 { $mib } MiB 的磁盘上限。请减少写入，或删除不再需要的文件。
run-workspace-limit = 工作区达到了 { $mib } MiB 的上限。请删除不再需要的文件。
run-open-file-limit = 运行达到了 { $max } 个打开文件的上限。请在使用后关闭文件。
run-process-limit = 运行达到了 { $max } 个进程和线程的上限。请减少并发数量。
run-cpu-limit = 运行超过了 { $seconds } 秒的 CPU 时间限制。请减少计算量。
run-out-of-memory = 运行超过了 { $mib } MiB 的内存限制。请分批处理，或申请更多内存。
run-timeout = 运行超过了 { $seconds } 秒的时间限制。请减少计算量，或申请更长的时限。
run-left-out = 已略去 { $path }：{ $reason }。
run-interrupted = 运行尚未结束，服务器已停止。请重新运行。
run-contract-total = 输出约定合计最多允许 { $most } 字节
run-files-too-large = 每次运行的文件合计最多 { $mib } MiB
run-too-many-files = 每次运行最多返回 { $max } 个文件
run-file-too-large = 它超过了单个文件 { $mib } MiB 的上限
run-outside-contract = 它不在输出约定之内
run-contract-blocks = 输出约定禁止此扩展名
run-extension-unlisted = 运行策略只返回以下扩展名的文件：{ $allowed }
run-extension-blocked = 运行策略禁止此扩展名
run-no-shell = 此运行策略不允许 shell 命令（code.allow_shell）。请改为运行代码
run-contract-schemas = schemas 最多包含 { $max } 个 schema，每个最大 64 KiB
run-contract-lists = 每个列表最多 { $max } 项，每项 1 至 { $bytes } 字节
run-limit-lowered = { $name } 已从 { $value } 下调至运行策略的上限 { $maximum }。
run-finding = 第 { $line } 行（{ $rule }）：{ $finding }{ $fix }
run-more-findings = 另有 { $more } 处问题。
run-code-refused = 运行策略 { QUOTE($profile) } 拒绝了此代码。
run-env-entry = env 含有无效的条目 { QUOTE($name) }：名称不能为空或含有 "="，名称和值都不能含有 NUL
run-env-size = env 超过了 64 KiB 的上限。请改为以文件形式上传数据
run-env-count = env 最多 { $max } 个变量
run-list-entry = { $field } 的每一项长度必须是 1 至 { $max } 字节，且不含 NUL
run-list-length = { $field } 最多 { $max } 项
run-code-size = code 超过了 5 MiB 的上限。请改为以文件形式上传数据
run-review-busy = 等待审查的代码过多
run-bad-schema = output_contract 中 { $path } 的 schema 无法使用：{ $problem }
run-required-refused = output_contract 要求 { $path }，但{ $reason }
run-queue-full = { $scope }等待中的运行过多
run-held-elsewhere = 另一个 Fumehood 进程正在执行此运行。请在那里取消
run-erased = 该运行已被清除
run-call-not-awaited = 运行并未等待该调用。它已得到应答，或已超时
run-missing = 没有运行 { QUOTE($id) }。它可能已过期，或属于其他用户
run-user-answers = 只有应用可以应答工具调用，而当前登录绑定于单个用户。请使用密钥
run-needs-events = 你提供的函数的调用以事件形式送达。请设置 stream 或 background
run-context-outside = context 只适用于会话中的运行
run-fixed-by-session = { $field } 由会话决定。请在创建会话时给出
run-not-started = 运行未开始：{ $reason }。
run-internal = Fumehood 未能完成此运行：{ $error }。
run-cancelled = 运行已取消。
run-queue-timeout = 运行等待了 { $seconds } 秒仍未轮到。请稍后重试。
run-variables = variables 必须是对象
run-not-started-sentences = 运行未开始：{ $error }
run-broke-protocol = 代码写入了沙箱的控制套接字。请只使用代码自己打开的描述符。
run-no-result = 进程已结束，但没有给出结果。
run-killed =
    进程被 { $signal ->
        [4] SIGILL（非法指令）
        [6] SIGABRT（异常中止）
        [7] SIGBUS（内存访问错误）
        [8] SIGFPE（算术错误）
        [9] SIGKILL
        [11] SIGSEGV（段错误）
        [15] SIGTERM
        [31] SIGSYS（被禁止的系统调用）
       *[other] 信号 { $signal }
    } 终止。
run-exited = 进程已退出，退出码为 { $code }。
