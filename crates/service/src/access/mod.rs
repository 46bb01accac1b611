//! Who a key or a sign-in stands for, which profiles they may use, and the server's signatures.

pub mod keys;
mod sign_ins;

use std::sync::Arc;

use fumehood_policy::{DEFAULT_PROFILE, Profile, Profiles};
use fumehood_store::Store;
use hmac::{Hmac, Mac};
use serde::Serialize;
use sha2::Sha256;

pub use self::sign_ins::{Identity, SignInLinkRequest, SignIns};
use crate::caller::{ADMINISTRATOR, COMMAND_LINE, RUNNER};
use crate::digest::digest;
use crate::{Caller, Error, ServiceSettings, sha256};

pub struct Access {
    store: Arc<Store>,
    settings: Arc<ServiceSettings>,
    pub(crate) profiles: Profiles,
    admin_key_sha256: Option<String>,
    run_key_sha256: Option<String>,
    secret: String,
}

impl Access {
    pub(crate) async fn open(
        store: &Arc<Store>,
        settings: &Arc<ServiceSettings>,
        profiles: Profiles,
        admin_key: Option<&str>,
        run_key: Option<&str>,
    ) -> Result<Arc<Self>, Error> {
        let candidate = fumehood_types::random_token(52);
        Ok(Arc::new(Self {
            store: Arc::clone(store),
            settings: Arc::clone(settings),
            profiles,
            admin_key_sha256: admin_key.map(sha256),
            run_key_sha256: run_key.map(sha256),
            secret: store.secret("links", &candidate).await?,
        }))
    }

    /// Only hashes are compared, so the time taken says nothing about a key.
    pub async fn authenticate(&self, secret: &str) -> Result<Caller, Error> {
        let hash = sha256(secret);
        if self.admin_key_sha256.as_ref() == Some(&hash) {
            return Ok(Caller::with_every_role(ADMINISTRATOR));
        }
        if self.run_key_sha256.as_ref() == Some(&hash) {
            return Ok(Caller::runner());
        }
        let key = self.store.key_with_secret(&hash).await?;
        key.map(Into::into).ok_or(Error::Unauthorized)
    }

    /// For work that a key asked for earlier, with the rights that it has now.
    pub(crate) async fn caller_with_id(&self, key_id: &str) -> Result<Caller, Error> {
        if key_id == COMMAND_LINE {
            return Ok(Caller::command_line());
        }
        if key_id == RUNNER && self.run_key_sha256.is_some() {
            return Ok(Caller::runner());
        }
        key_with_id(&self.store, self.admin_key_sha256.is_some(), key_id).await
    }

    pub(crate) fn profile_for(
        &self,
        caller: &Caller,
        name: Option<&str>,
    ) -> Result<&Arc<Profile>, Error> {
        caller.require_profile(name.unwrap_or(DEFAULT_PROFILE))?;
        Ok(self.profiles.get(name)?)
    }

    pub(crate) fn signer(&self, claim: &str) -> Hmac<Sha256> {
        Hmac::new_from_slice(self.secret.as_bytes())
            .expect("HMAC takes a key of any length")
            .chain_update(claim)
    }

    /// A key from the settings is revoked by changing it, so what it is given is signed with this.
    pub(crate) fn configured_hash(&self, key_id: &str) -> &str {
        let hash = match key_id {
            ADMINISTRATOR => self.admin_key_sha256.as_deref(),
            RUNNER => self.run_key_sha256.as_deref(),
            _ => None,
        };
        hash.unwrap_or_default()
    }

    /// A plain hash would let a secret in `value` be guessed.
    pub(crate) fn keyed_digest(&self, value: &impl Serialize) -> String {
        digest(&(value, &self.secret))
    }

    /// Likewise for text. Idempotency keys are stored with this.
    pub(crate) fn keyed_hash(&self, text: &str) -> String {
        sha256(format!("{text}{}", self.secret))
    }
}

/// A key that is still in use.
async fn key_with_id(store: &Store, has_admin_key: bool, id: &str) -> Result<Caller, Error> {
    if id == ADMINISTRATOR && has_admin_key {
        return Ok(Caller::with_every_role(id));
    }
    let key = store.key_with_id(id).await?;
    key.map(Into::into).ok_or(Error::Unauthorized)
}
