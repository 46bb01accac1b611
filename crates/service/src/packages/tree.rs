//! Folders of installed files. They hold only what `Sandbox::export` let through.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use crate::disk::create_readable;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Size {
    pub files: u64,
    pub bytes: u64,
}

/// Copies where no link can be made, as between file systems. Never writes over a file.
pub(super) fn link_file(from: &Path, to: &Path) -> io::Result<()> {
    match fs::hard_link(from, to) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists && !to.exists() => {
            fs::copy(from, to).map(drop)
        }
        linked => linked,
    }
}

/// Gives `to` each wanted file of `from`, unless something else has its place.
pub(super) fn link_tree(
    from: &Path,
    to: &Path,
    is_wanted: impl Fn(&Path) -> bool,
) -> io::Result<()> {
    create_readable(to)?;
    let mut prepared = PathBuf::new();
    for entry in WalkDir::new(from) {
        let entry = entry?;
        let path = entry.path().strip_prefix(from).map_err(io::Error::other)?;
        let Some(parent) = path
            .parent()
            .filter(|_| entry.file_type().is_file() && is_wanted(path))
        else {
            continue;
        };
        // An empty folder is left out, since Python would import it.
        let mut linked = Ok(());
        if prepared != parent {
            let folders: Vec<_> = parent.ancestors().collect();
            linked = folders
                .iter()
                .rev()
                .try_for_each(|folder| create_readable(&to.join(folder)));
            parent.clone_into(&mut prepared);
        }
        match linked.and_then(|()| link_file(entry.path(), &to.join(path))) {
            Err(error)
                if matches!(
                    error.kind(),
                    ErrorKind::AlreadyExists | ErrorKind::NotADirectory
                ) => {}
            other => other?,
        }
    }
    Ok(())
}

pub(super) fn measure(folder: &Path) -> io::Result<Size> {
    WalkDir::new(folder)
        .into_iter()
        .try_fold(Size::default(), |size, entry| {
            let file = entry?.metadata()?;
            Ok(if file.is_file() {
                Size {
                    files: size.files + 1,
                    bytes: size.bytes + file.len(),
                }
            } else {
                size
            })
        })
}
