//! The programs and libraries beneath a template's Python, and how a sandbox sees them.

mod loader;
mod root;

use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use fumehood_types::msg;
use serde::{Deserialize, Serialize};

pub(crate) use self::loader::command;
pub(crate) use self::root::{MAX_UNPACKED_BYTES, Root, settle_root};
use crate::MOUNT_POINT;
use crate::error::{Error, InCache};

/// In a template, the folder that is laid out like `/`.
pub(crate) const FOLDER: &str = "system";
/// Where a [`System::Layered`] sandbox also sees [`SHARED_BY_HOST`].
pub const HOST_MOUNT: &str = "/opt/host";
/// Programs and libraries, but not `/usr/local` or `/usr/src`, where applications keep their own.
pub const SHARED_BY_HOST: [&str; 5] = [
    "/usr/bin",
    "/usr/lib",
    "/usr/lib64",
    "/usr/libexec",
    "/usr/share",
];
const PROGRAM_FOLDERS: [&str; 7] = ["usr", "bin", "sbin", "lib", "lib32", "lib64", "libx32"];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum System {
    /// The host's.
    #[default]
    Host,
    /// Debian packages, in folders that link to whatever else the host has in them. An overlay
    /// mount would be refused wherever the host has a mount beneath `/usr`, as WSL does.
    Layered,
    /// A root filesystem, and the path of a suitable Node in it.
    Own { node: Option<PathBuf> },
}

/// Something that a template adds to a sandbox's root.
pub enum Part {
    /// A folder on the host, reached through no link of the template's.
    Folder(PathBuf),
    /// Means something only inside the sandbox.
    Link(PathBuf),
}

impl System {
    pub fn is_own(&self) -> bool {
        matches!(self, Self::Own { .. })
    }

    /// What the template in `dir` adds, by path in the sandbox.
    pub fn parts(&self, dir: &Path) -> Vec<(PathBuf, Part)> {
        let base = dir.join(FOLDER);
        if *self == Self::Host || !is_folder(&base) {
            return Vec::new();
        }
        let children = |parent: &'static str| {
            let folder = Some(base.join(parent)).filter(|folder| is_folder(folder));
            let entries = folder.into_iter().flat_map(fs::read_dir).flatten();
            entries
                .flatten()
                .map(move |entry| Path::new(parent).join(entry.file_name()))
        };
        let mounted: Vec<PathBuf> = if self.is_own() {
            PROGRAM_FOLDERS.map(PathBuf::from).into()
        } else {
            // The host's Python or Node may be in `/usr/local`.
            let in_usr = children("usr").filter(|path| !path.ends_with("local"));
            in_usr.chain(["sbin".into()]).collect()
        };
        let mounted = mounted.into_iter().filter_map(|path| {
            let source = base.join(&path);
            let part = match fs::read_link(&source) {
                Ok(target) => Part::Link(target),
                Err(_) if is_folder(&source) => Part::Folder(source),
                Err(_) => return None,
            };
            Some((path, part))
        });
        let linked = children("etc")
            .chain(children("opt"))
            .chain(children("var"));
        let linked = linked.map(|path| {
            let target = Path::new(MOUNT_POINT).join(FOLDER).join(&path);
            (path, Part::Link(target))
        });
        let parts = mounted.chain(linked);
        parts
            .map(|(path, part)| (Path::new("/").join(path), part))
            .collect()
    }

    /// Links in what the host has and the template lacks. It only adds, so it is safe to repeat
    /// beneath running sandboxes once the host has been updated.
    pub fn link_host_files(&self, dir: &Path) -> Result<(), Error> {
        if *self != Self::Layered {
            return Ok(());
        }
        for (path, part) in self.parts(dir) {
            if let Part::Folder(folder) = part
                && SHARED_BY_HOST
                    .iter()
                    .any(|shared| path == Path::new(shared))
            {
                merge(&folder, &path).in_cache(msg!("template-add-links"), &folder)?;
            }
        }
        Ok(())
    }
}

fn merge(folder: &Path, on_host: &Path) -> io::Result<()> {
    for entry in fs::read_dir(on_host).into_iter().flatten().flatten() {
        let (ours, theirs) = (folder.join(entry.file_name()), entry.path());
        match ours.symlink_metadata() {
            Ok(status) if status.is_dir() => merge(&ours, &theirs)?,
            Ok(_) => {}
            Err(_) => match symlink(in_host_mount(&theirs), ours) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                other => other?,
            },
        }
    }
    Ok(())
}

/// Where a [`System::Layered`] sandbox finds the host's own `path`.
pub fn in_host_mount(path: &Path) -> PathBuf {
    Path::new(HOST_MOUNT).join(path.strip_prefix("/").unwrap_or(path))
}

fn is_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|status| status.is_dir())
}
