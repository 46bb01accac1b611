//! Installs packages for one sandbox.

mod cache;
mod endpoint;
mod folder;
mod host_tools;
mod install;
mod installer;
mod plan;
mod request;
mod route;
mod scanner;
mod shared;
mod sources;
mod tree;

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;

use fumehood_engine::{Engine, Host, SandboxHandle, Slot};
use fumehood_policy::PackageRules;
use fumehood_store::Store;
use fumehood_types::{InstalledPackage, PackageRequest};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use self::folder::PackageFolder;
use self::request::Install;
pub(crate) use self::shared::Installs;
use crate::admission::Admission;
use crate::disk::{Scratch, blocking};
use crate::network::Network;
use crate::scope::Scope;
use crate::shutdown::Shutdown;
use crate::{Error, ServiceSettings};

const ADDRESS: (Ipv4Addr, u16) = (Ipv4Addr::new(127, 0, 0, 127), 3127);

pub(crate) struct Packages {
    pub store: Arc<Store>,
    pub engine: Arc<Engine>,
    pub host: Arc<Host>,
    pub settings: Arc<ServiceSettings>,
    pub shutdown: Arc<Shutdown>,
    pub admission: Arc<Admission>,
    pub network: Arc<Network>,
    pub installs: Installs,
}

/// Takes one sandbox's requests for packages, for as long as that lasts.
pub(crate) struct PackageLink {
    packages: Arc<Packages>,
    /// `None` where nothing can be installed.
    open: Option<(Arc<Endpoint>, AbortOnDropHandle<()>)>,
}

/// What a link shares with the task that serves it.
struct Endpoint {
    packages: Arc<Packages>,
    folder: PackageFolder,
    /// Holds the packages of a sandbox that is no session's.
    _scratch: Option<Scratch>,
    handle: SandboxHandle,
    /// The first is the sandbox itself, for what runs in the background.
    users: Mutex<Vec<Arc<User>>>,
    requests: AtomicU32,
}

/// A run, command or start-up script that is under way.
struct User {
    scope: Scope,
    installed: Mutex<Vec<InstalledPackage>>,
    ended: CancellationToken,
}

/// While this is held, what is typed in the sandbox counts as that run's or command's.
pub(crate) struct PackageUse(Option<(Arc<Endpoint>, Arc<User>)>);

/// Refuses a malformed request, before anything is recorded or anyone is asked.
pub(crate) fn check_request(request: &PackageRequest) -> Result<(), Error> {
    Install::read(request).map(drop)
}

impl Packages {
    /// Called once for each sandbox, before any code.
    pub async fn connect(
        self: &Arc<Self>,
        scope: &Scope,
        handle: &SandboxHandle,
        lasting: Option<PathBuf>,
    ) -> Result<PackageLink, Error> {
        let packages = Arc::clone(self);
        if !scope.profile.packages.allows_installs() {
            return Ok(PackageLink {
                packages,
                open: None,
            });
        }
        let (folder, scratch) = if let Some(folder) = lasting {
            (PackageFolder(folder), None)
        } else {
            let scratch = Scratch::within(self.host.scratch())?;
            (PackageFolder(scratch.path().to_owned()), Some(scratch))
        };
        let (opening, asker) = (folder.clone(), scope.clone());
        blocking(move || opening.open(&asker.profile.packages, &asker.template)).await?;
        handle.attach(Slot::Packages, &folder.0).await?;
        let listener = handle.listen(SocketAddr::from(ADDRESS)).await?;
        let endpoint = Arc::new(Endpoint {
            packages: Arc::clone(&packages),
            folder,
            _scratch: scratch,
            handle: handle.clone(),
            users: Mutex::new(vec![User::new(scope)]),
            requests: AtomicU32::new(0),
        });
        let serving = AbortOnDropHandle::new(tokio::spawn(endpoint::serve(
            Arc::clone(&endpoint),
            listener,
        )));
        Ok(PackageLink {
            packages,
            open: Some((endpoint, serving)),
        })
    }
}

impl PackageLink {
    /// For `packages` in a request, before its code starts. Returns what is new.
    pub async fn install(
        &self,
        scope: &Scope,
        request: &PackageRequest,
    ) -> Result<Vec<InstalledPackage>, Error> {
        let folder = self
            .open
            .as_ref()
            .map(|(endpoint, _)| endpoint.folder.clone());
        let wanted = Install {
            folder,
            ..Install::read(request)?
        };
        let admitted = self
            .packages
            .admission
            .admit_now(scope, wanted, None)
            .await?;
        self.packages.install(&admitted).await
    }

    pub fn begin(&self, scope: &Scope) -> PackageUse {
        PackageUse(self.open.as_ref().map(|(endpoint, _)| {
            let user = User::new(scope);
            endpoint.users.lock().push(Arc::clone(&user));
            (Arc::clone(endpoint), user)
        }))
    }
}

impl Endpoint {
    /// A connection does not say which process made it, so the latest to begin is taken.
    fn current_user(&self) -> Arc<User> {
        Arc::clone(
            self.users
                .lock()
                .last()
                .expect("the sandbox itself is always there"),
        )
    }
}

impl User {
    fn new(scope: &Scope) -> Arc<Self> {
        Arc::new(Self {
            scope: scope.clone(),
            installed: Mutex::default(),
            ended: CancellationToken::new(),
        })
    }
}

impl PackageUse {
    /// What was installed meanwhile.
    pub fn finish(self) -> Vec<InstalledPackage> {
        self.0
            .as_ref()
            .map(|(_, user)| user.installed.lock().clone())
            .unwrap_or_default()
    }
}

impl Drop for PackageUse {
    fn drop(&mut self) {
        if let Some((endpoint, user)) = &self.0 {
            endpoint
                .users
                .lock()
                .retain(|other| !Arc::ptr_eq(other, user));
            user.ended.cancel();
        }
    }
}

/// What was installed in a session's folder, as far as its profile still allows that.
pub(crate) fn list_installed(folder: PathBuf, rules: &PackageRules) -> Vec<InstalledPackage> {
    PackageFolder(folder).list(rules)
}
