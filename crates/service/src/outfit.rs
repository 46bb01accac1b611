//! What a profile adds to a sandbox: its variables, its way out, and its packages.

use std::collections::BTreeMap;
use std::sync::Arc;

use fumehood_engine::Fittings;
use fumehood_types::{InstalledPackage, Warning};
use futures_util::future::OptionFuture;

use crate::network::{NetworkLink, NetworkUse};
use crate::packages::{PackageDesk, PackageUse};
use crate::scope::Scope;
use crate::{Error, Service};

/// Lasts as long as its sandbox.
pub(crate) struct Outfit {
    pub network: Option<NetworkLink>,
    pub packages: PackageDesk,
    /// A request's own variables go on top of these.
    pub env: BTreeMap<String, String>,
}

/// One run's, command's or start-up script's use of an outfit.
pub(crate) struct OutfitUse {
    network: Option<NetworkUse>,
    packages: PackageUse,
}

impl Outfit {
    pub fn begin(&self, scope: &Scope, allow_network: Option<bool>) -> OutfitUse {
        OutfitUse {
            network: self
                .network
                .as_ref()
                .map(|link| link.begin(scope, allow_network)),
            packages: self.packages.begin(scope),
        }
    }
}

impl OutfitUse {
    pub async fn finish(self) -> (Vec<Warning>, Vec<InstalledPackage>) {
        let packages = self.packages.finish();
        (
            OptionFuture::from(self.network.map(NetworkUse::finish))
                .await
                .unwrap_or_default(),
            packages,
        )
    }
}

impl Service {
    pub(crate) async fn outfit(
        self: &Arc<Self>,
        scope: &Scope,
        fittings: &Fittings,
        allow_network: Option<bool>,
    ) -> Result<Outfit, Error> {
        let network = self.connect_network(scope, fittings, allow_network).await?;
        let packages = self.offer_packages(scope, fittings).await?;
        let mut env = scope.profile.env.clone();
        env.extend(network.iter().flat_map(NetworkLink::env));
        Ok(Outfit {
            network,
            packages,
            env,
        })
    }
}
