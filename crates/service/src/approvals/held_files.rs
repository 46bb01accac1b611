//! A held file is a request like any other, although nothing waits for it.

use fumehood_store::Store;
use fumehood_types::{Action, Approval, ApprovalStatus, Handling, StoredFile, Subject};

use super::Approvals;
use super::deciding::{close, entry_of};
use crate::scope::Scope;
use crate::{Caller, Error};

impl Approvals {
    /// Does nothing for a file that is not held.
    pub(crate) async fn ask_about_file(
        &self,
        scope: &Scope,
        file: &StoredFile,
    ) -> Result<(), Error> {
        let Some(reason) = file.review_reason.clone() else {
            return Ok(());
        };
        let mut approval = scope.request_for(Subject::Artifact {
            file: file.into(),
            reason,
            reason_ref: file.review_reason_ref.clone(),
        });
        approval.expires_at = file.expires_at.unwrap_or(approval.expires_at);
        self.store
            .add_approval(
                &approval,
                None,
                None,
                &entry_of(&scope.caller, Action::ApprovalRequested, &approval, None),
            )
            .await?;
        self.changed.notify_waiters();
        Ok(())
    }

    /// For a file that was released or deleted directly.
    pub(crate) async fn stop_asking_about(
        &self,
        caller: &Caller,
        file: &StoredFile,
        status: ApprovalStatus,
    ) -> Result<(), Error> {
        if file.review_reason.is_some()
            && let Some(approval) = self.store.pending_approval_of(&file.id).await?
        {
            close(&self.store, caller, &approval, status, None).await?;
        }
        Ok(())
    }
}

/// Does nothing unless the decision is on a file.
pub(super) async fn carry_out(
    store: &Store,
    caller: &Caller,
    decided: &Approval,
) -> Result<(), Error> {
    let Subject::Artifact { file, .. } = &decided.subject else {
        return Ok(());
    };
    let Some(file) = store.file(&file.id).await? else {
        return Ok(());
    };
    if decided.status == ApprovalStatus::Approved {
        let released = StoredFile {
            handling: Handling::Download,
            ..file
        };
        Ok(store
            .release_file(
                &released.id,
                &caller.file_entry(Action::FileReleased, &released),
            )
            .await?)
    } else {
        Ok(store
            .delete_file(&file.id, &caller.file_entry(Action::FileDeleted, &file))
            .await?)
    }
}
