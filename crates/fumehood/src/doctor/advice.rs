//! The fix for each of the usual obstacles.

use fumehood_types::{Message, msg};

pub const CGROUPS: Message = msg!("doctor-fix-cgroups");

pub const CPU_CONTROLLER: Message = msg!("doctor-fix-cpu");

pub const LANDLOCK: Message = msg!("doctor-fix-landlock");

pub const TEMPLATE: Message = msg!("doctor-fix-template");

pub const FONT: Message = msg!("doctor-fix-font");

pub const NODE: Message = msg!("doctor-fix-node");

pub const GVISOR: Message = msg!("doctor-fix-gvisor");

pub const OLD_GVISOR: Message = msg!("doctor-fix-old-gvisor");

pub const DEFECT: Message = msg!("doctor-fix-defect");

const DOCKER: Message = msg!("doctor-fix-docker");

const CONTAINER_PROFILE: &str = "fumehood-container";

/// `read` gives the content of a file, if it exists.
pub fn for_namespaces(error: &str, read: &dyn Fn(&str) -> Option<String>) -> Message {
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
        msg!("doctor-fix-namespace-count")
    } else if is_set("kernel/unprivileged_userns_clone", "0") {
        msg!("doctor-fix-namespace-clone")
    } else if error.contains("uid_map") && error.contains("65521") {
        msg!("doctor-fix-host-uid")
    } else if lacks_profile && in_container {
        msg!(
            "doctor-fix-container",
            apparmor = apparmor(CONTAINER_PROFILE),
            profile = CONTAINER_PROFILE
        )
    } else if lacks_profile {
        let program = std::env::current_exe().unwrap_or_else(|_| "/usr/local/bin/fumehood".into());
        apparmor(&format!("fumehood \"{}\"", program.display()))
    } else if in_container || is_filtered || error.contains("mount /proc") {
        DOCKER
    } else {
        msg!("doctor-fix-namespaces")
    }
}

fn apparmor(profile: &str) -> Message {
    msg!("doctor-fix-apparmor", profile)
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
        .into()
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
