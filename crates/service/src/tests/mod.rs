//! Each part on a real store. No sandbox starts here: the black-box suite covers what runs in one.

mod gate;
mod records;
mod work;

use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, LazyLock};

use fumehood_engine::{Engine, EngineSettings, Host, HostSettings};
use fumehood_policy::Profiles;
use fumehood_store::{AuditFilter, Paging, Store};
use fumehood_template::{Depth, Template, Templates};
use fumehood_types::{Action, AuditEntry, HostCheck, StoredFile};
use futures_util::future::BoxFuture;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use crate::scope::Scope;
use crate::{Caller, Doctor, OwnAddresses, Parts, Service, ServiceSettings, UploadOptions};

const ADMIN_KEY: &str = "the-administrators-key";
const ALL: Paging = Paging {
    limit: 100,
    cursor: None,
};

/// The black-box suite's own, which is built once.
static TEMPLATE: LazyLock<(Templates, Template)> = LazyLock::new(|| {
    let usual = concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/test-cache");
    let variable = |name| std::env::var_os(name).map(PathBuf::from);
    let templates = Templates {
        cache_dir: variable("FUMEHOOD_CACHE_DIR").unwrap_or_else(|| usual.into()),
        python: variable("FUMEHOOD_PYTHON"),
        wheel_dir: variable("FUMEHOOD_WHEEL_DIR"),
        depth: Depth::Quick,
    };
    let template = templates.ensure_default(&drop, &AtomicBool::new(false));
    (templates, template.unwrap())
});

struct NoDoctor;

impl Doctor for NoDoctor {
    fn examine<'a>(
        &'a self,
        _: &'a Host,
        _: &'a Engine,
        _: &'a CancellationToken,
    ) -> BoxFuture<'a, Vec<HostCheck>> {
        Box::pin(async { Vec::new() })
    }
}

struct Fixture {
    service: Arc<Service>,
    caller: Caller,
    _folder: tempfile::TempDir,
}

impl std::ops::Deref for Fixture {
    type Target = Service;

    fn deref(&self) -> &Service {
        &self.service
    }
}

impl Fixture {
    async fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let host = Host::claim(&HostSettings {
            data_dir: folder.path().to_owned(),
            uid_for_root: 65521.try_into().unwrap(),
            use_cgroups: false,
            runsc: "runsc".into(),
        });
        let host = Arc::new(host.unwrap());
        let profiles = json!({"no-shell": {"code": {"allow_shell": false}}});
        let profiles = Profiles::new(&serde_json::from_value(profiles).unwrap()).unwrap();
        let (templates, template) = TEMPLATE.clone();
        let engine = EngineSettings {
            template,
            templates,
            node: None,
            empty_folders: &[],
            pool_size: 0,
            preload: false,
            usual_limits: profiles.standard().limits.defaults,
            usual_isolation: profiles.standard().restrictions.isolation,
        };
        let service = Service::start(Parts {
            engine: Engine::start(Arc::clone(&host), engine).await.unwrap(),
            store: Store::open(folder.path(), false, None).await.unwrap(),
            host,
            profiles,
            settings: ServiceSettings::default(),
            tools: [].into(),
            admin_key: Some(ADMIN_KEY.to_owned()),
            run_key: None,
            own_addresses: OwnAddresses::default(),
            doctor: Box::new(NoDoctor),
        });
        Self {
            service: service.await.unwrap(),
            caller: Caller::command_line(),
            _folder: folder,
        }
    }

    async fn scope(&self) -> Scope {
        let owner = self.caller.act_for(Some("ada")).unwrap();
        let scope = (self.catalog).scope(&self.caller, owner, Some("chat".into()), None, None);
        scope.await.unwrap()
    }

    async fn upload(&self, user: &str, name: &str) -> StoredFile {
        let content = futures_util::stream::iter([Ok("a,b\n".into())]);
        let received = self.files.receive(&self.caller, content).await.unwrap();
        let options = UploadOptions {
            name: name.to_owned(),
            user: Some(user.to_owned()),
            conversation: Some("chat".to_owned()),
        };
        let kept = self.files.keep_upload(&self.caller, received, options);
        kept.await.unwrap()
    }

    /// Newest first, once whatever destructors started has been written.
    async fn entries(&self, action: Action) -> Vec<AuditEntry> {
        while !self.shutdown.tasks.is_empty() {
            tokio::task::yield_now().await;
        }
        let filter = AuditFilter {
            action: Some(action),
            ..AuditFilter::default()
        };
        let page = self.audit.entries(&self.caller, &filter, &ALL);
        page.await.unwrap().items
    }
}
