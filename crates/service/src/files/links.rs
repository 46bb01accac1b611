//! Short-lived links, with which a browser fetches one file without a key.

use std::time::Duration;

use fumehood_store::BlobKind;
use fumehood_types::{Timestamp, err, msg};
use hmac::{Hmac, Mac};
use sha2::Sha256;

use super::{Files, check_downloadable};
use crate::{Caller, Download, Error};

const DEFAULT_SECONDS: u64 = 300;
const MAX_SECONDS: u64 = 3600;

pub struct Link {
    pub token: String,
    pub expires_at: Timestamp,
}

impl Files {
    pub async fn create_link(
        &self,
        caller: &Caller,
        user: Option<&str>,
        id: &str,
        kind: BlobKind,
        seconds: Option<u64>,
    ) -> Result<Link, Error> {
        let file = self.get(caller, user, id).await?;
        check_downloadable(&file, kind)?;
        let seconds = seconds.unwrap_or(DEFAULT_SECONDS);
        if !(1..=MAX_SECONDS).contains(&seconds) {
            return err!(Invalid, "service-expiry", max = MAX_SECONDS);
        }
        let expires_at = Timestamp::now().plus(Duration::from_secs(seconds));
        let kind = if kind == BlobKind::Thumbnail {
            "t"
        } else {
            "c"
        };
        let key_id = &caller.key_id;
        let claim = format!("{}.{kind}.{}.{key_id}", file.id, expires_at.micros());
        let signature = hex::encode(self.link_signer(&claim, key_id).finalize().into_bytes());
        Ok(Link {
            token: format!("{claim}.{signature}"),
            expires_at,
        })
    }

    pub async fn follow_link(&self, token: &str) -> Result<Download, Error> {
        let invalid = || Error::NotFound(msg!("file-bad-link"));
        let (id, kind, key_id) = self.verify(token).ok_or_else(invalid)?;
        match self.access.caller_with_id(key_id).await {
            Err(Error::Unauthorized) => return Err(invalid()),
            other => other?,
        };
        let file = self.find_file(id, |_| true).await?;
        self.open(file, kind).await
    }

    /// Gives the file, and the key that made the link.
    fn verify<'a>(&self, token: &'a str) -> Option<(&'a str, BlobKind, &'a str)> {
        let (claim, signature) = token.rsplit_once('.')?;
        let [id, kind, expiry, key_id] = claim.split('.').collect::<Vec<_>>().try_into().ok()?;
        self.link_signer(claim, key_id)
            .verify_slice(&hex::decode(signature).ok()?)
            .ok()?;
        let kind = if kind == "t" {
            BlobKind::Thumbnail
        } else {
            BlobKind::Content
        };
        let expires_at = Timestamp::from_micros(expiry.parse().ok()?);
        (Timestamp::now() < expires_at).then_some((id, kind, key_id))
    }

    fn link_signer(&self, claim: &str, key_id: &str) -> Hmac<Sha256> {
        let hash = self.access.configured_hash(key_id);
        self.access.signer(claim).chain_update(hash)
    }
}
