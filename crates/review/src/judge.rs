//! Applies the rules to what a language's reader comes across. `at` is always a byte offset.

use fumehood_policy::{CodeRules, LanguageRules, NameRules};
use fumehood_types::{CodeRule, Language, msg};

use crate::lists::{self, Listing};
use crate::meaning::Meaning;
use crate::paths::{Access, Folders};
use crate::report::{Report, printable, quoted};
use crate::{MAX_DEPTH, advice, javascript, python};

const MAX_LIST_CHARACTERS: usize = 300;

pub(crate) struct Judge<'r> {
    pub report: Report,
    code: &'r CodeRules,
    rules: &'r LanguageRules,
    language: Language,
    folders: Folders<'r>,
    pub depth: usize,
}

impl<'r> Judge<'r> {
    pub fn new(code: &'r CodeRules, language: Language) -> Self {
        let mut report = Report::default();
        report.is_advice = code.are_advice;
        Self {
            report,
            code,
            rules: match language {
                Language::Python => &code.python,
                _ => &code.javascript,
            },
            language,
            folders: Folders::new(code),
            depth: 0,
        }
    }

    /// Forgets what has been found so far.
    pub fn start_again(&mut self) {
        *self = Self::new(self.code, self.language);
    }

    /// Whether the reader may go a level down. If so, it lowers `depth` again afterwards.
    pub fn descend(&mut self, at: usize) -> bool {
        if self.depth == MAX_DEPTH {
            self.report.too_complex(at);
            return false;
        }
        self.depth += 1;
        true
    }

    /// Whether the module may be imported. One of which a part is allowed may be, and its members
    /// are then judged as they are used.
    pub fn import(&mut self, at: usize, module: &str) -> bool {
        self.can_import(module) || self.import_all(at, module)
    }

    /// The same, for `from module import *`.
    pub fn import_all(&mut self, at: usize, module: &str) -> bool {
        let listing = self.module_listing(module);
        self.require(at, CodeRule::Import, module, listing, &self.rules.imports)
    }

    pub fn require_is_guarded(&self) -> bool {
        self.code.require_is_guarded
    }

    /// Whether the module may be imported. Reports nothing.
    pub fn allows(&self, module: &str) -> bool {
        self.module_listing(module) == Listing::Allowed
    }

    pub fn computed_import(&mut self, at: usize) {
        if self.rules.imports.restricts() {
            let message = self.report.objection(msg!("review-computed-import"));
            let fix = msg!("review-fix-module-name");
            self.report.add(at, CodeRule::ComputedName, message, fix);
        }
    }

    /// A name that the code has not defined: a builtin, or a variable from an earlier run.
    pub fn global(&mut self, at: usize, name: &str) -> Meaning {
        let builtins = &self.rules.builtins;
        if builtins.restricts()
            && (self.is_builtin(name) || builtins.blocked.iter().any(|entry| entry == name))
        {
            let listing = lists::of_name(builtins, name, None);
            self.require(at, CodeRule::Builtin, name, listing, builtins);
        }
        Meaning::named(self.canonical(name))
    }

    pub fn is_builtin(&self, name: &str) -> bool {
        match self.language {
            Language::Python => python::is_builtin(name),
            _ => javascript::is_builtin(name),
        }
    }

    /// What is refused becomes unknown, so that its uses are not reported too.
    pub fn member(&mut self, at: usize, owner: &Meaning, name: &str) -> Meaning {
        let owner = owner.name();
        if owner == Some(self.globals()) {
            return self.global(at, name);
        }
        let qualified = owner.map(|owner| format!("{owner}.{name}"));
        let attributes = &self.rules.attributes;
        let listing = lists::of_name(attributes, name, qualified.as_deref());
        let is_refused_everywhere = lists::of_name(attributes, name, None) == listing;
        let shown = qualified.as_deref().filter(|_| !is_refused_everywhere);
        if !self.require(
            at,
            CodeRule::Attribute,
            shown.unwrap_or(name),
            listing,
            attributes,
        ) {
            return Meaning::Unknown;
        }
        let (Some(owner), Some(qualified)) = (owner, qualified) else {
            return Meaning::Unknown;
        };
        let written = &qualified;
        let qualified = self.canonical(&qualified);
        let may_be_submodule =
            self.language == Language::Python && !name.starts_with("__") && self.can_import(owner);
        let is_indirect = self.code.allow_indirect_modules
            && qualified != written
            && self.module_listing(qualified) == Listing::Unlisted;
        if may_be_submodule && !is_indirect && !self.import(at, qualified) {
            return Meaning::Unknown;
        }
        Meaning::named(qualified)
    }

