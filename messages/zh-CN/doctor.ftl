doctor-template = 模板 { $name }（Python { $python }，{ $count } 个软件包）
doctor-fix-apparmor = Ubuntu 的 AppArmor 规则限制了用户命名空间。请在主机上把以下内容保存为 /etc/apparmor.d/fumehood（deploy/apparmor/fumehood 含有适用于容器和 /usr/local/bin 的版本）：{ "\u000A" }  abi <abi/4.0>,{ "\u000A" }  profile { $profile } flags=(unconfined) { "{" } userns, { "}" }{ "\u000A" }然后加载：sudo apparmor_parser -r /etc/apparmor.d/fumehood
doctor-fix-namespaces = Fumehood 需要非特权用户命名空间。chroot、SELinux 或加固的内核可能禁止了它们。
doctor-fix-container = { $apparmor }{ "\u000A" }然后用它启动容器：在 Compose 中设置 FUMEHOOD_APPARMOR_PROFILE={ $profile }；在 Docker 中使用 --security-opt apparmor={ $profile }；在 Helm chart 中设置 appArmor.type=Localhost 和 appArmor.localhostProfile={ $profile }。
doctor-fix-host-uid = 此用户命名空间未映射沙箱的 id。请把 sandbox.host_uid 设为已映射且未使用的 id。
doctor-fix-namespace-clone = 请允许用户命名空间：sudo sysctl -w kernel.unprivileged_userns_clone=1
doctor-fix-namespace-count = 请允许用户命名空间：sudo sysctl -w user.max_user_namespaces=15000
doctor-fix-docker = 容器的默认配置禁止嵌套沙箱。请使用 deploy/compose.yaml，或在启动时加上{ "\u000A" }--security-opt seccomp=deploy/seccomp.json --security-opt apparmor=unconfined --security-opt systempaths=unconfined{ "\u000A" }（在 Podman 中，最后一项是 unmask=ALL）。不需要 --privileged。
doctor-fix-defect = 请勿在此主机上运行不可信的代码，并连同内核版本一起报告此结果。
doctor-fix-old-gvisor = 请安装 2024 年或之后发布的 runsc，例如 Debian 13 自带的版本。不使用这些命令的代码不受影响。
doctor-fix-gvisor = 请安装 gVisor（Debian：apt install runsc），或设置 `sandbox.runsc`。它必须是静态链接的，且所有人可执行。{ "\u000A" }它需要父子进程之间的 ptrace：kernel.yama.ptrace_scope 不得大于 2；在容器中，seccomp 配置须允许 ptrace 和 chroot。
doctor-fix-node = 不影响 Python。如需 JavaScript 和 TypeScript，请安装 Node 20 或更高版本及 npm（或设置 `node`），然后运行 `fumehood template build`。
doctor-fix-font = 模板缺少 Noto Sans CJK 字体。请删除 cache_dir 中的 `templates` 目录，然后运行 `fumehood template build`。
doctor-fix-template = 模板需要 CPython 3.11 或更高版本（`python` 设置项），以及软件包索引或 wheel 目录（`wheel_dir`）。{ "\u000A" }以 root 运行时，该 Python 自身的文件必须对所有人可读。
doctor-fix-landlock = 请使用 Linux 5.19 或更高版本，并在内核的 lsm= 列表中加入 `landlock`。
doctor-fix-cpu = 运行 `sudo systemctl edit user@.service`，在 [Service] 下添加 `Delegate=cpu memory pids`，然后重新登录。
doctor-fix-cgroups = 在终端中：systemd-run --user --scope -p Delegate=yes fumehood …{ "\u000A" }在 systemd 单元中：Delegate=yes。在容器中：/sys/fs/cgroup 须可写，且 fumehood 是其中唯一的进程。{ "\u000A" }在 cgroup v1 上：以 root 运行，或在你拥有的 memory、pids、cpu 和 cpuacct cgroup 中启动。
doctor-no-quota = 会话工作区通过文件大小限制和轮询来限额；硬性限额需要 root 权限，且 data_dir 须位于以 prjquota 挂载的文件系统上
doctor-quota = 每个会话的工作区由项目配额限制
doctor-no-cgroups = { $reason }；资源限制由 rlimit 和轮询实现
doctor-no-cpu-controller = cgroup v{ $version } 缺少 cpu 控制器；CPU 份额通过轮询限制
doctor-namespaces = 已创建用户、PID、挂载、网络、IPC 和 UTS 命名空间
doctor-fix-kernel = 请使用 Linux 5.14 或更高版本。
doctor-old-kernel = Linux { $release } 版本过旧
doctor-not-ok = { "\u000A" }Fumehood 目前还不能在此安全地运行代码。
doctor-ok = { "\u000A" }Fumehood 可以在此运行代码。
doctor-node = Node { $version } 可运行 JavaScript 和 TypeScript
doctor-succeeded = 代码运行成功了
doctor-gvisor-failed = gVisor 未能启动：{ $cause }
doctor-gvisor = { $runsc } 在独立内核上运行代码，且各项限制生效
doctor-no-landlock = 此内核没有可用的 Landlock
doctor-file-commands = `ls` 和 `stat` 可在此 runsc 下运行
doctor-own-kernel = 代码运行在独立内核上，没有任何特权，根文件系统只读
doctor-font = 图表可以显示中文、日文和韩文
doctor-processes = 进程数上限为 16 时，无法启动 24 个进程
doctor-memory = 内存上限为 256 MiB 时，占用 300 MiB 的运行会被终止
doctor-landlock = 即使挂载可写，越权写入也会被拦截
doctor-seccomp = 白名单之外的系统调用会被拒绝
doctor-network = 唯一的网络是沙箱自己的回环接口
doctor-filesystem = 根文件系统精简且只读，工作区可写
doctor-privileges = 代码没有任何特权，也无法成为 root
doctor-not-shown = 未能证实：{ $shows }（{ $cause }）
doctor-fix-rebuilt = 在本机由文件构建的模板，会在有运行需要它时重新构建。
doctor-faults = { LIST($faults, separator: "；") }
