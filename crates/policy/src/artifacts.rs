//! Which of a run's files are returned.

use fumehood_types::{KIB, Limits, MIB, Message, msg};
use serde::Deserialize;

use crate::{Contract, Extensions};

/// `[profiles.NAME.artifacts]`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct ArtifactSettings {
    allowed_extensions: Option<Extensions>,
    blocked_extensions: Option<Extensions>,
    preview_kib: Option<u32>,
}

#[derive(Clone, Debug)]
pub struct ArtifactRules {
    /// When set, only these are returned.
    allowed_extensions: Option<Extensions>,
    blocked_extensions: Extensions,
    /// Text and PDF files up to this size are previews, and larger ones downloads.
    preview_kib: u32,
}

impl Default for ArtifactRules {
    fn default() -> Self {
        Self {
            allowed_extensions: None,
            blocked_extensions: Extensions::default(),
            preview_kib: 1024,
        }
    }
}

impl ArtifactRules {
    pub(crate) fn with(self, settings: &ArtifactSettings) -> Self {
        let settings = settings.clone();
        Self {
            allowed_extensions: settings.allowed_extensions.or(self.allowed_extensions),
            blocked_extensions: settings
                .blocked_extensions
                .unwrap_or(self.blocked_extensions),
            preview_kib: settings.preview_kib.unwrap_or(self.preview_kib),
        }
    }

    pub fn describe(&self) -> Vec<Message> {
        let allowed = self
            .allowed_extensions
            .iter()
            .map(|allowed| msg!("profile-only-extensions", allowed));
        let blocked = (!self.blocked_extensions.is_empty()).then(|| {
            msg!(
                "profile-blocked-extensions",
                blocked = self.blocked_extensions
            )
        });
        allowed.chain(blocked).collect()
    }

    pub fn preview_bytes(&self) -> u64 {
        u64::from(self.preview_kib) * KIB
    }

    /// Why the operator does not let this file out, if they do not.
    pub fn refusal(&self, path: &str) -> Option<Message> {
        match &self.allowed_extensions {
            _ if self.blocked_extensions.cover(path) => Some(msg!("run-extension-blocked")),
            Some(allowed) if !allowed.cover(path) => Some(msg!("run-extension-unlisted", allowed)),
            _ => None,
        }
    }
}

/// Admits a run's files one at a time, until its limits are used up.
#[derive(Clone)]
pub struct Selection<'a> {
    rules: &'a ArtifactRules,
    contract: &'a Contract,
    limits: &'a Limits,
    count: u32,
    total_bytes: u64,
}

impl<'a> Selection<'a> {
    pub fn new(rules: &'a ArtifactRules, contract: &'a Contract, limits: &'a Limits) -> Self {
        Self {
            rules,
            contract,
            limits,
            count: 0,
            total_bytes: 0,
        }
    }

    /// Counts the file in, or gives the reason to leave it out.
    pub fn admit(&mut self, path: &str, size_bytes: u64) -> Result<(), Message> {
        let limits = self.limits;
        let total_bytes = self.total_bytes.saturating_add(size_bytes);
        if let Some(reason) = self.rules.refusal(path) {
            return Err(reason);
        }
        if self.contract.blocked.cover(path) {
            return Err(msg!("run-contract-blocks"));
        }
        if !self.contract.covers(path) {
            return Err(msg!("run-outside-contract"));
        }
        if size_bytes > u64::from(limits.artifact_mib) * MIB {
            return Err(msg!("run-file-too-large", mib = limits.artifact_mib));
        }
        if self.count >= limits.artifact_count {
            return Err(msg!("run-too-many-files", max = limits.artifact_count));
        }
        if total_bytes > u64::from(limits.artifact_total_mib) * MIB {
            return Err(msg!("run-files-too-large", mib = limits.artifact_total_mib));
        }
        if let Some(most) = self
            .contract
            .max_total_bytes
            .filter(|most| total_bytes > *most)
        {
            return Err(msg!("run-contract-total", most));
        }
        self.count += 1;
        self.total_bytes = total_bytes;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::LimitRules;

    fn admitted(contract: serde_json::Value, files: &[(&'static str, u64)]) -> Vec<&'static str> {
        let contract = Contract::new(&serde_json::from_value(contract).unwrap()).unwrap();
        let (rules, limits) = (ArtifactRules::default(), LimitRules::STANDARD.defaults);
        let mut selection = Selection::new(&rules, &contract, &limits);
        files
            .iter()
            .filter(|(path, size)| selection.admit(path, *size).is_ok())
            .map(|file| file.0)
            .collect()
    }

    #[test]
    fn a_contract_that_names_files_returns_no_others() {
        let contract =
            serde_json::json!({"required": ["output/summary.json"], "optional": ["*.png"]});
        let files = [
            ("summary.json", 1),
            ("图.png", 1),
            ("deep/a.png", 1),
            ("notes.txt", 1),
        ];
        assert_eq!(admitted(contract, &files), ["summary.json", "图.png"]);
    }

    #[test]
    fn a_file_left_out_uses_none_of_the_total() {
        let contract = serde_json::json!({"blocked_extensions": [".sh"], "max_total_bytes": 10});
        assert_eq!(
            admitted(
                contract,
                &[("a.sh", 6), ("b.txt", 6), ("c.txt", 6), ("d.txt", 4)]
            ),
            ["b.txt", "d.txt"]
        );
    }
}
