//! A port that only says, to code in the sandbox, that its contexts can be used.

use std::net::Ipv4Addr;
use std::time::Duration;

use fumehood_engine::SandboxHandle;
use tokio_util::task::AbortOnDropHandle;

use crate::Error;

/// Bounds the work that the code can cause.
const PAUSE: Duration = Duration::from_millis(50);

/// Accepts each connection, and closes it.
pub(super) async fn open(handle: SandboxHandle, port: u16) -> Result<AbortOnDropHandle<()>, Error> {
    let listener = handle.listen((Ipv4Addr::LOCALHOST, port).into()).await?;
    Ok(AbortOnDropHandle::new(tokio::spawn(async move {
        loop {
            drop(listener.accept().await);
            tokio::time::sleep(PAUSE).await;
        }
    })))
}
