//! Copies a folder out of a sandbox whose code has ended. Only plain files and folders come out.

use std::fs::{self, File, Permissions};
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use fumehood_types::{Message, ToMessage, msg};

use crate::backend::{EntryKind, Files};
use crate::folders::create_readable_folder;

const MAX_ENTRIES: usize = 200_000;
const MAX_DEPTH: usize = 64;
const MAX_PATH_BYTES: usize = 1024;

/// Why a folder was not copied whole.
#[derive(Debug, thiserror::Error)]
#[error("{}", self.to_message())]
pub enum Unfit {
    TooLarge,
    TooMany,
    TooDeep,
    NotPlain(String),
}

impl ToMessage for Unfit {
    fn to_message(&self) -> Message {
        match self {
            Self::TooLarge => msg!("sandbox-export-too-large"),
            Self::TooMany => msg!("sandbox-export-too-many", max = MAX_ENTRIES),
            Self::TooDeep => msg!(
                "sandbox-export-too-deep",
                depth = MAX_DEPTH,
                bytes = MAX_PATH_BYTES
            ),
            Self::NotPlain(path) => msg!("sandbox-export-not-plain", path),
        }
    }
}

pub(crate) fn copy_tree(
    files: &Files,
    from: &Path,
    to: &Path,
    mut bytes_left: u64,
) -> io::Result<Result<(), Unfit>> {
    let not_plain = |path: &Path| {
        Ok(Err(Unfit::NotPlain(
            path.to_string_lossy().chars().take(200).collect(),
        )))
    };
    let mut folders = vec![PathBuf::new()];
    let mut entries_left = MAX_ENTRIES;
    while let Some(folder) = folders.pop() {
        create_readable_folder(&to.join(&folder))?;
        let Ok(entries) = files.list(&from.join(&folder), entries_left + 1) else {
            return not_plain(&folder);
        };
        if entries.len() > entries_left {
            return Ok(Err(Unfit::TooMany));
        }
        entries_left -= entries.len();
        for entry in entries {
            let path = folder.join(&entry.name);
            match entry.kind {
                _ if path.iter().count() > MAX_DEPTH || path.as_os_str().len() > MAX_PATH_BYTES => {
                    return Ok(Err(Unfit::TooDeep));
                }
                EntryKind::Folder => folders.push(path),
                EntryKind::File if entry.size > bytes_left => return Ok(Err(Unfit::TooLarge)),
                EntryKind::File => {
                    let Ok(source) = files.open_file(&from.join(&path)) else {
                        return not_plain(&path);
                    };
                    bytes_left -= entry.size;
                    copy_file(source, &to.join(path), entry.size)?;
                }
                EntryKind::Link | EntryKind::Special => return not_plain(&path),
            }
        }
    }
    Ok(Ok(()))
}

fn copy_file(source: File, to: &Path, size: u64) -> io::Result<()> {
    let is_executable = source.metadata()?.permissions().mode() & 0o100 != 0;
    io::copy(&mut source.take(size), &mut File::create_new(to)?)?;
    fs::set_permissions(
        to,
        Permissions::from_mode(if is_executable { 0o755 } else { 0o644 }),
    )
}
