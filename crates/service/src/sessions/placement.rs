//! Where a session's volumes may appear.

use std::path::{Component, Path, PathBuf};

use fumehood_engine::{Mount, Placement};
use fumehood_policy::{Profile, check_mount_name};
use fumehood_types::{Message, Owner, SessionInfo, VolumeMount, Writable, err, msg};

use super::Sessions;
use crate::folders::{VOLUMES, existing_volume};
use crate::{Error, check_label};

const MAX_VOLUMES: usize = 8;
const WORKSPACE: &str = "/workspace";

#[derive(Default)]
pub(super) struct Layout {
    pub workspace: Option<PathBuf>,
    pub volumes: Vec<Mount>,
    pub placements: Vec<Placement>,
}

fn is_plain(relative: &Path) -> bool {
    let mut parts = relative.components();
    relative != Path::new("") && parts.all(|part| matches!(part, Component::Normal(_)))
}

fn check_place(volume: &VolumeMount, profile: &Profile) -> Result<(), Error> {
    check_mount_name(&volume.name)?;
    check_label(msg!("session-volume-path"), volume.path.as_deref())?;
    check_label(msg!("session-volume-sub-path"), volume.sub_path.as_deref())?;
    let invalid = |why: Message| err!(Invalid, "session-bad-volume", volume.name, why);
    let is_special = volume.sub_path.is_some() || volume.host;
    let Some(path) = volume.path.as_deref().map(Path::new) else {
        return if is_special {
            invalid(msg!("session-needs-path"))
        } else {
            Ok(())
        };
    };
    let is_beneath = |root| path.strip_prefix(root).is_ok_and(is_plain);
    if profile.restrictions.writable != Writable::Workspace {
        invalid(msg!("session-no-path"))
    } else if volume.host && !profile.mounts.contains_key(&volume.name) {
        invalid(msg!("session-no-host-mount"))
    } else if volume.is_workspace() && (is_special || volume.read_only) {
        invalid(msg!("session-not-workspace"))
    } else if !volume.is_workspace() && ![WORKSPACE, "/mnt", "/tmp"].into_iter().any(is_beneath) {
        invalid(msg!("session-misplaced"))
    } else if !volume.sub_path.iter().map(Path::new).all(is_plain) {
        invalid(msg!("session-bad-sub-path"))
    } else {
        Ok(())
    }
}

fn check_volumes(volumes: &[VolumeMount], profile: &Profile) -> Result<(), Error> {
    let in_workspace = |name: &str| Path::new(WORKSPACE).join(name);
    let names = profile.mounts.keys().map(String::as_str);
    let mut taken: Vec<_> = names.chain(["input", "output"]).map(in_workspace).collect();
    let mut is_crowded = volumes.len() > MAX_VOLUMES
        || volumes.iter().filter(|each| each.is_workspace()).count() > 1;
    for volume in volumes.iter().take(MAX_VOLUMES) {
        check_place(volume, profile)?;
        if !volume.is_workspace() {
            let given = volume.path.as_ref();
            let path = given.map_or_else(|| in_workspace(&volume.name), PathBuf::from);
            let overlaps = |other: &PathBuf| other.starts_with(&path) || path.starts_with(other);
            is_crowded |= taken.iter().any(overlaps);
            taken.push(path);
        }
    }
    if is_crowded {
        return err!(Invalid, "session-volume-limit", max = MAX_VOLUMES);
    }
    Ok(())
}

impl Sessions {
    /// Checked at each start, since the profile may have been tightened.
    pub(super) async fn lay_out(
        &self,
        info: &SessionInfo,
        profile: &Profile,
    ) -> Result<Layout, Error> {
        check_volumes(&info.volumes, profile)?;
        let mut layout = Layout::default();
        for wanted in &info.volumes {
            let (source, may_write) = match profile.mounts.get(&wanted.name) {
                Some(mount) if wanted.host => (mount.source.clone(), mount.writable),
                _ => (self.volume_folder(&info.owner, &wanted.name).await?, true),
            };
            let writable = may_write && !wanted.read_only;
            match &wanted.path {
                _ if wanted.is_workspace() => layout.workspace = Some(source),
                None => layout.volumes.push(Mount {
                    name: wanted.name.clone(),
                    source,
                    writable,
                }),
                Some(path) => layout.placements.push(Placement {
                    source,
                    inner: wanted.sub_path.iter().collect(),
                    target: path.into(),
                    writable,
                    is_volume: !wanted.host,
                }),
            }
        }
        Ok(layout)
    }

    async fn volume_folder(&self, owner: &Owner, name: &str) -> Result<PathBuf, Error> {
        let id = existing_volume(&self.store, owner, name).await?.id;
        Ok(self.cluster.working_dir.join(VOLUMES).join(id.as_str()))
    }

    /// For a client that names a host folder by its path: the profile's mount that holds it,
    /// and the rest of the path.
    pub fn host_mount_holding(
        &self,
        caller: &crate::Caller,
        profile: &str,
        path: &Path,
    ) -> Result<(String, PathBuf), Error> {
        let mounts = self
            .access
            .profile_for(caller, Some(profile))?
            .mounts
            .iter();
        let holding = mounts.filter_map(|(name, mount)| {
            Some((
                name.clone(),
                path.strip_prefix(&mount.source).ok()?.to_owned(),
            ))
        });
        let closest = holding.min_by_key(|(_, rest)| rest.as_os_str().len());
        closest.ok_or_else(|| Error::Forbidden(msg!("session-host-folder", profile)))
    }
}