    /// Whether a list singles this member of a module out.
    pub fn blocks_member(&self, module: &str, name: &str) -> bool {
        let qualified = format!("{module}.{name}");
        let attributes = &self.rules.attributes;
        self.module_listing(&qualified) == Listing::Blocked
            || (lists::of_name(attributes, name, Some(&qualified)) == Listing::Blocked
                && lists::of_name(attributes, name, None) != Listing::Blocked)
    }

    /// `getattr(owner, key)` or `owner[key]`.
    pub fn member_by_key(&mut self, at: usize, owner: &Meaning, key: &Meaning) -> Meaning {
        if let Some(name) = key.whole_text() {
            return self.member(at, owner, name);
        }
        let guarded = owner.name().filter(|owner| self.has_refused_members(owner));
        if guarded.is_some() || !self.rules.allow_computed_attributes {
            let message = self.report.objection(match guarded {
                Some(owner) => msg!("review-computed-member", owner = quoted(owner)),
                None => msg!("review-computed-attribute"),
            });
            let fix = msg!("review-fix-attribute-name");
            self.report.add(at, CodeRule::ComputedName, message, fix);
        }
        Meaning::Unknown
    }

    pub fn asynchronous(&mut self, at: usize) {
        if !self.rules.allow_async {
            let message = self.report.objection(msg!("review-async"));
            let fix = msg!("review-fix-async");
            self.report.add(at, CodeRule::Async, message, fix);
        }
    }

    /// A notebook's shell escape, which is `subprocess` by another name.
    pub fn shell_escape(&mut self, at: usize) {
        if !self.code.allow_shell
            || !self.can_import("subprocess")
            || self.blocks_member("os", "system")
        {
            self.report.shell(at);
        }
    }

    pub fn path(&mut self, at: usize, path: &Meaning, access: Access) {
        let Some(path) = self.folders.outside(path, access) else {
            return;
        };
        let subject = match access {
            Access::Write => msg!("review-writing", path = quoted(&path)),
            Access::Read | Access::Enter => msg!("review-reading", path = quoted(&path)),
        };
        let fix = match self.folders.allowed(access).as_slice() {
            [] => msg!("review-fix-in-memory"),
            folders => msg!("review-fix-path", folders = listed(&folders.join(" or "))),
        };
        let message = self.report.objection(subject);
        self.report.add(at, CodeRule::Path, message, fix);
    }

    fn can_import(&self, module: &str) -> bool {
        self.module_listing(module) == Listing::Allowed
            || (self.language == Language::Python
                && lists::allows_part_of(&self.rules.imports, module))
    }

    fn module_listing(&self, module: &str) -> Listing {
        let separator = match self.language {
            Language::Python => '.',
            _ => '/',
        };
        lists::of_module(&self.rules.imports, module, separator)
    }

    fn has_refused_members(&self, owner: &str) -> bool {
        if owner == self.globals() {
            return self.rules.builtins.restricts();
        }
        lists::blocks_part_of(&self.rules.attributes, owner)
            || (self.can_import(owner) && self.module_listing(owner) != Listing::Allowed)
    }

    /// The object whose members are the builtins.
    fn globals(&self) -> &'static str {
        match self.language {
            Language::Python => python::BUILTINS,
            _ => javascript::GLOBAL_OBJECT,
        }
    }

    fn canonical<'n>(&self, name: &'n str) -> &'n str {
        match self.language {
            Language::Python => python::canonical(name),
            _ => javascript::canonical(name),
        }
    }

    fn require(
        &mut self,
        at: usize,
        rule: CodeRule,
        name: &str,
        listing: Listing,
        lists: &NameRules,
    ) -> bool {
        if listing == Listing::Allowed {
            return true;
        }
        let subject = match rule {
            CodeRule::Import => msg!("review-import", name = quoted(name)),
            CodeRule::Builtin => msg!("review-builtin", name = quoted(name)),
            _ => msg!("review-attribute", name = quoted(name)),
        };
        let advice = advice::instead_of(name, self.language);

        let (message, fix) = if listing == Listing::Unlisted && !lists.allowed.is_empty() {
            let choices = listed(&lists.allowed.join(", "));
            let advice = advice.unwrap_or(msg!("review-fix-use-allowed"));
            (
                msg!("review-unlisted", subject),
                msg!("review-fix-with-choices", advice, choices),
            )
        } else {
            let advice = advice.unwrap_or(msg!("review-fix-without"));
            (self.report.objection(subject), advice)
        };
        self.report.add(at, rule, message, fix);
        false
    }
}

fn listed(list: &str) -> String {
    printable(list, MAX_LIST_CHARACTERS)
}
