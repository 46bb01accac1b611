//! What the review of code refuses. `fumehood-review` applies these rules.

mod advisory;
mod language;
mod names;

use std::collections::BTreeSet;

use fumehood_types::{Language, Message, err, msg};

use serde::{Deserialize, Serialize};

use self::language::LanguageSettings;
use crate::{Error, ListChange, in_words};

pub use language::LanguageRules;
pub use names::NameRules;

/// No request can hold more code.
const LARGEST_KIB: u64 = 5120;
const ANYWHERE: &str = "/";

/// `[profiles.NAME.code]`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct CodeSettings {
    enabled: Option<bool>,
    max_kib: Option<u64>,
    allow_shell: Option<bool>,
    readable_paths: ListChange,
    writable_paths: ListChange,
    python: LanguageSettings,
    javascript: LanguageSettings,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[expect(clippy::struct_excessive_bools, reason = "each is set by itself")]
pub struct CodeRules {
    enabled: bool,
    /// The findings inform a person, and refuse nothing.
    pub are_advice: bool,
    /// JavaScript's `require` applies the lists itself, by throwing, so code may catch a refusal.
    pub require_is_guarded: bool,
    /// An allowed module's own imports, such as `platform.os`, need not be on the allowlist.
    pub allow_indirect_modules: bool,
    pub max_kib: u64,
    /// Bash, commands, and a notebook's `!command`.
    pub allow_shell: bool,
    /// Folders for the paths that are written in the code. A writable one is also readable.
    pub readable_paths: Vec<String>,
    pub writable_paths: Vec<String>,
    pub python: LanguageRules,
    /// Also for TypeScript.
    pub javascript: LanguageRules,
}

impl Default for CodeRules {
    fn default() -> Self {
        Self {
            enabled: true,
            are_advice: false,
            require_is_guarded: false,
            allow_indirect_modules: false,
            max_kib: 1024,
            allow_shell: true,
            readable_paths: vec![ANYWHERE.to_owned()],
            writable_paths: vec![ANYWHERE.to_owned()],
            python: LanguageRules::default(),
            javascript: LanguageRules::default(),
        }
    }
}

impl CodeRules {
    pub(crate) fn with(self, settings: &CodeSettings) -> Result<Self, Error> {
        let max_kib = settings.max_kib.unwrap_or(self.max_kib);
        if !(1..=LARGEST_KIB).contains(&max_kib) {
            return err!(Invalid, "setting-code-size", max_kib, highest = LARGEST_KIB);
        }
        let rules = Self {
            enabled: settings.enabled.unwrap_or(self.enabled),
            are_advice: self.are_advice,
            require_is_guarded: self.require_is_guarded,
            allow_indirect_modules: self.allow_indirect_modules,
            max_kib,
            allow_shell: settings.allow_shell.unwrap_or(self.allow_shell),
            readable_paths: folders("readable", self.readable_paths, &settings.readable_paths)?,
            writable_paths: folders("writable", self.writable_paths, &settings.writable_paths)?,
            python: self.python.with("python", &settings.python)?,
            javascript: self.javascript.with("javascript", &settings.javascript)?,
        };
        if !is_anywhere(&rules.readable_paths) && is_anywhere(&rules.writable_paths) {
            return err!(Invalid, "setting-readable-paths");
        }
        Ok(rules)
    }

    /// Whether any code could be refused.
    pub fn are_in_force(&self) -> bool {
        self.enabled
            && (!self.allow_shell
                || !is_anywhere(&self.writable_paths)
                || self.python.restricts()
                || self.javascript.restricts())
    }

    pub fn imports_in_force(&self, language: Language) -> NameRules {
        match language {
            _ if !self.enabled => NameRules::default(),
            Language::Python => self.python.imports.clone(),
            _ => self.javascript.imports.clone(),
        }
    }

    /// For a command, which is not reviewed any further.
    pub fn check_shell(&self) -> Result<(), Error> {
        if self.enabled && !self.allow_shell {
            return err!(Refused, "run-no-shell");
        }
        Ok(())
    }

    pub fn describe(&self) -> Vec<Message> {
        if !self.are_in_force() {
            return vec![msg!("profile-no-review")];
        }
        let mut statements = vec![msg!("profile-review", self.max_kib)];
        if !self.allow_shell {
            statements.push(msg!("profile-no-shell"));
        }
        let readable = [&self.readable_paths[..], &self.writable_paths].concat();
        let sorted = |folders: &[String]| in_words(folders.iter().collect::<BTreeSet<_>>());
        if !is_anywhere(&readable) {
            let folders = sorted(&readable);
            statements.push(msg!("profile-readable-folders", folders));
        }
        if !is_anywhere(&self.writable_paths) {
            let folders = sorted(&self.writable_paths);
            statements.push(msg!("profile-writable-folders", folders));
        }
        statements.extend(self.python.describe("Python"));
        statements.extend(self.javascript.describe("JavaScript"));
        statements
    }
}

fn folders(kind: &str, mut list: Vec<String>, change: &ListChange) -> Result<Vec<String>, Error> {
    change.apply(&mut list);
    let is_plain = |folder: &&String| {
        let mut parts = folder.trim_end_matches('/').split('/').skip(1);
        folder.starts_with('/') && parts.all(|part| !matches!(part, "" | "." | ".."))
    };
    match list.iter().find(|folder| !is_plain(folder)) {
        Some(folder) => err!(Invalid, "setting-folder", kind, folder),
        None => Ok(list),
    }
}

fn is_anywhere(folders: &[String]) -> bool {
    folders.iter().any(|folder| folder == ANYWHERE)
}
