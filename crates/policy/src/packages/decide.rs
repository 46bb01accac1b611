//! What each mode makes of a request, and of the packages that come with it.

use fumehood_types::PackageManager::{self, Npm, Pip};
use fumehood_types::word;

use super::{PackageMode, PackageRules, Requirement};

#[derive(Debug, PartialEq, Eq)]
pub enum Permission {
    /// Perhaps for fewer versions than were asked for.
    Granted(Requirement),
    NeedsApproval,
    /// Why, as a clause.
    Refused(String),
}

impl PackageRules {
    pub fn allows_installs(&self) -> bool {
        self.mode != PackageMode::Prebuilt
    }

    pub fn judge(&self, wanted: &Requirement) -> Permission {
        let rules = self.of(wanted.manager);
        let name = &wanted.name;
        let refuse = |reason: &str| Permission::Refused(reason.to_owned());
        let entries = self.entries_for(wanted);
        let narrowed = entries.iter().find_map(|entry| wanted.within(entry));
        match (self.mode, narrowed, entries.first()) {
            (PackageMode::Prebuilt, ..) => refuse("this profile allows no installs"),
            _ if self.blocks(wanted) => refuse("the operator has blocked it"),
            (PackageMode::Mirror, ..) if rules.has_source() => Permission::Granted(wanted.clone()),
            (PackageMode::Mirror, ..) => refuse(&format!(
                "this profile has no mirror for {}",
                word(&wanted.manager)
            )),
            (_, Some(narrowed), _) => Permission::Granted(narrowed),
            (PackageMode::Approval, ..) => Permission::NeedsApproval,
            (_, _, None) => refuse("it is not on this profile's list"),
            // Two ranges may overlap. What the installer picks is checked afterwards.
            (_, _, Some(entry)) if entry.exact_version().or(wanted.exact_version()).is_none() => {
                Permission::Granted(wanted.clone())
            }
            (_, _, Some(entry)) => refuse(&format!(
                "this profile allows only {name}{}",
                entry.to_string().trim_start_matches(&entry.name)
            )),
        }
    }

    /// Judges one version that an installer chose, perhaps as a dependency. `is_nested` says that
    /// only the npm package that needs it can import it.
    pub fn admit(&self, chosen: &Requirement, is_nested: bool) -> Result<(), String> {
        let entries = self.entries_for(chosen);
        let is_listed = entries.iter().any(|entry| chosen.within(entry).is_some());
        match self.mode {
            _ if self.blocks(chosen) => {
                Err(format!("it needs {chosen}, which the operator has blocked"))
            }
            PackageMode::Pinned if !is_listed => Err(format!(
                "it needs {chosen}, which this profile does not pin"
            )),
            PackageMode::AllowList if !(is_listed || is_nested || entries.is_empty()) => {
                Err(format!(
                    "it needs {chosen}, and this profile allows only {}",
                    entries[0]
                ))
            }
            _ => Ok(()),
        }
    }

    /// Steers an installer to versions that will be admitted.
    pub fn constraints(&self, manager: PackageManager) -> Vec<Requirement> {
        let rules = self.of(manager);
        let binds = self.mode == PackageMode::Pinned
            || (self.mode == PackageMode::AllowList && manager == Pip);
        let listed = rules.allowed.iter().filter(|entry| {
            binds && !entry.versions.is_empty() && self.entries_for(entry) == [*entry]
        });
        let excluded = rules
            .blocked
            .iter()
            .filter(|_| manager == Pip)
            .filter_map(|entry| {
                Some(Requirement {
                    versions: format!("!={}", entry.exact_version()?),
                    ..entry.clone()
                })
            });
        let plain = |entry| Requirement {
            extras: Vec::new(),
            ..entry
        };
        listed.cloned().chain(excluded).map(plain).collect()
    }

    /// The last entry for a name is the one that counts, but an npm tree can need several pins.
    fn entries_for(&self, wanted: &Requirement) -> Vec<&Requirement> {
        let most = if (self.mode, wanted.manager) == (PackageMode::Pinned, Npm) {
            usize::MAX
        } else {
            1
        };
        let entries = self.of(wanted.manager).allowed.iter().rev();
        entries
            .filter(|entry| entry.covers(&wanted.name))
            .take(most)
            .collect()
    }

    fn blocks(&self, wanted: &Requirement) -> bool {
        let mut entries = self
            .of(wanted.manager)
            .blocked
            .iter()
            .filter(|entry| entry.covers(&wanted.name));
        entries.any(|entry| {
            entry.versions.is_empty()
                || wanted
                    .exact_version()
                    .is_some_and(|version| entry.accepts(version))
        })
    }
}
