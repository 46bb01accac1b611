//! A request for packages, and whether it may go ahead.

use std::collections::BTreeMap;

use fumehood_policy::{Permission, Requirement, in_words};
use fumehood_types::PackageManager::{self, Npm, Pip};
use fumehood_types::{Action, AuditEntry, Message, PackageRequest, Subject, ToMessage, err, msg};
use futures_util::future::BoxFuture;

use super::folder::{PackageFolder, Record};
use crate::Error;
use crate::admission::{Admission, Ruling, Work};
use crate::scope::Scope;

const MAX_REQUIREMENTS: usize = 500;
const MAX_REASON_BYTES: usize = 1000;
const MAX_REFUSALS_SHOWN: usize = 5;

#[derive(Clone, Default)]
pub(super) struct Install {
    pub requirements: Vec<Requirement>,
    pub reason: Option<String>,
    pub upgrade: bool,
    /// `None` where nothing can be installed.
    pub folder: Option<PackageFolder>,
}

impl Install {
    pub fn read(request: &PackageRequest) -> Result<Self, Error> {
        if request.pip.len() + request.npm.len() > MAX_REQUIREMENTS {
            return err!(Invalid, "packages-too-many", max = MAX_REQUIREMENTS);
        }
        if request
            .reason
            .as_ref()
            .is_some_and(|reason| reason.len() > MAX_REASON_BYTES || reason.contains('\0'))
        {
            return err!(Invalid, "packages-reason-size", max = MAX_REASON_BYTES);
        }
        let texts = request
            .pip
            .iter()
            .map(|text| (Pip, text))
            .chain(request.npm.iter().map(|text| (Npm, text)));
        let parsed: Result<_, _> = texts
            .map(|(manager, text)| Requirement::parse(manager, text))
            .collect();
        Ok(Self {
            requirements: parsed.map_err(Error::Invalid)?,
            reason: request.reason.clone(),
            upgrade: false,
            folder: None,
        })
    }

    /// In normal form, for an approver and the audit log.
    pub fn shown(&self) -> PackageRequest {
        let of = |manager| {
            self.requirements
                .iter()
                .filter(|each| each.manager == manager)
                .map(Requirement::to_string)
                .collect()
        };
        PackageRequest {
            pip: of(Pip),
            npm: of(Npm),
            reason: self.reason.clone(),
        }
    }

    pub fn entry(&self, scope: &Scope) -> AuditEntry {
        let mut entry = scope.entry(Action::Install);
        entry.details.requested = Some(self.shown());
        entry
    }

    /// Those of one manager that neither the template nor an earlier install meets.
    pub fn unmet(
        &self,
        scope: &Scope,
        manager: PackageManager,
        record: &Record,
    ) -> Vec<Requirement> {
        let is_met = |wanted: &Requirement| {
            let installed = record.version_of(&wanted.name);
            let present = installed.or_else(|| in_template(scope, wanted));
            let is_repeated = record.requirements.get(&wanted.name) == Some(&wanted.to_string());
            let fits =
                wanted.extras.is_empty() && present.is_some_and(|version| wanted.accepts(version));
            (is_repeated || fits) && !(self.upgrade && installed.is_some())
        };
        self.requirements
            .iter()
            .filter(|each| each.manager == manager && !is_met(each))
            .cloned()
            .collect()
    }

    /// Leaves what is still needed, as the profile narrows it, and says if a person must agree.
    fn narrow(&mut self, scope: &Scope) -> Result<Ruling, Error> {
        let (mut requirements, mut refusals) = (Vec::new(), Vec::new());
        let mut ruling = Ruling::Allow;
        for manager in [Pip, Npm] {
            let record = self
                .folder
                .as_ref()
                .map(|folder| folder.record(manager))
                .unwrap_or_default();
            for wanted in self.unmet(scope, manager, &record) {
                // A preloaded library could not be swapped, and the others are built against it.
                let fixed = in_template(scope, &wanted)
                    .filter(|version| manager == Pip && !wanted.accepts(version));
                match (fixed, scope.profile.packages.judge(&wanted)) {
                    (Some(version), _) => refusals.push((
                        msg!("packages-in-template", wanted, wanted.name, version),
                        None,
                    )),
                    (_, Permission::Refused(reason)) => refusals.push((
                        msg!("packages-cannot-install", wanted, reason),
                        Some(advice(scope, manager, &wanted.name, &record)),
                    )),
                    (_, Permission::Granted(narrowed)) => requirements.push(narrowed),
                    (_, Permission::NeedsApproval) => {
                        ruling = Ruling::Ask;
                        requirements.push(wanted);
                    }
                }
            }
        }
        if refusals.is_empty() {
            self.requirements = requirements;
            return Ok(ruling);
        }
        let (causes, advice): (Vec<_>, Vec<_>) =
            refusals.into_iter().take(MAX_REFUSALS_SHOWN).unzip();
        let mut sentences = causes;
        for sentence in advice.into_iter().flatten() {
            if !sentences.contains(&sentence) {
                sentences.push(sentence);
            }
        }
        err!(PackageRefused, "common-sentences", sentences)
    }
}

impl Work for Install {
    fn judge<'a>(
        &'a mut self,
        _: &'a Admission,
        scope: &'a Scope,
    ) -> BoxFuture<'a, Result<Ruling, Error>> {
        Box::pin(std::future::ready(self.narrow(scope)))
    }

    fn subject<'a>(
        &'a self,
        _: &'a Admission,
        scope: &'a Scope,
    ) -> BoxFuture<'a, Result<Subject, Error>> {
        Box::pin(std::future::ready(Ok(Subject::Install {
            packages: self.shown(),
            profile: scope.profile.name.clone(),
        })))
    }

    fn refusal_entry(&self, scope: &Scope) -> Option<AuditEntry> {
        Some(self.entry(scope))
    }
}

pub(super) fn cannot_install(wanted: &[Requirement], reason: impl ToMessage) -> Message {
    msg!(
        "packages-cannot-install",
        wanted = in_words(
            wanted
                .iter()
                .take(MAX_REFUSALS_SHOWN)
                .map(Requirement::to_string)
        ),
        reason
    )
}

pub(super) fn advice(
    scope: &Scope,
    manager: PackageManager,
    name: &str,
    record: &Record,
) -> Message {
    let installed = record.importable().map(|package| &package.name);
    let present: Vec<_> = template_packages(scope, manager)
        .keys()
        .chain(installed)
        .map(String::as_str)
        .collect();
    scope.profile.packages.advice(manager, name, &present)
}

fn in_template<'a>(scope: &'a Scope, wanted: &Requirement) -> Option<&'a str> {
    template_packages(scope, wanted.manager)
        .get(&wanted.name)
        .map(String::as_str)
}

fn template_packages(scope: &Scope, manager: PackageManager) -> &BTreeMap<String, String> {
    match manager {
        Pip => &scope.template.packages,
        Npm => &scope.template.npm_packages,
    }
}
