//! Unguessable ids, each with a prefix that says what it names.

use std::fmt;

use rand::RngExt;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// 24 characters of 5 bits each.
const ID_LENGTH: usize = 24;

/// Random lower-case letters and digits, 5 bits a character, from a cryptographic generator.
pub fn random_token(length: usize) -> String {
    const ALPHABET: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";
    let mut generator = rand::rng();
    (0..length)
        .map(|_| char::from(ALPHABET[generator.random_range(0..ALPHABET.len())]))
        .collect()
}

macro_rules! id_type {
    ($(#[$doc:meta])* $name:ident, $prefix:literal) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
        #[serde(transparent)]
        pub struct $name(String);

        impl $name {
            pub fn generate() -> Self {
                Self(format!("{}{}", $prefix, random_token(ID_LENGTH)))
            }

            /// Returns `None` unless the text has the shape of this kind of id.
            pub fn parse(text: &str) -> Option<Self> {
                let token = text.strip_prefix($prefix)?;
                let well_formed = token.len() == ID_LENGTH
                    && token.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit());
                well_formed.then(|| Self(text.to_owned()))
            }

            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.write_str(&self.0)
            }
        }
    };
}

id_type!(
    /// Names an upload or an artifact.
    FileId,
    "file_"
);
id_type!(
    /// Names one execution.
    RunId,
    "run_"
);
id_type!(
    /// Names a key. Not a secret.
    KeyId,
    "key_"
);
id_type!(
    /// Names an entry of the audit log.
    AuditId,
    "audit_"
);
id_type!(
    /// Names a session.
    SessionId,
    "session_"
);
id_type!(
    /// Names a command started in a session.
    ProcessId,
    "process_"
);
id_type!(
    /// Names a volume's folder.
    VolumeId,
    "volume_"
);

id_type!(
    /// Names a request for approval.
    ApprovalId, "approval_"
);
id_type!(
    /// Names a remembered decision.
    RememberedId, "remembered_"
);
id_type!(
    /// Names one call of a host tool.
    CallId, "call_"
);
id_type!(
    /// Names an analysis.
    AnalysisId, "analysis_"
);
