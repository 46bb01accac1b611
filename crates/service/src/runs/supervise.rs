//! Carries a planned run through its waits to its recorded result.

use std::sync::Arc;
use std::time::Instant;

use fumehood_types::{AuditDetails, AuditedFile, RunResult, Status, ToMessage, word};

use super::live::Registered;
use super::{LiveRun, Plan, summarize_findings};
use crate::approvals::Pending;
use crate::artifacts::Collected;
use crate::queue::Ticket;
use crate::{Error, Service};

/// What stands between a run and its start.
pub(super) enum Gate {
    /// The review has findings.
    Refused,
    Approval(Box<Pending>),
    Queue(Ticket),
}

impl Service {
    pub(super) async fn carry_out(
        self: Arc<Self>,
        plan: Plan,
        mut result: RunResult,
        gate: Gate,
        live: Registered,
    ) {
        let attempt = async {
            match self.pass_gates(gate, &plan, &mut result, &live).await? {
                true if plan.call.is_some() => {
                    self.make_direct_call(&plan, &live, &mut result).await;
                }
                true => return Box::pin(self.execute(&plan, &mut result, &live)).await,
                false => {}
            }
            Ok(Collected::default())
        };
        let (collected, mut failure) = match Box::pin(attempt).await {
            Ok(collected) => (collected, None),
            Err(error) => {
                let error = super::template_damage::explain_error(&plan, error).await;
                (Collected::default(), explain(&mut result, error))
            }
        };
        super::template_damage::explain_result(&plan, &mut result).await;
        live.leave_queue();
        if result.status == Status::AwaitingApproval {
            return live.finish(result, Some(Error::ShuttingDown));
        }
        if live.was_interrupted()
            || (result.status == Status::Cancelled && self.interrupting.is_cancelled())
        {
            result.interrupt();
        }
        failure = failure.or(self.record(&plan, &result, &collected).await.err());
        // A stream has already sent its status, so it needs the true cause from here.
        failure = failure.map(|error| self.require_lease().err().unwrap_or(error));

        let entry = &plan.entry;
        self.metrics.count_run(&result, &plan.scope.profile.name);
        let (run, tenant, key, status) = (
            result.id.as_str(),
            &entry.owner.tenant,
            &entry.key_id,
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

    /// Returns false, with `result` saying why, if the run is not to start.
    async fn pass_gates(
        &self,
        gate: Gate,
        plan: &Plan,
        result: &mut RunResult,
        live: &LiveRun,
    ) -> Result<bool, Error> {
        let ticket = match gate {
            Gate::Queue(ticket) => ticket,
            Gate::Refused => {
                result.fail(
                    Status::Rejected,
                    "CodeRefused",
                    summarize_findings(&plan.scope.profile.name, &result.findings),
                );
                if let (Some(error), Some(first)) = (&mut result.error, result.findings.first()) {
                    error.line = Some(first.line);
                }
                return Ok(false);
            }
            Gate::Approval(pending) => {
                // Only the wait is raced, so that a decision is never used up and then lost.
                tokio::select! {
                    biased;
                    () = self.draining.cancelled() => {
                        pending.hand_over();
                        return Ok(false);
                    }
                    () = live.cancel.cancelled() => cancel(result),
                    ended = pending.ended() => ended?,
                }
                let verdict = if result.status.is_finished() {
                    Ok(())
                } else {
                    pending.take_verdict(&plan.scope.caller).await
                };
                pending.finish().await;
                if verdict.map(|()| result.status.is_finished())? {
                    return Ok(false);
                }
                (result.status, result.approval_id) = (Status::Queued, None);
                live.report(result.clone());
                self.store.update_run(result, None).await?;
                self.queue
                    .enter(&plan.scope.owner, plan.lane(), plan.bytes())?
            }
        };
        self.wait_for_turn(result, &ticket, live).await?;
        live.hold(ticket);
        Ok(result.status == Status::Running)
    }

    async fn wait_for_turn(
        &self,
        result: &mut RunResult,
        ticket: &Ticket,
        live: &LiveRun,
    ) -> Result<(), Error> {
        let (arrived, patience) = (Instant::now(), self.settings.queue.max_wait_seconds.0);
        if result.status == Status::Queued {
            tokio::select! {
                biased;
                () = self.draining.cancelled() => result.interrupt(),
                () = live.cancel.cancelled() => cancel(result),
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
        Ok(())
    }

    /// Stores the status of a run under way, so that lists show it.
    pub(crate) async fn record_progress(&self, run: Option<&LiveRun>) -> Result<(), Error> {
        match run
            .map(LiveRun::result)
            .filter(|result| !result.status.is_finished())
        {
            Some(result) => Ok(self.store.update_run(&result, None).await?),
            None => Ok(()),
        }
    }

    async fn record(
        &self,
        plan: &Plan,
        result: &RunResult,
        collected: &Collected<'_>,
    ) -> Result<(), Error> {
        let masked = |file: AuditedFile| AuditedFile {
            path: plan.mask(&file.path),
            ..file
        };
        let mut details = AuditDetails {
            duration_ms: Some(result.duration_ms),
            ..plan.entry.details.clone()
        };
        if plan.call.is_none() {
            details.inputs = Some(result.inputs.clone());
            details.outputs = Some(
                collected
                    .files
                    .iter()
                    .map(|(_, file)| masked(file.into()))
                    .collect(),
            );
            (details.limit, details.usage) = (result.limit, Some(result.usage));
            let findings = result.findings.iter().map(|finding| {
                let masked = finding.to_message().edited(|text| plan.mask(text));
                let (message, message_ref) = masked.into_fields();
                fumehood_types::Finding {
                    message,
                    message_ref,
                    ..finding.clone()
                }
            });
            details.findings =
                Some(findings.collect()).filter(|findings: &Vec<_>| !findings.is_empty());
        }
        self.store.update_run(result, Some(&details)).await?;
        for (_, file) in &collected.files {
            self.ask_about_file(&plan.scope, file).await?;
        }
        Ok(())
    }
}

pub(super) fn cancel(result: &mut RunResult) {
    result.fail(Status::Cancelled, "Cancelled", "The run was cancelled.");
}

/// Puts an error in the result, and returns it if the fault is Fumehood's own.
fn explain(result: &mut RunResult, error: Error) -> Option<Error> {
    let name = match error {
        Error::Erased => {
            cancel(result);
            return None;
        }
        Error::Denied(_) => "ApprovalDenied",
        Error::Undecided => "ApprovalExpired",
        Error::PackageRefused(_) => "PackageRefused",
        Error::InstallFailed(_) => "InstallFailed",
        Error::NotFound(_)
        | Error::Conflict(_)
        | Error::Invalid(_)
        | Error::Forbidden(_)
        | Error::Busy(_)
        | Error::Expired(_)
        | Error::StartupFailed(_) => "NotStarted",
        _ => {
            result.fail(
                Status::Interrupted,
                "InternalError",
                format!("Fumehood could not finish the run: {error}."),
            );
            return Some(error);
        }
    };
    let reason = error.to_string();
    result.fail(
        Status::Rejected,
        name,
        format!("The run did not start: {}.", reason.trim_end_matches('.')),
    );
    None
}
