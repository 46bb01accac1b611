//! Where records and files are kept.

use std::collections::BTreeMap;

use serde::Deserialize;

/// Of the key that encrypts stored secrets.
pub const MIN_KEY_LENGTH: usize = 32;

/// What replicas share.
#[derive(Clone)]
pub struct SharedStorage {
    pub database_url: String,
    pub database_connections: u32,
    pub encryption_key: String,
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
    /// By the names that `object_store` gives them.
    pub options: BTreeMap<String, String>,
}
