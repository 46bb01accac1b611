//! Signed URLs, which a client makes from its access token. They name no sandbox.

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use fumehood_http::App;
use fumehood_service::{Error, InSession};
use fumehood_types::Timestamp;
use serde::Deserialize;
use sha2::{Digest, Sha256};

use super::PROTOCOL;
use super::failure::Failure;

#[derive(Deserialize)]
pub(super) struct FileQuery {
    pub path: Option<String>,
    pub username: Option<String>,
    pub signature: Option<String>,
    /// In seconds since 1970.
    signature_expiration: Option<i64>,
}

impl FileQuery {
    /// The session whose token signed this for `operation`, which is `read` or `write`.
    pub async fn signer(&self, app: &App, operation: &str) -> Result<InSession, Failure> {
        // Hashes are compared, so the time taken says nothing about the right signature.
        let given = Sha256::digest(self.signature.as_deref().unwrap_or_default());
        let fits = |token: &str| Sha256::digest(self.signed(operation, token)) == given;
        let session = match app.sessions.session_whose_token(PROTOCOL, fits).await {
            Err(Error::NotFound(_)) => {
                return Err(Failure::unauthorized(
                    "invalid signature, or its sandbox has ended",
                ));
            }
            found => found?,
        };
        let now = Timestamp::now().micros() / 1_000_000;
        if self.signature_expiration.is_some_and(|end| end < now) {
            return Err(Failure::unauthorized("signature is already expired"));
        }
        Ok(session)
    }

    fn signed(&self, operation: &str, token: &str) -> String {
        let [path, user] = [&self.path, &self.username].map(|part| part.as_deref().unwrap_or(""));
        let end = self.signature_expiration.map(|end| format!(":{end}"));
        let text = format!(
            "{path}:{operation}:{user}:{token}{}",
            end.unwrap_or_default()
        );
        format!("v1_{}", BASE64_STANDARD_NO_PAD.encode(Sha256::digest(text)))
    }
}
