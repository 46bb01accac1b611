//! The content of files.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use fumehood_types::{FileId, StoredFile};
use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt};
use object_store::buffered::BufWriter;
use object_store::local::LocalFileSystem;
use object_store::path::Path as Location;
use object_store::{ObjectStore, ObjectStoreExt};
use tokio::io::AsyncWriteExt;

use crate::format::create_private_folder;
use crate::group_sync::GroupSync;
use crate::{Error, Store};

const FOLDER: &str = "files";
/// An upload holds this many parts of 10 MiB in memory.
const PARTS_AT_ONCE: usize = 2;
const READ_BYTES: usize = 256 * 1024;

pub type BlobStream = BoxStream<'static, io::Result<Bytes>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlobKind {
    /// What a person downloads.
    Content,
    /// What the code wrote. It is stored only where a check made the content differ.
    Original,
    Thumbnail,
}

impl BlobKind {
    /// The blob that holds what was written or uploaded.
    pub fn original_of(file: &StoredFile) -> Self {
        if file.original.is_some() {
            Self::Original
        } else {
            Self::Content
        }
    }
}

pub(crate) struct Blobs {
    pub objects: Arc<dyn ObjectStore>,
    /// `None` for a bucket.
    pub data_dir: Option<PathBuf>,
    /// `None` for a bucket, or if syncing is turned off.
    pub folder: Option<Arc<GroupSync>>,
}

pub(crate) fn location(id: &FileId, kind: BlobKind) -> Location {
    let suffix = match kind {
        BlobKind::Content => "",
        BlobKind::Original => ".original",
        BlobKind::Thumbnail => ".thumbnail",
    };
    Location::from(format!("{FOLDER}/{id}{suffix}"))
}

impl Blobs {
    pub fn open(data_dir: &Path, fsync: bool) -> Result<Self, Error> {
        let folder = data_dir.join(FOLDER);
        if !folder.exists() {
            create_private_folder(&folder)?;
            std::fs::File::open(data_dir)?.sync_all()?;
        }
        let objects = Arc::new(LocalFileSystem::new_with_prefix(data_dir)?);
        Ok(Self {
            objects,
            data_dir: Some(data_dir.to_owned()),
            folder: fsync.then(|| GroupSync::new(folder)),
        })
    }

    /// Comes before [`Blobs::put`].
    pub async fn sync_source(&self, source: Option<&Path>) -> Result<(), Error> {
        if let (Some(source), Some(_)) = (source, &self.folder) {
            tokio::fs::File::open(source).await?.sync_all().await?;
        }
        Ok(())
    }

    /// Makes the puts and deletions so far outlast a power cut.
    pub async fn sync_folder(&self) -> Result<(), Error> {
        match &self.folder {
            Some(folder) => folder.sync().await,
            None => Ok(()),
        }
    }

    /// Takes over `source`, a finished file elsewhere in the data folder.
    pub async fn put(&self, id: &FileId, kind: BlobKind, source: &Path) -> Result<(), Error> {
        let Some(data_dir) = &self.data_dir else {
            return self.upload(&location(id, kind), source).await;
        };
        let source = source.strip_prefix(data_dir).map_err(io::Error::other)?;
        let source = Location::parse(source.to_string_lossy()).map_err(io::Error::other)?;
        Ok(self.objects.rename(&source, &location(id, kind)).await?)
    }

    pub async fn upload(&self, location: &Location, source: &Path) -> Result<(), Error> {
        let file = tokio::fs::File::open(source).await?;
        let mut file = tokio::io::BufReader::with_capacity(READ_BYTES, file);
        let mut object = BufWriter::new(Arc::clone(&self.objects), location.clone())
            .with_max_concurrency(PARTS_AT_ONCE);
        if let Err(error) = tokio::io::copy_buf(&mut file, &mut object).await {
            let _ = object.abort().await;
            return Err(Error::from_transfer(error));
        }
        object.shutdown().await.map_err(Error::from_transfer)
    }

    pub async fn download(&self, location: &Location, target: &Path) -> Result<(), Error> {
        let mut chunks = self.objects.get(location).await?.into_stream();
        let mut file = tokio::fs::File::create(target).await?;
        while let Some(chunk) = chunks.try_next().await? {
            file.write_all(&chunk).await?;
        }
        Ok(file.flush().await?)
    }

    pub async fn delete(&self, id: &FileId) -> Result<(), Error> {
        self.remove(&location(id, BlobKind::Content)).await?;
        self.remove(&location(id, BlobKind::Original)).await?;
        self.remove(&location(id, BlobKind::Thumbnail)).await
    }

    pub async fn remove(&self, location: &Location) -> Result<(), Error> {
        match self.objects.delete(location).await {
            Ok(()) | Err(object_store::Error::NotFound { .. }) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }
}

impl Store {
    /// The size and the bytes.
    pub async fn read_blob(&self, id: &FileId, kind: BlobKind) -> Result<(u64, BlobStream), Error> {
        let blob = self.blobs.objects.get(&location(id, kind)).await?;
        Ok((
            blob.meta.size,
            blob.into_stream().map_err(io::Error::from).boxed(),
        ))
    }

    /// Where a blob lies on this machine, for a sandbox to read without a copy. `None` if
    /// it lies in a bucket.
    pub fn local_path(&self, id: &FileId, kind: BlobKind) -> Option<PathBuf> {
        let data_dir = self.blobs.data_dir.as_ref()?;
        Some(data_dir.join(location(id, kind).as_ref()))
    }

    pub async fn download_blob(
        &self,
        id: &FileId,
        kind: BlobKind,
        target: &Path,
    ) -> Result<(), Error> {
        self.blobs.download(&location(id, kind), target).await
    }
}
