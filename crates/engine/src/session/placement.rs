//! Folders that a session mounts at paths of its choosing.

use std::fs::File;
use std::path::{Path, PathBuf};

use fumehood_types::{err, msg};

use super::workspace::create_folders;
use super::{SessionSpec, is_vacant};
use crate::error::{Context, Error};
use crate::folders::create_readable_folders;
use crate::layout::WORKSPACE;
use crate::state::SandboxState;

pub(crate) const MOUNTS: &str = "/mnt";

#[derive(Clone, Debug)]
pub struct Placement {
    pub source: PathBuf,
    /// The part of `source` to show. Code may have arranged it, so no link in it is followed.
    pub inner: PathBuf,
    /// Beneath `/workspace`, `/mnt` or `/tmp`.
    pub target: PathBuf,
    pub writable: bool,
    /// Whether `source` is a folder of Fumehood's own.
    pub is_volume: bool,
}

impl SessionSpec {
    /// What appears in `/mnt`, relative to it.
    pub(crate) fn in_mounts(&self) -> impl Iterator<Item = &Path> {
        let targets = self.placements.iter().map(|each| &each.target);
        targets.filter_map(|target| target.strip_prefix(MOUNTS).ok())
    }
}

/// Blocks.
pub(super) fn place_all(sandbox: &SandboxState, spec: &SessionSpec) -> Result<(), Error> {
    if spec.in_mounts().next().is_some() {
        cover_mounts(sandbox, spec)?;
    }
    for placement in &spec.placements {
        place(sandbox, placement, spec.home.as_deref()).map_err(|error| {
            tracing::debug!(%error, "could not place a volume");
            Error::Template(msg!("sandbox-mount-failed", placement.target))
        })?;
    }
    Ok(())
}

/// The root is shared and read-only, so the mount points go in a folder that covers `/mnt`.
fn cover_mounts(sandbox: &SandboxState, spec: &SessionSpec) -> Result<(), Error> {
    if !is_vacant(sandbox, MOUNTS) {
        return err!(
            Template,
            "sandbox-mounts-taken",
            mounts = MOUNTS,
            workspace = WORKSPACE
        );
    }
    let cover = spec.folder.join("mnt");
    for path in spec.in_mounts() {
        create_readable_folders(&cover.join(path)).context("prepare a mount point")?;
    }
    sandbox.mount(&cover, MOUNTS, false)
}

fn place(sandbox: &SandboxState, placement: &Placement, home: Option<&str>) -> Result<(), Error> {
    let files = sandbox.files();
    let Placement { source, inner, .. } = placement;
    if placement.is_volume || placement.writable {
        let root = File::open(source).context("open a volume")?.into();
        // If it fails, so does the mount.
        let _ = files.identity().act(|| create_folders(&root, inner));
    }
    let mut targets = vec![placement.target.clone()];
    for root in [WORKSPACE, "/tmp"] {
        let Ok(rest) = placement.target.strip_prefix(root) else {
            continue;
        };
        let folder = files.open_folder(root).context("open a folder")?;
        let created = files.identity().act(|| create_folders(&folder, rest));
        created.context("create a mount point")?;
        if root == WORKSPACE {
            let name = rest.to_string_lossy().into_owned();
            sandbox.mounted.lock().push(name);
            targets.extend(home.map(|home| Path::new(home).join(rest)));
        }
    }
    let access = sandbox.access(placement.writable);
    for target in targets {
        sandbox.attach(source, Some(inner), &target.to_string_lossy(), access)?;
    }
    Ok(())
}
