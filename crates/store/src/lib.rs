//! Records, in SQLite, and blobs, in a folder.

use std::path::{Path, PathBuf};

use fumehood_types::FileId;
use sqlx::{AnyPool, Row};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the database failed: {0}")]
    Database(#[from] sqlx::Error),
    #[error("the database could not be upgraded: {0}")]
    Migration(#[from] sqlx::migrate::MigrateError),
    #[error("the data folder failed: {0}")]
    Folder(#[from] std::io::Error),
}

#[derive(Clone, Debug)]
pub struct FileRecord {
    pub id: FileId,
    pub name: String,
    pub media_type: String,
    pub size_bytes: u64,
}

pub struct Store {
    database: AnyPool,
    blobs: PathBuf,
}

impl Store {
    pub async fn open(data_dir: &Path) -> Result<Self, Error> {
        use std::os::unix::fs::DirBuilderExt;
        let blobs = data_dir.join("files");
        std::fs::DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&blobs)?;
        sqlx::any::install_default_drivers();
        let path = url::Url::from_file_path(data_dir.join("fumehood.db"))
            .map_err(|()| std::io::Error::other("the path is not absolute"))?;
        let database = AnyPool::connect(&format!("sqlite://{}?mode=rwc", path.path())).await?;
        sqlx::query("PRAGMA journal_mode = WAL")
            .execute(&database)
            .await?;
        sqlx::migrate!().run(&database).await?;
        Ok(Self { database, blobs })
    }

    /// Takes over `content`, a file in the data folder.
    pub async fn add_file(&self, record: &FileRecord, content: &Path) -> Result<(), Error> {
        tokio::fs::rename(content, self.path_of(&record.id)).await?;
        sqlx::query("INSERT INTO files (id, name, media_type, size_bytes) VALUES ($1, $2, $3, $4)")
            .bind(record.id.as_str())
            .bind(&record.name)
            .bind(&record.media_type)
            .bind(record.size_bytes.cast_signed())
            .execute(&self.database)
            .await?;
        Ok(())
    }

    pub async fn file(&self, id: &FileId) -> Result<Option<FileRecord>, Error> {
        let query = sqlx::query("SELECT name, media_type, size_bytes FROM files WHERE id = $1");
        let row = query
            .bind(id.as_str())
            .fetch_optional(&self.database)
            .await?;
        Ok(row.map(|row| FileRecord {
            id: id.clone(),
            name: row.get(0),
            media_type: row.get(1),
            size_bytes: row.get::<i64, _>(2).cast_unsigned(),
        }))
    }

    pub fn path_of(&self, id: &FileId) -> PathBuf {
        self.blobs.join(id.as_str())
    }
}
