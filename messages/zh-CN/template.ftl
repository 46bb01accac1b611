template-step-failed = 无法{ $action }：{ "\u000A" }{ $output }{ "\u000A" }{ $fix }
template-in-cache = { $failure }{ "\u000A" }请把 `cache_dir`（FUMEHOOD_CACHE_DIR）设为可写且有 2 GB 可用空间的目录。
template-file-failed =
    无法{ $action ->
        [create] 创建
        [list] 列出
        [lock] 锁定
        [move] 移动
        [open] 打开
        [read] 读取
        [remove] 删除
        [replace] 替换
        [resolve] 解析
        [sync] 同步
        [unpack] 解包
        [write] 写入
       *[other] { $action }
    } `{ $path }`：{ $cause }
template-stale-lock =
    锁文件 `{ $path }` { $state ->
        [missing] 不存在
       *[stale] 已过时
    }{ "\u000A" }请不带 `--locked` 构建以写入它。
template-step-waiting = 正在等待另一个构建完成
template-step-saving = 正在保存模板
template-step-bytecode = 正在编译字节码
template-step-fonts = 正在准备字体
template-step-packages = 正在安装软件包
template-step-environment = 正在为 Python { $version } 创建环境
template-step-uv = 正在获取 uv
template-step-tools = 正在查找 Python 和 uv
template-damaged = 其文件已损坏
template-write-to = 写入
template-python-gone = 其 Python { $python_version } 已不存在
template-indented = { "  " }{ $complaint }
template-unpack-debian = 解包 Debian 软件包
template-wrong-hash = { $package } 的哈希与锁定的不符
template-download-debian = 下载模板的 Debian 软件包
template-no-hash = 软件源没有给出其中某个软件包的 SHA-256 哈希
template-resolve-debian = 解析模板的 Debian 软件包
template-fix-debian = 请检查 `debian.packages` 中的名称，以及 `debian.mirror` 或系统的 apt 源。如果锁定的版本已不存在或有变化，请用 `--upgrade` 构建。
template-list-libraries = 列出模板的库
template-list-plugins = 列出 Graphviz 的插件
template-fix-system = 请确认这些软件包适用于此系统。
template-host-lacks = 其 Debian 软件包需要 { $missing }，而此主机未安装
template-other-release = 其 Debian 软件包适用于 { QUOTE($needed) }，而此主机是 { QUOTE($actual) }
template-read-keyring = 读取密钥环
template-list-entry = `{ $key }` 含有 { QUOTE($entry) }，它不是{ $like }
template-list-length = `{ $key }` 最多 { $max } 项
template-bad-mirror = `{ $section }.mirror` 必须是目录，或不含空格且协议为 { $schemes } 之一的地址
template-bad-link = `debian.links` 含有 "{ $link }"：链接必须位于 /usr 之下，且目标为绝对路径
template-links-alone = `debian.links` 需要 `debian.packages`
template-needs-mirror = `suite`、`components`、`keyring` 和 `trusted` 需要 `debian.mirror` 为地址
template-like-suite = 发行版名称
template-like-debian = 形如 "name" 或 "name=1.2-3" 的软件包
template-startup-timeout = `startup.timeout_seconds` 必须是大于 0 的数
template-startup-size = `startup.code` 超过了 64 KiB 的上限
template-env-size = `env` 超过了 32 KiB 的上限
template-env-reserved = `env` 不能设置 { $name }：否则沙箱中的 Python 无法启动
template-env-entry = `env` 含有无效的条目 { QUOTE($name) }：名称由字母、数字和 `_` 组成，值不能含有 NUL
template-like-module = Python 模块名
template-preload = `preload` 最多列出 { $max } 个模块
template-description = `description` 最多 { $max } 个字符
template-bad-name = { QUOTE($name) } 不能用作模板名：请使用最多 { $max } 个小写字母、数字和 `._-`，并以字母或数字开头
template-like-npm = 形如 "name" 或 "@scope/name@^1.2" 且不带路径或地址的名称
template-like-requirement = 形如 "name" 或 "name[extra]>=1.2" 且不带路径或地址的依赖声明
template-built-in-name = { QUOTE($name) } 是内置模板，请另选 `name`
template-file-size = 它超过了 1 MiB 的上限
template-not-started = 无法启动 `{ $program }`：{ $cause }
template-not-imported = 无法导入 `{ $path }`：{ $reason }
template-in-use = 模板 { QUOTE($name) } 是内置模板且正在使用。请先停止使用此缓存的程序
template-unusable = 模板 { QUOTE($name) } 无法运行，因为{ $reason }。请重新构建或导入
template-unknown = 没有名为 { QUOTE($name) } 的模板。`fumehood template list` 可列出现有模板
template-bad-root = 无法使用根文件系统 `{ $path }`：{ $reason }
template-bad-definition = 无法使用 `{ $path }`：{ $reason }{ "\u000A" }可写的内容见 docs/templates.md。
template-no-apt = Debian 软件包需要 apt-get 和 dpkg-deb，而 PATH 中没有 { $missing }{ "\u000A" }请在 Debian 或 Ubuntu 上用 `rootfs` 构建模板，导出后再在此导入。
template-no-npm = PATH 中没有 npm，无法获取 npm 软件包或 TypeScript 编译器{ "\u000A" }请安装 Node 20 或更高版本及 npm，然后运行 `fumehood template build`。
template-bad-wheel-dir = 无法读取 wheel 目录 `{ $path }`：{ $cause }{ "\u000A" }请把 `wheel_dir`（FUMEHOOD_WHEEL_DIR）设为存放 wheel 的目录，或取消该设置以使用软件包索引。
template-no-installer = PATH 中没有 uv，且 `{ $python }` 没有可用于获取它的 pip{ "\u000A" }请安装 pip（Debian、Ubuntu：`sudo apt install python3-pip-whl`），或把 uv 加入 PATH。
template-bad-python = 无法用 `{ $path }` 构建模板：{ $reason }{ "\u000A" }请把 `python`（FUMEHOOD_PYTHON）设为 CPython 3.11 或更高版本，或取消该设置以搜索 PATH。
template-no-python = PATH 中没有 CPython 3.11 或更高版本{ $rejected }{ "\u000A" }请安装（Debian、Ubuntu：`sudo apt install python3 python3-venv`），或在 `python` 设置项（FUMEHOOD_PYTHON）中指定。
template-cancelled = 模板构建已取消
template-install-npm = 安装模板的 npm 软件包
template-install-typescript = 安装 TypeScript 编译器
template-fix-npm-registry = 请检查与 npm 软件源（`npm config get registry`）的连接，然后运行 `fumehood template build`。
template-fix-npm-cache = 离线时，npm 只使用自己的缓存和目录中的 tarball。请在 Fumehood 源码的 templates/node 和 templates/default 中运行 `npm ci` 填充缓存，然后运行 `fumehood template build`。
template-step-extra-npm = 正在添加 npm 软件包
template-step-typescript = 正在添加 TypeScript 编译器
template-read-folder = 读取目录
template-set-mode = 设置权限于
template-step-finishing = 正在准备字体和字节码
template-step-pip = 正在安装 Python 软件包
template-step-npm = 正在安装 npm 软件包
template-step-python = 正在查找 Python
template-step-debian = 正在添加 Debian 软件包
template-step-root = 正在复制根文件系统
template-fix-index = 请检查与软件包索引的连接（UV_DEFAULT_INDEX 或 PIP_INDEX_URL、HTTPS_PROXY、SSL_CERT_FILE），或设置 `wheel_dir` 以离线构建。如果某个软件包没有适用于此 Python 的 wheel，请把 `python` 设为较旧的版本。
template-fix-wheel-dir = `wheel_dir` 必须含有适用于此 Python 的所有锁定的 wheel。请在 Python 版本相同的联网机器上，于 Fumehood 源码目录中填充它：`pip download --only-binary :all: -r templates/default/requirements.txt -r templates/uv.txt -d { $folder }`。
template-fix-python-packages = 请检查 `python.packages` 中的名称，{ $source }。如果锁定的版本已不存在或有变化，请用 `--upgrade` 构建。
template-check-index = 各软件包是否有适用于此 Python 的 wheel，以及与 `python.mirror` 或软件包索引的连接
template-check-wheels = `{ $folder }` 中是否有适用于此 Python 的各软件包及其全部依赖的 wheel
template-no-command = PATH 中没有这个命令
template-no-base = 缺少其基础解释器 `{ $base }`
template-other-python = 它是 { $implementation } { $version }
template-not-python = 它的应答不像 Python 3（{ $detail }）
template-header-size = 某个头部超过了 1 MiB
template-member = { QUOTE($name) } { $complaint }
template-too-deep = 的目录深度超过 { $max } 层
template-escapes = 指向归档之外
template-unreadable = 无法读取：{ $error }
template-sparse = 是稀疏文件
template-cut-short = 它不完整
template-archive-size = 它解包后超过了 { $mib } MiB 或 { $max } 个文件的上限
template-fix-npm-packages = 请检查 `npm.packages` 中的名称，以及与 `npm.mirror` 或 npm 软件源的连接。如果锁定的版本已不存在或有变化，请用 `--upgrade` 构建。
template-fix-npm-offline = 离线时，npm 需要联网构建得到的锁文件，且其中每个软件包都须以 tarball 形式放在该目录中（`npm pack NAME@VERSION`），或在 npm 自己的缓存中。
template-fix-unpinned = 请选择所有依赖都在软件源中的版本。
template-unpinned = { "  " }{ $path } 没有哈希，或并非来自软件源
template-resolve-npm = 解析模板的 npm 软件包
template-resolve-python = 解析模板的 Python 软件包
template-no-output = { "  " }没有输出（{ $status }）
template-find-site = 查找 site-packages 于
template-no-loader = 其中没有适用于此主机 { $arch } 架构的动态加载器
template-no-library = 其 Python 没有标准库
template-root-python = `{ $name }` 必须是 CPython 3.11 或更高版本，但{ $reason }
template-root-lacks-python = 其中没有 `{ $name }`。请向其中或 `debian.packages` 添加 python3，或在 `python.interpreter` 中给出其路径
template-add-links = 添加链接到
template-fix-archive = 请检查该归档。
template-decompress-root = 解压根文件系统
template-read-root = 读取根文件系统
template-holds-cache = 它包含 `cache_dir`，复制将永远无法结束
template-no-usr = 其顶层没有 `usr` 目录
template-bad-header = 它已损坏，或来自更新版本的 Fumehood
template-unsafe-link = 是链接，但并非指向模板中的文件
template-exists = 已有名为 { QUOTE($name) } 的模板。请使用 `--replace` 或 `--name`
template-not-built-in = 它不是此版本 Fumehood 的 { QUOTE($name) } 模板。请用 `--name` 另起名称
template-needs-python = 它需要 CPython { $series }，而 PATH 中没有。请安装，或在 `python` 设置项（FUMEHOOD_PYTHON）中指定
template-other-series = 它适用于 Python { QUOTE($series) }
template-bad-npm-name = { QUOTE($name) } 不能用作 npm 软件包名
template-stray-link = 是链接，而此处不允许链接
template-special-member = 是硬链接、设备或管道
template-stray-member = 不属于模板
template-not-exported = 它不是由 `fumehood template export` 写出的
template-other-libc = 其 wheel 需要 { $needed }，而此主机是 { $actual }
template-other-architecture = 它适用于 { QUOTE($needed) }，而此主机是 { $arch }
template-not-unpacked = 无法解包：{ $error }
template-behind-link = 位于链接之后
template-find-uv = 查找 uv 于
template-fix-uv = 请把 uv 加入 PATH。
template-unpack-uv = 解包 uv
template-download-uv = 下载 uv
template-compile = 编译模板的字节码
template-find-preload = 找到 `preload` 中的模块
template-fix-preload = 请按导入时的写法给出各模块，并把其软件包加入 `python.packages`。
template-prepare-fonts = 准备模板的字体
template-install-python = 安装模板的软件包
template-create-venv = 创建虚拟环境
template-fix-cache = 请确认 `cache_dir`（FUMEHOOD_CACHE_DIR）有 2 GB 可用空间，且未以 `noexec` 挂载。
template-step-rebuilding = 上次构建的结果无法运行，因为{ $reason }
template-python-updated = 其 Python 已更新
template-deleted = 其目录已被删除
template-definition-changed = 自模板构建以来，它或其锁文件已有变化。请对它运行 `fumehood template build`
template-package-missing = 缺少其软件包 { $name }
template-file-missing = 缺少其文件 { $path }
template-file-changed = 其文件 { $path } 已改变
template-cannot-run = 模板 { QUOTE($name) } 无法运行，因为{ $damage }
template-damaged-in-run = 模板 { QUOTE($name) } 已损坏，因为{ $damage }。{ $advice }
template-run-again = 请在模板重新构建后再次运行。
template-reset-session = 模板重新构建后请重置会话，其文件会保留。
