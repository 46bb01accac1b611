//! What a template is made from.

use sha2::{Digest, Sha256};

/// Raise this when the same recipe would build into different files.
const BUILD_FORMAT: &str = "1";

pub(crate) struct Recipe<'a> {
    pub name: &'a str,
    /// A requirements file that pins every package, with hashes.
    pub lock: &'a str,
    /// A Python script that is run on the template's folder after installing.
    pub finish: &'a str,
}

impl Recipe<'_> {
    pub const DEFAULT: Recipe<'static> = Recipe {
        name: "default",
        lock: include_str!("../../../templates/default/requirements.txt"),
        finish: include_str!("../../../templates/default/finish.py"),
    };

    /// Differs whenever the contents would, so versions of Fumehood can share a cache.
    pub fn folder_name(&self) -> String {
        let mut hash = Sha256::new();
        for part in [BUILD_FORMAT, self.lock, self.finish] {
            hash.update(Sha256::digest(part));
        }
        format!("{}-{}", self.name, hex::encode(&hash.finalize()[..8]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_ingredient_changes_the_folder_name() {
        let name = |lock, finish| {
            Recipe {
                name: "t",
                lock,
                finish,
            }
            .folder_name()
        };
        assert_eq!(name("a", "b"), name("a", "b"));
        for other in [name("x", "b"), name("a", "x"), name("ab", "")] {
            assert_ne!(other, name("a", "b"));
        }
    }

    #[test]
    fn the_default_lock_names_no_index_or_path() {
        for line in Recipe::DEFAULT.lock.lines().map(str::trim) {
            let is_pin = line.contains("==") && !line.contains('/');
            assert!(
                is_pin || line.starts_with("--hash=sha256:") || line.starts_with('#'),
                "{line}"
            );
        }
    }
}
