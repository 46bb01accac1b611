//! The packages that are installed in a session.

use fumehood_types::{InstalledPackage, PackageRequest};

use super::InSession;
use crate::Error;
use crate::packages::{check_request, list_installed};

impl InSession {
    /// Returns all of the session's packages.
    pub async fn install_packages(
        &self,
        request: &PackageRequest,
    ) -> Result<Vec<InstalledPackage>, Error> {
        check_request(request)?;
        let (open, scope) = (self.open().await?, self.scope().await?);
        let installing = open.environment.packages.install(&scope, request);
        let installed = self.shared.ended.run_until_cancelled(installing).await;
        // Its folder goes with a session that has ended, which is then the better explanation.
        if !matches!(installed, Some(Ok(_))) {
            self.require_active()?;
        }
        installed.transpose()?;
        self.save().await?;
        self.packages().await
    }

    /// The template's packages are not among them.
    pub async fn packages(&self) -> Result<Vec<InstalledPackage>, Error> {
        self.fetch_folders().await?;
        let folder = self.sessions.packages_folder(&self.info()).await?;
        Ok(list_installed(folder, &self.profile()?.packages))
    }
}
