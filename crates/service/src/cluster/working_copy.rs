//! Working copies: the folders of sessions and volumes on this machine, and their saves in the bucket.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use fumehood_engine::Host;
use fumehood_packs::Index;
use fumehood_store::{SavedFolder, Store, new_pack_id};
use fumehood_types::msg;

use crate::Error;
use crate::disk::{Scratch, ScratchFile, blocking, create_readable_in_private, remove_folder};
use crate::folders::{FILES, Folder};

/// Code can be somewhat over its limit before it is stopped.
const OVERRUN: u64 = 4;

pub(crate) struct WorkingCopy {
    pub saved: SavedFolder,
    path: PathBuf,
    /// The largest `workspace_mib` of its users, in bytes.
    limit: AtomicU64,
    state: tokio::sync::Mutex<State>,
}

enum State {
    /// Saving it now would replace the files with nothing.
    Unfetched,
    /// `None` makes the next save a whole one.
    InUse(Option<Index>),
}

impl WorkingCopy {
    pub fn new(root: &Path, folder: Folder) -> Arc<Self> {
        Arc::new(Self::in_state(root, folder, 0, State::Unfetched))
    }

    /// For a folder that exists here and has never been saved.
    pub(super) fn existing(root: &Path, folder: Folder) -> Self {
        Self::in_state(root, folder, u64::MAX, State::InUse(None))
    }

    fn in_state(root: &Path, folder: Folder, limit: u64, state: State) -> Self {
        Self {
            saved: folder.saved,
            path: root.join(folder.path),
            limit: AtomicU64::new(limit),
            state: tokio::sync::Mutex::new(state),
        }
    }

    /// Brings the last save here, unless that has been done.
    pub async fn fetch(&self, store: &Store, host: &Arc<Host>, limit: u64) -> Result<(), Error> {
        self.limit.fetch_max(limit, Ordering::Relaxed);
        let mut state = self.state.lock().await;
        if matches!(*state, State::Unfetched) {
            *state = State::InUse(match store.latest_pack(&self.saved).await? {
                Some((latest, _)) => Some(self.restore(store, host, &latest, limit).await?),
                None => None,
            });
        }
        Ok(())
    }

    async fn restore(
        &self,
        store: &Store,
        host: &Arc<Host>,
        latest: &str,
        limit: u64,
    ) -> Result<Index, Error> {
        let packs = Scratch::within(host.scratch())?;
        let download = async |id: &str| {
            let target = packs.path().join(id);
            let downloaded = store.download_pack(id, &target).await;
            downloaded.map(|()| target)
        };
        let path = download(latest).await?;
        let mut index = blocking(move || Index::read(&path)).await?;
        let earlier: Vec<_> = index.packs().filter(|id| *id != latest).collect();
        for id in earlier {
            download(id).await?;
        }
        // An earlier attempt may have left some of it.
        if self.path.exists() {
            remove_folder(self.path.clone()).await?;
        }
        let (host, folder) = (Arc::clone(host), self.path.clone());
        let is_workspace = self.saved.part == FILES;
        let unpacked = blocking(move || {
            if is_workspace {
                // A save may be over the limit, which applies again once a sandbox has the folder.
                host.prepare_workspace(&folder, limit.max(index.room_needed()))?;
            } else {
                create_readable_in_private(&folder)?;
            }
            fumehood_packs::unpack(&mut index, packs.path(), &folder).map(|()| index)
        });
        Ok(unpacked.await?)
    }

    /// Returns once the bucket has the folder as it was at some time after this call, and
    /// whether that took a new pack.
    pub async fn save(&self, store: &Store, scratch: &Path) -> Result<bool, Error> {
        let mut state = self.state.lock().await;
        let State::InUse(known) = &mut *state else {
            return Ok(false);
        };
        if !self.path.exists() {
            return Ok(false);
        }
        let max_bytes = match self.saved.part {
            FILES => self.limit.load(Ordering::Relaxed).saturating_mul(OVERRUN),
            _ => u64::MAX,
        };
        // Taken, because after a failure nobody knows which packs the bucket still has.
        let (earlier, id) = (known.take(), new_pack_id());
        let (target, _) = ScratchFile::create(scratch)?;
        let (folder, new_id) = (self.path.clone(), id.clone());
        let (packed, earlier, target) = blocking(move || {
            let new = (new_id.as_str(), target.path());
            let packed = fumehood_packs::pack(&folder, earlier.as_ref(), new, max_bytes);
            Ok((packed, earlier, target))
        })
        .await?;
        let index = match packed {
            Ok(Some(index)) => index,
            unsaved => {
                *known = earlier;
                return unsaved.map(|_| false).map_err(explain);
            }
        };
        let kept = index.packs().filter(|other| *other != id);
        let kept: Vec<_> = kept.map(str::to_owned).collect();
        store
            .add_pack(&self.saved, &id, target.path(), &kept)
            .await?;
        *known = Some(index);
        Ok(true)
    }

    pub async fn discard(&self) -> Result<(), Error> {
        let mut state = self.state.lock().await;
        *state = State::Unfetched;
        if self.path.exists() {
            remove_folder(self.path.clone()).await?;
        }
        Ok(())
    }
}

fn explain(error: io::Error) -> Error {
    if error.kind() == io::ErrorKind::FileTooLarge {
        Error::OverQuota(msg!("session-too-large-to-save", error))
    } else {
        error.into()
    }
}
