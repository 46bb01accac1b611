//! The data folder's version. It is in a file of its own, because merely opening a database
//! writes to its folder.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use crate::Error;
use crate::database::MIGRATOR;

const VERSION_FILE: &str = "format-version";

fn current_version() -> i64 {
    MIGRATOR
        .iter()
        .map(|migration| migration.version)
        .max()
        .unwrap_or(0)
}

/// The folder's version, which is 0 for a new one. Refuses a newer release's, and writes nothing.
pub fn check_format(data_dir: &Path) -> Result<i64, Error> {
    match fs::read_to_string(data_dir.join(VERSION_FILE)) {
        Ok(text) => {
            let version = text
                .trim()
                .parse()
                .ok()
                .filter(|version| *version <= current_version());
            version.ok_or_else(|| Error::NewerFormat(data_dir.to_owned()))
        }
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(0),
        Err(source) => Err(Error::Folder {
            path: data_dir.to_owned(),
            source,
        }),
    }
}

/// Marks the folder as this release's. Returns its canonical path, and a lock to hold while
/// migrating, since several commands may start at once.
pub(crate) fn prepare(data_dir: &Path) -> Result<(PathBuf, File), Error> {
    let failed = |source| Error::Folder {
        path: data_dir.to_owned(),
        source,
    };
    let lock = create_private_folder(data_dir)
        .and_then(|()| File::open(data_dir))
        .map_err(failed)?;
    lock.lock().map_err(failed)?;
    if check_format(data_dir)? < current_version() {
        write_durably(data_dir, VERSION_FILE, &current_version().to_string()).map_err(failed)?;
        sync_parents(data_dir).map_err(failed)?;
    }
    Ok((data_dir.canonicalize().map_err(failed)?, lock))
}

/// A private file of one line, which is there whole or not at all.
pub(crate) fn write_durably(folder: &Path, name: &str, line: &str) -> io::Result<()> {
    let draft = folder.join(format!("{name}.new"));
    let mut options = File::options();
    options.write(true).create(true).truncate(true).mode(0o600);
    let mut file = options.open(&draft)?;
    writeln!(file, "{line}")?;
    file.sync_all()?;
    fs::rename(draft, folder.join(name))?;
    File::open(folder)?.sync_all()
}

/// The folders that lead to a new data folder may be new too. One that cannot be read or synced
/// is not, and nor are those above it.
fn sync_parents(data_dir: &Path) -> io::Result<()> {
    for parent in data_dir.canonicalize()?.ancestors().skip(1) {
        if File::open(parent).and_then(|it| it.sync_all()).is_err() {
            break;
        }
    }
    Ok(())
}

pub(crate) fn create_private_folder(path: &Path) -> io::Result<()> {
    fs::DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(path)
}
