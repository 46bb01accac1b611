//! The package rules in plain words.

use fumehood_types::PackageManager::{self, Npm, Pip};
use fumehood_types::word;

use super::{PackageMode, PackageRules, Requirement};
use crate::in_words;

impl PackageRules {
    pub fn describe(&self) -> Vec<String> {
        let principle = match self.mode {
            PackageMode::Prebuilt => {
                return vec![
                    "Nothing can be installed: code has only what its template holds.".to_owned(),
                ];
            }
            PackageMode::AllowList => {
                "Only listed packages can be installed, with whatever they depend on."
            }
            PackageMode::Pinned => {
                "Only listed versions can be installed, and that goes for dependencies too."
            }
            PackageMode::Mirror => {
                "Any package that the operator's mirror or wheel folder holds can be installed, and no other."
            }
            PackageMode::Approval => {
                "A person must approve each install of a package that is not listed. That approves what it depends on too."
            }
        };
        let scanning = match self.scanner.first() {
            Some(program) => {
                format!("The scanner {program} must accept the files before any code sees them.")
            }
            None => "No scanner looks at what is installed.".to_owned(),
        };
        let mut statements = vec![principle.to_owned()];
        statements.extend(
            [Pip, Npm]
                .into_iter()
                .flat_map(|manager| self.describe_manager(manager)),
        );
        if !self.download_hosts.is_empty() {
            statements.push(format!(
                "The installer may also download from {}.",
                in_words(&self.download_hosts)
            ));
        }
        statements.extend([
            format!(
                "An install runs in a sandbox without users' data, for at most {} s. One run or session may install {} MiB.",
                self.timeout_seconds, self.max_mib
            ),
            scanning,
            "Only the run or session that asked sees the result, and the template never changes. Each install and refusal is audited.".to_owned(),
        ]);
        statements
    }

    fn describe_manager(&self, manager: PackageManager) -> Vec<String> {
        let rules = self.of(manager);
        let name = word(&manager);
        let is_closed = match self.mode {
            PackageMode::Mirror => !rules.has_source(),
            mode => mode != PackageMode::Approval && rules.allowed.is_empty(),
        };
        if is_closed {
            return vec![format!("Nothing can be installed with {name}.")];
        }
        let list = |verb: &str, entries: &[Requirement]| {
            (!entries.is_empty()).then(|| {
                format!(
                    "{verb} for {name}: {}.",
                    in_words(entries.iter().map(Requirement::to_string))
                )
            })
        };
        let mirror = rules
            .mirror
            .iter()
            .map(|address| address.origin().ascii_serialization());
        let named = in_words(
            mirror.chain(
                rules
                    .folder
                    .iter()
                    .map(|folder| folder.display().to_string()),
            ),
        );
        let source = if rules.has_source() {
            named
        } else {
            format!("wherever this host's own {name} gets them")
        };
        let scripts = match (manager, rules.runs_scripts) {
            (Pip, false) => "Only wheels are taken, so no package's code runs during an install",
            (Pip, true) => {
                "Source packages are built, which runs their code in the installer's sandbox"
            }
            (Npm, false) => "Their install scripts do not run",
            (Npm, true) => "Their install scripts run, in the installer's sandbox",
        };
        let allowed = list("Listed", &rules.allowed).filter(|_| self.mode != PackageMode::Mirror);
        let blocked = list("Blocked, even as dependencies,", &rules.blocked);
        allowed
            .into_iter()
            .chain(blocked)
            .chain([format!(
                "Packages for {name} come from {source}. {scripts}."
            )])
            .collect()
    }
}
