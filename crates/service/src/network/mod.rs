//! Connects a sandbox to the proxy.

use std::collections::BTreeMap;
use std::sync::Arc;

use fumehood_engine::Fittings;
use fumehood_types::Warning;

use crate::scope::Scope;
use crate::{Error, Service};

/// One sandbox's way out. Dropping it closes that.
pub(crate) struct NetworkLink;

/// One run's, command's or start-up script's use of a link.
pub(crate) struct NetworkUse;

impl Service {
    /// Called once for each sandbox, before any code. `allow_network` is that of the session,
    /// or of a run that has a sandbox of its own. `None` where the profile has no network.
    pub(crate) async fn connect_network(
        self: &Arc<Self>,
        _scope: &Scope,
        _fittings: &Fittings,
        _allow_network: Option<bool>,
    ) -> Result<Option<NetworkLink>, Error> {
        Ok(None)
    }
}

impl NetworkLink {
    pub fn env(&self) -> BTreeMap<String, String> {
        BTreeMap::new()
    }

    /// In a session several uses can overlap, and background processes go on between them.
    /// `allow_network` is the run's own, or else the session's.
    pub fn begin(&self, _scope: &Scope, _allow_network: Option<bool>) -> NetworkUse {
        NetworkUse
    }
}

impl NetworkUse {
    /// Returns once its requests are audited, with what the result must say of them.
    pub async fn finish(self) -> Vec<Warning> {
        Vec::new()
    }
}
