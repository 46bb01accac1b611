//! One analysis under way.

use std::sync::Arc;

use fumehood_service::{AnalysisWork, Error, RunHandle};
use fumehood_types::analysis::{Analysis, AnalysisStatus, Exchange, Progress, Stage};
use fumehood_types::{ApprovalId, FileId, Message, Timestamp, msg};

use crate::Analyst;
use crate::model::{ModelError, NO_MODEL, Prompt, Reply};

/// Why an analysis ends without an answer.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Stop {
    #[error(transparent)]
    Service(#[from] Error),
    #[error(transparent)]
    Model(#[from] ModelError),
    /// With the name of the error.
    #[error("{2}")]
    Ended(AnalysisStatus, &'static str, Message),
    #[error("the next server goes on with it")]
    HandedOver,
}

pub(crate) struct Job {
    pub analyst: Arc<Analyst>,
    pub work: AnalysisWork,
    pub analysis: Analysis,
    /// Of the same conversation, oldest first.
    pub earlier: Vec<Analysis>,
    pub run: Option<RunHandle>,
    /// Clean copies, and what failed attempts wrote.
    pub leftovers: Vec<FileId>,
}

impl Job {
    pub fn new(
        analyst: Arc<Analyst>,
        work: AnalysisWork,
        analysis: Analysis,
        earlier: Vec<Analysis>,
    ) -> Self {
        let leftovers = analysis
            .outcome
            .datasets
            .iter()
            .filter_map(|dataset| dataset.schema.clean_file.clone())
            .collect();
        Self {
            analyst,
            work,
            analysis,
            earlier,
            run: None,
            leftovers,
        }
    }

    pub async fn carry_out(mut self, asks_about_plan: bool) {
        let cancel = self.work.cancel.clone();
        let ended = cancel
            .run_until_cancelled(Box::pin(self.answer(asks_about_plan)))
            .await;
        let analysis = &mut self.analysis;
        match ended {
            Some(Ok(())) => {}
            Some(Err(Stop::HandedOver)) => return,
            Some(Err(Stop::Ended(status, name, message))) => analysis.end(status, name, message),
            Some(Err(Stop::Model(ModelError(error)))) => {
                analysis.end(
                    AnalysisStatus::Failed,
                    "ModelError",
                    msg!("common-sentence", clause = error),
                );
            }
            Some(Err(Stop::Service(error @ (Error::Denied(_) | Error::Undecided)))) => {
                analysis.end(
                    AnalysisStatus::Rejected,
                    "PlanNotApproved",
                    msg!("analyst-plan-refused", error),
                );
            }
            _ if self.analyst.service.shutdown.is_draining() => analysis.interrupt(),
            Some(Err(Stop::Service(error))) => {
                analysis.end(
                    AnalysisStatus::Failed,
                    "NotAnalysed",
                    msg!("common-sentence", clause = error),
                );
            }
            None => analysis.end(
                AnalysisStatus::Cancelled,
                "Cancelled",
                msg!("analyst-cancelled"),
            ),
        }
        self.clean_up().await;
        if let Err(error) = self.work.save(&self.analysis).await {
            tracing::error!(%error, analysis = self.analysis.id.as_str(), "could not record an analysis");
        }
    }

    async fn answer(&mut self, asks_about_plan: bool) -> Result<(), Stop> {
        let given_code = self.analysis.outcome.code.take();
        // One that resumes has its datasets and its plan.
        if self.analysis.outcome.plan.is_none() {
            self.inspect().await?;
            if given_code.is_none() && !self.plan(asks_about_plan).await? {
                return Ok(());
            }
        }
        if !self.work.plan_is_approved().await? {
            return Err(Stop::HandedOver);
        }
        let results = self.compute(given_code).await?;
        self.explain(&results).await
    }

    async fn clean_up(&mut self) {
        self.work.withdraw_plan().await;
        if let Some(run) = self.run.take()
            && run.cancel().is_ok()
            && let Ok(result) = run.finished().await
        {
            self.leftovers
                .extend(result.artifacts.iter().map(|artifact| artifact.id.clone()));
        }
        for id in &self.leftovers {
            // One that cannot be deleted now expires later.
            let _ = self
                .analyst
                .service
                .lifecycle
                .delete_file(self.work.caller(), self.work.user(), id.as_str())
                .await;
        }
        for dataset in &mut self.analysis.outcome.datasets {
            dataset.schema.clean_file = None;
        }
    }

    pub async fn enter(&mut self, stage: Stage) -> Result<(), Error> {
        self.report(stage, None).await
    }

    pub async fn await_approval(&mut self, id: ApprovalId) -> Result<(), Error> {
        self.report(Stage::AwaitingApproval, Some(id)).await
    }

    async fn report(&mut self, stage: Stage, approval_id: Option<ApprovalId>) -> Result<(), Error> {
        let analysis = &mut self.analysis;
        analysis.status = if approval_id.is_some() {
            AnalysisStatus::AwaitingApproval
        } else {
            AnalysisStatus::Running
        };
        analysis.approval_id.clone_from(&approval_id);
        analysis.outcome.progress.push(Progress {
            stage,
            time: Timestamp::now(),
            approval_id,
        });
        self.work.save(analysis).await
    }

    /// The one way to the model.
    pub async fn ask(&mut self, stage: Stage, prompt: &Prompt) -> Result<Reply, Stop> {
        self.enter(stage).await?;
        let analyst = Arc::clone(&self.analyst);
        let model = analyst
            .model
            .as_ref()
            .ok_or_else(|| Error::NoModel(NO_MODEL))?;
        let mut attempt = model.attempt(prompt);
        let reply = loop {
            let exchange = Exchange {
                stage,
                time: Timestamp::now(),
                request: attempt.body(),
                reply: None,
            };
            self.work.record_request(&model.name, exchange).await?;
            if let Some(reply) = attempt.send().await? {
                break reply;
            }
        };
        self.work.record_reply(&reply.text).await?;
        let outcome = &mut self.analysis.outcome;
        outcome.model = Some(model.name.clone());
        outcome.tokens.input = outcome.tokens.input.saturating_add(reply.tokens.input);
        outcome.tokens.output = outcome.tokens.output.saturating_add(reply.tokens.output);
        Ok(reply)
    }
}
