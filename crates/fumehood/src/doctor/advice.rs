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

const CONTAINER_PROFILE: &str = "fumehood-container";

/// `read` gives the content of a file, if it exists.
pub fn for_namespaces(error: &str, read: &dyn Fn(&str) -> Option<String>) -> String {
    let is_set = |name: &str, value: &str| {
        read(&format!("/proc/sys/{name}")).is_some_and(|text| text.trim() == value)
    };
    let is_filtered =
        read("/proc/self/status").is_some_and(|status| status.contains("Seccomp:\t2"));
    let in_container = read("/.dockerenv").is_some()
        || read("/run/.containerenv").is_some()
        || read("/proc/self/environ").is_some_and(|all| all.contains("KUBERNETES_SERVICE_HOST="));
    let has_profile = read("/proc/self/attr/current").is_some_and(|it| it.starts_with("fumehood"));
    let lacks_profile = is_set("kernel/apparmor_restrict_unprivileged_userns", "1") && !has_profile;
    if is_set("user/max_user_namespaces", "0") || error.contains("No space left") {
        "Allow user namespaces: sudo sysctl -w user.max_user_namespaces=15000".to_owned()
    } else if is_set("kernel/unprivileged_userns_clone", "0") {
        "Allow user namespaces: sudo sysctl -w kernel.unprivileged_userns_clone=1".to_owned()
    } else if error.contains("uid_map") && error.contains("65521") {
        "This user namespace does not map the sandboxes' id. Set sandbox.host_uid to an unused id that it maps.".to_owned()
    } else if lacks_profile && in_container {
        format!(
            "{}\nThen start the container with it: in Compose, set FUMEHOOD_APPARMOR_PROFILE={CONTAINER_PROFILE}; \
             in Docker, --security-opt apparmor={CONTAINER_PROFILE}; \
             in the Helm chart, appArmor.type=Localhost and appArmor.localhostProfile={CONTAINER_PROFILE}.",
            apparmor(CONTAINER_PROFILE)
        )
    } else if lacks_profile {
        let program = std::env::current_exe().unwrap_or_else(|_| "/usr/local/bin/fumehood".into());
        apparmor(&format!("fumehood \"{}\"", program.display()))
    } else if in_container || is_filtered || error.contains("mount /proc") {
        DOCKER.to_owned()
    } else {
        "Fumehood needs unprivileged user namespaces. A chroot, SELinux or a hardened kernel may forbid them.".to_owned()
    }
}

fn apparmor(profile: &str) -> String {
    format!(
        "Ubuntu's AppArmor rule restricts user namespaces. On the host, save this as /etc/apparmor.d/fumehood \
         (deploy/apparmor/fumehood has it for a container and for /usr/local/bin):\n  \
         abi <abi/4.0>,\n  profile {profile} flags=(unconfined) {{ userns, }}\n\
         and load it: sudo apparmor_parser -r /etc/apparmor.d/fumehood"
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    const RESTRICTED: (&str, &str) = (
        "/proc/sys/kernel/apparmor_restrict_unprivileged_userns",
        "1\n",
    );
    const DOCKER: (&str, &str) = ("/.dockerenv", "");
    const POD: (&str, &str) = ("/proc/self/environ", "A=1\0KUBERNETES_SERVICE_HOST=a\0");
    const FILTERED: (&str, &str) = ("/proc/self/status", "Seccomp:\t2\n");
    const PROFILED: (&str, &str) = ("/proc/self/attr/current", "fumehood-container (unconfined)");

    fn advice(files: &[(&str, &str)]) -> String {
        for_namespaces("Operation not permitted", &|path| {
            let found = files.iter().find(|(name, _)| *name == path);
            found.map(|(_, content)| (*content).to_owned())
        })
    }

    #[test]
    fn each_obstacle_gets_its_own_fix() {
        let none_allowed = ("/proc/sys/user/max_user_namespaces", "0\n");
        let only_for_root = ("/proc/sys/kernel/unprivileged_userns_clone", "0\n");
        let cases: [(&[_], _); 8] = [
            (&[none_allowed], "max_user_namespaces="),
            (&[only_for_root], "userns_clone=1"),
            (&[DOCKER], "systempaths=unconfined"),
            (&[RESTRICTED], "profile fumehood \"/"),
            // As under the systemd unit.
            (&[RESTRICTED, FILTERED], "profile fumehood \"/"),
            (&[RESTRICTED, FILTERED, DOCKER], "FUMEHOOD_APPARMOR_PROFILE"),
            (&[RESTRICTED, FILTERED, POD], "appArmor.localhostProfile"),
            (&[RESTRICTED, DOCKER, PROFILED], "systempaths=unconfined"),
        ];
        for (files, expected) in cases {
            let fix = advice(files);
            assert!(fix.contains(expected), "{files:?}: {fix}");
        }
    }

    #[test]
    fn the_profile_for_a_container_is_the_shipped_one() {
        let fix = advice(&[RESTRICTED, DOCKER]);
        let profile: Vec<_> = fix.lines().filter_map(|it| it.strip_prefix("  ")).collect();
        let shipped = include_str!("../../../../deploy/apparmor/fumehood");
        assert_eq!(profile.len(), 2);
        assert!(profile.iter().all(|line| shipped.contains(line)));
        assert!(
            include_str!("../../../../deploy/compose.yaml").contains("FUMEHOOD_APPARMOR_PROFILE")
        );
    }
}
