//! Lists of file extensions.

use serde::{Deserialize, Deserializer};

/// Compared without case or leading dot. As a setting, a list or one comma-separated string.
#[derive(Clone, Debug, Default)]
pub struct Extensions(Vec<String>);

impl Extensions {
    pub fn new<'a>(extensions: impl IntoIterator<Item = &'a str>) -> Self {
        Self(
            extensions
                .into_iter()
                .map(|text| text.trim().trim_start_matches('.').to_lowercase())
                .collect(),
        )
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Windows ignores trailing dots and spaces, so `run.exe.` counts as `exe`.
    pub fn cover(&self, name: &str) -> bool {
        let name = name.trim_end_matches(['.', ' ']).to_lowercase();
        self.0.iter().any(|extension| {
            name.strip_suffix(extension)
                .is_some_and(|stem| stem.ends_with('.'))
        })
    }
}

impl std::fmt::Display for Extensions {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&if self.0.is_empty() {
            "none".to_owned()
        } else {
            self.0.join(", ")
        })
    }
}

impl<'de> Deserialize<'de> for Extensions {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let crate::Words(words) = crate::Words::deserialize(deserializer)?;
        Ok(Self::new(words.iter().map(String::as_str)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spelling_does_not_hide_an_extension() {
        let blocked = Extensions::new([".EXE", "tar.gz"]);
        for name in ["a.exe", "A.Exe", "a.txt.exe", "a.exe. ", "b.tar.gz"] {
            assert!(blocked.cover(name), "{name}");
        }
        for name in ["exe", "annexe", "a.exe.txt", "b.gz"] {
            assert!(!blocked.cover(name), "{name}");
        }
    }
}
