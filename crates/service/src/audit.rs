//! Writing and reading the audit log.

use std::sync::Arc;

use fumehood_engine::Outcome;
use fumehood_store::{AuditFilter, Paging, Store};
use fumehood_types::{Action, AuditEntry, Page, Role, Status};

use crate::shutdown::Shutdown;
use crate::{Caller, Error, check_label};

pub struct Audit {
    store: Arc<Store>,
    shutdown: Arc<Shutdown>,
}

/// The entry of work under way, stored before it starts. Dropping it records the work as cancelled.
pub(crate) struct Record {
    audit: Arc<Audit>,
    entry: Option<AuditEntry>,
}

impl Audit {
    pub(crate) fn new(store: &Arc<Store>, shutdown: &Arc<Shutdown>) -> Arc<Self> {
        Arc::new(Self {
            store: Arc::clone(store),
            shutdown: Arc::clone(shutdown),
        })
    }

    /// The entries of the caller's tenant.
    pub async fn entries(
        &self,
        caller: &Caller,
        filter: &AuditFilter,
        paging: &Paging,
    ) -> Result<Page<AuditEntry>, Error> {
        let filter = AuditFilter {
            user: caller.oversee(Role::Administer, filter.user.as_deref())?,
            tenant: Some(caller.tenant.clone()),
            ..filter.clone()
        };
        self.search(&filter, paging).await
    }

    /// The entry of each run that the caller may see, which has its code.
    pub async fn run_entries(
        &self,
        caller: &Caller,
        filter: &AuditFilter,
        paging: &Paging,
    ) -> Result<Page<AuditEntry>, Error> {
        let view = caller.view(filter.user.as_deref())?;
        let filter = AuditFilter {
            tenant: Some(view.owner.tenant),
            without_user: !view.is_whole_tenant && view.owner.user.is_none(),
            user: view.owner.user,
            action: Some(Action::Run),
            ..filter.clone()
        };
        self.search(&filter, paging).await
    }

    async fn search(
        &self,
        filter: &AuditFilter,
        paging: &Paging,
    ) -> Result<Page<AuditEntry>, Error> {
        check_label("search", filter.search.as_deref())?;
        Ok(self.store.audit_entries(filter, paging).await?)
    }

    pub(crate) async fn begin(self: &Arc<Self>, mut entry: AuditEntry) -> Result<Record, Error> {
        entry.status = Some(Status::Running);
        let mut record = Record {
            audit: Arc::clone(self),
            entry: None,
        };
        self.store
            .add_audit_entry(record.entry.insert(entry))
            .await?;
        Ok(record)
    }

    /// The work has happened by now, so a failure can only be logged.
    async fn complete(&self, entry: &AuditEntry) {
        if let Err(error) = self.store.update_audit_entry(entry).await
            && !self.shutdown.is_draining()
        {
            tracing::error!(%error, entry = entry.id.as_str(), "could not complete an audit entry");
        }
    }
}

impl Record {
    pub async fn end(mut self, fill_in: impl FnOnce(&mut AuditEntry)) {
        if let Some(entry) = &mut self.entry {
            fill_in(entry);
            self.audit.complete(entry).await;
        }
        self.entry = None;
    }

    /// For a command or a start-up script. No outcome means that it never ran.
    pub async fn end_with(self, outcome: Option<&Outcome>) {
        let was_interrupted = self.audit.shutdown.interrupting.is_cancelled();
        let fill_in = |entry: &mut AuditEntry| {
            let finished = outcome.filter(|_| !was_interrupted);
            entry.status = Some(finished.map_or(Status::Interrupted, |outcome| outcome.status));
            if let Some(outcome) = outcome {
                entry.details.limit = outcome.limit;
                entry.details.exit_code = outcome.exit_code;
                entry.details.usage = Some(outcome.usage);
                entry.details.duration_ms = outcome.duration.as_millis().try_into().ok();
            }
        };
        self.end(fill_in).await;
    }
}

impl Drop for Record {
    fn drop(&mut self) {
        if let Some(mut entry) = self.entry.take() {
            let finished = entry.status.filter(|status| status.is_finished());
            entry.status = finished.or(Some(Status::Cancelled));
            let audit = Arc::clone(&self.audit);
            let completing = async move { audit.complete(&entry).await };
            self.audit.shutdown.clean_up(completing);
        }
    }
}
