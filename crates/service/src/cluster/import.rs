//! From one machine's data folder to a store that replicas share.

use std::path::Path;

use fumehood_engine::Host;
use fumehood_store::{Copied, Store};
use fumehood_types::err;

use super::WorkingCopy;
use crate::Error;
use crate::folders::Folder;

/// `source` is the store in the host's data folder, which is only read.
pub async fn copy_installation(
    host: &Host,
    source: &Store,
    target: &Store,
) -> Result<Copied, Error> {
    if has_other_instances(host) {
        return err!(Conflict, "service-folder-in-use");
    }
    target.require_unused().await?;
    if !target.leases().await?.is_empty() {
        return err!(Conflict, "service-database-in-use");
    }
    let (sessions, volumes) = (source.held_sessions().await?, source.volume_ids().await?);
    let of_sessions = sessions.iter().flat_map(|(id, _)| Folder::of_session(id));
    let mut folders = 0;
    for folder in of_sessions.chain(volumes.iter().flat_map(Folder::of_volume)) {
        let copy = WorkingCopy::existing(&host.data_dir, folder);
        folders += u64::from(copy.save(target, host.scratch()).await?);
    }
    Ok(Copied {
        folders,
        ..source.copy_into(target).await?
    })
}

/// Claiming the host has swept the scratch folders of those that ended.
fn has_other_instances(host: &Host) -> bool {
    let all = host.scratch().parent().map(Path::read_dir);
    let mut all = all.into_iter().flatten().flatten().flatten();
    all.any(|entry| entry.path() != host.scratch() && entry.path().is_dir())
}
