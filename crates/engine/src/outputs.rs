//! Finds the files that a run wrote. Only regular files are taken, and every other file that is
//! left out is reported.

use std::collections::{HashSet, VecDeque};
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fumehood_jail::{CellFiles, Entry, EntryKind};
use fumehood_types::{Limits, MIB, Warning, WarningCode, names};

use crate::error::blocking;
use crate::sandbox::WORKSPACE;
use crate::{Error, Sandbox};

const MAX_ENTRIES: usize = 10_000;
const MAX_DEPTH: usize = 16;
const MAX_PATH_BYTES: usize = 1024;
/// Beyond this many, files that were left out are only counted.
const MAX_REPORTED: usize = 50;

#[derive(Default)]
pub struct Outputs {
    pub files: Vec<OutputFile>,
    pub warnings: Vec<Warning>,
}

pub struct OutputFile {
    /// Relative to `output/`, or to the workspace for a file elsewhere. Unique, and free of `..`.
    pub path: String,
    /// Relative to the workspace, as the code knows it.
    pub workspace_path: String,
    /// Read no more than this from `file`.
    pub size: u64,
    pub file: File,
}

impl Sandbox {
    pub async fn collect_outputs(&self, limits: &Limits) -> Result<Outputs, Error> {
        let (enclosure, limits) = (Arc::clone(&self.enclosure), *limits);
        blocking(move || Ok(Collector::new(enclosure.cell.files(), &limits).collect())).await
    }
}

struct Collector<'a> {
    cell: &'a CellFiles,
    limits: &'a Limits,
    outputs: Outputs,
    taken_paths: HashSet<String>,
    total_bytes: u64,
    entries_seen: usize,
    left_out: usize,
}

impl<'a> Collector<'a> {
    fn new(cell: &'a CellFiles, limits: &'a Limits) -> Self {
        Self {
            cell,
            limits,
            outputs: Outputs::default(),
            taken_paths: HashSet::new(),
            total_bytes: 0,
            entries_seen: 0,
            left_out: 0,
        }
    }

    fn collect(mut self) -> Outputs {
        // `output/` has the first claim on the limits and on names.
        self.walk("output");
        self.walk("");
        if self.entries_seen >= MAX_ENTRIES {
            self.warn(format!(
                "The workspace holds over {MAX_ENTRIES} entries, and the rest were not looked at."
            ));
        }
        if self.left_out > MAX_REPORTED {
            self.warn(format!(
                "{} more files were left out.",
                self.left_out - MAX_REPORTED
            ));
        }
        self.outputs
    }

    fn walk(&mut self, top: &str) {
        let mut folders = VecDeque::from([PathBuf::from(top)]);
        while let Some(folder) = folders.pop_front() {
            let mut entries = match self.cell.list(
                &Path::new(WORKSPACE).join(&folder),
                MAX_ENTRIES - self.entries_seen,
            ) {
                Ok(entries) => entries,
                // The code may remove or replace `output/`; the walk of the workspace sees that.
                Err(_) if folder == Path::new("output") => continue,
                Err(error) => {
                    self.leave_out(&folder, &format!("it could not be read ({error})"));
                    continue;
                }
            };
            self.entries_seen += entries.len();
            entries.sort_by(|first, second| first.name.cmp(&second.name));
            for entry in entries {
                let path = folder.join(&entry.name);
                if self.is_candidate(&path, &entry) {
                    match self.take(&path, &entry) {
                        Ok(()) if entry.kind == EntryKind::Folder => folders.push_back(path),
                        Ok(()) => {}
                        Err(reason) => self.leave_out(&path, &reason),
                    }
                }
            }
        }
    }

    /// False for what nobody means as a result: hidden files, caches, and the inputs.
    fn is_candidate(&self, path: &Path, entry: &Entry) -> bool {
        let is_own_folder =
            entry.kind == EntryKind::Folder && (path == "input" || path == "output");
        let is_input_link = entry.kind == EntryKind::Link
            && !path.starts_with("output")
            && self
                .cell
                .read_link(&Path::new(WORKSPACE).join(path))
                .is_ok_and(|target| target.starts_with("/workspace/input"));
        !(is_own_folder
            || is_input_link
            || entry.name.as_bytes().starts_with(b".")
            || entry.name == "__pycache__")
    }

    fn take(&mut self, path: &Path, entry: &Entry) -> Result<(), String> {
        let limits = self.limits;
        match entry.kind {
            EntryKind::Link => return Err("it is a symbolic link".to_owned()),
            EntryKind::Special => return Err("it is a FIFO, socket or device".to_owned()),
            _ if path.iter().count() > MAX_DEPTH || path.as_os_str().len() > MAX_PATH_BYTES => {
                return Err(format!(
                    "its path is over {MAX_DEPTH} levels deep or {MAX_PATH_BYTES} bytes long"
                ));
            }
            EntryKind::Folder => return Ok(()),
            EntryKind::File => {}
        }
        if entry.size > u64::from(limits.artifact_mib) * MIB {
            return Err(format!(
                "it is larger than the limit of {} MiB for one file",
                limits.artifact_mib
            ));
        }
        if self.outputs.files.len() >= limits.artifact_count as usize {
            return Err(format!(
                "a run returns at most {} files",
                limits.artifact_count
            ));
        }
        if self.total_bytes + entry.size > u64::from(limits.artifact_total_mib) * MIB {
            return Err(format!(
                "a run's files may total at most {} MiB",
                limits.artifact_total_mib
            ));
        }
        let file = self.cell.open_file(&Path::new(WORKSPACE).join(path));
        let file = file.map_err(|error| format!("it could not be read ({error})"))?;
        self.total_bytes += entry.size;
        let public_path = self.public_path(path);
        let workspace_path = path.to_string_lossy().into_owned();
        self.outputs.files.push(OutputFile {
            path: public_path,
            workspace_path,
            size: entry.size,
            file,
        });
        Ok(())
    }

    /// `a.png` and `output/a.png` would share a path, as might a file and a folder.
    fn public_path(&mut self, path: &Path) -> String {
        let mut public = printable(path.strip_prefix("output").unwrap_or(path));
        let clashes = |taken: &String| {
            Path::new(taken).starts_with(&public) || Path::new(&public).starts_with(taken)
        };
        if !path.starts_with("output") && self.taken_paths.iter().any(clashes) {
            public = format!("workspace/{public}");
        }
        names::claim_unique(&public, &mut self.taken_paths)
    }

    fn leave_out(&mut self, path: &Path, reason: &str) {
        self.left_out += 1;
        if self.left_out <= MAX_REPORTED {
            self.warn(format!("{} was left out: {reason}.", printable(path)));
        }
    }

    fn warn(&mut self, message: String) {
        self.outputs
            .warnings
            .push(Warning::new(WarningCode::FileLeftOut, message));
    }
}

/// A backslash would be a separator to a client on Windows.
fn printable(path: &Path) -> String {
    path.to_string_lossy().replace(
        |character| character == '\\' || names::is_invisible(character),
        "_",
    )
}
