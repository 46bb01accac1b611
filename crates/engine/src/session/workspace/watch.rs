//! Changes in a workspace, as they happen.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::io;
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use fumehood_types::msg;
use rustix::fs::inotify::{self, CreateFlags, ReadFlags, Reader, WatchFlags};
use tokio::net::unix::pipe;

use super::{Workspace, invalid, open_folder};
use crate::backend::{self, EntryKind};
use crate::error::drop_in_background;
use crate::folders::path_of;

const MAX_FOLDERS: usize = 2000;
const MAX_SCANNED: usize = 50_000;
const MAX_DEPTH: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChangeKind {
    Created,
    Modified,
    Deleted,
    MovedFrom,
    MovedTo,
    AttributesChanged,
    /// Some changes were missed, so the reader should list the folder again.
    Overflow,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub kind: ChangeKind,
    pub path: PathBuf,
}

pub struct Watcher {
    workspace: Workspace,
    queue: Option<pipe::Receiver>,
    folders: HashMap<i32, PathBuf>,
    is_recursive: bool,
}

const KINDS: [(ReadFlags, ChangeKind); 7] = [
    (ReadFlags::CREATE, ChangeKind::Created),
    (ReadFlags::MODIFY, ChangeKind::Modified),
    (ReadFlags::DELETE, ChangeKind::Deleted),
    (ReadFlags::MOVED_FROM, ChangeKind::MovedFrom),
    (ReadFlags::MOVED_TO, ChangeKind::MovedTo),
    (ReadFlags::ATTRIB, ChangeKind::AttributesChanged),
    (ReadFlags::QUEUE_OVERFLOW, ChangeKind::Overflow),
];

impl Workspace {
    pub fn watch(&self, path: &Path, is_recursive: bool) -> io::Result<Watcher> {
        let queue = backend::watch(inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?)?;
        let mut watcher = Watcher {
            workspace: self.clone(),
            queue: Some(queue),
            folders: HashMap::new(),
            is_recursive,
        };
        watcher.add_tree(path)?;
        Ok(watcher)
    }
}

impl Watcher {
    /// The next changes, or `None` once the session has ended.
    pub async fn next(&mut self) -> Option<Vec<Change>> {
        loop {
            let queue = self.queue.as_ref()?;
            self.workspace
                .session
                .closed
                .run_until_cancelled(queue.readable())
                .await?
                .ok()?;
            if let Ok(events) = queue.try_io(|| read_events(queue)) {
                return Some(tokio::task::block_in_place(|| self.interpret(events)));
            }
        }
    }

    fn interpret(&mut self, events: Vec<(i32, ReadFlags, PathBuf)>) -> Vec<Change> {
        let mut changes = Vec::new();
        for (watch, flags, name) in events {
            if flags.contains(ReadFlags::IGNORED) {
                self.folders.remove(&watch);
            }
            let Some((_, kind)) = KINDS.into_iter().find(|(flag, _)| flags.contains(*flag)) else {
                continue;
            };
            let folder = self.folders.get(&watch).cloned().unwrap_or_default();
            let path: PathBuf = folder.join(name).components().collect();
            let mut report = |kind, path| changes.push(Change { kind, path });
            report(kind, path.clone());
            if self.is_recursive
                && flags.contains(ReadFlags::ISDIR)
                && matches!(kind, ChangeKind::Created | ChangeKind::MovedTo)
            {
                // What was put there before the watch began would otherwise go unreported.
                match self.add_tree(&path) {
                    Ok(inside) => {
                        for path in inside {
                            report(ChangeKind::Created, path);
                        }
                    }
                    Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                    Err(_) => report(ChangeKind::Overflow, path),
                }
            }
        }
        changes.dedup();
        changes
    }

    /// Returns what the tree holds.
    fn add_tree(&mut self, top: &Path) -> io::Result<Vec<PathBuf>> {
        self.add(top)?;
        if !self.is_recursive {
            return Ok(Vec::new());
        }
        let (entries, has_more) = self.workspace.list(top, MAX_DEPTH, MAX_SCANNED)?;
        if has_more {
            return Err(too_large());
        }
        entries
            .iter()
            .filter(|entry| entry.kind == EntryKind::Folder)
            .try_for_each(|folder| self.add(&folder.path))?;
        Ok(entries.into_iter().map(|entry| entry.path).collect())
    }

    fn add(&mut self, path: &Path) -> io::Result<()> {
        let queue = self
            .queue
            .as_ref()
            .filter(|_| self.folders.len() < MAX_FOLDERS)
            .ok_or_else(too_large)?;
        let folder = self.workspace.act(|root| open_folder(root, path))?;
        let wanted = WatchFlags::CREATE
            | WatchFlags::MODIFY
            | WatchFlags::DELETE
            | WatchFlags::MOVE
            | WatchFlags::ATTRIB;
        let watch = inotify::add_watch(queue, path_of(&folder), wanted)?;
        self.folders.insert(watch, path.to_owned());
        Ok(())
    }
}

fn too_large() -> io::Error {
    invalid(msg!(
        "sandbox-watch-too-large",
        folders = MAX_FOLDERS,
        entries = MAX_SCANNED
    ))
}

/// One buffer's worth.
fn read_events(queue: &pipe::Receiver) -> io::Result<Vec<(i32, ReadFlags, PathBuf)>> {
    let mut buffer = [MaybeUninit::uninit(); 8192];
    let mut reader = Reader::new(queue, &mut buffer);
    let mut events = Vec::new();
    while events.is_empty() || !reader.is_buffer_empty() {
        let event = reader.next()?;
        let name = OsStr::from_bytes(event.file_name().unwrap_or_default().to_bytes());
        events.push((event.wd(), event.events(), name.into()));
    }
    Ok(events)
}

impl Drop for Watcher {
    /// Closing a queue waits for the kernel.
    fn drop(&mut self) {
        drop_in_background(self.queue.take());
    }
}
