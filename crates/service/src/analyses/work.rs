//! What the analyst can do on behalf of one analysis.

use std::collections::HashSet;
use std::sync::Arc;

use fumehood_policy::Profile;
use fumehood_types::analysis::{Analysis, Exchange};
use fumehood_types::{Action, AnalysisId, ApprovalId, AuditEntry, Input, StoredFile, Subject};
use serde_json::Value;
use tokio_util::sync::CancellationToken;
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::{Analyses, LiveAnalysis};
use crate::approvals::Pending;
use crate::scope::Scope;
use crate::{Caller, Error, Share, check_label, check_list, sha256};

/// A drain waits until this is dropped.
pub struct AnalysisWork {
    analyses: Arc<Analyses>,
    pub cancel: CancellationToken,
    id: AnalysisId,
    scope: Scope,
    pub(super) pending: Option<Pending>,
    pub(super) transcript: Vec<Exchange>,
    _counted: (Share, TaskTrackerToken),
}

impl Analyses {
    /// Nothing is on record until [`AnalysisWork::begin`].
    pub async fn admit(
        self: &Arc<Self>,
        caller: &Caller,
        id: &AnalysisId,
        user: Option<&str>,
        conversation: &str,
        profile: &str,
    ) -> Result<AnalysisWork, Error> {
        check_label("conversation", Some(conversation))?;
        let (owner, conversation) = (caller.act_for(user)?, Some(conversation.to_owned()));
        let scope = self
            .catalog
            .scope(caller, owner, conversation, Some(profile), None)
            .await?;
        let counted = (
            self.allowances.analyses.take(&caller.tenant)?,
            self.shutdown.tasks.token(),
        );
        self.cluster.require_open(false)?;
        let cancel = self.shutdown.interrupting.child_token();
        let live = LiveAnalysis {
            owner: scope.owner.clone(),
            cancel: cancel.clone(),
            ended: CancellationToken::new(),
        };
        self.table.live.lock().insert(id.clone(), Arc::new(live));
        Ok(AnalysisWork {
            analyses: Arc::clone(self),
            cancel,
            id: id.clone(),
            scope,
            pending: None,
            transcript: Vec::new(),
            _counted: counted,
        })
    }
}

impl AnalysisWork {
    pub fn caller(&self) -> &Caller {
        &self.scope.caller
    }

    pub fn owner(&self) -> &fumehood_types::Owner {
        &self.scope.owner
    }

    pub fn user(&self) -> Option<&str> {
        self.scope.owner.user.as_deref()
    }

    pub fn profile(&self) -> &Profile {
        &self.scope.profile
    }

    /// By id, or by name in the conversation.
    pub async fn find_files(&self, wanted: &[String]) -> Result<Vec<StoredFile>, Error> {
        check_list("files", Some(wanted))?;
        self.analyses
            .files
            .find_inputs(
                &self.scope.owner,
                self.scope.conversation.as_deref(),
                wanted,
            )
            .await
    }

    /// As a run with these inputs will see them.
    pub async fn as_inputs(&self, ids: &[String]) -> Result<Vec<Input>, Error> {
        Ok(self
            .analyses
            .files
            .name_inputs(&self.find_files(ids).await?, HashSet::new())
            .0)
    }

    pub async fn begin(&self, analysis: &Analysis) -> Result<(), Error> {
        Ok(self
            .analyses
            .store
            .add_analysis(
                analysis,
                self.analyses.cluster.instance(),
                &self.entry(Action::Analysis),
            )
            .await?)
    }

    pub async fn save(&self, analysis: &Analysis) -> Result<(), Error> {
        self.analyses
            .store
            .update_analysis(analysis, self.analyses.cluster.instance())
            .await?;
        self.analyses.table.changed.notify_waiters();
        Ok(())
    }

    /// Comes before the request is sent, so that nothing reaches a model unrecorded.
    pub async fn record_request(&mut self, model: &str, exchange: Exchange) -> Result<(), Error> {
        let mut entry = self.entry(Action::ModelRequest);
        (entry.details.model, entry.details.code_sha256) = (
            Some(model.to_owned()),
            Some(sha256(exchange.request.to_string())),
        );
        self.transcript.push(exchange);
        Ok(self
            .analyses
            .store
            .update_transcript(&self.id, &self.transcript, Some(&entry))
            .await?)
    }

    pub async fn record_reply(&mut self, reply: &str) -> Result<(), Error> {
        if let Some(exchange) = self.transcript.last_mut() {
            exchange.reply = Some(reply.to_owned());
        }
        Ok(self
            .analyses
            .store
            .update_transcript(&self.id, &self.transcript, None)
            .await?)
    }

    /// `None` if a remembered decision covers it. The request outlives this process.
    pub async fn ask_about_plan(&mut self, plan: Value) -> Result<Option<ApprovalId>, Error> {
        let (request, caller) = (
            self.scope.request_for(Subject::Plan { plan }),
            &self.scope.caller,
        );
        let Some(mut pending) = self.analyses.approvals.prepare(caller, request).await? else {
            return Ok(None);
        };
        pending.ask(caller, Some(&caller.key_id)).await?;
        Ok(Some(self.pending.insert(pending).approval().id.clone()))
    }

    /// Returns once the plan may go ahead. If the server stops first, the request is left for
    /// the next one, and the answer is false.
    pub async fn plan_is_approved(&mut self) -> Result<bool, Error> {
        let Some(pending) = &mut self.pending else {
            return Ok(true);
        };
        let verdict = pending
            .verdict(&self.scope.caller, Box::pin(std::future::pending()))
            .await;
        self.pending = None;
        match verdict {
            Err(Error::ShuttingDown) => Ok(false),
            verdict => verdict.map(|()| true),
        }
    }

    pub async fn withdraw_plan(&mut self) {
        if let Some(mut pending) = self.pending.take() {
            pending.finish().await;
        }
    }

    fn entry(&self, action: Action) -> AuditEntry {
        let mut entry = self.scope.entry(action);
        entry.details.analysis_id = Some(self.id.clone());
        entry
    }
}

impl Drop for AnalysisWork {
    fn drop(&mut self) {
        if let Some(live) = self.analyses.table.live.lock().remove(&self.id) {
            live.ended.cancel();
        }
        self.analyses.table.changed.notify_waiters();
    }
}
