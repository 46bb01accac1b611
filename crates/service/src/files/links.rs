//! Short-lived links, with which a browser fetches one file without a key.

use std::time::Duration;

use fumehood_store::BlobKind;
use fumehood_types::Timestamp;
use hmac::{Hmac, Mac};
use sha2::Sha256;

use super::{Download, check_downloadable};
use crate::{Caller, Error, Service};

const DEFAULT_SECONDS: u64 = 300;
const MAX_SECONDS: u64 = 3600;

pub struct Link {
    pub token: String,
    pub expires_at: Timestamp,
}

impl Service {
    pub async fn create_link(
        &self,
        caller: &Caller,
        user: Option<&str>,
        id: &str,
        kind: BlobKind,
        seconds: Option<u64>,
    ) -> Result<Link, Error> {
        let file = self.file(caller, user, id).await?;
        check_downloadable(&file, kind)?;
        let seconds = seconds.unwrap_or(DEFAULT_SECONDS);
        if !(1..=MAX_SECONDS).contains(&seconds) {
            return Err(Error::Invalid(format!(
                "expires_in_seconds must be from 1 to {MAX_SECONDS}"
            )));
        }
        let expires_at = Timestamp::now().plus(Duration::from_secs(seconds));
        let claim = format!(
            "{}.{}.{}",
            file.id,
            if kind == BlobKind::Thumbnail {
                "t"
            } else {
                "c"
            },
            expires_at.micros()
        );
        let signature = hex::encode(self.signer(&claim).finalize().into_bytes());
        Ok(Link {
            token: format!("{claim}.{signature}"),
            expires_at,
        })
    }

    pub async fn follow_link(&self, token: &str) -> Result<Download, Error> {
        let invalid = || {
            Error::NotFound(
                "this link is not valid, or has expired. Ask the application for a new one".into(),
            )
        };
        let (id, kind) = self.verify(token).ok_or_else(invalid)?;
        let file = self.find_file(id, |_| true).await?;
        self.open(file, kind).await
    }

    fn verify<'a>(&self, token: &'a str) -> Option<(&'a str, BlobKind)> {
        let (claim, signature) = token.rsplit_once('.')?;
        self.signer(claim)
            .verify_slice(&hex::decode(signature).ok()?)
            .ok()?;
        let [id, kind, expiry] = claim.split('.').collect::<Vec<_>>().try_into().ok()?;
        let kind = if kind == "t" {
            BlobKind::Thumbnail
        } else {
            BlobKind::Content
        };
        (Timestamp::now() < Timestamp::from_micros(expiry.parse().ok()?)).then_some((id, kind))
    }

    pub(crate) fn signer(&self, claim: &str) -> Hmac<Sha256> {
        Hmac::new_from_slice(self.link_secret.as_bytes())
            .expect("HMAC takes a key of any length")
            .chain_update(claim)
    }
}
