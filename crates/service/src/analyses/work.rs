//! What the analyst can do on behalf of one analysis.

use std::collections::HashSet;
use std::sync::Arc;

use fumehood_policy::Profile;
use fumehood_types::analysis::{Analysis, Exchange};
use fumehood_types::{Action, AnalysisId, ApprovalId, AuditEntry, Input, StoredFile, Subject};
use serde_json::Value;
use tokio_util::sync::CancellationToken;
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::LiveAnalysis;
use crate::approvals::Pending;
use crate::caller::check_label;
use crate::scope::Scope;
use crate::{Caller, Error, RunRequest, Service, Share, sha256};

/// A drain waits until this is dropped.
pub struct AnalysisWork {
    pub service: Arc<Service>,
    pub cancel: CancellationToken,
    id: AnalysisId,
    scope: Scope,
    pub(super) pending: Option<Pending>,
    pub(super) transcript: Vec<Exchange>,
    _counted: (Share, TaskTrackerToken),
}

impl Service {
    /// Nothing is on record until [`AnalysisWork::begin`].
    pub async fn admit_analysis(
        self: &Arc<Self>,
        caller: &Caller,
        id: &AnalysisId,
        (user, conversation): (Option<&str>, &str),
        profile: &str,
    ) -> Result<AnalysisWork, Error> {
        check_label("conversation", Some(conversation))?;
        let request = RunRequest {
            user: user.map(str::to_owned),
            conversation: Some(conversation.to_owned()),
            profile: Some(profile.to_owned()),
            ..RunRequest::default()
        };
        let scope = self.scope_of(caller, &request, None).await?;
        let counted = (
            self.allowances.analyses.take(&caller.tenant)?,
            self.tasks.token(),
        );
        self.require_open(false)?;
        let cancel = self.interrupting.child_token();
        let live = LiveAnalysis {
            owner: scope.owner.clone(),
            cancel: cancel.clone(),
            ended: CancellationToken::new(),
        };
        self.analyses.lock().insert(id.clone(), Arc::new(live));
        Ok(AnalysisWork {
            service: Arc::clone(self),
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
        crate::runs::check_list("files", Some(wanted))?;
        self.service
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
            .service
            .name_inputs(&self.find_files(ids).await?, HashSet::new())
            .0)
    }

    pub async fn begin(&self, analysis: &Analysis) -> Result<(), Error> {
        Ok(self
            .service
            .store
            .add_analysis(
                analysis,
                self.service.host.instance(),
                &self.entry(Action::Analysis),
            )
            .await?)
    }

    pub async fn save(&self, analysis: &Analysis) -> Result<(), Error> {
        self.service
            .store
            .update_analysis(analysis, self.service.host.instance())
            .await?;
        self.service.analyses_changed.notify_waiters();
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
            .service
            .store
            .update_transcript(&self.id, &self.transcript, Some(&entry))
            .await?)
    }

    pub async fn record_reply(&mut self, reply: &str) -> Result<(), Error> {
        if let Some(exchange) = self.transcript.last_mut() {
            exchange.reply = Some(reply.to_owned());
        }
        Ok(self
            .service
            .store
            .update_transcript(&self.id, &self.transcript, None)
            .await?)
    }

    /// `None` if a remembered decision covers it. The request outlives this process.
    pub async fn ask_about_plan(&mut self, plan: Value) -> Result<Option<ApprovalId>, Error> {
        let Some((approval, share)) = self
            .service
            .prepare_request(&self.scope, Subject::Plan { plan })
            .await?
        else {
            return Ok(None);
        };
        let (id, caller) = (approval.id.clone(), &self.scope.caller);
        self.pending = Some(
            self.service
                .ask(caller, approval, share, Some(&caller.key_id))
                .await?,
        );
        Ok(Some(id))
    }

    /// Returns once the plan may go ahead. If the server stops first, the request is left for
    /// the next one, and the answer is false.
    pub async fn plan_is_approved(&mut self) -> Result<bool, Error> {
        let Some(pending) = &self.pending else {
            return Ok(true);
        };
        let ended = self
            .service
            .draining
            .run_until_cancelled(pending.ended())
            .await;
        let Some(ended) = ended else {
            self.pending.take().into_iter().for_each(Pending::hand_over);
            return Ok(false);
        };
        ended?;
        let verdict = pending.take_verdict(&self.scope.caller).await;
        self.withdraw_plan().await;
        verdict.map(|()| true)
    }

    pub async fn withdraw_plan(&mut self) {
        if let Some(pending) = self.pending.take() {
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
        if let Some(live) = self.service.analyses.lock().remove(&self.id) {
            live.ended.cancel();
        }
        self.service.analyses_changed.notify_waiters();
    }
}
