//! Deciding on requests. This needs only the store, so the command line works beside a server.

use fumehood_store::Store;
use fumehood_types::{
    Action, Approval, ApprovalId, ApprovalStatus, AuditEntry, AuditedApproval, Decision, Message,
    Owner, Remembered, RememberedId, RememberedScope, Role, Timestamp, err, msg, word,
};
use serde::Deserialize;
use utoipa::ToSchema;

use super::held_files;
use crate::{Caller, Error};

const MAX_REASON_BYTES: usize = 2000;

#[derive(Clone, Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct DecisionRequest {
    pub decision: Decision,
    /// The request's own, as it was shown.
    pub digest: String,
    /// At most 2,000 bytes. On a denial, the code is told it.
    pub reason: Option<String>,
    /// True for the second approval of an irreversible call.
    pub confirm: Option<bool>,
}

pub(super) fn missing(id: &str) -> Error {
    Error::NotFound(msg!("approval-missing", id))
}

fn is_in_scope(owner: &Owner, caller: &Caller, user: Option<&str>) -> bool {
    (owner.tenant == caller.tenant || caller.is_command_line())
        && (user.is_none() || owner.user.as_deref() == user)
}

pub async fn find(
    store: &Store,
    caller: &Caller,
    user: Option<&str>,
    id: &str,
) -> Result<Approval, Error> {
    let user = caller.narrow(user)?;
    let found = store
        .approval(&ApprovalId::parse(id).ok_or_else(|| missing(id))?)
        .await?;
    found
        .filter(|approval| is_in_scope(&approval.owner, caller, user.as_deref()))
        .ok_or_else(|| missing(id))
}

pub async fn decide(
    store: &Store,
    caller: &Caller,
    user: Option<&str>,
    id: &str,
    request: DecisionRequest,
) -> Result<Approval, Error> {
    caller.require(Role::Approve)?;
    expire_overdue(store).await?;
    let before = find(store, caller, user, id).await?;
    check(&before, &request)?;
    if !store.is_approval_first_in_line(&before.id).await? {
        return err!(Conflict, "approval-not-first");
    }
    let status = match request.decision {
        Decision::Deny => ApprovalStatus::Denied,
        _ if before.subject.is_irreversible() && !before.needs_confirmation => {
            ApprovalStatus::Pending
        }
        _ => ApprovalStatus::Approved,
    };
    let after = Approval {
        decision: Some(request.decision),
        ..changed(&before, status, caller, request.reason.map(Message::Text))
    };
    let remembered = to_remember(&after, caller)?;
    let entry = entry_of(caller, Action::ApprovalDecided, &after, remembered.as_ref());
    if !store
        .settle_approval(&before, &after, remembered.as_ref(), &entry)
        .await?
    {
        return err!(Conflict, "approval-just-decided");
    }
    held_files::carry_out(store, caller, &after).await?;
    if let Some(remembered) = &remembered {
        approve_others(store, remembered).await?;
    }
    Ok(after)
}

fn check(approval: &Approval, request: &DecisionRequest) -> Result<(), Error> {
    if request
        .reason
        .as_ref()
        .is_some_and(|reason| reason.len() > MAX_REASON_BYTES || reason.contains('\0'))
    {
        return err!(Invalid, "approval-reason-size", max = MAX_REASON_BYTES);
    }
    let (approves, confirms) = (
        request.decision == Decision::Approve,
        request.confirm == Some(true),
    );
    let conflict = match approval.status {
        ApprovalStatus::Pending if request.digest != approval.digest => {
            msg!("approval-wrong-digest")
        }
        ApprovalStatus::Pending if approves && approval.needs_confirmation && !confirms => {
            msg!("approval-needs-confirm")
        }
        ApprovalStatus::Pending if approves && confirms && !approval.needs_confirmation => {
            msg!("approval-nothing-to-confirm")
        }
        ApprovalStatus::Pending => return Ok(()),
        ended => msg!("approval-not-pending", status = word(&ended)),
    };
    Err(Error::Conflict(conflict))
}

fn to_remember(approval: &Approval, caller: &Caller) -> Result<Option<Remembered>, Error> {
    let scope = match approval.decision {
        Some(Decision::Always) => RememberedScope::Tool,
        Some(Decision::AlwaysWithArguments) => RememberedScope::Arguments,
        _ => return Ok(None),
    };
    let refuse = |why: Message| Error::Invalid(msg!("approval-approve-once", why));
    if approval.subject.tool_key().is_none() {
        return Err(refuse(msg!("approval-not-rememberable")));
    }
    Ok(Some(Remembered {
        id: RememberedId::generate(),
        tool: approval.subject.tool().to_owned(),
        scope,
        approval_id: approval.id.clone(),
        owner: approval.owner.clone(),
        conversation: approval
            .conversation
            .clone()
            .ok_or_else(|| refuse(msg!("approval-no-conversation")))?,
        decided_by: caller.key_id.clone(),
        created_at: Timestamp::now(),
    }))
}

