//! The data folder's version. It is in a file of its own, because merely opening a database
//! writes to its folder.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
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
        write_version(data_dir)
            .and_then(|()| lock.sync_all())
            .map_err(failed)?;
    }
    Ok((data_dir.canonicalize().map_err(failed)?, lock))
}

fn write_version(data_dir: &Path) -> io::Result<()> {
    let draft = data_dir.join(format!("{VERSION_FILE}.new"));
    let mut file = File::create(&draft)?;
    writeln!(file, "{}", current_version())?;
    file.sync_all()?;
    fs::rename(draft, data_dir.join(VERSION_FILE))
}

pub(crate) fn create_private_folder(path: &Path) -> io::Result<()> {
    fs::DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(path)
}
