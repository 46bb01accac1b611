//! Puts requests for approval to whoever ran the command.

use std::io::IsTerminal;
use std::sync::Arc;

use fumehood_service::approvals::shown;
use fumehood_service::{Caller, DecisionRequest, Error, RunHandle, Service};
use fumehood_types::{ApprovalId, Decision, RunResult, msg};

use crate::terminal::{locale, localised, note};

pub fn can_ask() -> bool {
    std::io::stdin().is_terminal() && std::io::stderr().is_terminal()
}

pub async fn until_finished(
    service: &Service,
    run: &RunHandle,
    approves_all: bool,
) -> Result<Arc<RunResult>, Error> {
    let mut seen = None;
    loop {
        let result = run.finished_or_asking(seen.as_ref()).await?;
        let Some(id) = result.approval_id.clone() else {
            return Ok(result);
        };
        attend(
            service,
            &id,
            approves_all,
            run.finished_or_asking(Some(&id)),
        )
        .await?;
        seen = Some(id);
    }
}

/// Without `approves_all` or a terminal, someone else must decide. The question is dropped once
/// what asked has `moved_on`.
pub async fn attend(
    service: &Service,
    id: &ApprovalId,
    approves_all: bool,
    moved_on: impl Future,
) -> Result<(), Error> {
    let caller = Caller::command_line();
    let approval = service.approvals.get(&caller, None, id.as_str()).await?;
    eprintln!("{}", shown(&approval, locale()));
    let decision = if approves_all {
        Decision::Approve
    } else if can_ask() {
        tokio::select! {
            decision = ask() => decision,
            _ = moved_on => return Ok(()),
        }
    } else {
        note(msg!("cli-waiting", id));
        return Ok(());
    };
    let request = DecisionRequest {
        decision,
        digest: approval.digest,
        reason: None,
        confirm: None,
    };
    match service
        .approvals
        .decide(&caller, None, id.as_str(), request)
        .await
    {
        // It was decided elsewhere, or has expired. What asked will say which.
        Ok(_) | Err(Error::Conflict(_)) => Ok(()),
        Err(error) => Err(error),
    }
}

async fn ask() -> Decision {
    eprint!("{}", localised(msg!("cli-approve")));
    let (sender, answer) = tokio::sync::oneshot::channel();
    // A thread of its own, which exit does not wait for: a read from a terminal cannot be cancelled.
    std::thread::spawn(move || sender.send(std::io::stdin().lines().next()));
    match answer.await {
        Ok(Some(Ok(line))) if matches!(line.trim().to_lowercase().as_str(), "y" | "yes") => {
            Decision::Approve
        }
        _ => Decision::Deny,
    }
}
