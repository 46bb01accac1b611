//! Connecting to an S3 bucket.

use std::sync::Arc;
use std::time::Duration;

use fumehood_types::{msg, random_token};
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey};
use object_store::path::Path as Location;
use object_store::prefix::PrefixStore;
use object_store::{ClientOptions, ObjectStoreExt, RetryConfig};

use crate::blobs::Blobs;
use crate::database::OUTAGE_TIMEOUT;
use crate::{Error, S3Settings, Store};

/// The name of a row among the secrets, which is not encrypted, and of an object that holds the same text.
pub(crate) const PAIRING: &str = "installation";
const SILENCE: Duration = Duration::from_mins(1);

fn unusable(cause: &dyn std::fmt::Display) -> Error {
    Error::unusable(
        msg!("store-bucket"),
        cause.to_string(),
        msg!("store-check-bucket"),
    )
}

impl Blobs {
    pub fn in_bucket(settings: &S3Settings) -> Result<Self, Error> {
        crate::choose_tls_library();
        // A limit on a whole request would also limit a file's size.
        let client = ClientOptions::new()
            .with_allow_http(true)
            .with_timeout_disabled()
            .with_read_timeout(SILENCE);
        let retry = RetryConfig {
            retry_timeout: OUTAGE_TIMEOUT,
            ..RetryConfig::default()
        };
        let builder = match settings.access_key_id {
            Some(_) => AmazonS3Builder::new(),
            None => AmazonS3Builder::from_env(),
        };
        let mut builder = builder.with_client_options(client);
        for (name, value) in &settings.options {
            let key = name.parse().map_err(|_| {
                Error::unusable(
                    "storage.s3.options",
                    msg!("store-unknown-option", name),
                    msg!("store-see-options"),
                )
            })?;
            builder = builder.with_config(key, value);
        }
        for (key, value) in [
            (AmazonS3ConfigKey::Endpoint, &settings.endpoint),
            (AmazonS3ConfigKey::Region, &settings.region),
            (AmazonS3ConfigKey::AccessKeyId, &settings.access_key_id),
            (
                AmazonS3ConfigKey::SecretAccessKey,
                &settings.secret_access_key,
            ),
        ] {
            if let Some(value) = value {
                builder = builder.with_config(key, value);
            }
        }
        let builder = builder.with_bucket_name(&settings.bucket);
        let bucket = builder.with_retry(retry).build();
        let bucket = bucket.map_err(|error| unusable(&error))?;
        Ok(Self {
            objects: Arc::new(PrefixStore::new(bucket, settings.prefix.as_str())),
            data_dir: None,
            folder: None,
        })
    }
}

impl Store {
    /// Refuses a bucket that is not this database's, in which every file would seem lost.
    pub(crate) async fn check_pairing(&self) -> Result<(), Error> {
        let ours = self.stored_text(PAIRING, &random_token(24)).await?;
        let objects = &self.blobs.objects;
        let mark = Location::from(PAIRING);
        let has_files = sqlx::query("SELECT id FROM files UNION ALL SELECT id FROM packs LIMIT 1");
        // Before the mark is read, since another replica may be starting too.
        let has_files = has_files.fetch_optional(&self.database.readers).await?;
        let cause = match async { objects.get(&mark).await?.bytes().await }.await {
            Ok(found) if found == ours => return Ok(()),
            Ok(_) => msg!("store-foreign-bucket"),
            Err(object_store::Error::NotFound { .. }) if has_files.is_some() => {
                msg!("store-empty-bucket")
            }
            Err(object_store::Error::NotFound { .. }) => {
                let written = objects.put(&mark, ours.into()).await;
                return written.map(drop).map_err(|error| unusable(&error));
            }
            Err(error) => return Err(unusable(&error)),
        };
        Err(Error::unusable(
            msg!("store-bucket"),
            cause,
            msg!("store-check-prefix"),
        ))
    }
}
