//! The parts that hold work, up to where a sandbox would start.

use fumehood_policy::Contract;
use fumehood_policy::network::Host;
use fumehood_store::Recipe;
use fumehood_types::{Action, AnalysisId, Language, PackageRequest, SessionId, Status};
use serde_json::json;

use super::{ALL, Fixture};
use crate::cluster::{HeldSessions, Loss};
use crate::{Conversation, Error, OwnAddresses, Peer, RunRequest, SessionRequest, ToolChoice};

impl Fixture {
    /// As after a restart, when a session has no sandbox yet.
    fn hold_session(&self, request: serde_json::Value) -> SessionId {
        let request: SessionRequest = serde_json::from_value(request).unwrap();
        let owner = self.caller.act_for(Some("ada")).unwrap();
        let profile = self.access.profiles.standard();
        let (info, recipe, _): (_, Recipe, _) = request.resolve(owner, false, profile).unwrap();
        let id = info.id.clone();
        self.sessions
            .take_in(info, recipe, Loss::Variables("a test".into()));
        id
    }
}

#[tokio::test]
async fn refused_code_is_a_run_on_record_which_a_retry_finds_again() {
    let it = Fixture::new().await;
    let request = RunRequest {
        code: "echo hunter22".into(),
        language: Some(Language::Bash),
        profile: Some("no-shell".into()),
        env: Some([("TOKEN".into(), "hunter22".into())].into()),
        ..RunRequest::default()
    };
    let submit = |request| it.runs.submit(&it.caller, None, request, Some("once"));
    let result = submit(request.clone())
        .await
        .unwrap()
        .finished()
        .await
        .unwrap();
    assert_eq!(result.error.as_ref().unwrap().name, "CodeRefused");
    assert_eq!(
        submit(request).await.unwrap().current().unwrap().id,
        result.id
    );
    assert!(matches!(
        submit(RunRequest::default()).await,
        Err(Error::KeyReused)
    ));
    let [entry] = &it.entries(Action::Run).await[..] else {
        panic!("one run, one entry");
    };
    assert_eq!(entry.status, Some(Status::Rejected));
    assert_eq!(entry.code.as_deref(), Some("echo ***"));
}

#[tokio::test]
async fn sessions_with_volumes_move_together_and_one_in_use_stays() {
    let it = Fixture::new().await;
    for name in ["a", "b"] {
        it.hold_session(json!({"volumes": [{"name": name}]}));
    }
    let (busy, _idle) = (it.hold_session(json!({})), it.hold_session(json!({})));
    let entering = |user| it.sessions.enter(&it.caller, Some(user), busy.as_str());
    assert!(matches!(entering("bob").await, Err(Error::NotFound(_))));
    let in_use = entering("ada").await.unwrap();
    assert!(
        it.health
            .render_metrics(&it.caller)
            .unwrap()
            .contains("fumehood_sessions 4")
    );

    let mut sizes: Vec<_> = (it.sessions.give_up(false).iter())
        .map(|it| it.sessions.len())
        .collect();
    sizes.sort_unstable();
    assert_eq!(sizes, [1, 2]);
    assert!(it.sessions.holds(&busy));
    it.sessions.give_up(true);
    assert!(matches!(in_use.require_active(), Err(Error::ShuttingDown)));
}

#[tokio::test]
async fn ending_a_conversation_without_a_session_makes_none() {
    let it = Fixture::new().await;
    let conversation = Conversation {
        caller: &it.caller,
        user: None,
        id: "chat",
        profile: "standard",
        template: "default",
        is_temporary: false,
    };
    it.conversations
        .require_home(conversation, false)
        .await
        .unwrap();
    it.conversations.end(conversation).await.unwrap();
    let filter = fumehood_store::SessionFilter::default();
    assert!(
        it.sessions
            .list(&it.caller, None, &filter, &ALL)
            .await
            .unwrap()
            .items
            .is_empty()
    );
}

#[tokio::test]
async fn an_analysis_is_ended_only_once_its_work_has_stopped() {
    let it = Fixture::new().await;
    let id = AnalysisId::generate();
    let work = it
        .analyses
        .admit(&it.caller, &id, Some("ada"), "chat", "standard");
    let work = work.await.unwrap();
    it.analyses.end_where(|_, owner| owner.user.is_none()).await;
    assert!(!work.cancel.is_cancelled());
    let working = async {
        work.cancel.cancelled().await;
        drop(work);
    };
    tokio::join!(it.analyses.end_where(|own, _| own == id.as_str()), working);
    assert!(it.shutdown.tasks.is_empty());
}

#[tokio::test]
async fn what_no_code_could_do_is_refused_before_any_worker_starts() {
    let it = Fixture::new().await;
    let profile = it.access.profiles.get(Some("analyst")).unwrap();
    let contract = serde_json::from_value(json!({"required": ["a.exe"]})).unwrap();
    let checked = it
        .checks
        .check_contract(&Contract::new(&contract).unwrap(), profile)
        .await;
    assert!(matches!(checked, Err(Error::Invalid(_))));

    let unknown = [ToolChoice::Registered("absent".into())];
    let found = it.tools.find("default", profile, Some(&unknown)).await;
    assert!(matches!(found, Err(Error::NotFound(_))));

    let wanted = PackageRequest {
        pip: vec!["git+https://example.test/a".into()],
        ..PackageRequest::default()
    };
    assert!(matches!(
        crate::packages::check_request(&wanted),
        Err(Error::Invalid(_))
    ));
}

#[test]
fn no_sandbox_may_reach_a_replica_on_either_of_its_ports() {
    let own = OwnAddresses {
        listening: vec!["127.0.0.1:7878".parse().unwrap()],
        ..OwnAddresses::default()
    };
    let peer = Peer {
        instance: "another".into(),
        address: "127.0.0.2:9000".parse().unwrap(),
    };
    let host = Host::Address(peer.address.ip());
    let barred = own.hosts_and_ports(&[peer]);
    assert!(barred.contains(&(host.clone(), 7878)) && barred.contains(&(host, 9000)));
}
