//! Starts a session's sandbox: at first, after a reset, and after a restart of the server.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use fumehood_engine::{InputFile, Job, SessionSpec};
use fumehood_policy::LimitRequest;
use fumehood_types::{Action, Input, Language, Startup, Status, StoredFile, names, word};
use parking_lot::Mutex;

use super::{InSession, Open};
use crate::audit::mask_secrets;
use crate::runs::{check_list, host_mounts, name_in_sandbox};
use crate::{Error, sha256};

const DEFAULT_SCRIPT_SECONDS: f64 = 30.0;
const SHOWN_OUTPUT_BYTES: usize = 1200;
const MAX_INPUTS: usize = 1000;

impl InSession {
    /// The running sandbox.
    pub(crate) async fn open(&self) -> Result<Arc<Open>, Error> {
        self.open_with(&[]).await
    }

    /// `inputs` are attached before a start-up script runs.
    pub(crate) async fn open_with(&self, inputs: &[StoredFile]) -> Result<Arc<Open>, Error> {
        let mut slot = self.sandbox.lock().await;
        self.require_active()?;
        if slot.take_if(|open| !open.sandbox.is_alive()).is_some() {
            *self.lost.lock() = Some("the sandbox died");
        }
        if let Some(open) = slot.as_ref() {
            self.stage_inputs(open, inputs).await?;
            return Ok(Arc::clone(open));
        }
        let open = self.start_sandbox().await?;
        self.stage_inputs(&open, inputs).await?;
        if let Some(script) = &self.recipe.startup
            && let Err(error) = self.run_startup_script(&open, script).await
        {
            open.sandbox.close().await?;
            return Err(error);
        }
        if let Some(reason) = self.lost.lock().take() {
            for context in &self.info().contexts {
                // Nobody else has this sandbox yet, so each lock is free.
                open.context(context)
                    .try_lock()
                    .iter_mut()
                    .for_each(|context| context.note_reset(reason));
            }
        }
        Ok(Arc::clone(slot.insert(Arc::new(open))))
    }

    async fn start_sandbox(&self) -> Result<Open, Error> {
        let (info, profile) = (self.info(), self.profile()?);
        // The profile may have been tightened since the session began.
        let wanted = LimitRequest {
            timeout_seconds: None,
            memory_mib: Some(info.limits.memory_mib.into()),
        };
        let spec = SessionSpec {
            folder: self.service.session_folder(&self.id),
            limits: profile.limits.resolve(wanted)?.0,
            recovery: info.recovery && profile.sessions.recovery,
            env: self.recipe.env.clone(),
            host_mounts: host_mounts(profile),
            volumes: self.service.volume_mounts(&info).await?,
        };
        Ok(Open {
            sandbox: self.service.engine.open_session(spec).await?,
            contexts: Mutex::default(),
            processes: Mutex::default(),
            process_room: super::processes::process_room(),
        })
    }

    async fn run_startup_script(&self, open: &Open, script: &Startup) -> Result<(), Error> {
        let language = script.language.unwrap_or(Language::Bash);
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
        };
        let context = open.context(&self.find_context(None, Some(language))?);
        let mut context = context.lock().await;
        let outcome = context.run(&job).await;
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
        entry.details.code_sha256 = Some(sha256(&code));
        entry.details.env_names = Some(env.keys().cloned().collect());
        (entry.code, entry.status) = (Some(code), Some(Status::Running));
        entry
    }

    /// Makes uploads visible in the sandbox. Returns all of the session's inputs.
    pub async fn attach_inputs(&self, wanted: &[String]) -> Result<Vec<Input>, Error> {
        check_list("input_files", Some(wanted))?;
        let files = self
            .service
            .find_inputs(&self.owner, self.info().conversation.as_deref(), wanted)
            .await?;
        self.open_with(&files).await?;
        Ok(self.info().inputs)
    }

    /// A file takes the place of an earlier input of the same name, as a corrected upload should.
    async fn stage_inputs(&self, open: &Open, files: &[StoredFile]) -> Result<(), Error> {
        if files.is_empty() {
            return Ok(());
        }
        let mut inputs = self.info().inputs;
        let files: Vec<_> = files
            .iter()
            .filter(|file| inputs.iter().all(|input| input.id != file.id))
            .cloned()
            .collect();
        inputs.retain(|input| files.iter().all(|file| file.name != input.name));
        if inputs.len() + files.len() > MAX_INPUTS {
            return Err(Error::Invalid(format!(
                "a session holds at most {MAX_INPUTS} inputs"
            )));
        }
        let aliases = inputs
            .iter()
            .map(|input| input.name.as_str())
            .filter(|name| names::is_usable_as_is(name));
        let taken: HashSet<_> = inputs
            .iter()
            .map(name_in_sandbox)
            .chain(aliases)
            .map(str::to_owned)
            .collect();
        let (added, staged): (_, Vec<InputFile>) = self.service.name_inputs(&files, taken);
        if !staged.is_empty() {
            open.sandbox.attach_inputs(staged).await?;
            self.update(None, |info| info.inputs = [inputs, added].concat())
                .await?;
        }
        Ok(())
    }
}
