//! Starts a session's sandbox: at first, after a reset, and after a restart of the server.

use std::sync::Arc;

use fumehood_engine::SessionSpec;
use fumehood_policy::LimitRequest;
use fumehood_policy::network::Filter;
use fumehood_types::{Language, Limits, PackageRequest, Status, StoredFile, err, msg, word};
use futures_util::future::{BoxFuture, OptionFuture};
use parking_lot::Mutex;
use tokio::sync::MutexGuard;

use super::{InSession, SessionSandbox};
use crate::Error;
use crate::admission::{Admitted, Code, CodeKind};
use crate::cluster::Loss;
use crate::execution::{Hooks, Place, host_mounts};
use crate::scope::Scope;

const DEFAULT_SCRIPT_SECONDS: f64 = 30.0;
const SHOWN_OUTPUT_BYTES: usize = 1200;

/// What a new sandbox begins with. Only [`InSession::admit_start`] makes one.
pub(super) struct Start<'a> {
    inputs: &'a [StoredFile],
    script: Option<Admitted<Code>>,
    pub packages: Option<&'a PackageRequest>,
}

impl InSession {
    /// The running sandbox.
    pub(crate) async fn open(&self) -> Result<Arc<SessionSandbox>, Error> {
        self.open_with(None, &[]).await
    }

    /// If the start-up script needs approval, `run` shows as waiting for that.
    pub(crate) async fn open_for(
        &self,
        run: &Scope,
        inputs: &[StoredFile],
    ) -> Result<Arc<SessionSandbox>, Error> {
        self.open_with(Some(run), inputs).await
    }

