//! Sees a run through its requests for approval.

use std::io::IsTerminal;
use std::sync::Arc;

use fumehood_service::approvals::shown;
use fumehood_service::{Caller, DecisionRequest, Error, RunHandle, Service};
use fumehood_types::{Decision, RunResult};

/// Returns the finished run. Without `approves_all` or a terminal, someone else must decide.
pub async fn until_finished(
    service: &Service,
    run: &RunHandle,
    approves_all: bool,
) -> Result<Arc<RunResult>, Error> {
    let (caller, mut seen) = (Caller::command_line(), None);
    loop {
        let result = run.finished_or_asking(seen.as_ref()).await?;
        let Some(id) = result.approval_id.clone() else {
            return Ok(result);
        };
        let approval = service.approval(&caller, None, id.as_str()).await?;
        eprintln!("{}", shown(&approval));
        let decision = if approves_all {
            Some(Decision::Approve)
        } else if std::io::stdin().is_terminal() && std::io::stderr().is_terminal() {
            tokio::select! {
                decision = ask() => Some(decision),
                _ = run.finished_or_asking(Some(&id)) => None,
            }
        } else {
            eprintln!("Waiting for: fumehood approval approve {id}");
            None
        };
        if let Some(decision) = decision {
            let request = DecisionRequest {
                decision,
                digest: approval.digest,
                reason: None,
                confirm: None,
            };
            match service.decide(&caller, None, id.as_str(), request).await {
                // It was decided elsewhere, or has expired. The run says which.
                Ok(_) | Err(Error::Conflict(_)) => {}
                Err(error) => return Err(error),
            }
        }
        seen = Some(id);
    }
}

async fn ask() -> Decision {
    eprint!("Approve? [y/N] ");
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
