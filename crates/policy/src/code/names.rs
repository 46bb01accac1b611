//! An allowed and a blocked list of modules, builtins or attributes.

use fumehood_types::{Message, msg};
use serde::{Deserialize, Serialize};

use crate::{ListChange, in_words};

const ANY: &str = "*";

/// The most specific entry that matches a name decides, and between equals the blocked one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NameRules {
    pub allowed: Vec<String>,
    pub blocked: Vec<String>,
}

impl Default for NameRules {
    fn default() -> Self {
        Self::blocking("")
    }
}

impl NameRules {
    /// Everything but these names, which are separated by spaces.
    pub(super) fn blocking(names: &str) -> Self {
        Self {
            allowed: vec![ANY.to_owned()],
            blocked: names.split_whitespace().map(str::to_owned).collect(),
        }
    }

    /// An error starts with the name of the setting.
    pub(super) fn with(
        self,
        kind: &str,
        allowed: &ListChange,
        blocked: &ListChange,
    ) -> Result<Self, Message> {
        let mut changed = self.clone();
        for (side, change, list) in [
            ("allowed", allowed, &mut changed.allowed),
            ("blocked", blocked, &mut changed.blocked),
        ] {
            change.apply(list);
            if let Some(problem) = list.iter().find_map(|entry| fault_in(entry, kind)) {
                return Err(msg!("setting-name-list", side, kind, problem));
            }
        }
        let is_allowed_in_vain =
            |entry: &&String| !self.allowed.contains(entry) && changed.blocked.contains(entry);
        match changed.allowed.iter().find(is_allowed_in_vain) {
            Some(entry) => Err(msg!("setting-also-blocked", kind, entry)),
            None => Ok(changed),
        }
    }

    pub fn restricts(&self) -> bool {
        !self.allows_any() || !self.blocked.is_empty()
    }

    pub(super) fn describe(&self) -> Message {
        let allowed = &self.allowed;
        let blocked = in_words(&self.blocked);
        let exceptions: Vec<_> = allowed.iter().filter(|entry| *entry != ANY).collect();
        match (
            self.allows_any(),
            exceptions.is_empty(),
            self.blocked.is_empty(),
        ) {
            (true, true, _) => msg!("profile-all-but", blocked),
            (true, false, _) => msg!(
                "profile-all-but-some",
                blocked,
                exceptions = in_words(exceptions)
            ),
            (false, true, _) => msg!("profile-none-allowed"),
            (false, false, true) => msg!("profile-only", allowed = in_words(allowed)),
            (false, false, false) => {
                msg!("profile-only-less", allowed = in_words(allowed), blocked)
            }
        }
    }

    fn allows_any(&self) -> bool {
        self.allowed.iter().any(|entry| entry == ANY)
    }
}

/// Catches entries that could never match.
fn fault_in(entry: &str, kind: &str) -> Option<Message> {
    let is_in_names = |c: char| c.is_alphanumeric() || "_$.*/@-".contains(c);
    let is_malformed = |part: &str| part.is_empty() || part.matches('*').count() > 1;
    let advice = if let Some(module) = entry.strip_prefix("node:") {
        msg!("setting-node-prefix", module)
    } else if kind == "builtins" && entry.contains('.') {
        msg!("setting-dotted-name")
    } else if !entry.chars().all(is_in_names)
        || entry
            .trim_start_matches(['.', '/'])
            .split(['.', '/'])
            .any(is_malformed)
    {
        msg!("setting-one-name")
    } else {
        return None;
    };
    Some(msg!("setting-entry", entry, advice))
}
