//! The same checks for a running server, on the engine that it uses.

use std::num::NonZeroU32;
use std::path::PathBuf;

use fumehood_engine::{Engine, Host};
use fumehood_service::Doctor;
use fumehood_types::{HostCheck, Message};
use futures_util::future::BoxFuture;
use tokio_util::sync::CancellationToken;

pub struct ServersDoctor {
    pub host_uid: NonZeroU32,
    pub uses_gvisor: bool,
    pub node: Result<PathBuf, Message>,
}

impl Doctor for ServersDoctor {
    fn examine<'a>(
        &'a self,
        host: &'a Host,
        engine: &'a Engine,
        stop: &'a CancellationToken,
    ) -> BoxFuture<'a, Vec<HostCheck>> {
        Box::pin(async move {
            let mut checks = tokio::task::block_in_place(|| super::outside(host, self.host_uid));
            checks.extend(super::probe(host, engine, &self.node, self.uses_gvisor, stop).await);
            checks
        })
    }
}
