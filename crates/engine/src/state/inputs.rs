//! Puts input files into a sandbox without copying them: hard links in a folder of its own,
//! mounted read-only on `input/`.

use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::{Mount, SandboxState};
use crate::error::{Context, Error};
use crate::folders::ScratchFolder;
use crate::layout::WORKSPACE;
use crate::reads::ReadWatch;

/// Where other products put uploads, and so where models look for them.
const ALIAS_FOLDERS: [&str; 2] = ["data", "user_files"];

#[derive(Clone)]
pub struct InputFile {
    /// Its name in `input/`: one path component. It replaces an earlier input of that name.
    pub name: String,
    /// Another such name that it answers to.
    pub alias: Option<String>,
    /// A file that belongs to Fumehood, in a folder that others cannot enter.
    pub source: PathBuf,
}

pub(crate) struct StagedInputs {
    folder: PathBuf,
    is_empty: bool,
    _owned: Option<ScratchFolder>,
}

impl StagedInputs {
    /// For a folder that is mounted already. It goes with the sandbox only if that `owns` it.
    pub fn new(folder: PathBuf, owns: Option<ScratchFolder>) -> Result<Self, Error> {
        let is_new = owns.is_some();
        let list = || fs::read_dir(&folder).context("list the inputs");
        Ok(Self {
            is_empty: is_new || list()?.next().is_none(),
            folder,
            _owned: owns,
        })
    }

    pub fn add(&mut self, sandbox: &SandboxState, files: &[InputFile]) -> Result<(), Error> {
        for file in files {
            if !file.source.exists() {
                return Err(Error::InputGone(file.name.clone()));
            }
            self.is_empty = false;
            stage(file, &self.folder).context(format_args!("stage the input {}", file.name))?;
        }
        link_usual_places(sandbox, files);
        Ok(())
    }
}

impl SandboxState {
    pub fn mount_inputs(&self, folder: &Path) -> Result<(), Error> {
        self.mount_in_workspace(&Mount {
            name: "input".to_owned(),
            source: folder.to_owned(),
            writable: false,
        })
    }

    pub fn watch_reads(&self) -> ReadWatch {
        let inputs = self.inputs.lock();
        let folder = inputs.as_ref().filter(|inputs| !inputs.is_empty);
        // The enclosure may still hold a file that an earlier run opened.
        let misses_opens = self.caches_open_files() && self.fixed.workspace_bytes.is_some();
        ReadWatch::start(folder.map(|inputs| inputs.folder.as_path()), misses_opens)
    }
}

fn stage(file: &InputFile, folder: &Path) -> std::io::Result<()> {
    let staged = folder.join(&file.name);
    // Writing over an earlier link would change the upload behind it.
    for name in std::iter::once(&file.name).chain(&file.alias) {
        match fs::remove_file(folder.join(name)) {
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
            _ => {}
        }
    }
    if fs::hard_link(&file.source, &staged).is_err() {
        fs::copy(&file.source, &staged)?;
    }
    if fs::metadata(&staged)?.permissions().mode() & 0o004 == 0 {
        fs::set_permissions(&staged, fs::Permissions::from_mode(0o644))?;
    }
    file.alias
        .iter()
        .try_for_each(|alias| std::os::unix::fs::symlink(&file.name, folder.join(alias)))
}

/// A name that the workspace already uses is left alone, and the input keeps its other paths.
fn link_usual_places(sandbox: &SandboxState, files: &[InputFile]) {
    let workspace = sandbox.files();
    let mut places = vec![(WORKSPACE.to_owned(), "")];
    for folder in ALIAS_FOLDERS
        .into_iter()
        .filter(|folder| !sandbox.mounted.lock().iter().any(|name| name == folder))
    {
        // Real folders rather than links to `input/`, so that code can write its own files there.
        let _ = workspace.create_folder(WORKSPACE, folder);
        places.push((format!("{WORKSPACE}/{folder}"), "../"));
    }
    for file in files {
        for name in std::iter::once(&file.name).chain(&file.alias) {
            for (place, way_up) in &places {
                let _ = workspace.create_link(place, name, &format!("{way_up}input/{}", file.name));
            }
        }
    }
}
