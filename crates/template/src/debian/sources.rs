//! Tells apt where packages come from.

use std::fmt::Write;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use fumehood_types::msg;

use super::apt::{Apt, sha256};
use super::host;
use crate::definition::{DebianSection, Mirror};
use crate::error::{Error, InCache, OnFile};
use crate::folder;
use crate::tree::Tree;

const OWN_SOURCE: &str = "sources/template.sources";

pub(super) fn write(
    apt: &Apt,
    section: &DebianSection,
    mirror: Option<&Mirror>,
    base: &Tree,
) -> Result<(), Error> {
    match mirror {
        None => copy_from(base, apt),
        Some(Mirror::Folder(folder)) => index(folder, apt),
        Some(Mirror::Address(address)) => name_mirror(address, section, base, apt),
    }
}

fn name_mirror(
    address: &str,
    section: &DebianSection,
    base: &Tree,
    apt: &Apt,
) -> Result<(), Error> {
    let suite = section.suite.clone().or_else(|| host::codename(base));
    let suite = suite.unwrap_or_else(|| "stable".to_owned());
    let mut source = format!("Types: deb\nURIs: {address}\nSuites: {suite}\n");
    // A suite that ends so is the folder of a flat repository, which has no components.
    if !suite.ends_with('/') {
        let components = section.components.as_ref().map(|list| list.join(" "));
        let _ = writeln!(
            source,
            "Components: {}",
            components.as_deref().unwrap_or("main")
        );
    }
    if let Some(keyring) = &section.keyring {
        // apt tells the format by the name, and reads it as a user who may not reach the original.
        let key = fs::read(keyring).on_file(msg!("template-read-keyring"), keyring)?;
        let is_text = key.starts_with(b"-----");
        let copy = apt.dir.join(if is_text { "key.asc" } else { "key.gpg" });
        fs::write(&copy, key).in_cache("write", &copy)?;
        folder::set_mode(&copy, 0o644)?;
        let _ = writeln!(source, "Signed-By: {}", copy.display());
    }
    if section.trusted {
        source.push_str("Trusted: yes\n");
    }
    apt.write(OWN_SOURCE, &source)
}

/// The base's own sources, with the paths of their keys leading into it.
fn copy_from(base: &Tree, apt: &Apt) -> Result<(), Error> {
    let prefix = base.path().to_string_lossy();
    let prefix = prefix.trim_end_matches('/');
    let parts = base.locate("etc/apt/sources.list.d").into_iter();
    let parts = parts.flat_map(fs::read_dir).flatten().flatten();
    let names = parts.map(|entry| format!("sources.list.d/{}", entry.file_name().display()));
    for name in names.chain(["sources.list".to_owned()]) {
        if let Some(mut text) = base.read(&format!("etc/apt/{name}")) {
            for keys in ["/etc/apt/", "/usr/share/keyrings/"] {
                text = text.replace(keys, &format!("{prefix}{keys}"));
            }
            apt.write(&format!("sources/{}", name.replace('/', "-")), &text)?;
        }
    }
    Ok(())
}

/// Makes a repository of a folder's `.deb` files.
fn index(folder: &Path, apt: &Apt) -> Result<(), Error> {
    let repository = apt.dir.join("repository");
    folder::create_readable(&repository)?;
    let mut packages = String::new();
    for (number, file) in folder::files_in(folder, "deb")?.iter().enumerate() {
        let control = apt.control_file(file, "control")?;
        let link = repository.join(format!("{number}.deb"));
        symlink(file, &link).in_cache("create", &link)?;
        if !control.is_empty() {
            let _ = write!(
                packages,
                "{}\nFilename: {number}.deb\nSize: {}\nSHA256: {}\n\n",
                control.trim_end(),
                file.metadata().on_file("read", file)?.len(),
                sha256(file)?
            );
        }
    }
    let path = repository.join("Packages");
    fs::write(&path, packages).in_cache("write", &path)?;
    folder::set_mode(&path, 0o644)?;
    let address = repository
        .to_string_lossy()
        .replace('%', "%25")
        .replace(' ', "%20");
    let source = format!("Types: deb\nURIs: file:{address}\nSuites: ./\nTrusted: yes\n");
    apt.write(OWN_SOURCE, &source)
}
