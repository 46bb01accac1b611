//! The parts that keep records: access, audit, catalog, cluster, files and lifecycle.

use fumehood_store::BlobKind;
use fumehood_types::{Action, Role, Status};

use super::{ADMIN_KEY, Fixture};
use crate::Error;
use crate::keys::{self, NewKey};

#[tokio::test]
async fn a_key_has_its_own_profiles_and_ends_with_its_links() {
    let it = Fixture::new().await;
    let store = &it.runs.store;
    let wanted = NewKey {
        name: "narrow".into(),
        tenant: "default".into(),
        roles: vec![Role::Run],
        profiles: Some(vec!["strict".into()]),
    };
    let (key, secret) = keys::create(store, wanted).await.unwrap();
    let caller = it.access.authenticate(&secret).await.unwrap();
    let reports = it.catalog.profile_reports(&caller);
    assert_eq!(
        reports.iter().map(|it| &*it.name).collect::<Vec<_>>(),
        ["strict"]
    );
    assert!(matches!(
        it.catalog.choose(&caller, None, None).await,
        Err(Error::Forbidden(_))
    ));

    let id = it.upload("ada", "a.csv").await.id;
    let link = (it.files).create_link(&caller, Some("ada"), id.as_str(), BlobKind::Content, None);
    let token = link.await.unwrap().token;
    assert_eq!(it.files.follow_link(&token).await.unwrap().size_bytes, 4);
    keys::revoke(store, &key.id).await.unwrap();
    assert!(matches!(
        it.access.authenticate(&secret).await,
        Err(Error::Unauthorized)
    ));
    assert!(matches!(
        it.files.follow_link(&token).await,
        Err(Error::NotFound(_))
    ));
    assert!(it.access.authenticate(ADMIN_KEY).await.is_ok());
}

#[tokio::test]
async fn an_entry_that_is_dropped_is_recorded_as_cancelled() {
    let it = Fixture::new().await;
    let scope = it.scope().await;
    drop(it.audit.begin(scope.entry(Action::Command)).await.unwrap());
    let never_ran = it.audit.begin(scope.entry(Action::StartupScript)).await;
    never_ran.unwrap().end_with(None).await;
    assert_eq!(
        it.entries(Action::Command).await[0].status,
        Some(Status::Cancelled)
    );
    assert_eq!(
        it.entries(Action::StartupScript).await[0].status,
        Some(Status::Interrupted)
    );
}

#[tokio::test]
async fn a_single_machine_defers_to_nobody_and_knows_who_has_ended() {
    let it = Fixture::new().await;
    let cluster = &it.cluster;
    cluster.defer_to("another").await.unwrap();
    assert!(cluster.is_abandoned("another", || true).await.unwrap());
    assert!(
        !cluster
            .is_abandoned(cluster.instance(), || true)
            .await
            .unwrap()
    );
    assert!(
        cluster
            .is_abandoned(cluster.instance(), || false)
            .await
            .unwrap()
    );
    it.lifecycle.drain(async {}).await;
    assert!(matches!(
        cluster.require_open(false),
        Err(Error::ShuttingDown)
    ));
}

#[tokio::test]
async fn inputs_get_distinct_safe_names_and_only_their_owner_finds_them() {
    let it = Fixture::new().await;
    let files = [
        it.upload("ada", "a b.csv").await,
        it.upload("ada", "a_b.csv").await,
    ];
    let (inputs, _) = it.files.name_inputs(&files, [].into());
    let paths: Vec<_> = inputs.iter().map(|input| &*input.path).collect();
    assert_eq!(paths, ["input/a_b_2.csv", "input/a_b.csv"]);
    let found = it
        .files
        .get(&it.caller, Some("bob"), files[0].id.as_str())
        .await;
    assert!(matches!(found, Err(Error::NotFound(_))));
}

#[tokio::test]
async fn erasing_a_user_takes_their_files_and_no_one_elses() {
    let it = Fixture::new().await;
    let (own, other) = (it.upload("ada", "a").await, it.upload("bob", "b").await);
    it.lifecycle.erase_user(&it.caller, "ada").await.unwrap();
    assert!(
        it.files
            .get(&it.caller, Some("ada"), own.id.as_str())
            .await
            .is_err()
    );
    assert!(
        it.files
            .get(&it.caller, Some("bob"), other.id.as_str())
            .await
            .is_ok()
    );
}
