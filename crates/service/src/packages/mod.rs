//! Installs packages for one sandbox.

use std::collections::BTreeMap;
use std::sync::Arc;

use fumehood_engine::Fittings;
use fumehood_types::{InstalledPackage, PackageRequest};

use crate::scope::Scope;
use crate::{Error, Service};

/// Takes one sandbox's requests for packages, for as long as that lasts.
pub(crate) struct PackageDesk;

/// While this is held, what is typed in the sandbox counts as that run's or command's.
pub(crate) struct PackageUse;

/// Refuses a malformed request, before anything is recorded or anyone is asked.
pub(crate) fn check_request(_request: &PackageRequest) -> Result<(), Error> {
    Ok(())
}

impl Service {
    /// Called once for each sandbox, before any code, so it must cost nothing where nothing can
    /// be installed. A session's folder is `Service::session_folder`.
    pub(crate) async fn offer_packages(
        self: &Arc<Self>,
        _scope: &Scope,
        _fittings: &Fittings,
    ) -> Result<PackageDesk, Error> {
        Ok(PackageDesk)
    }
}

impl PackageDesk {
    pub fn env(&self) -> BTreeMap<String, String> {
        BTreeMap::new()
    }

    /// For `packages` in a request, before its code starts. Dropped if the run is cancelled.
    pub async fn install(
        &self,
        _scope: &Scope,
        _request: &PackageRequest,
    ) -> Result<Vec<InstalledPackage>, Error> {
        Err(Error::PackageRefused(
            "this profile installs nothing".into(),
        ))
    }

    pub fn begin(&self, _scope: &Scope) -> PackageUse {
        PackageUse
    }
}

impl PackageUse {
    /// What was installed meanwhile.
    pub fn finish(self) -> Vec<InstalledPackage> {
        Vec::new()
    }
}
