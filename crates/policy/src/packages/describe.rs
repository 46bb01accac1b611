//! The package rules in plain words.

use fumehood_types::PackageManager::{self, Npm, Pip};
use fumehood_types::{Message, msg, word};

use super::{PackageMode, PackageRules, Requirement};
use crate::in_words;

impl PackageRules {
    pub fn describe(&self) -> Vec<Message> {
        let principle = match self.mode {
            PackageMode::Prebuilt => {
                return vec![msg!("profile-no-installs")];
            }
            PackageMode::AllowList => msg!("profile-listed-packages"),
            PackageMode::Pinned => msg!("profile-pinned-packages"),
            PackageMode::Mirror => msg!("profile-mirror-packages"),
            PackageMode::Approval => msg!("profile-approved-packages"),
        };
        let scanning = match self.scanner.first() {
            Some(program) => msg!("profile-scanner", program),
            None => msg!("profile-no-scanner"),
        };
        let mut statements = vec![principle];
        statements.extend(
            [Pip, Npm]
                .into_iter()
                .flat_map(|manager| self.describe_manager(manager)),
        );
        if !self.download_hosts.is_empty() {
            statements.push(msg!(
                "profile-download-hosts",
                hosts = in_words(&self.download_hosts)
            ));
        }
        statements.extend([
            msg!(
                "profile-installer",
                seconds = self.timeout_seconds,
                mib = self.max_mib
            ),
            scanning,
            msg!("profile-install-private"),
        ]);
        statements
    }

    fn describe_manager(&self, manager: PackageManager) -> Vec<Message> {
        let rules = self.of(manager);
        let name = word(&manager);
        let is_closed = match self.mode {
            PackageMode::Mirror => !rules.has_source(),
            mode => mode != PackageMode::Approval && rules.allowed.is_empty(),
        };
        if is_closed {
            return vec![msg!("profile-manager-closed", name)];
        }
        let list = |entries: &[Requirement]| {
            (!entries.is_empty()).then(|| in_words(entries.iter().map(Requirement::to_string)))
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
            msg!("profile-host-source", name)
        };
        let scripts = match (manager, rules.runs_scripts) {
            (Pip, false) => msg!("profile-wheels-only"),
            (Pip, true) => msg!("profile-builds"),
            (Npm, false) => msg!("profile-no-scripts"),
            (Npm, true) => msg!("profile-scripts"),
        };
        let allowed = list(&rules.allowed)
            .map(|packages| msg!("profile-allowed-packages", name, packages))
            .filter(|_| self.mode != PackageMode::Mirror);
        let blocked =
            list(&rules.blocked).map(|packages| msg!("profile-blocked-packages", name, packages));
        allowed
            .into_iter()
            .chain(blocked)
            .chain([msg!("profile-package-source", name, source, scripts)])
            .collect()
    }
}
