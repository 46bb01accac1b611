//! A profile in plain words, as a security review asks about it.

use std::time::Duration;

use fumehood_types::{Language, Message, MessageRef, Writable, msg, word};
use serde::Serialize;
use utoipa::ToSchema;

use crate::{Collected, Profile, in_words};

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct ProfileReport {
    pub name: String,
    pub description: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub description_ref: Option<MessageRef>,
    pub languages: Vec<Language>,
    pub allows_sessions: bool,
    pub allows_inputs: bool,
    pub topics: Vec<Topic>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Topic {
    /// `isolation`, `files`, `limits`, `network`, `packages`, `secrets`, `logs`, `review` or `clean-up`.
    pub name: &'static str,
    pub statements: Vec<String>,
    /// One for each statement.
    pub statement_refs: Vec<MessageRef>,
}

impl Topic {
    fn new(name: &'static str, statements: Vec<Message>) -> Self {
        let (statements, statement_refs) = Message::list_fields(statements);
        Self {
            name,
            statements,
            statement_refs,
        }
    }
}

/// How long the server keeps each thing, whatever the profile.
pub struct Kept {
    pub uploads: Duration,
    pub artifacts: Duration,
    pub results: Duration,
    pub code: Duration,
    pub audit: Duration,
}

impl Profile {
    pub fn report(&self, kept: &Kept) -> ProfileReport {
        let topics = [
            ("isolation", self.isolation()),
            ("files", self.file_access()),
            ("limits", self.bounds()),
            (
                "network",
                [self.network.describe(), self.tools.describe()].concat(),
            ),
            ("packages", self.software()),
            ("secrets", self.secrets()),
            ("logs", logs(kept)),
            ("review", self.review()),
            ("clean-up", self.clean_up(kept)),
        ];
        let (description, description_ref) = self.description.clone().into_fields();
        ProfileReport {
            name: self.name.clone(),
            description,
            description_ref,
            languages: self.languages.clone(),
            allows_sessions: self.sessions.enabled,
            allows_inputs: self.files.inputs,
            topics: topics
                .map(|(name, statements)| Topic::new(name, statements))
                .into(),
        }
    }

    fn isolation(&self) -> Vec<Message> {
        let restrictions = self.restrictions;
        let languages = msg!(
            "profile-languages",
            names = in_words(self.languages.iter().map(word))
        );
        let only_python = self.languages == [Language::Python];
        those_that_apply([
            (true, msg!("profile-namespaces")),
            (!self.uses_gvisor(), msg!("profile-shared-kernel")),
            (self.uses_gvisor(), msg!("profile-gvisor")),
            (true, languages),
            (
                restrictions.no_new_processes && only_python,
                msg!("profile-no-programs"),
            ),
            (
                restrictions.no_new_processes && !only_python,
                msg!("profile-no-processes"),
            ),
            (
                restrictions.no_own_native_code,
                msg!("profile-no-native-code"),
            ),
            (self.sessions.enabled, msg!("profile-one-caller")),
            (!self.sessions.enabled, msg!("profile-no-sessions")),
            (
                self.sessions.enabled && self.sessions.ports,
                msg!("profile-ports"),
            ),
        ])
    }

    fn file_access(&self) -> Vec<Message> {
        let writes = match self.restrictions.writable {
            Writable::Workspace => msg!("profile-writes-workspace"),
            Writable::Output => msg!("profile-writes-output"),
            Writable::Tmp => msg!("profile-writes-tmp"),
        };
        let outputs = match self.files.outputs {
            Collected::Workspace => msg!("profile-returns-workspace"),
            Collected::Output => msg!("profile-returns-output"),
            Collected::None => msg!("profile-returns-nothing"),
        };
        let mut statements = those_that_apply([
            (true, msg!("profile-sees")),
            (self.files.inputs, msg!("profile-inputs")),
            (!self.files.inputs, msg!("profile-no-inputs")),
            (true, writes),
            (true, outputs),
            (
                self.sessions.enabled && self.sessions.workspace_access,
                msg!("profile-workspace-access"),
            ),
        ]);
        statements.extend(self.mounts.iter().map(|(name, mount)| {
            let access = if mount.writable {
                msg!("profile-writable")
            } else {
                msg!("profile-read-only")
            };
            msg!("profile-mount", mount.source, access, name)
        }));
        statements.extend(self.artifacts.describe());
        statements
    }

    fn bounds(&self) -> Vec<Message> {
        let rules = &self.limits;
        let limits = self.limits.defaults;
        let time = msg!(
            "profile-time",
            seconds = limits.timeout_seconds,
            max_seconds = rules.max_timeout_seconds,
            limits.cpu_seconds,
            limits.cpus
        );
        let memory = msg!(
            "profile-memory",
            mib = limits.memory_mib,
            max_mib = rules.max_memory_mib
        );
        let kernel = msg!(
            "profile-processes",
            limits.processes,
            limits.open_files,
            limits.disk_mib
        );
        let workspace = msg!("profile-workspace", mib = limits.workspace_mib);
        let output = msg!("profile-output", kib = limits.output_kib);
        let files = msg!(
            "profile-artifacts",
            count = limits.artifact_count,
            mib = limits.artifact_mib,
            total_mib = limits.artifact_total_mib
        );
        those_that_apply([
            (true, time),
            (true, memory),
            (true, kernel),
            (self.sessions.enabled, workspace),
            (true, output),
            (self.files.outputs != Collected::None, files),
        ])
    }

    fn software(&self) -> Vec<Message> {
        let others = self.templates[1..].iter().map(|name| {
            if name == "*" {
                msg!("profile-any-template")
            } else {
                name.into()
            }
        });
        let name = &self.templates[0];
        let template = if self.templates.len() > 1 {
            msg!("profile-templates", name, others = in_words(others))
        } else {
            msg!("profile-template", name)
        };
        [vec![template], self.packages.describe()].concat()
    }

    fn secrets(&self) -> Vec<Message> {
        let variables = msg!("profile-variables", names = in_words(self.env.keys()));
        let mut statements = those_that_apply([
            (true, msg!("profile-no-server-secrets")),
            (!self.env.is_empty(), variables),
        ]);
        let proxied = self.network.describe_secrets();
        statements.extend(proxied.is_empty().then(|| msg!("profile-no-secrets")));
        [statements, proxied].concat()
    }

    fn review(&self) -> Vec<Message> {
        let held = msg!("profile-held-files");
        [
            self.code.describe(),
            self.approvals.describe(),
            those_that_apply([(self.files.outputs != Collected::None, held)]),
        ]
        .concat()
    }

    fn clean_up(&self, kept: &Kept) -> Vec<Message> {
        let sessions = &self.sessions;
        let session = msg!(
            "profile-session-lifetime",
            idle = span(sessions.idle_timeout),
            lifetime = span(sessions.lifetime),
            max_lifetime = span(sessions.max_lifetime)
        );
        let files = msg!(
            "profile-file-lifetime",
            uploads = span(kept.uploads),
            artifacts = span(kept.artifacts)
        );
        those_that_apply([
            (true, msg!("profile-wiped")),
            (sessions.enabled, session),
            (
                self.files.inputs || self.files.outputs != Collected::None,
                files,
            ),
        ])
    }
}

fn logs(kept: &Kept) -> Vec<Message> {
    vec![
        msg!("profile-audit-kept", time = span(kept.audit)),
        msg!("profile-code-kept", time = span(kept.code)),
        msg!("profile-results-kept", time = span(kept.results)),
    ]
}

fn those_that_apply<const N: usize>(statements: [(bool, Message); N]) -> Vec<Message> {
    let applying = statements.into_iter().filter(|(applies, _)| *applies);
    applying.map(|(_, statement)| statement).collect()
}

/// In the largest unit that divides it.
fn span(duration: Duration) -> Message {
    let seconds = duration.as_secs();
    let units = [(86_400, "day"), (3600, "hour"), (60, "minute")];
    let (size, unit) = units
        .into_iter()
        .find(|(size, _)| seconds > 0 && seconds.is_multiple_of(*size))
        .unwrap_or((1, "second"));
    msg!("common-duration", count = seconds / size, unit)
}
