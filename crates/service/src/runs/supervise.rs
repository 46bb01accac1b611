//! Carries a recorded run through its waits to its recorded result.

use std::sync::Arc;
use std::time::Instant;

use fumehood_types::{AuditDetails, AuditedFile, Finding, RunResult, Status, ToMessage, word};
use futures_util::future::BoxFuture;

use super::live::Registered;
use super::result::{Ending, Finished};
use super::{Plan, Runs};
use crate::Error;
use crate::admission::{AdmittedTask, Application, Task};
use crate::checks::Collected;
use crate::queue::Ticket;

impl Runs {
    pub(super) async fn supervise(
        self: Arc<Self>,
        plan: Plan,
        application: Application<Task>,
        ticket: Option<Ticket>,
        live: Registered,
    ) {
        let ending = self.attempt(&plan, application, ticket).await;
        live.leave_queue();
        let Some(ending) = ending.unwrap_or_else(|error| Some(Ending::Stopped(error))) else {
            return live.hand_over();
        };
        let is_stopping = self.shutdown.interrupting.is_cancelled();
        let Finished {
            result,
            collected,
            failure,
        } = ending.finish(&plan, is_stopping).await;
        let failure = failure.or(self.record(&plan, &result, &collected).await.err());
        // A stream has already sent its status, so it needs the true cause from here.
        let failure = failure.map(|error| self.cluster.require_lease().err().unwrap_or(error));

        self.metrics.count_run(&result, &plan.scope.profile.name);
        let run = result.id.as_str();
        let (tenant, key) = (&plan.entry.owner.tenant, &plan.entry.key_id);
        if let Some(error) = &failure {
            tracing::error!(run, tenant, key, %error, "run failed");
        } else {
            let (status, duration_ms) = (word(&result.status), result.duration_ms);
            tracing::info!(run, tenant, key, status, duration_ms, "run finished");
        }
        live.finish(result, failure);
    }

    /// `None` if it is left, still awaiting approval, for the next server.
    fn attempt<'a>(
        &'a self,
        plan: &'a Plan,
        application: Application<Task>,
        ticket: Option<Ticket>,
    ) -> BoxFuture<'a, Result<Option<Ending>, Error>> {
        Box::pin(async move {
            let live = &plan.live;
            if !application.findings().is_empty() {
                return Ok(Some(Ending::Refused));
            }
            let cancelled = async {
                live.cancel.cancelled().await;
                Error::Cancelled
            };
            let admitted = match application.decided(cancelled).await {
                Err(Error::ShuttingDown) => return Ok(None),
                decided => decided?,
            };
            let ticket = if let Some(ticket) = ticket {
                ticket
            } else {
                live.advance(Status::Queued).await?;
                self.enter_queue(plan)?
            };
            let arrived = Instant::now();
            let missed = self.wait_for_turn(plan, &ticket).await?;
            self.metrics.count_wait(arrived.elapsed());
            if missed.is_some() {
                return Ok(missed);
            }
            live.hold(ticket);
            Ok(Some(match admitted.into() {
                AdmittedTask::Code(code) => Box::pin(self.execute(plan, &code)).await?,
                AdmittedTask::Call(call) => Box::pin(self.call_directly(plan, &call)).await,
            }))
        })
    }

    /// How the run ends instead, if it gets no turn.
    async fn wait_for_turn(&self, plan: &Plan, ticket: &Ticket) -> Result<Option<Ending>, Error> {
        let (live, longest) = (&plan.live, self.settings.queue.max_wait_seconds.0);
        if live.result().status == Status::Running {
            return Ok(None);
        }
        tokio::select! {
            biased;
            () = self.shutdown.draining.cancelled() => Ok(Some(Ending::Interrupted)),
            () = live.cancel.cancelled() => Err(Error::Cancelled),
            () = ticket.granted() => live.advance(Status::Running).await.map(|()| None),
            () = tokio::time::sleep(longest) => Ok(Some(Ending::QueueTimeout(longest))),
        }
    }

    async fn record(
        &self,
        plan: &Plan,
        result: &RunResult,
        collected: &Collected,
    ) -> Result<(), Error> {
        let files = || collected.files.iter().map(|(_, file)| file);
        let mut details = AuditDetails {
            duration_ms: Some(result.duration_ms),
            ..plan.entry.details.clone()
        };
        if result.tool.is_none() {
            let masked_file = |file: AuditedFile| AuditedFile {
                path: plan.mask(&file.path),
                ..file
            };
            let masked_finding = |finding: &Finding| {
                let masked = finding.to_message().edited(|text| plan.mask(text));
                let (message, message_ref) = masked.into_fields();
                Finding {
                    message,
                    message_ref,
                    ..finding.clone()
                }
            };
            let findings: Vec<_> = result.findings.iter().map(masked_finding).collect();
            details.inputs = Some(result.inputs.clone());
            details.outputs = Some(files().map(|file| masked_file(file.into())).collect());
            details.limit = result.limit;
            details.usage = Some(result.usage);
            details.findings = Some(findings).filter(|findings| !findings.is_empty());
        }
        self.store.update_run(result, Some(&details)).await?;
        for file in files() {
            self.approvals.ask_about_file(&plan.scope, file).await?;
        }
        Ok(())
    }
}
