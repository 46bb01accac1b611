//! Starts a session's sandbox: at first, after a reset, and after a restart of the server.

use std::collections::BTreeMap;
use std::sync::Arc;

use fumehood_engine::{Job, SessionSpec};
use fumehood_policy::network::Filter;
use fumehood_policy::{LimitRequest, RunApproval};
use fumehood_types::{Action, Language, Origin, PackageRequest, Startup, Status, StoredFile, word};
use futures_util::future::{BoxFuture, OptionFuture};
use parking_lot::Mutex;

use super::live::Loss;
use super::{InSession, Open};
use crate::approvals::ShownCode;
use crate::audit::mask_secrets;
use crate::runs::{host_mounts, summarize_findings};
use crate::scope::Scope;
use crate::{Error, sha256};

const DEFAULT_SCRIPT_SECONDS: f64 = 30.0;
const SHOWN_OUTPUT_BYTES: usize = 1200;

impl InSession {
    /// The running sandbox.
    pub(crate) async fn open(&self) -> Result<Arc<Open>, Error> {
        self.open_with(&[]).await
    }

    /// `inputs` are attached before a start-up script runs.
    pub(crate) async fn open_with(&self, inputs: &[StoredFile]) -> Result<Arc<Open>, Error> {
        self.open_first(inputs, None).await
    }

