//! Where the files of sessions and volumes lie, beneath an instance's working folder.

use std::path::{Path, PathBuf};

use fumehood_store::{SavedFolder, Store};
use fumehood_types::{Owner, SessionId, SessionInfo, Volume, VolumeId, msg};

use crate::Error;

pub(crate) const SESSIONS: &str = "sessions";
pub(crate) const VOLUMES: &str = "volumes";
pub(crate) const VOLUME_PACKAGES: &str = "volume-packages";
pub(crate) const FILES: &str = "files";
const PACKAGES: &str = "packages";

pub(crate) struct Folder {
    pub saved: SavedFolder,
    pub path: PathBuf,
}

impl Folder {
    fn both(subject: &str, [files, packages]: [PathBuf; 2]) -> [Self; 2] {
        [(FILES, files), (PACKAGES, packages)].map(|(part, path)| Self {
            saved: SavedFolder {
                subject: subject.to_owned(),
                part,
            },
            path,
        })
    }

    pub fn of_session(id: &SessionId) -> [Self; 2] {
        let path = |name| [SESSIONS, id.as_str(), name].iter().collect();
        Self::both(id.as_str(), ["workspace", "packages"].map(path))
    }

    pub fn of_volume(id: &VolumeId) -> [Self; 2] {
        let path = |parent| Path::new(parent).join(id.as_str());
        Self::both(id.as_str(), [VOLUMES, VOLUME_PACKAGES].map(path))
    }
}

/// The session's own, and its volumes'.
pub(crate) async fn folders_of(store: &Store, info: &SessionInfo) -> Result<Vec<Folder>, Error> {
    let volumes = volumes_of(store, info).await?;
    let own = Folder::of_session(&info.id).into_iter();
    Ok(own
        .chain(volumes.iter().flat_map(Folder::of_volume))
        .collect())
}

pub(crate) async fn volumes_of(store: &Store, info: &SessionInfo) -> Result<Vec<VolumeId>, Error> {
    let mut ids = Vec::new();
    for name in info.named_volumes() {
        let id = existing_volume(store, &info.owner, name).await?.id;
        ids.extend(Some(id).filter(|id| !ids.contains(id)));
    }
    Ok(ids)
}

pub(crate) async fn find_volume(
    store: &Store,
    owner: &Owner,
    name: &str,
) -> Result<Option<Volume>, Error> {
    let mut all = store.volumes(owner).await?.into_iter();
    Ok(all.find(|volume| volume.name == name))
}

pub(crate) async fn existing_volume(
    store: &Store,
    owner: &Owner,
    name: &str,
) -> Result<Volume, Error> {
    find_volume(store, owner, name)
        .await?
        .ok_or_else(|| Error::NotFound(msg!("session-no-volume", name)))
}
