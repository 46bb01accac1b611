setting-out-of-range = { $name } 为 { $value }，但必须在 { $lowest } 到 { $highest } 之间
setting-too-low = { $name } 为 { $value }，但不得小于 { $lowest }
setting-above-maximum = { $name } 大于 max_{ $name }。请一并调高
setting-mount-name = { QUOTE($name) } 不能用作工作区中的目录名。请使用最多 64 个字母、数字、`-` 和 `_`，且不能是 input 或 output
setting-mount-source = 挂载 { QUOTE($name) } 的源必须是绝对路径
setting-in-profile = 运行策略 { QUOTE($name) } 中：{ $error }
setting-nothing-asks = 关闭 approvals.each_call 后，工具调用将不经任何审批。请设置 approvals.runs，或在 approvals.automatic_tools 中列出可放行的工具
setting-irreversible = 不可撤销的工具不能自动批准。请将其从 approvals.automatic_risks 中移除
setting-in-code = code.{ $language }.{ $problem }
setting-folder = code.{ $kind }_paths 含有 { QUOTE($folder) }。请使用沙箱内的绝对路径，如 /workspace/output
setting-readable-paths = writable_paths 含有 "/" 时，code.readable_paths 不起作用。请一并替换
setting-code-size = code.max_kib 为 { $max_kib }，但必须在 1 到 { $highest } 之间
setting-entry = { QUOTE($entry) }。{ $advice }
setting-one-name = 请只写一个名称，如 "os.system"，每段最多一个 *
setting-dotted-name = 带点的名称请列在 attributes 中
setting-node-prefix = 请写成 { QUOTE($module) }，它涵盖两种写法
setting-also-blocked = allowed_{ $kind } 含有 { QUOTE($entry) }，但它同时被禁止。请设置 blocked_{ $kind } = { "{" } remove = [{ QUOTE($entry) }] { "}" }
setting-name-list = { $side }_{ $kind } 含有 { $problem }
setting-list-change = 请指明此列表是替换还是扩展所继承的列表：{ "{" } replace = [...] { "}" } 或 { "{" } extend = [...] { "}" }
setting-unknown-word = { $setting } 含有无效的值：{ $error }
setting-mapped-range = 请把 { QUOTE($text) } 写成 IPv4 地址段
setting-range = { QUOTE($text) } 不是地址段。请写成 10.2.0.0/16 的形式，或单个地址
setting-filter-rules = 规则最多 { $max } 条
setting-in-filter = 网络规则中，{ $why }
setting-filter-rule = 每条规则的目标最长 { $bytes } 字节，端口最多 { $ports } 个
setting-domain = { QUOTE($text) } 不是域名。请写成 example.com、*.example.com、* 或地址，不带协议、端口和路径
setting-url-query = 不能包含查询串或片段
setting-url-credentials = 不能包含用户名或密码。请通过环境变量或文件提供
setting-url = 必须是以 http:// 或 https:// 开头的 URL
setting-in-network = network.{ $setting }：{ $why }
setting-path-prefix = { QUOTE($text) } 不是路径前缀。请写成 /v1/ 的形式，不带通配符
setting-address = { QUOTE($text) } 不是 IP 地址
setting-absolute-path = 必须是绝对路径
setting-host-name = { QUOTE($name) } 不是主机名
setting-method = { QUOTE($text) } 不是请求方法。请写成 GET 等形式
setting-port = { $text } 不是端口。请使用 1 到 65535
setting-empty-list = 请至少列出一项
setting-secret-host = 带凭据的规则只能指定一个主机，且不能使用通配符
setting-rule-name = { QUOTE($name) } 不能用作规则名。请使用字母、数字、`-` 和 `_`
setting-secret-prefix = 前缀必须是可打印的 ASCII 字符
setting-secret-header = 该请求头不能携带凭据。请改用 X-Api-Key 等
setting-no-source = 请将 `variable` 或 `file` 设为凭据在服务器上的位置
setting-same-header = { $name }：{ $other } 使用了相同的请求头
setting-secret-file = 文件必须使用绝对路径
setting-variable-name = 请给出环境变量的名称，由字母、数字和 `_` 组成
setting-two-sources = 环境变量和文件只能指定其一
setting-plain-target = 目标使用明文 HTTP。请改用 https，或为每个凭据设置 allow_plain_http
setting-service-url = 这是服务在沙箱内的地址，如 http://localhost:8000/api/。真实地址请写在 `target` 中
setting-package-address = packages.{ $setting } 必须是以 https:// 或 http:// 开头的地址
setting-in-packages = packages.{ $manager } 中，{ $reason }
setting-unpinned = 软件包模式 "pinned" 要求 { $entry } 指定确切版本。请指定版本，或替换 packages.{ $manager }.allowed
setting-download-host = packages.download_hosts 中的 { QUOTE($host) } 必须是 HOST 或 HOST:PORT
setting-no-mirror = 软件包模式 "mirror" 需要 packages.pip.index、packages.pip.wheel_dir 或 packages.npm.registry
setting-wheel-dir = packages.pip.wheel_dir 必须是绝对路径
setting-mount-writes = 可写的挂载与 files.writable 矛盾。请将其改为只读，或设置 files.writable = "workspace"
setting-session-writes = 会话需要可写的工作区。请设置 sessions.enabled = false 或 files.writable = "workspace"
setting-bash-processes = bash 需要启动新进程。请将其从 languages 中移除，或设置 kernel.new_processes = true
setting-gvisor-native-code = gVisor 无法实施 kernel.native_code = false。请将其设为 true，或设置 isolation = "namespaces"
setting-native-code = 只有 Python 能在不使用自带机器码的情况下运行。请设置 languages = ["python"] 或 kernel.native_code = true
setting-env = env 中的名称不能为空或含有 "="，名称和值都不能含有 NUL
setting-default-template = templates 的第一项必须是默认模板的名称
setting-no-languages = languages 为空。请至少指定一种语言
setting-unknown-parent = extends 指定的 { QUOTE($name) } 不是运行策略
setting-built-in-extends = 内置运行策略不能继承其他策略。请为你的策略另起名称
setting-circle = extends 形成了循环：{ $heirs } → { $name }
setting-weak-key = { $name }（{ $variable }）至少需要 { $min } 个 ASCII 字符，且不含空格
setting-at-most = { $name } 最大为 { $max }
setting-unknown = 未知的设置项 { $keys }。名称见 docs/configuration.md
setting-no-cache-dir = 请设置 cache_dir 或 FUMEHOOD_CACHE_DIR
setting-no-data-dir = 请设置 data_dir 或 FUMEHOOD_DATA_DIR
setting-public-url = public_url 必须以 http:// 或 https:// 开头
setting-same-keys = run_key 和 admin_key 不能相同
setting-ignored = 警告：{ $name } 不是设置项，已忽略
setting-not-utf8 = { $name } 不是有效的 UTF-8
setting-mount-unusable = 无法使用 profiles.{ $profile }.mounts.{ $name } 的源：{ $problem }
setting-overlaps-data = 它与数据目录重叠
setting-not-a-folder = 它不是目录
setting-duration = 时长必须在零到一百年之间
setting-save-interval = replica.save_seconds 不得小于 1
setting-lease = replica.lease_seconds 必须在 2 到 600 之间
setting-bucket-keys = storage.s3.access_key_id 和 storage.s3.secret_access_key 须同时设置或同时省略
setting-database-alone = 使用 PostgreSQL 时，文件存放在所有副本都能访问的存储桶中。请同时设置 storage.s3.bucket
setting-database-url = storage.database_url 必须以 postgres:// 开头。如使用 SQLite，请省略它
setting-bucket-alone = storage.s3 须与 PostgreSQL 一起使用。请同时设置 storage.database_url
setting-shared-key = 各副本使用同一个密钥加密存储的机密。请在每个副本上把 storage.encryption_key 设为相同的值；可用 `openssl rand -hex 32` 生成
setting-encryption-key = storage.encryption_key 至少需要 32 个 ASCII 字符，且不含空格。可用 `openssl rand -hex 32` 生成
