//! Named volumes: folders that outlive sessions.

use std::path::PathBuf;

use fumehood_policy::check_mount_name;
use fumehood_types::{Action, AuditEntry, SessionInfo, Timestamp, Volume, VolumeId, err, msg};

use super::Sessions;
use crate::cluster::HeldSessions;
use crate::disk::remove_folder;
use crate::folders::{VOLUME_PACKAGES, VOLUMES, existing_volume, find_volume};
use crate::{Caller, Error, sha256};

const MAX_VOLUMES_PER_TENANT: u64 = 1000;

fn entry(caller: &Caller, action: Action, volume: &Volume) -> AuditEntry {
    let mut entry = caller.entry(action, volume.owner.clone());
    entry.details.paths = Some(vec![volume.name.clone()]);
    entry
}

impl Sessions {
    pub async fn volumes(&self, caller: &Caller, user: Option<&str>) -> Result<Vec<Volume>, Error> {
        Ok(self.store.volumes(&caller.act_for(user)?).await?)
    }

    /// Returns the volume, and whether this call created it.
    pub async fn ensure_volume(
        &self,
        caller: &Caller,
        user: Option<&str>,
        name: &str,
    ) -> Result<(Volume, bool), Error> {
        let owner = caller.act_for(user)?;
        check_mount_name(name)?;
        let new = Volume {
            id: VolumeId::generate(),
            name: name.to_owned(),
            owner,
            created_at: Timestamp::now(),
        };
        if self.store.volume_count(&new.owner.tenant).await? < MAX_VOLUMES_PER_TENANT {
            self.store
                .add_volume(&new, &entry(caller, Action::VolumeCreated, &new))
                .await?;
        }
        let full = || Error::Conflict(msg!("session-tenant-volumes", max = MAX_VOLUMES_PER_TENANT));
        let volume = find_volume(&self.store, &new.owner, name)
            .await?
            .ok_or_else(full)?;
        let is_new = volume.id == new.id;
        Ok((volume, is_new))
    }

    pub async fn delete_volume(
        &self,
        caller: &Caller,
        user: Option<&str>,
        name: &str,
    ) -> Result<(), Error> {
        let volume = existing_volume(&self.store, &caller.act_for(user)?, name).await?;
        let _turn = self
            .cluster
            .hold_volumes(self, &volume.owner, std::slice::from_ref(&volume.id))
            .await?;
        if let Some(session) = self.user_of(&volume.owner, name) {
            return err!(Conflict, "session-volume-in-use", session);
        }
        self.store
            .delete_volume(&volume.id, &entry(caller, Action::VolumeDeleted, &volume))
            .await?;
        self.cluster.discard_copies_of(&volume.id).await?;
        for parent in [VOLUMES, VOLUME_PACKAGES] {
            remove_folder(
                self.cluster
                    .working_dir
                    .join(parent)
                    .join(volume.id.as_str()),
            )
            .await?;
        }
        Ok(())
    }

    /// A volume that is a workspace keeps what was installed beside it, out of the code's reach.
    /// Each profile and template has a share of its own, since their rules and Pythons differ.
    pub(super) async fn packages_folder(&self, info: &SessionInfo) -> Result<PathBuf, Error> {
        let Some(mount) = info.volumes.iter().find(|mount| mount.is_workspace()) else {
            return Ok(self.session_folder(&info.id).join("packages"));
        };
        let volume = existing_volume(&self.store, &info.owner, &mount.name).await?;
        let share = sha256(format!("{:?}", (&info.profile, &info.template)));
        let parent = self.cluster.working_dir.join(VOLUME_PACKAGES);
        Ok(parent.join(volume.id.as_str()).join(&share[..32]))
    }
}
