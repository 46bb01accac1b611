//! Finds the cgroups that this process was started in.

use std::path::{Path, PathBuf};

/// The folder of this process's cgroup for a version 1 controller, or for version 2 with `None`.
pub(super) fn own_cgroup(
    mountinfo: &str,
    membership: &str,
    controller: Option<&str>,
) -> Option<PathBuf> {
    let names =
        |list: &str| controller.is_none_or(|wanted| list.split(',').any(|name| name == wanted));
    let own = membership.lines().find_map(|line| {
        let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
        (controllers.is_empty() == controller.is_none() && names(controllers)).then_some(path)
    })?;
    let kind = if controller.is_some() {
        "cgroup"
    } else {
        "cgroup2"
    };
    // Later mounts cover earlier ones.
    mountinfo.lines().rev().find_map(|line| {
        let (mount, filesystem) = line.split_once(" - ")?;
        let mut filesystem = filesystem.split(' ');
        if filesystem.next()? != kind || !names(filesystem.nth(1)?) {
            return None;
        }
        // A container may be shown only its own part of the hierarchy.
        let mut mount = mount.split(' ').skip(3);
        let shown = mount.next()?;
        let mount_point = mount.next()?;
        Some(Path::new(mount_point).join(Path::new(own).strip_prefix(shown).ok()?))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const HYBRID: &str = "\
30 25 0:26 / /sys/fs/cgroup/unified rw shared:5 - cgroup2 cgroup2 rw
31 25 0:27 /docker/abc /sys/fs/cgroup/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct
32 25 0:28 / /sys/fs/cgroup/cpuset rw - cgroup cgroup rw,cpuset";
    const MEMBERSHIP: &str = "3:cpuset:/\n2:cpu,cpuacct:/docker/abc/job\n0::/user.slice/a.scope";

    #[test]
    fn finds_each_hierarchy_beneath_its_mount() {
        let find = |controller| own_cgroup(HYBRID, MEMBERSHIP, controller);
        assert_eq!(
            find(Some("cpu")).unwrap(),
            Path::new("/sys/fs/cgroup/cpu,cpuacct/job")
        );
        assert_eq!(
            find(None).unwrap(),
            Path::new("/sys/fs/cgroup/unified/user.slice/a.scope")
        );
        assert_eq!(find(Some("memory")), None);
    }
}
