//! Carries a planned run through to its recorded result.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use fumehood_engine::{Job, Outcome};
use fumehood_policy::artifact_path;
use fumehood_types::{
    Artifact, AuditDetails, AuditedFile, Display, Image, RunResult, Status, StoredFile, Warning,
    WarningCode, word,
};

use super::handle::Registered;
use super::{Plan, host_mounts, name_in_sandbox};
use crate::artifacts::Collected;
use crate::queue::Ticket;
use crate::{Error, Service};

impl Service {
    pub(super) async fn carry_out(
        self: Arc<Self>,
        plan: Plan,
        mut result: RunResult,
        ticket: Ticket,
        live: Registered,
    ) {
        let (collected, failure) = match self.execute(&plan, &mut result, &ticket, &live).await {
            Ok(collected) => (collected, None),
            Err(
                reason @ (Error::NotFound(_)
                | Error::Conflict(_)
                | Error::Invalid(_)
                | Error::Expired(_)
                | Error::StartupFailed(_)),
            ) => {
                result.fail(
                    Status::Rejected,
                    "NotStarted",
                    format!("The run did not start: {reason}."),
                );
                (Collected::default(), None)
            }
            Err(error) => {
                result.fail(
                    Status::Interrupted,
                    "InternalError",
                    format!("Fumehood could not finish the run: {error}."),
                );
                (Collected::default(), Some(error))
            }
        };
        drop(ticket);
        if result.status == Status::Cancelled && self.interrupting.is_cancelled() {
            result.interrupt();
        }

        let recorded = self
            .store
            .update_run(&result, Some(&final_details(&plan, &result, &collected)))
            .await;
        let failure = failure.or(recorded.err().map(Error::from));
        self.metrics.count_run(&result, &plan.profile.name);
        let (run, tenant, key, status) = (
            result.id.as_str(),
            &plan.entry.owner.tenant,
            &plan.entry.key_id,
            word(&result.status),
        );
        let duration_ms = result.duration_ms;
        if let Some(error) = &failure {
            tracing::error!(run, tenant, key, %error, "run failed");
        } else {
            tracing::info!(run, tenant, key, status, duration_ms, "run finished");
        }
        live.finish(result, failure);
    }

    async fn execute(
        &self,
        plan: &Plan,
        result: &mut RunResult,
        ticket: &Ticket,
        live: &Registered,
    ) -> Result<Collected<'_>, Error> {
        if !self.wait_for_turn(result, ticket, live).await? {
            return Ok(Collected::default());
        }
        let job = Job {
            code: &plan.code,
            language: plan.language,
            env: &plan.env,
            limits: &plan.limits,
            listener: &|output| live.add_output(output),
            cancel: &live.cancel,
        };
        // A sandbox of its own must last until its files are collected.
        let mut sandbox;
        let (mut outcome, outputs) = if let Some((session, context)) = &plan.place {
            let open = session.open_with(&plan.inputs).await?;
            result.inputs = session.info().inputs;
            let mut context = open.context(context).lock_owned().await;
            (context.run(&job).await?, context.list_outputs())
        } else {
            sandbox = self
                .engine
                .acquire(plan.language, &plan.code, &plan.limits)
                .await?;
            sandbox
                .attach(
                    self.name_inputs(&plan.inputs, HashSet::new()).1,
                    host_mounts(&plan.profile),
                )
                .await?;
            (sandbox.run(&job).await?, sandbox.list_outputs())
        };
        let displays = std::mem::take(&mut outcome.displays);
        take_outcome(result, outcome);

