//! Admission and approvals, with work that is ruled on as the test says.

use std::time::Duration;

use fumehood_store::ApprovalFilter;
use fumehood_types::{Action, Approval, ApprovalStatus, AuditEntry, Decision, Status, Subject};
use futures_util::future::BoxFuture;

use super::Fixture;
use crate::admission::{Admission, Ruling, Work};
use crate::scope::Scope;
use crate::{DecisionRequest, Error};

#[derive(Clone, Copy)]
enum Sample {
    Allowed,
    Forbidden,
    /// With what an approver is shown.
    Asking(u32),
}

impl Work for Sample {
    fn judge<'a>(
        &'a mut self,
        _: &'a Admission,
        _: &'a Scope,
    ) -> BoxFuture<'a, Result<Ruling, Error>> {
        Box::pin(std::future::ready(match self {
            Self::Allowed => Ok(Ruling::Allow),
            Self::Forbidden => Err(Error::KeyReused),
            Self::Asking(_) => Ok(Ruling::Ask),
        }))
    }

    fn subject<'a>(
        &'a self,
        _: &'a Admission,
        _: &'a Scope,
    ) -> BoxFuture<'a, Result<Subject, Error>> {
        let Self::Asking(number) = *self else {
            panic!("only work that needs approval is shown");
        };
        let plan = number.into();
        Box::pin(std::future::ready(Ok(Subject::Plan { plan })))
    }

    fn refusal_entry(&self, scope: &Scope) -> Option<AuditEntry> {
        Some(scope.entry(Action::Command))
    }
}

impl Fixture {
    async fn next_request(&self) -> Approval {
        let (filter, timeout) = (ApprovalFilter::default(), Duration::from_secs(30));
        let next = self.approvals.next(&self.caller, &filter, timeout);
        next.await.unwrap().unwrap()
    }

    /// Whether the work was admitted as shown, after this decision on it.
    async fn decide_on(&self, work: Sample, decision: Decision) -> Result<bool, Error> {
        let scope = self.scope().await;
        let deciding = async {
            let Approval { id, digest, .. } = self.next_request().await;
            let request = DecisionRequest {
                decision,
                digest,
                reason: None,
                confirm: None,
            };
            let decided = (self.approvals).decide(&self.caller, None, id.as_str(), request);
            decided.await.unwrap();
        };
        let (admitted, ()) =
            tokio::join!(self.runs.admission.admit_now(&scope, work, None), deciding);
        admitted.map(|admitted| admitted.was_shown())
    }

    async fn refusals(&self) -> Vec<Option<Status>> {
        let entries = self.entries(Action::Command).await;
        entries.iter().map(|entry| entry.status).collect()
    }
}

#[tokio::test]
async fn what_is_allowed_passes_unasked_and_what_fails_is_audited() {
    let it = Fixture::new().await;
    let (gate, scope) = (&it.runs.admission, it.scope().await);
    let allowed = gate.admit_now(&scope, Sample::Allowed, None).await;
    assert!(!allowed.unwrap().was_shown());
    assert_eq!(it.refusals().await, []);
    assert!(
        gate.admit_now(&scope, Sample::Forbidden, None)
            .await
            .is_err()
    );
    assert_eq!(it.refusals().await, [Some(Status::Error)]);
}

#[tokio::test]
async fn an_approval_counts_once_and_a_denial_is_audited() {
    let it = Fixture::new().await;
    assert!(
        it.decide_on(Sample::Asking(1), Decision::Approve)
            .await
            .unwrap()
    );
    let again = it.decide_on(Sample::Asking(1), Decision::Deny).await;
    assert!(matches!(again, Err(Error::Denied(None))));
    assert_eq!(it.refusals().await, [Some(Status::Rejected)]);
}

#[tokio::test]
async fn an_earlier_request_holds_only_for_what_was_shown() {
    let it = Fixture::new().await;
    let (gate, scope) = (&it.runs.admission, it.scope().await);
    let earlier = scope.request_for(Subject::Plan { plan: 1.into() });
    let same = gate.admit(&scope, Sample::Asking(1), Some(&earlier)).await;
    assert_eq!(same.unwrap().request().unwrap().id, earlier.id);
    let other = gate.admit(&scope, Sample::Asking(2), Some(&earlier)).await;
    assert!(matches!(other, Err(Error::Conflict(_))));
}

#[tokio::test]
async fn a_drain_leaves_only_a_resumable_request() {
    let cases = [
        (Some("resume"), ApprovalStatus::Pending),
        (None, ApprovalStatus::Cancelled),
    ];
    for (resume, left) in cases {
        let it = Fixture::new().await;
        let scope = it.scope().await;
        let admitting = it.runs.admission.admit(&scope, Sample::Asking(1), None);
        let mut application = admitting.await.unwrap();
        application.ask(resume).await.unwrap();
        let id = it.next_request().await.id;
        it.shutdown.draining.cancel();
        let decided = application.decided(std::future::pending()).await;
        assert!(matches!(decided, Err(Error::ShuttingDown)));
        let request = it.approvals.get(&it.caller, None, id.as_str()).await;
        assert_eq!(request.unwrap().status, left);
    }
}
