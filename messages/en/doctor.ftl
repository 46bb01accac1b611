doctor-template =
    The { $name } template (Python { $python }, { $count } { $count ->
        [1] package
       *[other] packages
    })
doctor-fix-apparmor = Ubuntu's AppArmor rule restricts user namespaces. On the host, save this as /etc/apparmor.d/fumehood (deploy/apparmor/fumehood has it for a container and for /usr/local/bin):{ "\u000A" }  abi <abi/4.0>,{ "\u000A" }  profile { $profile } flags=(unconfined) { "{" } userns, { "}" }{ "\u000A" }and load it: sudo apparmor_parser -r /etc/apparmor.d/fumehood
doctor-fix-namespaces = Fumehood needs unprivileged user namespaces. A chroot, SELinux or a hardened kernel may forbid them.
doctor-fix-container = { $apparmor }{ "\u000A" }Then start the container with it: in Compose, set FUMEHOOD_APPARMOR_PROFILE={ $profile }; in Docker, --security-opt apparmor={ $profile }; in the Helm chart, appArmor.type=Localhost and appArmor.localhostProfile={ $profile }.
doctor-fix-host-uid = This user namespace does not map the sandboxes' id. Set sandbox.host_uid to an unused id that it maps.
doctor-fix-namespace-clone = Allow user namespaces: sudo sysctl -w kernel.unprivileged_userns_clone=1
doctor-fix-namespace-count = Allow user namespaces: sudo sysctl -w user.max_user_namespaces=15000
doctor-fix-docker = A container's default profiles forbid nested sandboxes. Use deploy/compose.yaml, or start it with{ "\u000A" }--security-opt seccomp=deploy/seccomp.json --security-opt apparmor=unconfined --security-opt systempaths=unconfined{ "\u000A" }(in Podman, the last is unmask=ALL). It does not need --privileged.
doctor-fix-defect = Do not run untrusted code on this host. Report this output, with the kernel's version.
doctor-fix-old-gvisor = Install a runsc from 2024 or later, such as Debian 13's. Code that does not use those commands works as it is.
doctor-fix-gvisor = Install gVisor (on Debian: apt install runsc), or set `sandbox.runsc`. It must be linked statically, and executable by everyone.{ "\u000A" }It needs ptrace between a parent and its children: kernel.yama.ptrace_scope at most 2, and in a container a seccomp profile that allows ptrace and chroot.
doctor-fix-node = Python works without it. For JavaScript and TypeScript, install Node 20 or later with npm (or set `node`), then run `fumehood template build`.
doctor-fix-font = The template's Noto Sans CJK font is missing. Delete the `templates` folder in cache_dir, and run `fumehood template build`.
doctor-fix-template = The template needs CPython 3.11 or later (the `python` setting), and a package index or a folder of wheels (`wheel_dir`).{ "\u000A" }As root, that Python's own files must be readable by everyone.
doctor-fix-landlock = Use Linux 5.19 or later, with `landlock` in the kernel's lsm= list.
doctor-fix-cpu = Run `sudo systemctl edit user@.service`, add `Delegate=cpu memory pids` under [Service], and log in again.
doctor-fix-cgroups = In a terminal: systemd-run --user --scope -p Delegate=yes fumehood …{ "\u000A" }In a systemd unit: Delegate=yes. In a container: a writable /sys/fs/cgroup, with fumehood as its only process.{ "\u000A" }On cgroup v1: run as root, or start in memory, pids, cpu and cpuacct cgroups that you own.
doctor-no-quota = file-size limits and polling limit each session's workspace; a hard limit takes root, and data_dir on a file system mounted with prjquota
doctor-quota = a project quota limits each session's workspace
doctor-no-cgroups = { $reason }; rlimits and polling hold the limits
doctor-no-cpu-controller = cgroup v{ $version } without the cpu controller; polling holds the CPU share
doctor-namespaces = created user, PID, mount, network, IPC and UTS namespaces
doctor-fix-kernel = Use Linux 5.14 or later.
doctor-old-kernel = Linux { $release } is too old
doctor-not-ok = { "\u000A" }Fumehood cannot run code safely here yet.
doctor-ok = { "\u000A" }Fumehood can run code here.
doctor-node = Node { $version } runs JavaScript and TypeScript
doctor-succeeded = the code succeeded
doctor-gvisor-failed = gVisor did not start: { $cause }
doctor-gvisor = { $runsc } runs code on a kernel of its own, within the limits
doctor-no-landlock = this kernel has no usable Landlock
doctor-file-commands = `ls` and `stat` work under this runsc
doctor-own-kernel = code runs on another kernel, without capabilities, in a read-only root
doctor-font = charts have Chinese, Japanese and Korean glyphs
doctor-processes = starting 24 processes under a limit of 16 is refused
doctor-memory = taking 300 MiB under a limit of 256 ends the run
doctor-landlock = a write that the mounts allow is refused
doctor-seccomp = system calls outside the allow-list are refused
doctor-network = the only network is the sandbox's own loopback
doctor-filesystem = the root is minimal and read-only, and the workspace is writable
doctor-privileges = code has no capabilities and cannot become root
doctor-not-shown = could not show that { $shows } ({ $cause })
doctor-fix-rebuilt = A template that was built here from a file is rebuilt when a run asks for it.
doctor-faults = { LIST($faults, separator: "; ") }
