//! The content of files.

use std::io;
use std::path::{Path, PathBuf};

use bytes::Bytes;
use fumehood_types::FileId;
use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt};
use object_store::local::LocalFileSystem;
use object_store::path::Path as Location;
use object_store::{ObjectStore, ObjectStoreExt};

use crate::format::create_private_folder;
use crate::{Error, Store};

const FOLDER: &str = "files";

pub type BlobStream = BoxStream<'static, io::Result<Bytes>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlobKind {
    Content,
    Thumbnail,
}

pub(crate) struct Blobs {
    objects: Box<dyn ObjectStore>,
    data_dir: PathBuf,
    fsync: bool,
}

fn location(id: &FileId, kind: BlobKind) -> Location {
    let suffix = if kind == BlobKind::Thumbnail {
        ".thumbnail"
    } else {
        ""
    };
    Location::from(format!("{FOLDER}/{id}{suffix}"))
}

impl Blobs {
    pub fn open(data_dir: &Path, fsync: bool) -> Result<Self, Error> {
        create_private_folder(&data_dir.join(FOLDER))?;
        let objects = Box::new(LocalFileSystem::new_with_prefix(data_dir)?.with_fsync(fsync));
        Ok(Self {
            objects,
            data_dir: data_dir.to_owned(),
            fsync,
        })
    }

    /// Takes over `source`, a finished file elsewhere in the data folder.
    pub async fn put(&self, id: &FileId, kind: BlobKind, source: &Path) -> Result<(), Error> {
        if self.fsync {
            tokio::fs::File::open(source).await?.sync_all().await?;
        }
        let source = source
            .strip_prefix(&self.data_dir)
            .map_err(io::Error::other)?;
        let source = Location::parse(source.to_string_lossy()).map_err(io::Error::other)?;
        Ok(self.objects.rename(&source, &location(id, kind)).await?)
    }

    pub async fn delete(&self, id: &FileId) -> Result<(), Error> {
        for kind in [BlobKind::Content, BlobKind::Thumbnail] {
            match self.objects.delete(&location(id, kind)).await {
                Ok(()) | Err(object_store::Error::NotFound { .. }) => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(())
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

    /// Where the content lies on this machine, for a sandbox to read without a copy.
    pub fn local_path(&self, id: &FileId) -> PathBuf {
        self.blobs
            .data_dir
            .join(location(id, BlobKind::Content).as_ref())
    }
}
