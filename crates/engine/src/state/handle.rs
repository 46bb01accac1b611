//! What the supervisor can add to a sandbox that already exists.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::path::Path;
use std::sync::{Arc, Weak};

use tokio::net::TcpListener;

use super::SandboxState;
use crate::Slot;
use crate::backend::Access;
use crate::error::{Error, blocking};

/// Holding this does not keep the sandbox alive.
#[derive(Clone)]
pub struct SandboxHandle(Weak<SandboxState>);

impl SandboxHandle {
    pub(crate) fn of(sandbox: &Arc<SandboxState>) -> Self {
        Self(Arc::downgrade(sandbox))
    }

    /// Listens on the sandbox's own loopback, where only its code can connect.
    pub async fn listen(&self, address: SocketAddr) -> Result<TcpListener, Error> {
        let sandbox = self.0.upgrade().ok_or(Error::Ended)?;
        blocking(move || sandbox.listen(address)).await
    }

    /// `folder` must be readable by everyone. Later changes in it show in the sandbox.
    pub async fn attach(&self, slot: Slot, folder: &Path) -> Result<(), Error> {
        let sandbox = self.0.upgrade().ok_or(Error::Ended)?;
        let folder = folder.to_owned();
        let access = Access {
            writable: false,
            executable: true,
        };
        blocking(move || sandbox.attach(&folder, None, slot.path(), access)).await
    }

    pub fn freeze(&self) -> Frozen {
        if let Some(sandbox) = self.0.upgrade() {
            sandbox.freezer.hold(&*sandbox.enclosure);
        }
        Frozen(Weak::clone(&self.0))
    }

    /// Tells `notice` each time that the sandbox is found frozen, and then thawed.
    pub async fn follow_freezes(&self, notice: impl Fn(bool)) -> Infallible {
        let Some(freezer) = self.0.upgrade().map(|it| Arc::clone(&it.freezer)) else {
            return std::future::pending().await;
        };
        loop {
            for is_frozen in [true, false] {
                freezer.wait_until(is_frozen).await;
                notice(is_frozen);
            }
        }
    }
}

/// The sandbox goes on when the last of these is dropped.
pub struct Frozen(Weak<SandboxState>);

impl Drop for Frozen {
    fn drop(&mut self) {
        if let Some(sandbox) = self.0.upgrade() {
            sandbox.freezer.release(&*sandbox.enclosure);
        }
    }
}
