//! What a sandbox's read-only root holds.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use fumehood_jail::{Bind, Context, GUEST_ID, RootSpec};
use fumehood_template::{MOUNT_POINT, Template};

use crate::host::{Host, ScratchFolder, create_readable_folder};
use crate::{Error, Slot};

pub(crate) const GUEST_MOUNT: &str = "/opt/fumehood";

const GUEST_SOURCES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/guest.rs"));

/// Programs and libraries, but not `/usr/local` or `/usr/src`, where applications keep their own.
const SYSTEM_PATHS: [&str; 11] = [
    "/usr/bin",
    "/usr/lib",
    "/usr/lib64",
    "/usr/libexec",
    "/usr/share",
    "/bin",
    "/lib",
    "/lib64",
    "/etc/alternatives",
    "/etc/ld.so.cache",
    "/nix/store",
];

/// The prefix itself may be a home folder, such as `~/.local`.
const PREFIX_PARTS: [&str; 3] = ["bin", "lib", "lib64"];

pub(crate) fn describe(
    host: &Host,
    template: &Template,
    node: Option<&Path>,
    guest: &Path,
) -> Result<RootSpec, Error> {
    let mut root = RootSpec {
        files: synthetic_etc(),
        folders: Slot::ALL.map(|slot| slot.path().into()).into(),
        ..RootSpec::default()
    };
    let mut shared: Vec<PathBuf> = SYSTEM_PATHS.map(PathBuf::from).into();
    let prefixes = [template.python_prefix.as_path()]
        .into_iter()
        .chain(node.and_then(|program| program.ancestors().nth(2)));
    for part in prefixes
        .flat_map(|prefix| PREFIX_PARTS.map(|part| prefix.join(part)))
        .chain(node.map(Path::to_owned))
    {
        if !shared.iter().any(|path| part.starts_with(path)) {
            shared.push(part);
        }
    }
    for path in shared {
        if path.is_dir()
            && let Ok(target) = fs::read_link(&path)
        {
            root.links.push((path, target));
        } else if path.exists() {
            root.binds.push(Bind {
                source: path.clone(),
                target: path,
            });
        }
    }
    root.binds.push(Bind {
        source: template.dir.clone(),
        target: MOUNT_POINT.into(),
    });
    if let Some(bind) = root
        .binds
        .iter()
        .find(|bind| host.data_dir.starts_with(&bind.source))
    {
        return Err(Error::DataVisible {
            data: host.data_dir.clone(),
            shared: bind.source.clone(),
        });
    }
    root.binds.push(Bind {
        source: guest.to_owned(),
        target: GUEST_MOUNT.into(),
    });
    root.links
        .push(("/etc/mtab".into(), "/proc/self/mounts".into()));
    Ok(root)
}

fn synthetic_etc() -> Vec<(PathBuf, String)> {
    let passwd = format!(
        "user:x:{GUEST_ID}:{GUEST_ID}:Sandbox user:/tmp:/bin/bash\nnobody:x:65534:65534:Nobody:/:/bin/false\n"
    );
    let files = [
        ("passwd", passwd),
        ("group", format!("user:x:{GUEST_ID}:\nnogroup:x:65534:\n")),
        ("hostname", "sandbox\n".to_owned()),
        (
            "hosts",
            "127.0.0.1 localhost sandbox\n::1 localhost\n".to_owned(),
        ),
        (
            "nsswitch.conf",
            "passwd: files\ngroup: files\nhosts: files\n".to_owned(),
        ),
        (
            "os-release",
            "ID=fumehood\nNAME=Fumehood\nPRETTY_NAME=\"Fumehood sandbox\"\n".to_owned(),
        ),
    ];
    files
        .map(|(name, content)| (Path::new("/etc").join(name), content))
        .into()
}

/// Writes out the guest programs. They are not part of a template, so a new release needs no rebuild.
pub(crate) fn unpack_guest(host: &Host) -> Result<ScratchFolder, Error> {
    let folder = host.scratch_folder("guest")?;
    let write = |name: &str, content: &str| {
        let path = folder.path().join(name);
        let missing: Vec<_> = path
            .ancestors()
            .skip(1)
            .take_while(|parent| !parent.exists())
            .collect();
        missing
            .into_iter()
            .rev()
            .try_for_each(create_readable_folder)?;
        fs::write(&path, content)?;
        fs::set_permissions(&path, fs::Permissions::from_mode(0o644))
    };
    for (name, content) in GUEST_SOURCES {
        write(name, content).context("unpack the guest programs")?;
    }
    Ok(folder)
}