    /// `packages` are installed only if the sandbox has to be started.
    pub(super) fn open_first<'a>(
        &'a self,
        inputs: &'a [StoredFile],
        packages: Option<&'a PackageRequest>,
    ) -> BoxFuture<'a, Result<Arc<Open>, Error>> {
        Box::pin(async move {
            let mut slot = self.sandbox.lock().await;
            self.require_active()?;
            if slot.take_if(|open| !open.sandbox.is_alive()).is_some() {
                *self.lost.lock() = Some(Loss::Variables("the sandbox died"));
            }
            if let Some(open) = slot.as_ref() {
                self.stage_inputs(open, inputs).await?;
                return Ok(Arc::clone(open));
            }
            self.leave_damaged_template().await?;
            let scope = self.scope().await?;
            self.service.fetch_folders(self).await?;
            let open = self.start_sandbox(&scope).await?;
            let prepared = async {
                self.restore_inputs(&open).await?;
                self.stage_inputs(&open, inputs).await?;
                if let Some(wanted) = packages {
                    open.outfit.packages.install(&scope, wanted).await?;
                }
                match self
                    .recipe
                    .startup
                    .as_ref()
                    .or(scope.template.startup.as_ref())
                {
                    Some(script) => self.run_startup_script(&scope, &open, script).await,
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
                    open.context(context)
                        .try_lock()
                        .iter_mut()
                        .for_each(|context| match loss {
                            Loss::Variables(reason) => context.note_reset(reason),
                            Loss::Since(saved_at) => context.note_restore(saved_at),
                        });
                }
            }
            Ok(Arc::clone(slot.insert(Arc::new(open))))
        })
    }

    async fn start_sandbox(&self, scope: &Scope) -> Result<Open, Error> {
        let (info, profile) = (self.info(), &scope.profile);
        // The profile may have been tightened since the session began.
        let wanted = LimitRequest {
            timeout_seconds: None,
            memory_mib: Some(info.limits.memory_mib.into()),
        };
        let layout = self.service.lay_out(&info, profile).await?;
        if layout.workspace.is_some() {
            // Earlier sessions have written it.
            self.note_unseen_code();
        }
        let spec = SessionSpec {
            folder: self.service.session_folder(&self.id),
            limits: profile.limits.resolve(wanted)?.0,
            recovery: info.recovery && profile.allows_recovery(),
            restrictions: profile.restrictions,
            host_mounts: host_mounts(profile),
            volumes: layout.volumes,
            workspace: layout.workspace,
            placements: layout.placements,
            home: info.home().map(str::to_owned),
            home_aliases: info.home_aliases(),
        };
        let sandbox = self
            .service
            .engine
            .open_session(&scope.template, spec)
            .await?;
        let outfit = self
            .service
            .outfit(scope, &sandbox.fittings(), info.allow_network)
            .await?;
        if let (Some(link), Some(rules)) = (&outfit.network, &info.network_filter) {
            link.set_filter(Filter::new(rules)?);
        }
        let port = info.adapter.as_ref().and_then(|adapter| adapter.ready_port);
        let ready_port = port.map(|port| super::ready_port::open(sandbox.fittings(), port));
        let ready_port = OptionFuture::from(ready_port).await.transpose()?;
        sandbox.set_env(
            outfit
                .env
                .clone()
                .into_iter()
                .chain(info.home().map(|home| ("HOME".to_owned(), home.to_owned())))
                .chain(self.recipe.env.clone())
                .collect(),
        );
        Ok(Open {
            sandbox,
            outfit,
            contexts: Mutex::default(),
            processes: Mutex::default(),
            process_room: super::processes::process_room(),
            _ready_port: ready_port,
        })
    }

    /// Reviews the session's own script, and has it approved. That is done once, since it never changes.
    pub(super) async fn clear_startup_script(&self, files: &[StoredFile]) -> Result<(), Error> {
        let Some(Startup { code, language, .. }) = &self.recipe.startup else {
            return Ok(());
        };
        let (profile, language) = (self.profile()?, language.unwrap_or(Language::Bash));
        let findings = self.service.review_code(profile, language, code).await?;
        if !findings.is_empty() {
            return Err(Error::StartupFailed(summarize_findings(
                &profile.name,
                &findings,
            )));
        }
        self.clear(
            Origin::StartupScript,
            (code, language),
            &BTreeMap::new(),
            files,
            false,
        )
        .await
    }

    /// Waits for approval of code that is not a run, if the profile wants that. It reaches no tool.
    pub(super) async fn clear(
        &self,
        origin: Origin,
        (code, language): (&str, Language),
        env: &BTreeMap<String, String>,
        new_files: &[StoredFile],
        takes_input: bool,
    ) -> Result<(), Error> {
        let (scope, info) = (self.scope().await?, self.info());
        if scope.profile.approvals.runs != RunApproval::Always {
            self.note_unseen_code();
            return Ok(());
        }
        let shown = ShownCode {
            origin,
            code,
            language,
            files: &[new_files, &self.input_files().await?].concat(),
            env: self
                .recipe
                .env
                .clone()
                .into_iter()
                .chain(env.clone())
                .collect(),
            volumes: &info.volumes,
            allow_network: info.allow_network,
            packages: None,
            tools: &[],
            takes_input,
        };
        let subject = self.service.subject_of(&scope, shown).await?;
        self.service.seek_approval(&scope, subject, None).await?;
        if takes_input {
            self.note_unseen_code();
        }
        self.require_same_inputs(&info.inputs)
    }

    async fn run_startup_script(
        &self,
        scope: &Scope,
        open: &Open,
        script: &Startup,
    ) -> Result<(), Error> {
        let language = script.language.unwrap_or(Language::Bash);
        scope.template.check_language(language)?;
        let wanted = LimitRequest {
            timeout_seconds: script.timeout_seconds.or(Some(DEFAULT_SCRIPT_SECONDS)),
            memory_mib: Some(self.info().limits.memory_mib.into()),
        };
        let limits = self.profile()?.limits.resolve(wanted)?.0;
        let mut entry = self.begin_entry(Action::StartupScript, &script.code, &BTreeMap::new());
        entry.details.language = Some(language);
        self.service.store.add_audit_entry(&entry).await?;

        let job = Job {
            code: &script.code,
            language,
            env: &BTreeMap::new(),
            limits: &limits,
            listener: &drop,
            cancel: &self.service.interrupting,
            tools: None,
            main: None,
        };
        let context = open.context(&self.find_context(None, Some(language))?);
        let mut context = context.lock().await;
        let usage = open.outfit.begin(scope, self.info().allow_network);
        let outcome = context.run(&job).await;
        usage.finish().await;
        // What the script wrote is not the first run's output.
        context.list_outputs();
        self.service
            .finish_entry(entry, outcome.as_ref().ok())
            .await;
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
        Err(Error::StartupFailed(format!(
            "the start-up script ended with the status {}: {cause}\nIts output ended with:\n{tail}",
            word(&outcome.status)
        )))
    }

    /// The entry for code that is about to run, other than as a run.
    pub(super) fn begin_entry(
        &self,
        action: Action,
        code: &str,
        env: &BTreeMap<String, String>,
    ) -> fumehood_types::AuditEntry {
        let (mut entry, code) = (
            self.entry(action),
            mask_secrets(code, env.values().chain(self.recipe.env.values())),
        );
        entry.details.isolation = self.profile().ok().map(|it| it.restrictions.isolation);
        entry.details.code_sha256 = Some(sha256(&code));
        entry.details.env_names = Some(env.keys().cloned().collect());
        (entry.code, entry.status) = (Some(code), Some(Status::Running));
        entry
    }
}
