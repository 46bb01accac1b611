//! Commands in a session, and the ports that they listen on.

use std::collections::BTreeMap;
use std::sync::Arc;

use fumehood_engine::{Command, Outcome, TerminalSize};
use fumehood_policy::LimitRequest;
use fumehood_types::{
    Language, LimitName, ProcessId, Status, Timestamp, Truncated, Usage, Warning, err, msg,
};
use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};
use tokio::net::TcpStream;
use utoipa::ToSchema;

use crate::admission::{Code, CodeKind, Launch};
use crate::bounds::check_env;
use crate::redaction::mask_secrets;
use crate::scope::Scope;
use crate::{Error, InSession, Share, check_label};

/// The kernel takes no longer argument.
const MAX_COMMAND_BYTES: usize = 128 * 1024 - 1;
const MAX_RUNNING: usize = 64;
const MAX_FINISHED_KEPT: usize = 20;

#[derive(Clone, Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ProcessRequest {
    /// A command line for bash. Give this or `argv`.
    pub command: Option<String>,
    /// A program and its arguments, which no shell sees.
    pub argv: Option<Vec<String>>,
    pub cwd: Option<String>,
    pub env: Option<BTreeMap<String, String>>,
    /// Keep its input open for writing.
    pub stdin: Option<bool>,
    pub pty: Option<Pty>,
    /// By default the profile's, or none in the background or on a terminal.
    #[schema(minimum = 0.001)]
    pub timeout_seconds: Option<f64>,
    /// Answer at once, and let it go on.
    pub background: Option<bool>,
    /// Answer with server-sent events.
    pub stream: Option<bool>,
    pub user: Option<String>,
    /// What only an adapter's protocol has a name for. The process keeps it.
    #[serde(skip)]
    pub note: serde_json::Value,
    /// As in a run's request.
    #[serde(skip)]
    pub sandbox_env: BTreeMap<String, String>,
}

#[derive(Clone, Copy, Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Pty {
    #[schema(maximum = 65535)]
    pub rows: u16,
    #[schema(maximum = 65535)]
    pub columns: u16,
}

impl From<Pty> for TerminalSize {
    fn from(pty: Pty) -> Self {
        Self {
            rows: pty.rows,
            columns: pty.columns,
        }
    }
}

#[derive(Clone)]
pub struct Process {
    id: ProcessId,
    line: Arc<str>,
    started_at: Timestamp,
    warnings: Arc<[Warning]>,
    /// About its use of the network and the saving of its files, once it has ended.
    late_warnings: tokio::sync::watch::Receiver<Option<Vec<Warning>>>,
    pub command: Arc<Command>,
    pub note: Arc<serde_json::Value>,
}

#[derive(Serialize, ToSchema)]
pub struct ProcessInfo {
    pub id: ProcessId,
    /// Inside the sandbox.
    pid: u32,
    pub command: String,
    pub status: Status,
    #[schema(required)]
    limit: Option<LimitName>,
    #[schema(required)]
    exit_code: Option<i32>,
    /// This and `stderr` are filled in once it has ended, and never in a list.
    stdout: String,
    stderr: String,
    truncated: Vec<Truncated>,
    pub warnings: Vec<Warning>,
    usage: Usage,
    pub started_at: Timestamp,
}

impl Process {
    /// Waits until it has ended, and its description is complete.
    pub async fn ended(&self) {
        let _ = self.late_warnings.clone().wait_for(Option::is_some).await;
    }

    /// Only once its files are saved, since whoever hears of its end relies on them.
    pub fn outcome(&self) -> Option<Arc<Outcome>> {
        let is_saved = self.late_warnings.borrow().is_some();
        self.command.outcome().filter(|_| is_saved)
    }

    pub fn describe(&self, with_output: bool) -> ProcessInfo {
        let outcome = self.outcome();
        let (outcome, output) = (
            outcome.as_deref(),
            outcome.as_deref().filter(|_| with_output),
        );
        ProcessInfo {
            id: self.id.clone(),
            pid: self.command.pid,
            command: self.line.to_string(),
            status: outcome.map_or(Status::Running, |outcome| outcome.status),
            limit: outcome.and_then(|outcome| outcome.limit),
            exit_code: outcome.and_then(|outcome| outcome.exit_code),
            stdout: output
                .map(|outcome| outcome.stdout.clone())
                .unwrap_or_default(),
            stderr: output
                .map(|outcome| outcome.stderr.clone())
                .unwrap_or_default(),
            truncated: output
                .map(|outcome| outcome.truncated.clone())
                .unwrap_or_default(),
            warnings: self
                .warnings
                .iter()
                .chain(outcome.iter().flat_map(|outcome| &outcome.warnings))
                .chain(self.late_warnings.borrow().iter().flatten())
                .cloned()
                .collect(),
            usage: outcome.map(|outcome| outcome.usage).unwrap_or_default(),
            started_at: self.started_at,
        }
    }
}

impl ProcessRequest {
    /// The arguments, and the line that stands for them, masked, in a list and the audit log.
    fn command_line(&self, mask: impl Fn(&str) -> String) -> Result<(Vec<String>, String), Error> {
        let (argv, line) = match (&self.command, &self.argv) {
            (Some(line), None) => (["bash", "-c", line].map(str::to_owned).into(), mask(line)),
            (None, Some(argv)) if !argv.is_empty() => (
                argv.clone(),
                argv.iter()
                    .map(|argument| mask(argument))
                    .collect::<serde_json::Value>()
                    .to_string(),
            ),
            _ => {
                return err!(Invalid, "session-no-command");
            }
        };
        if argv
            .iter()
            .map(|argument| argument.len() + 1)
            .sum::<usize>()
            > MAX_COMMAND_BYTES
            || argv.iter().any(|argument| argument.contains('\0'))
        {
            return err!(Invalid, "session-command-size");
        }
        Ok((argv, line))
    }
}

