//! This host's uv and index settings, which are looked up on the first install.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::sync::atomic::AtomicBool;

use fumehood_template::Installer;
use fumehood_types::msg;

use super::Packages;
use super::tree::link_file;
use crate::Error;
use crate::disk::{Scratch, blocking};

pub(super) struct HostTools {
    pub settings: Installer,
    /// Holds uv alone, since the folder that it came from may hold anything.
    pub folder: Scratch,
}

impl Packages {
    pub(super) async fn host_tools(&self) -> Result<&HostTools, Error> {
        let find = || {
            let (templates, scratch) = (
                self.engine.settings.templates.clone(),
                self.host.scratch().to_owned(),
            );
            blocking(move || {
                let settings = templates
                    .installer(&AtomicBool::new(false))
                    .map_err(io::Error::other)?;
                let folder = Scratch::within(&scratch)?;
                let uv = folder.path().join("uv");
                if fs::metadata(&settings.uv)?.permissions().mode() & 0o005 == 0o005 {
                    link_file(&settings.uv, &uv)?;
                } else {
                    fs::copy(&settings.uv, &uv)?;
                    fs::set_permissions(&uv, Permissions::from_mode(0o755))?;
                }
                Ok(HostTools { settings, folder })
            })
        };
        self.installs
            .host_tools
            .get_or_try_init(find)
            .await
            .map_err(|error| {
                tracing::error!(%error, "could not prepare the package installer");
                Error::InstallFailed(msg!("packages-no-installer"))
            })
    }
}
