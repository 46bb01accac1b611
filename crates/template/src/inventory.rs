//! The files that a finished build must have, with their sizes.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use fumehood_types::{Message, msg};
use tempfile::NamedTempFile;
use walkdir::WalkDir;

use crate::error::{Error, InCache};
use crate::system::HOST_MOUNT;
use crate::{folder, site};

pub(crate) const FILE_NAME: &str = "inventory.json";
/// Python does without it, and people clear it to save space.
const BYTECODE: &str = "__pycache__";

type Sizes = BTreeMap<String, u64>;

pub(crate) fn write(template: &Path) -> Result<(), Error> {
    save(template, &measure(template, template)?)
}

/// Follows the replacement of one folder. The rest is not measured again, which would hide damage.
pub(crate) fn update(template: &Path, part: &str) -> Result<(), Error> {
    let Ok(mut sizes) = read(template) else {
        return Ok(());
    };
    sizes.retain(|path, _| !Path::new(path).starts_with(part));
    sizes.extend(measure(template, &template.join(part))?);
    save(template, &sizes)
}

/// The first difference, as a clause. `packages` are the Python packages that were installed.
pub(crate) fn compare(template: &Path, packages: &BTreeMap<String, String>) -> Option<Message> {
    match read(template) {
        Ok(sizes) => {
            (sizes.iter()).find_map(|(path, size)| compare_file(template, path, Some(*size)))
        }
        Err(error) if error.kind() == ErrorKind::NotFound => compare_records(template, packages),
        // Such as a lack of descriptors, which says nothing about the template.
        Err(error) if error.raw_os_error().is_some() => None,
        Err(_) => Some(msg!("template-file-changed", path = FILE_NAME)),
    }
}

pub(crate) fn compare_file(folder: &Path, path: &str, size: Option<u64>) -> Option<Message> {
    match folder.join(path).symlink_metadata() {
        Ok(file) if size.is_some_and(|size| size != file.len()) => {
            Some(msg!("template-file-changed", path))
        }
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Some(msg!("template-file-missing", path))
        }
        _ => None,
    }
}

/// A build with no inventory still has each wheel's own list of its files.
fn compare_records(template: &Path, packages: &BTreeMap<String, String>) -> Option<Message> {
    let (site, installed) = match site::distributions(template) {
        Ok(found) => found,
        Err(Error::Cache { kind, .. }) if kind != ErrorKind::NotFound => return None,
        Err(_) => return Some(msg!("template-file-missing", path = "site-packages")),
    };
    packages.keys().find_map(|name| {
        let Some(package) = installed.get(name) else {
            return Some(msg!("template-package-missing", name));
        };
        let record = format!("{}/RECORD", package.folder);
        let lines = fs::read_to_string(site.join(&record)).unwrap_or_default();
        let paths = lines.lines().filter_map(|line| line.rsplitn(3, ',').nth(2));
        // What is left of a quoted path may still hold doubled quotes.
        let paths = paths.map(|path| path.trim_matches('"'));
        let mut paths = paths.filter(|path| !path.contains(BYTECODE) && !path.contains('"'));
        compare_file(&site, &record, None)
            .or_else(|| paths.find_map(|path| compare_file(&site, path, None)))
    })
}

fn measure(template: &Path, part: &Path) -> Result<Sizes, Error> {
    let mut sizes = Sizes::new();
    for entry in WalkDir::new(part)
        .into_iter()
        .filter_entry(|it| it.file_name() != BYTECODE)
    {
        let entry = entry.in_cache("list", part)?;
        let path = entry
            .path()
            .strip_prefix(template)
            .ok()
            .and_then(Path::to_str);
        let is_hosts = entry.path_is_symlink()
            && fs::read_link(entry.path()).is_ok_and(|target| target.starts_with(HOST_MOUNT));
        if let Some(path) = path.filter(|path| !may_change(path))
            && !entry.file_type().is_dir()
            && !is_hosts
        {
            let size = entry.metadata().in_cache("read", entry.path())?.len();
            sizes.insert(path.to_owned(), size);
        }
    }
    Ok(sizes)
}

/// Fumehood's own notes lie at the top, and it keeps its hook up to date.
fn may_change(path: &str) -> bool {
    !path.contains('/') || path.ends_with(site::HOOK_FILE)
}

fn read(template: &Path) -> io::Result<Sizes> {
    Ok(serde_json::from_slice(&fs::read(
        template.join(FILE_NAME),
    )?)?)
}

fn save(template: &Path, sizes: &Sizes) -> Result<(), Error> {
    let path = template.join(FILE_NAME);
    let json = serde_json::to_vec(sizes).in_cache("write", &path)?;
    let mut file = NamedTempFile::new_in(template).in_cache(msg!("template-write-to"), template)?;
    file.write_all(&json)
        .and_then(|()| file.as_file().sync_all())
        .in_cache("write", &path)?;
    folder::set_mode(file.path(), 0o644)?;
    file.persist(&path).map(drop).in_cache("write", &path)
}