        let mut collected = self.collect_artifacts(outputs, plan).await?;
        let find = |path: &str| {
            collected
                .files
                .iter()
                .find(|(written_at, _)| written_at == Path::new(path))
                .map(|(_, file)| file)
        };
        result.artifacts = collected
            .files
            .iter()
            .map(|(_, file)| artifact(file))
            .collect();
        result.displays = displays
            .into_iter()
            .map(|shown| Display {
                image: shown.image.as_deref().and_then(find).and_then(image),
                forms: shown.forms,
            })
            .collect();
        result.warnings.append(&mut collected.warnings);
        judge_outputs(
            result,
            &plan.expected_outputs,
            std::mem::take(&mut collected.violations),
        );
        Ok(collected)
    }

    /// Returns false, with `result` saying why, if the run is not to start.
    async fn wait_for_turn(
        &self,
        result: &mut RunResult,
        ticket: &Ticket,
        live: &Registered,
    ) -> Result<bool, Error> {
        let (arrived, patience) = (Instant::now(), self.settings.queue.max_wait_seconds.0);
        if result.status == Status::Queued {
            tokio::select! {
                biased;
                () = self.draining.cancelled() => result.interrupt(),
                () = live.cancel.cancelled() => result.fail(Status::Cancelled, "Cancelled", "The run was cancelled."),
                () = ticket.granted() => {
                    result.status = Status::Running;
                    self.store.update_run(result, None).await?;
                    live.report(result.clone());
                }
                () = tokio::time::sleep(patience) => {
                    let message = format!("The run waited {} s without getting a turn. Try again later.", patience.as_secs_f64());
                    result.fail(Status::Rejected, "QueueTimeout", message);
                }
            }
        }
        self.metrics.count_wait(arrived.elapsed());
        Ok(result.status == Status::Running)
    }
}

fn take_outcome(result: &mut RunResult, outcome: Outcome) {
    for input in &mut result.inputs {
        input.read = outcome.reads.was_opened(name_in_sandbox(input));
    }
    result.variables = outcome.variables;
    result.status = outcome.status;
    result.limit = outcome.limit;
    result.stdout = outcome.stdout;
    result.stderr = outcome.stderr;
    result.truncated = outcome.truncated;
    result.value = outcome.value;
    result.error = outcome.error;
    result.exit_code = outcome.exit_code;
    result.warnings.extend(outcome.warnings);
    result.usage = outcome.usage;
    result.duration_ms = u64::try_from(outcome.duration.as_millis()).unwrap_or(u64::MAX);
}

/// A missing expected output is a warning; a broken contract fails code that otherwise succeeded.
fn judge_outputs(result: &mut RunResult, expected: &[String], violations: Vec<Warning>) {
    for name in expected {
        let path = artifact_path(name);
        if !result
            .artifacts
            .iter()
            .any(|artifact| artifact.path == path)
        {
            result.warnings.push(Warning::about(
                path,
                WarningCode::MissingOutput,
                format!("The run did not produce {name}."),
            ));
        }
    }
    if result.status == Status::Success && !violations.is_empty() {
        let messages: Vec<_> = violations
            .iter()
            .map(|violation| violation.message.as_str())
            .collect();
        result.fail(Status::Error, "OutputContractError", messages.join("\n"));
    }
    result.warnings.extend(violations);
}

fn artifact(file: &StoredFile) -> Artifact {
    Artifact {
        id: file.id.clone(),
        path: file.path.clone().unwrap_or_default(),
        media_type: file.media_type.clone(),
        size_bytes: file.size_bytes,
        sha256: file.sha256.clone(),
        handling: file.handling,
        review_reason: file.review_reason.clone(),
        summary: file.summary.clone(),
        has_thumbnail: file.has_thumbnail,
        expires_at: file.expires_at,
    }
}

/// The guest may point a display at any file, so only a checked one counts.
fn image(file: &StoredFile) -> Option<Image> {
    (file.handling != fumehood_types::Handling::Review).then(|| Image {
        id: file.id.clone(),
        path: file.path.clone().unwrap_or_default(),
        media_type: file.media_type.clone(),
    })
}

fn final_details(plan: &Plan, result: &RunResult, collected: &Collected<'_>) -> AuditDetails {
    let masked = |file: AuditedFile| AuditedFile {
        path: plan.mask(&file.path),
        ..file
    };
    AuditDetails {
        inputs: Some(result.inputs.clone()),
        outputs: Some(
            collected
                .files
                .iter()
                .map(|(_, file)| masked(file.into()))
                .collect(),
        ),
        limit: result.limit,
        usage: Some(result.usage),
        duration_ms: Some(result.duration_ms),
        ..plan.entry.details.clone()
    }
}
