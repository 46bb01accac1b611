//! Puts input files into a sandbox without copying them: hard links in a folder of its own,
//! mounted read-only on `input/`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fumehood_jail::Context;

use crate::enclosure::Enclosure;
use crate::error::blocking;
use crate::host::ScratchFolder;
use crate::reads::ReadWatch;
use crate::sandbox::WORKSPACE;
use crate::{Error, Sandbox};

/// Where other products put uploads, and so where models look for them.
const ALIAS_FOLDERS: [&str; 2] = ["data", "user_files"];

pub struct InputFile {
    /// Its name in `input/`: one path component, unique among the inputs.
    pub name: String,
    /// Another such name that it answers to.
    pub alias: Option<String>,
    /// A file that belongs to Fumehood, in a folder that others cannot enter.
    pub source: PathBuf,
}

pub(crate) struct StagedInputs {
    names: Vec<String>,
    watch: Option<ReadWatch>,
    _folder: ScratchFolder,
}

impl Sandbox {
    /// For each input in order, whether the code opened it; `None` where that is not known.
    pub fn inputs_read(&self) -> Vec<Option<bool>> {
        let mut staged = self.enclosure.inputs.lock();
        let Some(StagedInputs { names, watch, .. }) = staged.as_mut() else {
            return Vec::new();
        };
        watch.iter_mut().for_each(ReadWatch::catch_up);
        names
            .iter()
            .map(|name| watch.as_ref()?.was_opened(name))
            .collect()
    }

    pub async fn attach_inputs(&self, files: Vec<InputFile>) -> Result<(), Error> {
        if files.is_empty() {
            return Ok(());
        }
        let enclosure = Arc::clone(&self.enclosure);
        blocking(move || attach(&enclosure, &files)).await
    }
}

fn attach(enclosure: &Enclosure, files: &[InputFile]) -> Result<(), Error> {
    let folder = enclosure.runtime.host.scratch_folder("input")?;
    for file in files {
        match stage(file, folder.path()) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound && !file.source.exists() => {
                return Err(Error::InputGone(file.name.clone()));
            }
            other => other.context(format_args!("stage the input {}", file.name))?,
        }
    }
    enclosure.live.jail.attach(
        &enclosure.cell,
        folder.path(),
        &format!("{WORKSPACE}/input"),
        false,
    )?;
    let names = files.iter().map(|file| file.name.clone()).collect();
    *enclosure.inputs.lock() = Some(StagedInputs {
        names,
        watch: ReadWatch::start(folder.path()),
        _folder: folder,
    });
    Ok(link_usual_places(enclosure, files).context("link the inputs into the workspace")?)
}

fn stage(file: &InputFile, folder: &Path) -> std::io::Result<()> {
    let staged = folder.join(&file.name);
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

fn link_usual_places(enclosure: &Enclosure, files: &[InputFile]) -> std::io::Result<()> {
    let cell = enclosure.cell.files();
    // Real folders rather than links to `input/`, so that code can write its own files there.
    ALIAS_FOLDERS
        .iter()
        .try_for_each(|folder| cell.create_folder(WORKSPACE, folder))?;
    let places = ALIAS_FOLDERS.map(|folder| format!("{WORKSPACE}/{folder}"));
    for file in files {
        let target = format!("{WORKSPACE}/input/{}", file.name);
        for name in std::iter::once(&file.name).chain(&file.alias) {
            for place in places.iter().map(String::as_str).chain([WORKSPACE]) {
                match cell.create_link(place, name, &target) {
                    // An input called `output` keeps only its other paths.
                    Err(error) if error.kind() == std::io::ErrorKind::AlreadyExists => {}
                    other => other?,
                }
            }
        }
    }
    Ok(())
}
