//! What each mode makes of a request, and of the packages that come with it.

use fumehood_types::PackageManager::{self, Npm, Pip};
use fumehood_types::{Message, msg, word};

use super::{PackageMode, PackageRules, Requirement};

#[derive(Debug, PartialEq, Eq)]
pub enum Permission {
    /// Perhaps for fewer versions than were asked for.
    Granted(Requirement),
    NeedsApproval,
    /// Why, as a clause.
    Refused(Message),
}

impl PackageRules {
    pub fn allows_installs(&self) -> bool {
        self.mode != PackageMode::Prebuilt
    }

    pub fn judge(&self, wanted: &Requirement) -> Permission {
        let rules = self.of(wanted.manager);
        let name = &wanted.name;
        let refuse = Permission::Refused;
        let entries = self.entries_for(wanted);
        let narrowed = entries.iter().find_map(|entry| wanted.within(entry));
        match (self.mode, narrowed, entries.first()) {
            (PackageMode::Prebuilt, ..) => refuse(msg!("packages-no-installs")),
            _ if self.blocks(wanted) => refuse(msg!("packages-blocked")),
            (PackageMode::Mirror, ..) if rules.has_source() => Permission::Granted(wanted.clone()),
            (PackageMode::Mirror, ..) => {
                refuse(msg!("packages-no-mirror", manager = word(&wanted.manager)))
            }
            (_, Some(narrowed), _) => Permission::Granted(narrowed),
            (PackageMode::Approval, ..) => Permission::NeedsApproval,
            (_, _, None) => refuse(msg!("packages-unlisted")),
            // Two ranges may overlap. What the installer picks is checked afterwards.
            (_, _, Some(entry)) if entry.exact_version().or(wanted.exact_version()).is_none() => {
                Permission::Granted(wanted.clone())
            }
            (_, _, Some(entry)) => refuse(msg!(
                "packages-other-version",
                name,
                versions = entry.to_string().trim_start_matches(&entry.name)
            )),
        }
    }

    /// Judges one version that an installer chose, perhaps as a dependency. `is_nested` says that
    /// only the npm package that needs it can import it.
    pub fn admit(&self, chosen: &Requirement, is_nested: bool) -> Result<(), Message> {
        let entries = self.entries_for(chosen);
        let is_listed = entries.iter().any(|entry| chosen.within(entry).is_some());
        match self.mode {
            _ if self.blocks(chosen) => Err(msg!("packages-needs-blocked", chosen)),
            PackageMode::Pinned if !is_listed => Err(msg!("packages-needs-unpinned", chosen)),
            PackageMode::AllowList if !(is_listed || is_nested || entries.is_empty()) => Err(msg!(
                "packages-needs-other-version",
                chosen,
                allowed = entries[0]
            )),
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
