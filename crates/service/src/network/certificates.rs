//! The server's certificate authority, and the folders that give sandboxes its certificate.

use std::collections::HashMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fumehood_egress::{Authority, Trust};
use fumehood_engine::Host;
use tokio::sync::{Mutex, OnceCell};

use crate::Error;

/// Every authority that code should trust.
pub(super) const BUNDLE: &str = "ca-bundle.pem";
/// Only those that are not public.
pub(super) const ADDITIONS: &str = "ca-extra.pem";

/// Made on first use: most servers have no network rule.
#[derive(Default)]
pub(crate) struct Certificates {
    authority: OnceCell<Arc<Authority>>,
    by_ca_file: Mutex<HashMap<Option<PathBuf>, Trusted>>,
}

#[derive(Clone)]
pub(crate) struct Trusted {
    pub trust: Arc<Trust>,
    /// For `Slot::Network`.
    pub folder: PathBuf,
}

impl Certificates {
    pub async fn trusting(&self, host: &Host, ca_file: Option<&Path>) -> Result<Trusted, Error> {
        let ca_file = ca_file.map(Path::to_owned);
        let mut known = self.by_ca_file.lock().await;
        if let Some(trusted) = known.get(&ca_file) {
            return Ok(trusted.clone());
        }
        let generate = || async { Authority::generate().map(Arc::new) };
        let authority = self.authority.get_or_try_init(generate).await;
        let (authority, file) = (Arc::clone(authority.map_err(internal)?), ca_file.clone());
        let folder = host.scratch().join(format!("certificates-{}", known.len()));
        let preparing = tokio::task::spawn_blocking(move || {
            let trust = Arc::new(Trust::load(authority, file.as_deref()).map_err(internal)?);
            publish(&trust, &folder).map_err(internal)?;
            Ok::<_, Error>(Trusted { trust, folder })
        });
        let trusted = preparing.await.map_err(internal)??;
        known.insert(ca_file, trusted.clone());
        Ok(trusted)
    }
}

/// Whatever the umask: a sandbox may have another user id.
fn publish(trust: &Trust, folder: &Path) -> std::io::Result<()> {
    fs::create_dir_all(folder)?;
    for (name, text) in [(BUNDLE, trust.bundle()), (ADDITIONS, trust.additions())] {
        fs::write(folder.join(name), text)?;
        fs::set_permissions(folder.join(name), Permissions::from_mode(0o644))?;
    }
    fs::set_permissions(folder, Permissions::from_mode(0o755))
}

fn internal(error: impl std::error::Error + Send + Sync + 'static) -> Error {
    Error::Internal(Arc::new(error))
}