    /// `inputs` are attached before a start-up script runs.
    pub(super) fn open_with<'a>(
        &'a self,
        asker: Option<&'a Scope>,
        inputs: &'a [StoredFile],
    ) -> BoxFuture<'a, Result<Arc<SessionSandbox>, Error>> {
        Box::pin(async move {
            if let Some(open) = self.running(inputs).await? {
                return Ok(open);
            }
            let run = asker.and_then(|scope| scope.run.clone());
            let cancel = run.as_ref().map(|run| run.cancellation().clone());
            let cancel = cancel.unwrap_or_default();
            let turn = cancel.run_until_cancelled(self.turn_to_start(asker)).await;
            let _turn = turn.ok_or(Error::Cancelled)?;
            if let Some(open) = self.running(inputs).await? {
                return Ok(open);
            }
            self.leave_damaged_template().await?;
            let mut scope = self.scope().await?;
            scope.run = run;
            let start = cancel.run_until_cancelled(self.admit_start(&scope, inputs));
            self.start(start.await.ok_or(Error::Cancelled)??).await
        })
    }

    /// Whoever is starting it may be waiting for a person, so a run holds no slot meanwhile.
    async fn turn_to_start(&self, asker: Option<&Scope>) -> MutexGuard<'_, ()> {
        if let Ok(turn) = self.starting.try_lock() {
            return turn;
        }
        let run = asker.and_then(|scope| scope.run.as_ref());
        run.inspect(|run| run.stand_aside(true));
        let turn = self.starting.lock().await;
        run.inspect(|run| run.stand_aside(false));
        turn
    }

    async fn running(&self, inputs: &[StoredFile]) -> Result<Option<Arc<SessionSandbox>>, Error> {
        let mut slot = self.sandbox.lock().await;
        self.require_active()?;
        if slot.take_if(|open| !open.sandbox.is_alive()).is_some() {
            *self.lost.lock() = Some(Loss::Variables(msg!("session-sandbox-died")));
        }
        if let Some(open) = slot.as_ref() {
            self.stage_inputs(open, inputs).await?;
        }
        Ok(slot.clone())
    }

    /// The session's start-up script, or else its template's, passes the gate each time that it is
    /// to run: the profile, the template and the files may all have changed.
    pub(super) async fn admit_start<'a>(
        &self,
        scope: &Scope,
        inputs: &'a [StoredFile],
    ) -> Result<Start<'a>, Error> {
        let mut start = Start {
            inputs,
            script: None,
            packages: None,
        };
        if let Some(script) = self.startup_script(scope) {
            let seconds = script.timeout_seconds.unwrap_or(DEFAULT_SCRIPT_SECONDS);
            let limits = self.limits(scope, Some(seconds))?;
            let (source, language) = (script.code.clone(), script.language);
            let language = language.unwrap_or(Language::Bash);
            let code = Code {
                files: inputs.to_vec(),
                ..Code::new(
                    CodeKind::Startup,
                    source,
                    language,
                    limits,
                    Some(self.info()),
                )
            };
            let script = self.sessions.admission.admit_now(scope, code, None).await?;
            self.require_same_inputs(&script)?;
            start.script = Some(script);
        }
        Ok(start)
    }

    pub(super) fn startup_script<'a>(
        &'a self,
        scope: &'a Scope,
    ) -> Option<&'a fumehood_types::Startup> {
        let own = self.recipe.startup.as_ref();
        own.or(scope.template.startup.as_ref())
    }

    /// The profile may have been tightened since the session began.
    fn limits(&self, scope: &Scope, timeout_seconds: Option<f64>) -> Result<Limits, Error> {
        let wanted = LimitRequest {
            timeout_seconds,
            memory_mib: Some(self.info.lock().limits.memory_mib.into()),
        };
        Ok(scope.profile.limits.resolve(wanted)?.0)
    }

    /// Its caller holds `starting`, and has found no sandbox.
    pub(super) fn start<'a>(
        &'a self,
        start: Start<'a>,
    ) -> BoxFuture<'a, Result<Arc<SessionSandbox>, Error>> {
        Box::pin(async move {
            let mut slot = self.sandbox.lock().await;
            self.require_active()?;
            self.leave_damaged_template().await?;
            let scope = self.scope().await?;
            self.fetch_folders().await?;
            let open = self.start_sandbox(&scope).await?;
            let prepared = async {
                self.restore_inputs(&open).await?;
                self.stage_inputs(&open, start.inputs).await?;
                if let Some(wanted) = start.packages {
                    open.environment.packages.install(&scope, wanted).await?;
                }
                match &start.script {
                    Some(script) => self.run_startup_script(&open, script).await,
                    None => Ok(()),
                }
            };
            if let Err(error) = prepared.await {
                open.sandbox.close().await?;
                return Err(error);
            }
            if let Some(loss) = self.lost.lock().take() {
                for context in &self.info().contexts {
                    // Nobody else has this sandbox yet, so each lock is free.
                    if let Ok(mut context) = open.context(context).try_lock() {
                        match &loss {
                            Loss::Variables(reason) => context.note_reset(reason),
                            Loss::Since(saved_at) => context.note_restore(*saved_at),
                        }
                    }
                }
            }
            Ok(Arc::clone(slot.insert(Arc::new(open))))
        })
    }

    async fn start_sandbox(&self, scope: &Scope) -> Result<SessionSandbox, Error> {
        let (sessions, info, profile) = (&self.sessions, self.info(), &scope.profile);
        let layout = sessions.lay_out(&info, profile).await?;
        if layout.workspace.is_some() {
            // Earlier sessions have written it.
            self.shared.note_unseen_code();
        }
        let spec = SessionSpec {
            folder: sessions.session_folder(&self.id),
            limits: self.limits(scope, None)?,
            recovery: info.recovery && profile.allows_recovery(),
            restrictions: profile.restrictions,
            host_mounts: host_mounts(profile),
            volumes: layout.volumes,
            workspace: layout.workspace,
            placements: layout.placements,
            home: info.home().map(str::to_owned),
            home_aliases: info.home_aliases(),
        };
        let packages = Some(sessions.packages_folder(&info).await?);
        let sandbox = sessions.engine.open_session(&scope.template, spec).await?;
        let handle = sandbox.handle();
        let connecting = (sessions.executor).connect(scope, &handle, info.allow_network, packages);
        let environment = connecting.await?;
        if let (Some(link), Some(rules)) = (&environment.network, &info.network_filter) {
            link.set_filter(Filter::new(rules)?);
        }
        let port = info.adapter.as_ref().and_then(|adapter| adapter.ready_port);
        let ready_port = port.map(|port| super::ready_port::open(handle, port));
        let ready_port = OptionFuture::from(ready_port).await.transpose()?;
        let mut env = environment.env.clone();
        env.extend(info.home().map(|home| ("HOME".to_owned(), home.to_owned())));
        env.extend(self.recipe.env.clone());
        sandbox.set_env(env);
        Ok(SessionSandbox {
            sandbox,
            environment,
            contexts: Mutex::default(),
            processes: Mutex::default(),
            process_room: super::processes::process_room(),
            _ready_port: ready_port,
        })
    }

    async fn run_startup_script(
        &self,
        open: &SessionSandbox,
        script: &Admitted<Code>,
    ) -> Result<(), Error> {
        self.require_same_inputs(script)?;
        let context = open.context(&self.find_context(None, Some(script.language))?);
        let mut context = context.lock().await;
        let entry = script.entry(script.scope());
        let record = self.sessions.audit.begin(entry).await?;
        let hooks = Hooks {
            listener: &drop,
            cancel: &self.sessions.shutdown.interrupting,
            tools: None,
        };
        // What the script wrote is listed here, and so is not the first run's output.
        let running = open
            .environment
            .run(script, Place::Context(&mut context), hooks);
        let outcome = running.await.map(|executed| executed.outcome);
        record.end_with(outcome.as_ref().ok()).await;
        let outcome = outcome?;

        if outcome.status == Status::Success {
            return Ok(());
        }
        let output = format!("{}{}", outcome.stdout, outcome.stderr);
        let tail =
            &output[output.ceil_char_boundary(output.len().saturating_sub(SHOWN_OUTPUT_BYTES))..];
        let cause: String = outcome
            .error
            .map(|error| error.message)
            .unwrap_or_default()
            .chars()
            .take(200)
            .collect();
        err!(
            StartupFailed,
            "session-startup-failed",
            status = word(&outcome.status),
            cause,
            tail
        )
    }
}