/// A command as an approver reads it, with its folder.
fn shown_line(cwd: Option<&str>, command: Option<&str>, argv: &[String]) -> String {
    let quoted = |word: &str| format!("'{}'", word.replace('\'', r"'\''"));
    let line = command.map_or_else(
        || {
            argv.iter()
                .map(|word| quoted(word))
                .collect::<Vec<_>>()
                .join(" ")
        },
        str::to_owned,
    );
    cwd.map(|folder| format!("cd {}\n", quoted(folder)))
        .unwrap_or_default()
        + &line
}

impl InSession {
    pub fn start_process(&self, request: ProcessRequest) -> BoxFuture<'_, Result<Process, Error>> {
        Box::pin(async move {
            let sessions = &self.sessions;
            sessions.cluster.require_open(true)?;
            let (scope, note) = (self.scope().await?, request.note.clone());
            let (code, line, warnings) = self.plan_command(&scope, request)?;
            self.require_active()?;
            let code = sessions.admission.admit_now(&scope, code, None).await?;
            let open = self.open().await?;
            self.require_same_inputs(&code)?;
            let room = open.process_room.clone().try_acquire_owned();
            let room =
                room.map_err(|_| Error::Busy(msg!("session-command-limit", max = MAX_RUNNING)))?;
            let share = sessions.allowances.commands.take(&self.owner.tenant)?;
            let record = sessions.audit.begin(code.entry(&scope)).await?;
            let (command, usage) = match open.environment.start_command(&code, &open.sandbox).await
            {
                Ok(started) => started,
                Err(error) => {
                    record.end_with(None).await;
                    return Err(error);
                }
            };
            let (tell, late_warnings) = tokio::sync::watch::channel(None);
            let process = Process {
                id: ProcessId::generate(),
                line: line.into(),
                started_at: Timestamp::now(),
                warnings: warnings.into(),
                late_warnings,
                command: Arc::clone(&command),
                note: note.into(),
            };
            let (cluster, session) = (Arc::clone(&sessions.cluster), Arc::clone(&self.session));
            tokio::spawn(async move {
                let outcome = command.ended().await;
                drop((room, share, command));
                let (mut warnings, _) = usage.finish().await;
                warnings.extend(cluster.save_or_warn(&*session).await);
                tell.send_replace(Some(warnings));
                record.end_with(Some(&outcome)).await;
            });

            let mut processes = open.processes.lock();
            let has_ended = |process: &Process| process.command.outcome().is_some();
            let surplus = processes
                .iter()
                .filter(|process| has_ended(process))
                .count()
                .saturating_sub(MAX_FINISHED_KEPT);
            processes
                .extract_if(.., |process| has_ended(process))
                .take(surplus)
                .for_each(drop);
            processes.push(process.clone());
            Ok(process)
        })
    }

    /// Also gives its masked line, and the warnings about its limits.
    fn plan_command(
        &self,
        scope: &Scope,
        request: ProcessRequest,
    ) -> Result<(Code, String, Vec<Warning>), Error> {
        request.env.iter().try_for_each(check_env)?;
        let given = || request.env.iter().flatten().chain(scope.session_env());
        let (argv, line) =
            request.command_line(|text| mask_secrets(text, given().map(|(_, value)| value)))?;
        check_label("cwd", request.cwd.as_deref())?;
        let (limits, warnings) = scope.profile.limits.resolve(LimitRequest {
            timeout_seconds: request.timeout_seconds,
            memory_mib: None,
        })?;
        let is_open_ended = request.timeout_seconds.is_none()
            && (request.background == Some(true) || request.pty.is_some());
        let shown = shown_line(request.cwd.as_deref(), request.command.as_deref(), &argv);
        let info = self.info();
        let launch = Launch {
            argv,
            line: line.clone(),
            cwd: (request.cwd).unwrap_or_else(|| info.home().unwrap_or("/workspace").to_owned()),
            has_stdin: request.stdin == Some(true),
            terminal: request.pty.map(Into::into),
            timeout: (!is_open_ended).then(|| limits.timeout()),
        };
        let code = Code {
            env: request.env.unwrap_or_default(),
            sandbox_env: request.sandbox_env,
            ..Code::new(
                CodeKind::Command(launch),
                shown,
                Language::Bash,
                limits,
                Some(info),
            )
        };
        Ok((code, line, warnings))
    }

    /// Those that run, and the last that ended.
    pub async fn processes(&self) -> Vec<Process> {
        self.sandbox
            .lock()
            .await
            .as_ref()
            .map(|open| open.processes.lock().clone())
            .unwrap_or_default()
    }

    pub async fn process(&self, id: &str) -> Result<Process, Error> {
        let found = self
            .processes()
            .await
            .into_iter()
            .find(|process| process.id.as_str() == id);
        if let Some(ending) = found.as_ref().filter(|it| it.command.outcome().is_some()) {
            ending.ended().await;
        }
        found
            .ok_or_else(|| Error::NotFound(msg!("session-no-process", id, max = MAX_FINISHED_KEPT)))
    }

    pub async fn connect(&self, port: u16) -> Result<(TcpStream, Share), Error> {
        if !self.profile()?.sessions.ports {
            return err!(Forbidden, "session-no-ports");
        }
        let share = self
            .sessions
            .allowances
            .port_connections
            .take(&self.owner.tenant)?;
        Ok((self.open().await?.sandbox.connect(port).await?, share))
    }
}

pub(super) fn process_room() -> Arc<tokio::sync::Semaphore> {
    Arc::new(tokio::sync::Semaphore::new(MAX_RUNNING))
}
