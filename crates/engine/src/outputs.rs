//! Finds the files that a run wrote. Only regular files are offered; the rest are reported.

use std::collections::{HashMap, HashSet, VecDeque};
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fumehood_types::{Message, ToMessage, Warning, WarningCode, Writable, msg, names};

use crate::backend::{Entry, EntryKind, Files};
use crate::layout::WORKSPACE;
use crate::state::SandboxState;

const MAX_ENTRIES: usize = 10_000;
const MAX_DEPTH: usize = 16;
const MAX_PATH_BYTES: usize = 1024;
/// Where the guest saves the code.
const SCRIPTS: [&str; 3] = [".main.py", ".main.js", ".main.sh"];

pub struct Outputs {
    /// Those in `output/` come first.
    pub files: Vec<OutputFile>,
    pub left_out: Vec<Warning>,
    pub reader: OutputReader,
}

pub struct OutputReader(Arc<SandboxState>);

/// The version of each entry that a listing saw.
pub(crate) type Snapshot = HashMap<PathBuf, [u64; 4]>;

pub struct OutputFile {
    /// Relative to `output/`, or to the workspace for a file elsewhere. Unique, and free of `..`.
    pub path: String,
    /// Relative to the workspace, as the code knows it.
    pub workspace_path: PathBuf,
    /// Read no more than this from the file.
    pub size: u64,
}

impl OutputReader {
    pub fn open(&self, output: &OutputFile) -> std::io::Result<File> {
        self.0
            .files()
            .open_file(&Path::new(WORKSPACE).join(&output.workspace_path))
    }
}

/// Lists what differs from `snapshot`, and brings that up to date.
pub(crate) fn list(sandbox: Arc<SandboxState>, snapshot: &mut Snapshot) -> Outputs {
    let mut lister = Lister {
        source: sandbox.files(),
        mounted: sandbox.mounted.lock().clone(),
        output_is_home: sandbox.fixed.restrictions.writable == Writable::Tmp,
        before: std::mem::take(snapshot),
        after: snapshot,
        files: Vec::new(),
        left_out: Vec::new(),
        taken_paths: HashSet::new(),
        taken_folders: HashSet::new(),
        entries_seen: 0,
    };
    // Usually too quick to be worth waking another thread for.
    tokio::task::block_in_place(|| {
        lister.walk("output");
        lister.walk("");
    });
    let mut left_out = lister.left_out;
    if lister.entries_seen >= MAX_ENTRIES {
        let message = msg!("file-too-many-entries", max = MAX_ENTRIES);
        left_out.insert(0, Warning::new(WarningCode::FileLeftOut, message));
    }
    Outputs {
        files: lister.files,
        left_out,
        reader: OutputReader(sandbox),
    }
}

struct Lister<'a> {
    source: &'a Files,
    mounted: Vec<String>,
    /// Libraries then keep their hidden settings there, which are no concern of the caller.
    output_is_home: bool,
    before: Snapshot,
    after: &'a mut Snapshot,
    files: Vec<OutputFile>,
    left_out: Vec<Warning>,
    taken_paths: HashSet<String>,
    taken_folders: HashSet<String>,
    entries_seen: usize,
}

impl Lister<'_> {
    fn walk(&mut self, top: &str) {
        let mut folders = VecDeque::from([PathBuf::from(top)]);
        while let Some(folder) = folders.pop_front() {
            let mut entries = match self.source.list(
                &Path::new(WORKSPACE).join(&folder),
                MAX_ENTRIES - self.entries_seen,
            ) {
                Ok(entries) => entries,
                // The code may remove or replace `output/`; the walk of the workspace sees that.
                Err(_) if folder == Path::new("output") => continue,
                Err(error) => {
                    self.leave_out(&folder, msg!("file-unreadable", error));
                    continue;
                }
            };
            self.entries_seen += entries.len();
            entries.sort_by(|first, second| first.name.cmp(&second.name));
            for entry in entries {
                let path = folder.join(&entry.name);
                if self.is_our_own(&path, &entry) {
                    continue;
                }
                let is_unchanged = self.before.get(&path) == Some(&entry.version);
                self.after.insert(path.clone(), entry.version);
                match refusal(&path, &entry) {
                    None if entry.kind == EntryKind::Folder => folders.push_back(path),
                    _ if is_unchanged => {}
                    Some(reason) => self.leave_out(&path, &reason),
                    None => {
                        let file = OutputFile {
                            path: self.public_path(&path),
                            workspace_path: path,
                            size: entry.size,
                        };
                        self.files.push(file);
                    }
                }
            }
        }
    }

    /// What Fumehood put in the workspace.
    fn is_our_own(&self, path: &Path, entry: &Entry) -> bool {
        match entry.kind {
            _ if self.output_is_home && entry.name.as_bytes().starts_with(b".") => true,
            EntryKind::Folder => {
                path == "input"
                    || path == "output"
                    || self.mounted.iter().any(|name| path == name.as_str())
            }
            EntryKind::Link if !path.starts_with("output") => self
                .source
                .read_link(&Path::new(WORKSPACE).join(path))
                .is_ok_and(|target| target.starts_with("input") || target.starts_with("../input")),
            _ => SCRIPTS.iter().any(|script| path == *script),
        }
    }

    /// `a.png` and `output/a.png` would share a path, as might a file and a folder.
    fn public_path(&mut self, path: &Path) -> String {
        let mut public = printable(path);
        let clashes = self.taken_folders.contains(&public)
            || folders_of(&public)
                .chain([&*public])
                .any(|part| self.taken_paths.contains(part));
        if clashes && !path.starts_with("output") {
            public = format!("workspace/{public}");
        }
        self.taken_folders
            .extend(folders_of(&public).map(str::to_owned));
        names::claim_unique(&public, &mut self.taken_paths)
    }

    fn leave_out(&mut self, path: &Path, reason: impl ToMessage) {
        self.left_out
            .push(Warning::left_out(&printable(path), reason));
    }
}

fn refusal(path: &Path, entry: &Entry) -> Option<Message> {
    Some(match entry.kind {
        _ if entry.name.as_bytes().starts_with(b".") => msg!("file-hidden"),
        _ if entry.name == "__pycache__" => msg!("file-python-cache"),
        EntryKind::Link => msg!("file-link"),
        EntryKind::Special => msg!("file-special"),
        _ if path.iter().count() > MAX_DEPTH || path.as_os_str().len() > MAX_PATH_BYTES => {
            msg!("file-too-deep", depth = MAX_DEPTH, bytes = MAX_PATH_BYTES)
        }
        EntryKind::File | EntryKind::Folder => return None,
    })
}

fn folders_of(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(end, _)| &path[..end])
}

/// Without `output/`. A backslash would be a separator to a client on Windows.
fn printable(path: &Path) -> String {
    let path = path
        .strip_prefix("output")
        .ok()
        .filter(|rest| *rest != "")
        .unwrap_or(path);
    path.to_string_lossy().replace(
        |character| character == '\\' || names::is_invisible(character),
        "_",
    )
}
