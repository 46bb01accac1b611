//! AES-256-GCM and HMAC-SHA-256, under keys that HKDF derives from one secret.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ring::aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce};
use ring::rand::{SecureRandom, SystemRandom};
use ring::{hkdf, hmac};

use crate::Error;

pub(crate) struct Cipher {
    encryption: Box<LessSafeKey>,
    hashing: Box<hmac::Key>,
}

fn random<const BYTES: usize>() -> [u8; BYTES] {
    let mut bytes = [0; BYTES];
    let filled = SystemRandom::new().fill(&mut bytes);
    filled.expect("the kernel gives random bytes");
    bytes
}

pub(crate) fn new_secret() -> String {
    STANDARD.encode(random::<33>())
}

impl Cipher {
    pub fn new(secret: &str) -> Self {
        let root = hkdf::Salt::new(hkdf::HKDF_SHA256, b"fumehood").extract(secret.as_bytes());
        let purposes: [&[u8]; 2] = [b"encryption", b"hashing"];
        let encryption = root.expand(&purposes[..1], &AES_256_GCM);
        let hashing = root.expand(&purposes[1..], hmac::HMAC_SHA256);
        Self {
            encryption: Box::new(LessSafeKey::new(encryption.expect("a short key").into())),
            hashing: Box::new(hashing.expect("a short key").into()),
        }
    }

    /// The result decrypts only for the same table and row, so it cannot be moved to another.
    pub fn encrypt(&self, table: &str, row: &str, text: &str) -> String {
        let nonce = random::<NONCE_LEN>();
        let mut bytes = text.as_bytes().to_vec();
        let place = Aad::from(format!("{table}/{row}"));
        self.encryption
            .seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), place, &mut bytes)
            .expect("a record is far below 64 GiB");
        STANDARD.encode([&nonce[..], &bytes[..]].concat())
    }

    pub fn decrypt(&self, table: &str, row: &str, stored: &str) -> Result<String, Error> {
        let place = format!("{table}/{row}");
        let text = self.open(&place, stored);
        text.ok_or(Error::Undecryptable(place))
    }

    fn open(&self, place: &str, stored: &str) -> Option<String> {
        let mut bytes = STANDARD.decode(stored).ok()?;
        let (nonce, sealed) = bytes.split_first_chunk_mut::<NONCE_LEN>()?;
        let nonce = Nonce::assume_unique_for_key(*nonce);
        let text = self
            .encryption
            .open_in_place(nonce, Aad::from(place), sealed);
        String::from_utf8(text.ok()?.to_vec()).ok()
    }

    /// Without the secret, a guess at `text` cannot be checked.
    pub fn hash(&self, text: &str) -> String {
        STANDARD.encode(hmac::sign(&self.hashing, text.as_bytes()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_same_secret_place_and_bytes_decrypt() {
        let cipher = Cipher::new("one");
        let stored = cipher.encrypt("t", "r", "密码");
        assert_eq!(cipher.decrypt("t", "r", &stored).unwrap(), "密码");
        assert_ne!(cipher.encrypt("t", "r", "密码"), stored);
        assert!(Cipher::new("two").decrypt("t", "r", &stored).is_err());
        assert!(cipher.decrypt("t", "other", &stored).is_err());
        assert!(cipher.decrypt("other", "r", &stored).is_err());
        let bytes = STANDARD.decode(&stored).unwrap();
        for index in 0..bytes.len() {
            let mut altered = bytes.clone();
            altered[index] ^= 1;
            for damaged in [&altered[..], &bytes[..index]] {
                assert!(cipher.decrypt("t", "r", &STANDARD.encode(damaged)).is_err());
            }
        }
    }
}
