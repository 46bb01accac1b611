//! Runs: each is planned, admitted, recorded, queued, executed, and given its result.

mod calls;
mod direct;
mod execute;
mod handle;
mod live;
mod plan;
mod recovery;
mod request;
mod result;
mod submit;
mod supervise;
mod template_damage;

use std::sync::Arc;

use fumehood_engine::Engine;
use fumehood_store::{Held, Paging, RunFilter, RunSummary, Store};
use fumehood_types::{Owner, Page, RunId, err, msg};

pub use self::direct::{CallRequest, ServedFunction};
pub use self::handle::{RunEvent, RunHandle};
use self::live::{LiveRun, Table, ToolAnswer};
use self::plan::Plan;
pub use self::request::RunRequest;
use self::request::Submission;
use crate::access::Access;
use crate::admission::Admission;
use crate::approvals::Approvals;
use crate::audit::Audit;
use crate::catalog::Catalog;
use crate::checks::Checks;
use crate::cluster::Cluster;
use crate::execution::Executor;
use crate::files::Files;
use crate::queue::Queue;
use crate::scope::end_all;
use crate::sessions::Sessions;
use crate::shutdown::Shutdown;
use crate::tools::Tools;
use crate::{Caller, Error, Metrics, ServiceSettings};

pub struct Runs {
    pub(crate) store: Arc<Store>,
    pub(crate) engine: Arc<Engine>,
    pub(crate) settings: Arc<ServiceSettings>,
    pub(crate) shutdown: Arc<Shutdown>,
    pub(crate) metrics: Arc<Metrics>,
    pub(crate) queue: Arc<Queue>,
    pub(crate) cluster: Arc<Cluster>,
    pub(crate) access: Arc<Access>,
    pub(crate) audit: Arc<Audit>,
    pub(crate) catalog: Arc<Catalog>,
    pub(crate) approvals: Arc<Approvals>,
    pub(crate) files: Arc<Files>,
    pub(crate) checks: Arc<Checks>,
    pub(crate) tools: Arc<Tools>,
    pub(crate) admission: Arc<Admission>,
    pub(crate) executor: Arc<Executor>,
    pub(crate) sessions: Arc<Sessions>,
    pub(crate) table: Table,
}

impl Runs {
    pub async fn get(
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
            return err!(Forbidden, "run-user-answers");
        }
        let run = self.get(caller, user, run_id).await?;
        run.answer_call(call_id, answer)
    }

    async fn owned_run(self: &Arc<Self>, owner: &Owner, id: &str) -> Result<RunHandle, Error> {
        let missing = || Error::NotFound(msg!("run-missing", id));
        let id = RunId::parse(id).ok_or_else(missing)?;
        let (found_owner, handle) = if let Some(live) = self.table.get(&id) {
            (live.owner.clone(), RunHandle::live(self, live))
        } else {
            let (owner, result) = self.store.run(&id).await?.ok_or_else(missing)?;
            (owner, RunHandle::stored(self, result))
        };
        if found_owner != *owner {
            return Err(missing());
        }
        if handle.is_another_instances() {
            self.cluster.defer_to_holder(Held::Run, id.as_str()).await?;
        }
        Ok(handle)
    }

    pub async fn list(
        &self,
        caller: &Caller,
        user: Option<&str>,
        filter: &RunFilter,
        paging: &Paging,
    ) -> Result<Page<RunSummary>, Error> {
        let owner = caller.act_for(user)?;
        Ok(self.store.runs(&owner, filter, paging).await?)
    }

    /// Cancels those of this instance, and waits until each is on record.
    pub(crate) async fn end_where(&self, is_meant: impl Fn(&str, &Owner) -> bool) {
        end_all(&self.table.find(is_meant)).await;
    }
}
