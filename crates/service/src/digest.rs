//! Hashes, in hexadecimal.

use serde::Serialize;
use sha2::{Digest, Sha256};

pub fn sha256(content: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(content))
}

/// The order of an object's keys makes no difference.
pub(crate) fn digest(value: &impl Serialize) -> String {
    let mut value = serde_json::to_value(value).expect("its maps have strings as keys");
    value.sort_all_objects();
    sha256(value.to_string())
}
