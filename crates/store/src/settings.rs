//! Where records and files are kept.

use serde::Deserialize;

/// What replicas share.
#[derive(Clone)]
pub struct SharedStorage {
    pub database_url: String,
    pub database_connections: u32,
    pub s3: S3Settings,
}

/// `[storage.s3]`
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct S3Settings {
    pub bucket: String,
    pub endpoint: Option<String>,
    pub region: Option<String>,
    pub prefix: String,
    pub access_key_id: Option<String>,
    pub secret_access_key: Option<String>,
}
