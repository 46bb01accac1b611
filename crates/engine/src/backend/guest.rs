//! The programs that run inside every sandbox, embedded in the binary.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::Host;
use crate::error::{Context, Error};
use crate::folders::{ScratchFolder, create_readable_folders};

pub(crate) const GUEST_MOUNT: &str = "/opt/fumehood";
/// Every program in a sandbox loads it. `guest/native` says why.
pub(crate) const GUEST_LIBRARY: &str = "/opt/fumehood/libfumehood.so";

const LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libfumehood.so"));
const GUEST_SOURCES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/guest.rs"));

/// Writes out the guest programs. They are not part of a template, so a new release needs no rebuild.
pub(crate) fn unpack(host: &Host) -> Result<ScratchFolder, Error> {
    let folder = host.scratch_folder("guest")?;
    let write = |name: &str, content: &[u8]| {
        let command = name
            .strip_suffix(".sh")
            .filter(|_| name.starts_with("bin/"));
        let path = folder.path().join(command.unwrap_or(name));
        let mode = if command.is_some() { 0o755 } else { 0o644 };
        path.parent().map_or(Ok(()), create_readable_folders)?;
        fs::write(&path, content)?;
        fs::set_permissions(&path, fs::Permissions::from_mode(mode))
    };
    for (name, content) in GUEST_SOURCES {
        write(name, content.as_bytes()).context("unpack the guest programs")?;
    }
    write("libfumehood.so", LIBRARY).context("unpack the guest library")?;
    Ok(folder)
}
