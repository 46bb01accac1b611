//! Landlock: a second fence around the file system, should a descriptor or mount ever leak.

use std::os::fd::OwnedFd;

use landlock::{ABI, Access, AccessFs, PathBeneath, Ruleset, RulesetAttr, RulesetCreatedAttr};

use crate::{ContainerFiles, Context, Error, sys};

/// The newest version whose rights are handled. Older kernels enforce those they know.
const NEWEST: ABI = ABI::V5;

/// The kernel's Landlock version, if it is one that can be used. Version 1 refuses every
/// rename between folders, which ordinary code relies on.
pub fn landlock_version() -> Option<i64> {
    sys::landlock_abi().ok().filter(|version| *version >= 2)
}

/// Rules that allow reading the container's root and writing beneath `writable`, and nothing else.
pub(crate) fn ruleset(files: &ContainerFiles, writable: &[&str]) -> Result<Option<OwnedFd>, Error> {
    if landlock_version().is_none() {
        return Ok(None);
    }
    let everything = AccessFs::from_all(NEWEST);
    let ordinary = everything & !(AccessFs::MakeBlock | AccessFs::MakeChar);
    let devices = AccessFs::WriteFile | AccessFs::Truncate | AccessFs::IoctlDev;
    let fixed = [("/", AccessFs::from_read(NEWEST)), ("/dev", devices)];
    let mut rules = Ruleset::default().handle_access(everything)?.create()?;
    for (path, rights) in fixed
        .into_iter()
        .chain(writable.iter().map(|path| (*path, ordinary)))
    {
        let folder = files
            .open_folder(path)
            .context(format_args!("open {path} for Landlock"))?;
        rules = rules.add_rule(PathBeneath::new(folder, rights))?;
    }
    Ok(rules.into())
}
