//! A profile in plain words, as a security review asks about it.

use std::time::Duration;

use fumehood_types::{Language, Writable, word};
use serde::Serialize;
use utoipa::ToSchema;

use crate::{Collected, Profile, in_words};

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct ProfileReport {
    pub name: String,
    pub description: String,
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
        ProfileReport {
            name: self.name.clone(),
            description: self.description.clone(),
            languages: self.languages.clone(),
            allows_sessions: self.sessions.enabled,
            allows_inputs: self.files.inputs,
            topics: topics
                .map(|(name, statements)| Topic { name, statements })
                .into(),
        }
    }

    fn isolation(&self) -> Vec<String> {
        let restrictions = self.restrictions;
        let languages = format!("Languages: {}.", in_words(self.languages.iter().map(word)));
        let only_python = self.languages == [Language::Python];
        those_that_apply([
            (
                true,
                "Code runs in user, process, mount and network namespaces of its own, without privileges, and behind a list of allowed system calls.",
            ),
            (
                !self.uses_gvisor(),
                "It shares the host's kernel. `fumehood doctor` shows whether Landlock and cgroups are in force on this host.",
            ),
            (
                self.uses_gvisor(),
                "Its system calls are answered by gVisor, a kernel of the sandbox's own, and not by the host's. `fumehood doctor` shows whether cgroups are in force on this host.",
            ),
            (true, &languages),
            (
                restrictions.no_new_processes && only_python,
                "The kernel refuses to start any process or program.",
            ),
            (
                restrictions.no_new_processes && !only_python,
                "The kernel refuses to start any process.",
            ),
            (
                restrictions.no_own_native_code,
                "The kernel refuses to execute machine code that the code writes or is given.",
            ),
            (
                self.sessions.enabled,
                "A sandbox serves one run, or one session, and never another caller.",
            ),
            (
                !self.sessions.enabled,
                "Each run gets a fresh sandbox. There are no sessions, so nothing carries over.",
            ),
            (
                self.sessions.enabled && self.sessions.ports,
                "A session's owner can reach the ports that its code listens on.",
            ),
        ])
    }

    fn file_access(&self) -> Vec<String> {
        let writes = match self.restrictions.writable {
            Writable::Workspace => "It can write to its own /workspace, /tmp and /dev/shm.",
            Writable::Output => {
                "It can write only to its own /workspace/output, /tmp and /dev/shm."
            }
            Writable::Tmp => "It can write only to its own /tmp, which is also /workspace/output.",
        };
        let outputs = match self.files.outputs {
            Collected::Workspace => {
                "Files that a run writes in /workspace are checked and returned."
            }
            Collected::Output => {
                "Only files that a run writes in /workspace/output are checked and returned."
            }
            Collected::None => "No file comes out.",
        };
        let mut statements = those_that_apply([
            (
                true,
                "Code sees its template and the system's programs and libraries, read-only, and nothing else of the host.",
            ),
            (
                self.files.inputs,
                "The files given to a run are read-only in /workspace/input.",
            ),
            (!self.files.inputs, "No file goes in."),
            (true, writes),
            (true, outputs),
            (
                self.sessions.enabled && self.sessions.workspace_access,
                "A session's owner can read and write its workspace directly, without those checks.",
            ),
        ]);
        statements.extend(self.mounts.iter().map(|(name, mount)| {
            let access = if mount.writable {
                "writable"
            } else {
                "read-only"
            };
            format!(
                "Every caller shares the host folder {}, {access}, as /workspace/{name}.",
                mount.source.display()
            )
        }));
        statements.extend(self.artifacts.describe());
        statements
    }

    fn bounds(&self) -> Vec<String> {
        let rules = &self.limits;
        let limits = self.limits.defaults;
        let time = format!(
            "Time: {} s, and a request may ask for up to {} s. CPU: {} s, on at most {} cores.",
            limits.timeout_seconds, rules.max_timeout_seconds, limits.cpu_seconds, limits.cpus
        );
        let memory = format!(
            "Memory: {} MiB, and a request may ask for up to {} MiB.",
            limits.memory_mib, rules.max_memory_mib
        );
        let kernel = format!(
            "{} processes and threads, {} open files each, and {} MiB of scratch files.",
            limits.processes, limits.open_files, limits.disk_mib
        );
        let workspace = format!("A session's workspace holds {} MiB.", limits.workspace_mib);
        let output = format!("Printed output: {} KiB for each stream.", limits.output_kib);
        let files = format!(
            "Returned files: {}, of {} MiB each and {} MiB in all.",
            limits.artifact_count, limits.artifact_mib, limits.artifact_total_mib
        );
        those_that_apply([
            (true, &time),
            (true, &memory),
            (true, &kernel),
            (self.sessions.enabled, &workspace),
            (true, &output),
            (self.files.outputs != Collected::None, &files),
        ])
    }

    fn software(&self) -> Vec<String> {
        let others = self.templates[1..].iter().map(|name| {
            if name == "*" {
                "any other that is built"
            } else {
                name
            }
        });
        let choice = if self.templates.len() > 1 {
            format!(" A request may choose {}.", in_words(others))
        } else {
            String::new()
        };
        [
            vec![format!(
                "Code has the packages of the template {:?}.{choice}",
                self.templates[0]
            )],
            self.packages.describe(),
        ]
        .concat()
    }

    fn secrets(&self) -> Vec<String> {
        let variables = format!(
            "The profile sets the variables {}, which the code can read.",
            in_words(self.env.keys())
        );
        let mut statements = those_that_apply([
            (
                true,
                "None of the server's variables, keys or tool credentials enters a sandbox. Code can read the variables that its own request gives it.",
            ),
            (!self.env.is_empty(), &variables),
        ]);
        let proxied = self.network.describe_secrets();
        statements.extend(
            proxied
                .is_empty()
                .then(|| "No secret is attached to the code's requests.".to_owned()),
        );
        [statements, proxied].concat()
    }

    fn review(&self) -> Vec<String> {
        let held = "A returned file that could be active, such as HTML or a program, is held until a person releases it.";
        [
            self.code.describe(),
            self.approvals.describe(),
            those_that_apply([(self.files.outputs != Collected::None, held)]),
        ]
        .concat()
    }

    fn clean_up(&self, kept: &Kept) -> Vec<String> {
        let sessions = &self.sessions;
        let session = format!(
            "A session and its workspace are deleted after {} idle, or after {} (at most {} on request). Named volumes stay until they are deleted.",
            span(sessions.idle_timeout),
            span(sessions.lifetime),
            span(sessions.max_lifetime)
        );
        let files = format!(
            "Uploads are deleted after {} and returned files after {}, unless they are accepted.",
            span(kept.uploads),
            span(kept.artifacts)
        );
        those_that_apply([
            (
                true,
                "When a run outside a session ends, its processes are killed and its sandbox's files are wiped.",
            ),
            (sessions.enabled, &session),
            (
                self.files.inputs || self.files.outputs != Collected::None,
                &files,
            ),
        ])
    }
}

fn logs(kept: &Kept) -> Vec<String> {
    vec![
        format!(
            "Every run, command, network request, install, tool call and decision is audited, with who asked. Entries are kept for {}.",
            span(kept.audit)
        ),
        format!(
            "Their code and tool arguments are kept for {}, with the values of the request's variables masked.",
            span(kept.code)
        ),
        format!(
            "Results, with all that the code printed, and approval requests are kept for {}.",
            span(kept.results)
        ),
    ]
}

fn those_that_apply<const N: usize>(statements: [(bool, &str); N]) -> Vec<String> {
    statements
        .into_iter()
        .filter(|(applies, _)| *applies)
        .map(|(_, text)| text.to_owned())
        .collect()
}

/// In the largest unit that divides it.
fn span(duration: Duration) -> String {
    let seconds = duration.as_secs();
    let units = [(86_400, "day"), (3600, "hour"), (60, "minute")];
    let (size, unit) = units
        .into_iter()
        .find(|(size, _)| seconds > 0 && seconds.is_multiple_of(*size))
        .unwrap_or((1, "second"));
    format!(
        "{} {unit}{}",
        seconds / size,
        if seconds == size { "" } else { "s" }
    )
}