/// Nobody is asked again about what they have just allowed.
async fn approve_others(store: &Store, remembered: &Remembered) -> Result<(), Error> {
    for id in store.approvals_covered_by(&remembered.id).await? {
        if let Some(before) = store.approval(&id).await? {
            let (after, entry) = as_remembered(&before, remembered);
            store.settle_approval(&before, &after, None, &entry).await?;
        }
    }
    Ok(())
}

pub(super) fn as_remembered(request: &Approval, remembered: &Remembered) -> (Approval, AuditEntry) {
    let system = Caller::system();
    let after = Approval {
        decision: Some(Decision::Approve),
        decided_by: Some(remembered.decided_by.clone()),
        ..changed(request, ApprovalStatus::Approved, &system, None)
    };
    let entry = entry_of(&system, Action::ApprovalDecided, &after, Some(remembered));
    (after, entry)
}

/// Ends a request other than by a decision on it. Does nothing to one that has ended.
pub(super) async fn close(
    store: &Store,
    caller: &Caller,
    before: &Approval,
    status: ApprovalStatus,
    reason: Option<Message>,
) -> Result<(), Error> {
    let decision = (status == ApprovalStatus::Approved).then_some(Decision::Approve);
    let after = Approval {
        decision,
        ..changed(before, status, caller, reason)
    };
    store
        .settle_approval(
            before,
            &after,
            None,
            &entry_of(caller, Action::ApprovalDecided, &after, None),
        )
        .await?;
    Ok(())
}

pub async fn expire_overdue(store: &Store) -> Result<(), Error> {
    while let Some(approval) = store.overdue_approval().await? {
        close(
            store,
            &Caller::system(),
            &approval,
            ApprovalStatus::Expired,
            None,
        )
        .await?;
    }
    Ok(())
}

pub async fn revoke(
    store: &Store,
    caller: &Caller,
    user: Option<&str>,
    id: &str,
) -> Result<(), Error> {
    let user = caller.oversee(Role::Approve, user)?;
    let missing = || Error::NotFound(msg!("approval-no-remembered", id));
    let found = store
        .find_remembered(&RememberedId::parse(id).ok_or_else(missing)?)
        .await?;
    let remembered = found
        .filter(|found| is_in_scope(&found.owner, caller, user.as_deref()))
        .ok_or_else(missing)?;
    let mut entry = caller.entry(Action::ApprovalRevoked, remembered.owner);
    entry.conversation = Some(remembered.conversation);
    entry.details.approval = Some(AuditedApproval {
        id: remembered.approval_id,
        kind: "remembered".to_owned(),
        tool: remembered.tool,
        digest: None,
        status: ApprovalStatus::Cancelled,
        decision: None,
        remembered_id: Some(remembered.id.clone()),
    });
    Ok(store.revoke_remembered(&remembered.id, &entry).await?)
}

fn changed(
    approval: &Approval,
    status: ApprovalStatus,
    caller: &Caller,
    reason: Option<Message>,
) -> Approval {
    let (reason, reason_ref) = Message::optional_fields(reason);
    Approval {
        status,
        needs_confirmation: status == ApprovalStatus::Pending,
        reason,
        reason_ref,
        decided_by: Some(caller.key_id.clone()),
        decided_at: Some(Timestamp::now()),
        ..approval.clone()
    }
}

pub(super) fn entry_of(
    caller: &Caller,
    action: Action,
    approval: &Approval,
    remembered: Option<&Remembered>,
) -> AuditEntry {
    let mut entry = caller.entry(action, approval.owner.clone());
    entry.conversation.clone_from(&approval.conversation);
    entry.run_id.clone_from(&approval.run_id);
    entry.session_id.clone_from(&approval.session_id);
    entry.details.reason.clone_from(&approval.reason);
    entry.details.reason_ref.clone_from(&approval.reason_ref);
    entry.details.approval = Some(AuditedApproval {
        id: approval.id.clone(),
        kind: approval.subject.kind().to_owned(),
        tool: approval.subject.tool().to_owned(),
        digest: Some(approval.digest.clone()),
        status: approval.status,
        decision: approval.decision,
        remembered_id: remembered.map(|remembered| remembered.id.clone()),
    });
    entry
}
