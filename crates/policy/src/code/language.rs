//! The code rules for one language.

use fumehood_types::{Message, msg};
use serde::{Deserialize, Serialize};

use super::NameRules;
use crate::{Error, ListChange};

/// `[profiles.NAME.code.python]` or `[profiles.NAME.code.javascript]`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct LanguageSettings {
    allowed_imports: ListChange,
    blocked_imports: ListChange,
    allowed_builtins: ListChange,
    blocked_builtins: ListChange,
    allowed_attributes: ListChange,
    blocked_attributes: ListChange,
    allow_async: Option<bool>,
    allow_computed_attributes: Option<bool>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LanguageRules {
    pub imports: NameRules,
    pub builtins: NameRules,
    pub attributes: NameRules,
    pub allow_async: bool,
    pub allow_computed_attributes: bool,
}

impl Default for LanguageRules {
    fn default() -> Self {
        Self {
            imports: NameRules::default(),
            builtins: NameRules::default(),
            attributes: NameRules::default(),
            allow_async: true,
            allow_computed_attributes: true,
        }
    }
}

impl LanguageRules {
    pub(super) fn with(self, language: &str, settings: &LanguageSettings) -> Result<Self, Error> {
        let change = |rules: NameRules, kind, allowed, blocked| {
            let changed = rules.with(kind, allowed, blocked);
            changed.map_err(|problem| Error::Invalid(msg!("setting-in-code", language, problem)))
        };
        let LanguageSettings {
            allowed_imports,
            blocked_imports,
            allowed_builtins,
            blocked_builtins,
            allowed_attributes,
            blocked_attributes,
            allow_async,
            allow_computed_attributes,
        } = settings;
        Ok(Self {
            imports: change(self.imports, "imports", allowed_imports, blocked_imports)?,
            builtins: change(
                self.builtins,
                "builtins",
                allowed_builtins,
                blocked_builtins,
            )?,
            attributes: change(
                self.attributes,
                "attributes",
                allowed_attributes,
                blocked_attributes,
            )?,
            allow_async: allow_async.unwrap_or(self.allow_async),
            allow_computed_attributes: allow_computed_attributes
                .unwrap_or(self.allow_computed_attributes),
        })
    }

    pub(super) fn restricts(&self) -> bool {
        self.lists().iter().any(|(_, list)| list.restricts())
            || !self.allow_async
            || !self.allow_computed_attributes
    }

    pub(super) fn describe(&self, language: &str) -> Vec<Message> {
        let lists = self.lists().into_iter();
        let mut statements: Vec<_> = lists
            .filter(|(_, list)| list.restricts())
            .map(|(kind, list)| msg!("profile-names", language, kind, rule = list.describe()))
            .collect();
        if !self.allow_async {
            statements.push(msg!("profile-no-async", language));
        }
        if !self.allow_computed_attributes {
            statements.push(msg!("profile-no-computed-attributes", language));
        }
        statements
    }

    fn lists(&self) -> [(&str, &NameRules); 3] {
        [
            ("imports", &self.imports),
            ("builtins", &self.builtins),
            ("attributes", &self.attributes),
        ]
    }
}
