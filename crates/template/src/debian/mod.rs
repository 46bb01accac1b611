//! Adds Debian packages to a template, without root and without changing the host.

mod apt;
mod configure;
mod control;
mod host;
mod pins;
mod sources;

use std::collections::BTreeMap;
use std::path::Path;

use fumehood_types::msg;

use self::apt::Apt;
use self::control::Package;
pub(crate) use self::host::HostNeeds;
use self::pins::Pin;
use crate::build::Place;
use crate::definition::{DebianSection, Mirror};
use crate::error::{Error, InCache, OnFile};
use crate::locks::{self, LockFile};
use crate::members::{self, Member};
use crate::system::{self, MAX_UNPACKED_BYTES};
use crate::tree::Tree;

#[derive(Default)]
pub(crate) struct Added {
    pub packages: BTreeMap<String, String>,
    pub host_needs: HostNeeds,
}

/// Unpacks the section's packages, and those of their dependencies that the base lacks. The base
/// is the template's root filesystem if it `has_root`, or else the host.
pub(crate) fn add(
    section: &DebianSection,
    mirror: Option<&Mirror>,
    has_root: bool,
    lock: &mut LockFile,
    place: Place,
) -> Result<Added, Error> {
    let folder = place.dir.join(system::FOLDER);
    let tree = &Tree::as_root(&folder).in_cache("create", &folder)?;
    let host = &host::tree()?;
    let base = if has_root { tree } else { host };
    let apt = Apt::open(section, mirror, base, place)?;
    let pins = settle(section, &apt, base, lock)?;
    let files = apt.download(&pins)?;

    if !has_root {
        configure::merge_usr(tree).in_cache(msg!("template-write-to"), &folder)?;
    }
    let mut packages = Vec::new();
    let mut scripts = Vec::new();
    for file in &files {
        let mut unpack = |member: Member| {
            place
                .runner
                .stop_if_cancelled()
                .and_then(|()| tree.add(member))
        };
        let unpacked = members::of_archive(apt.contents(file)?, MAX_UNPACKED_BYTES, &mut unpack);
        place.runner.check_cancelled()?;
        unpacked.on_file("unpack", Path::new(file.file_name().unwrap_or_default()))?;
        packages.extend(Package::parse_all(&apt.control_file(file, "control")?));
        scripts.push(apt.control_file(file, "postinst")?);
    }
    let mut host_needs = HostNeeds::default();
    if !has_root {
        host_needs = HostNeeds::of(&section.packages, &packages, host);
        host_needs
            .copy_settings(host, tree)
            .in_cache(msg!("template-write-to"), &folder)?;
    }
    configure::finish(tree, &scripts, &section.links, place)?;
    Ok(Added {
        packages: pins
            .into_iter()
            .map(|pin| (pin.name, pin.version))
            .collect(),
        host_needs,
    })
}

fn settle(
    section: &DebianSection,
    apt: &Apt,
    base: &Tree,
    lock: &mut LockFile,
) -> Result<Vec<Pin>, Error> {
    let mut wanted = section.packages.clone();
    wanted.sort();
    let target = (std::env::consts::ARCH, host::release(base));
    let heading = locks::heading(&(&wanted, &section.suite, target));
    let earlier = lock.earlier().filter(|text| text.starts_with(&heading));
    let locked = earlier.map(Pin::parse_lock);

    // Another host may lack more than the one that wrote the lock, so apt is asked even then.
    let resolve = |locked: &[Pin]| {
        let is_locked = |package: &&String| locked.iter().any(|pin| pin.name == name_of(package));
        let others = wanted.iter().filter(|package| !is_locked(package)).cloned();
        let request: Vec<_> = others.chain(locked.iter().map(Pin::request)).collect();
        let mut pins = apt.resolve(&request)?;
        pins.retain(|pin| locked.iter().all(|locked| locked.name != pin.name));
        pins.extend_from_slice(locked);
        pins.sort();
        Ok::<_, Error>(pins)
    };
    let completed = locked.as_deref().map(resolve).transpose()?;
    let is_fresh = locked.is_some() && completed == locked;
    let text = lock.settle(
        |_| is_fresh,
        |_| {
            let pins = completed.map_or_else(|| resolve(&[]), Ok)?;
            Ok(heading + &pins.iter().map(Pin::line).collect::<String>())
        },
    )?;
    Ok(Pin::parse_lock(&text))
}

/// Of `name` or `name=version`.
fn name_of(package: &str) -> &str {
    package.split('=').next().unwrap_or(package)
}
