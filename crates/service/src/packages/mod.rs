//! Installs packages for one sandbox.

mod ask;
mod cache;
mod desk;
mod install;
mod installer;
mod order;
mod route;
mod scanner;
mod shared;
mod sources;
mod stock;
mod toolbox;
mod tree;

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::atomic::AtomicU32;
use std::sync::{Arc, Weak};

use fumehood_engine::{Fittings, Slot};
use fumehood_types::{InstalledPackage, PackageRequest, SessionId};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use self::ask::Ask;
pub use self::shared::InstallSettings;
pub(crate) use self::shared::Installs;
use self::stock::Stock;
use crate::disk::{Scratch, blocking};
use crate::scope::Scope;
use crate::{Error, InSession, Service};

const DESK_ADDRESS: (Ipv4Addr, u16) = (Ipv4Addr::new(127, 0, 0, 127), 3127);

/// Takes one sandbox's requests for packages, for as long as that lasts.
pub(crate) struct PackageDesk {
    service: Weak<Service>,
    /// `None` where nothing can be installed.
    open: Option<(Arc<Counter>, AbortOnDropHandle<()>)>,
}

/// What a desk shares with the task that serves it.
struct Counter {
    service: Weak<Service>,
    stock: Stock,
    /// Holds the stock of a sandbox that is no session's.
    _scratch: Option<Scratch>,
    fittings: Fittings,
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
pub(crate) struct PackageUse(Option<(Arc<Counter>, Arc<User>)>);

/// Refuses a malformed request, before anything is recorded or anyone is asked.
pub(crate) fn check_request(request: &PackageRequest) -> Result<(), Error> {
    Ask::read(request).map(drop)
}

impl Service {
    /// Called once for each sandbox, before any code.
    pub(crate) async fn offer_packages(
        self: &Arc<Self>,
        scope: &Scope,
        fittings: &Fittings,
    ) -> Result<PackageDesk, Error> {
        let service = Arc::downgrade(self);
        if !scope.profile.packages.allows_installs() {
            return Ok(PackageDesk {
                service,
                open: None,
            });
        }
        let (stock, scratch) = if let Some(id) = &scope.session_id {
            (self.stock_of(id).await?, None)
        } else {
            let scratch = Scratch::within(self.host.scratch())?;
            (Stock(scratch.path().to_owned()), Some(scratch))
        };
        let (opening, asker) = (stock.clone(), scope.clone());
        blocking(move || opening.open(&asker.profile.packages, &asker.template)).await?;
        fittings.attach(Slot::Packages, &stock.0).await?;
        let listener = fittings.listen(SocketAddr::from(DESK_ADDRESS)).await?;
        let counter = Arc::new(Counter {
            service: Weak::clone(&service),
            stock,
            _scratch: scratch,
            fittings: fittings.clone(),
            users: Mutex::new(vec![User::new(scope)]),
            requests: AtomicU32::new(0),
        });
        let serving =
            AbortOnDropHandle::new(tokio::spawn(desk::serve(Arc::clone(&counter), listener)));
        Ok(PackageDesk {
            service,
            open: Some((counter, serving)),
        })
    }

    async fn stock_of(&self, session: &SessionId) -> Result<Stock, Error> {
        let live = self.sessions.lock().get(session).cloned();
        let live = live.ok_or_else(|| Error::NotFound("the session has ended".into()))?;
        self.fetch_folders(&live).await?;
        Ok(Stock(self.packages_folder(&live.info()).await?))
    }
}

impl PackageDesk {
    /// For `packages` in a request, before its code starts. Returns what is new.
    pub async fn install(
        &self,
        scope: &Scope,
        request: &PackageRequest,
    ) -> Result<Vec<InstalledPackage>, Error> {
        let service = self.service.upgrade().ok_or(Error::ShuttingDown)?;
        let stock = self.open.as_ref().map(|(counter, _)| &counter.stock);
        let cleared = service
            .clear(scope, stock, &Ask::read(request)?, None)
            .await?;
        match stock {
            Some(stock) => service.install(scope, stock, &cleared).await,
            None => Ok(Vec::new()),
        }
    }

    pub fn begin(&self, scope: &Scope) -> PackageUse {
        PackageUse(self.open.as_ref().map(|(counter, _)| {
            let user = User::new(scope);
            counter.users.lock().push(Arc::clone(&user));
            (Arc::clone(counter), user)
        }))
    }
}

impl Counter {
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
        if let Some((counter, user)) = &self.0 {
            counter
                .users
                .lock()
                .retain(|other| !Arc::ptr_eq(other, user));
            user.ended.cancel();
        }
    }
}

impl InSession {
    /// Returns all of the session's packages.
    pub async fn install_packages(
        &self,
        request: &PackageRequest,
    ) -> Result<Vec<InstalledPackage>, Error> {
        check_request(request)?;
        let (open, scope) = (self.open().await?, self.scope().await?);
        let installed = self
            .ended
            .run_until_cancelled(open.outfit.packages.install(&scope, request))
            .await;
        // Its folder goes with a session that has ended, which is then the better explanation.
        if !matches!(installed, Some(Ok(_))) {
            self.require_active()?;
        }
        installed.transpose()?;
        self.service.save(self).await?;
        self.packages().await
    }

    /// What was installed in the session. The template's packages are not among them.
    pub async fn packages(&self) -> Result<Vec<InstalledPackage>, Error> {
        Ok(self
            .service
            .stock_of(&self.id)
            .await?
            .list(&self.profile()?.packages))
    }
}
