//! The one path that every run takes: plan, review, approve, queue, execute, check, record.

mod execute;
mod handle;
mod inputs;
mod live;
mod plan;
mod request;
mod submit;
mod supervise;
mod template_damage;

use std::sync::Arc;

use fumehood_store::{Held, Paging, RunFilter, RunSummary};
use fumehood_types::{Owner, Page, RunId, SessionId};

pub use self::handle::{RunEvent, RunHandle};
pub(crate) use self::inputs::{check_host_mounts, host_mounts, name_in_sandbox};
pub(crate) use self::live::LiveRun;
use self::live::ToolAnswer;
pub(crate) use self::plan::Plan;
pub use self::request::{MAX_CODE_BYTES, RunRequest};
pub(crate) use self::request::{Order, check_env, check_list};
pub(crate) use self::submit::summarize_findings;
use crate::{Caller, Error, Service};

impl Service {
    pub async fn run(
        self: &Arc<Self>,
        caller: &Caller,
        user: Option<&str>,
        id: &str,
    ) -> Result<RunHandle, Error> {
        self.owned_run(&caller.act_for(user)?, id).await
    }

    /// `answer` is the function's value as JSON text, or what went wrong.
    pub async fn answer_call(
        self: &Arc<Self>,
        caller: &Caller,
        user: Option<&str>,
        run_id: &str,
        call_id: &str,
        answer: ToolAnswer,
    ) -> Result<(), Error> {
        if caller.is_end_user() {
            return Err(Error::Forbidden(
                "only the application answers a tool call, and this sign-in is bound to one user. Use a key".into(),
            ));
        }
        self.run(caller, user, run_id)
            .await?
            .answer_call(call_id, answer)
    }

    async fn owned_run(self: &Arc<Self>, owner: &Owner, id: &str) -> Result<RunHandle, Error> {
        let missing = || {
            Error::NotFound(format!(
                "there is no run {id:?}. It may have expired, or belong to another user"
            ))
        };
        let id = RunId::parse(id).ok_or_else(missing)?;
        let live = self.live_runs.lock().get(&id).cloned();
        let (found_owner, handle) = match live {
            Some(live) => (live.owner.clone(), RunHandle::live(self, live)),
            None => self
                .store
                .run(&id)
                .await?
                .map(|(owner, result)| (owner, RunHandle::stored(self, result)))
                .ok_or_else(missing)?,
        };
        if found_owner != *owner {
            return Err(missing());
        }
        if handle.is_another_instances() {
            self.defer_to_holder(Held::Run, id.as_str()).await?;
        }
        Ok(handle)
    }

    pub async fn runs(
        &self,
        caller: &Caller,
        user: Option<&str>,
        filter: &RunFilter,
        paging: &Paging,
    ) -> Result<Page<RunSummary>, Error> {
        Ok(self
            .store
            .runs(&caller.act_for(user)?, filter, paging)
            .await?)
    }

    pub(crate) fn runs_in(&self, session: &SessionId) -> Vec<Arc<LiveRun>> {
        self.live_runs_where(|_, run| run.is_under_way_in(session))
    }

    pub(crate) fn live_runs_where(
        &self,
        wanted: impl Fn(&RunId, &LiveRun) -> bool,
    ) -> Vec<Arc<LiveRun>> {
        let runs = self.live_runs.lock();
        let found = runs.iter().filter(|(id, run)| wanted(id, run));
        found.map(|(_, run)| Arc::clone(run)).collect()
    }
}

/// Cancels runs, and waits until each is on record.
pub(crate) async fn end_all(runs: Vec<Arc<LiveRun>>) {
    for run in &runs {
        run.cancel.cancel();
    }
    for run in runs {
        let _ = run.until(|_| false).await;
    }
}
