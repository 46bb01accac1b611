//! The fix for each of the usual obstacles.

pub const CGROUPS: &str = "\
In a terminal: systemd-run --user --scope -p Delegate=yes fumehood …
In a systemd unit: Delegate=yes. In a container: a writable /sys/fs/cgroup, with fumehood as its only process.
On cgroup v1: run as root, or start in memory, pids, cpu and cpuacct cgroups that you own.";

pub const CPU_CONTROLLER: &str = "Run `sudo systemctl edit user@.service`, add `Delegate=cpu memory pids` under [Service], and log in again.";

pub const LANDLOCK: &str = "Use Linux 5.19 or later, with `landlock` in the kernel's lsm= list.";

pub const TEMPLATE: &str = "\
The template needs CPython 3.11 or later (the `python` setting), and a package index or a folder of wheels (`wheel_dir`).
As root, that Python's own files must be readable by everyone.";

pub const FONT: &str = "The template's Noto Sans CJK font is missing. Delete the `templates` folder in cache_dir, and run `fumehood template build`.";

pub const NODE: &str = "Python works without it. For JavaScript and TypeScript, install Node 20 or later with npm (or set `node`), then run `fumehood template build`.";

pub const GVISOR: &str = "\
Install gVisor (on Debian: apt install runsc), or set `sandbox.runsc`. It must be linked statically, and executable by everyone.
It needs ptrace between a parent and its children: kernel.yama.ptrace_scope at most 2, and in a container a seccomp profile that allows ptrace and chroot.";

pub const OLD_GVISOR: &str = "Install a runsc from 2024 or later, such as Debian 13's. Code that does not use those commands works as it is.";

pub const DEFECT: &str =
    "Do not run untrusted code on this host. Report this output, with the kernel's version.";

const DOCKER: &str = "\
A container's default profiles forbid nested sandboxes. Use deploy/compose.yaml, or start it with
--security-opt seccomp=deploy/seccomp.json --security-opt apparmor=unconfined --security-opt systempaths=unconfined
(in Podman, the last is unmask=ALL). It does not need --privileged.";

/// `read` gives the content of a file, if it exists.
pub fn for_namespaces(error: &str, read: &dyn Fn(&str) -> Option<String>) -> String {
    let is_set = |name: &str, value: &str| {
        read(&format!("/proc/sys/{name}")).is_some_and(|text| text.trim() == value)
    };
    let is_filtered =
        read("/proc/self/status").is_some_and(|status| status.contains("Seccomp:\t2"));
    let in_container = read("/.dockerenv")
        .or_else(|| read("/run/.containerenv"))
        .is_some();
    if is_set("user/max_user_namespaces", "0") || error.contains("No space left") {
        "Allow user namespaces: sudo sysctl -w user.max_user_namespaces=15000".to_owned()
    } else if is_set("kernel/unprivileged_userns_clone", "0") {
        "Allow user namespaces: sudo sysctl -w kernel.unprivileged_userns_clone=1".to_owned()
    } else if error.contains("uid_map") && error.contains("65521") {
        "This user namespace does not map the sandboxes' id. Set sandbox.host_uid to an unused id that it maps.".to_owned()
    } else if in_container || is_filtered || error.contains("mount /proc") {
        DOCKER.to_owned()
    } else if is_set("kernel/apparmor_restrict_unprivileged_userns", "1") {
        apparmor()
    } else {
        "Fumehood needs unprivileged user namespaces. A chroot, SELinux or a hardened kernel may forbid them.".to_owned()
    }
}

fn apparmor() -> String {
    let program = std::env::current_exe().unwrap_or_else(|_| "/usr/local/bin/fumehood".into());
    format!(
        "Ubuntu's AppArmor rule restricts user namespaces. Save this as /etc/apparmor.d/fumehood:\n  \
         abi <abi/4.0>,\n  profile fumehood \"{}\" flags=(unconfined) {{ userns, }}\n\
         and load it: sudo apparmor_parser -r /etc/apparmor.d/fumehood",
        program.display()
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_obstacle_gets_its_own_fix() {
        for (file, content, expected) in [
            (
                "/proc/sys/kernel/apparmor_restrict_unprivileged_userns",
                "1\n",
                "apparmor_parser",
            ),
            (
                "/proc/sys/user/max_user_namespaces",
                "0\n",
                "max_user_namespaces=",
            ),
            (
                "/proc/sys/kernel/unprivileged_userns_clone",
                "0\n",
                "userns_clone=1",
            ),
            ("/.dockerenv", "", "systempaths=unconfined"),
        ] {
            let fix = for_namespaces("Operation not permitted", &|path| {
                (path == file).then(|| content.to_owned())
            });
            assert!(fix.contains(expected), "{file}: {fix}");
        }
    }
}
