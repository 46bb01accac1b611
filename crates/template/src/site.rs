//! A template's `site-packages` folder.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use fumehood_types::msg;
use tempfile::NamedTempFile;

use crate::error::{Error, InCache};
use crate::folder;

pub(crate) const HOOK_FILE: &str = "fumehood.pth";
/// Reaches every Python in a sandbox, whatever its variables are.
const HOOK: &str = "/opt/fumehood/site\n\
    import os; os.path.exists(\"/opt/fumehood/site/fumehood_site.py\") and __import__(\"fumehood_site\")\n";

/// `venv/lib/python3.N/site-packages`.
pub(crate) fn folder(template: &Path) -> Result<PathBuf, Error> {
    let lib = template.join("venv/lib");
    let entries = fs::read_dir(&lib).in_cache("list", &lib)?.flatten();
    let mut folders = entries.map(|entry| entry.path().join("site-packages"));
    let found = folders.find(|path| path.is_dir());
    let found = found.ok_or(std::io::ErrorKind::NotFound);
    found.in_cache(msg!("template-find-site"), &lib)
}

pub(crate) struct Distribution {
    pub version: String,
    /// `NAME-VERSION.dist-info`.
    pub folder: String,
}

/// The `site-packages` folder, and what is installed there by normalised name.
pub(crate) fn distributions(
    template: &Path,
) -> Result<(PathBuf, BTreeMap<String, Distribution>), Error> {
    let site = folder(template)?;
    let mut found = BTreeMap::new();
    for entry in fs::read_dir(&site).in_cache("list", &site)? {
        let file_name = entry.in_cache("list", &site)?.file_name();
        let file_name = file_name.to_string_lossy();
        let stem = file_name.strip_suffix(".dist-info");
        if let Some((name, version)) = stem.and_then(|stem| stem.rsplit_once('-')) {
            let name = name.to_lowercase().replace(['_', '.'], "-");
            let version = version.to_owned();
            let folder = file_name.to_string();
            found.insert(name, Distribution { version, folder });
        }
    }
    Ok((site, found))
}

/// Lets the guest add a sandbox's own packages. It has no part in a template's name, so it is
/// also added to finished ones.
pub(crate) fn add_hook(template: &Path) -> Result<(), Error> {
    let site = folder(template)?;
    let path = site.join(HOOK_FILE);
    if fs::read_to_string(&path).is_ok_and(|text| text == HOOK) {
        return Ok(());
    }
    let mut file = NamedTempFile::new_in(&site).in_cache(msg!("template-write-to"), &site)?;
    file.write_all(HOOK.as_bytes()).in_cache("write", &path)?;
    folder::set_mode(file.path(), 0o644)?;
    file.persist(&path).map(drop).in_cache("write", &path)
}
