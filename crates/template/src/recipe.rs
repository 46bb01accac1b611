//! What the built-in templates are made from.

use sha2::{Digest, Sha256};

/// Raise this when the same recipe would build into different files.
pub(crate) const BUILD_FORMAT: &str = "1";
const HASH_BYTES: usize = 8;

pub(crate) struct Recipe {
    pub name: &'static str,
    /// A requirements file that pins every package, with hashes.
    pub python_lock: &'static str,
    /// A Python script that is run on the template's folder after installing.
    pub finish: Option<&'static str>,
}

impl Recipe {
    pub const DEFAULT: Self = Self {
        name: "default",
        python_lock: include_str!("../../../templates/default/requirements.txt"),
        finish: Some(include_str!("../../../templates/default/finish.py")),
    };

    pub const ALL: &[Self] = &[Self::DEFAULT];

    pub fn named(name: &str) -> Option<&'static Self> {
        Self::ALL.iter().find(|recipe| recipe.name == name)
    }

    /// Differs whenever the contents would, so versions of Fumehood can share a cache.
    pub fn folder_name(&self) -> String {
        let mut hash = Sha256::new();
        let parts = [BUILD_FORMAT, self.python_lock, self.finish.unwrap_or("")];
        for part in parts {
            hash.update(Sha256::digest(part));
        }
        let hash = hex::encode(&hash.finalize()[..HASH_BYTES]);
        format!("{}-{hash}", self.name)
    }

    /// Whether another version of Fumehood built this template in `folder`.
    pub fn supersedes(&self, folder: &str) -> bool {
        folder.rsplit_once('-').is_some_and(|(name, hash)| {
            name == self.name && hash.len() == 2 * HASH_BYTES && folder != self.folder_name()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_ingredient_changes_the_folder_name() {
        let name = |python_lock, finish| {
            Recipe {
                name: "t",
                python_lock,
                finish: Some(finish),
            }
            .folder_name()
        };
        let first = name("a", "b");
        assert_eq!(first, name("a", "b"));
        for (lock, finish) in [("x", "b"), ("a", "x"), ("ab", "")] {
            assert_ne!(first, name(lock, finish));
        }
    }

    #[test]
    fn the_default_lock_names_no_index_or_path() {
        for line in Recipe::DEFAULT.python_lock.lines().map(str::trim) {
            let is_pin = line.contains("==") && !line.contains('/');
            assert!(
                is_pin || line.starts_with("--hash=sha256:") || line.starts_with('#'),
                "{line}"
            );
        }
    }
}
