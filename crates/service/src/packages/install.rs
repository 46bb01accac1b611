//! An install that has been admitted: fetch, judge what came, scan, cache, audit, and show it.

use std::path::{Path, PathBuf};
use std::time::Instant;

use fumehood_policy::Requirement;
use fumehood_types::PackageManager::{self, Npm, Pip};
use fumehood_types::{InstalledPackage, Language, MIB, Message, Status, msg};
use futures_util::future::BoxFuture;

use super::folder::{PackageFolder, Record};
use super::installer::{Delivery, Failure};
use super::plan::InstallPlan;
use super::request::{Install, advice, cannot_install};
use super::sources::Sources;
use super::{Packages, scanner};
use crate::Error;
use crate::admission::Admitted;
use crate::disk::{Scratch, blocking};
use crate::scope::Scope;

/// One manager's share of an install.
struct Part<'a> {
    scope: &'a Scope,
    folder: &'a PackageFolder,
    manager: PackageManager,
    wanted: Vec<Requirement>,
    record: Record,
    /// Where its next folder is put together.
    next: PathBuf,
}

impl Packages {
    /// Returns what is new. Either all of it is installed, or none.
    pub(super) fn install<'a>(
        &'a self,
        request: &'a Admitted<Install>,
    ) -> BoxFuture<'a, Result<Vec<InstalledPackage>, Error>> {
        Box::pin(async move {
            let Some(folder) = request
                .folder
                .as_ref()
                .filter(|_| !request.requirements.is_empty())
            else {
                return Ok(Vec::new());
            };
            let scope = request.scope();
            let installed = self.try_install(scope, folder, request).await;
            if let Err(error) = &installed {
                self.admission
                    .audit_failure(scope, request.entry(scope), error)
                    .await?;
            }
            installed
        })
    }

    async fn try_install(
        &self,
        scope: &Scope,
        folder: &PackageFolder,
        request: &Install,
    ) -> Result<Vec<InstalledPackage>, Error> {
        let turn = self.installs.turn_at(folder).lock_owned().await;
        let (started, scratch) = (Instant::now(), Scratch::within(self.host.scratch())?);
        let (mut new, mut ready) = (Vec::new(), Vec::new());
        let mut total_bytes = 0;
        let mut is_cached = true;
        for manager in [Pip, Npm] {
            let record = folder.record(manager);
            let wanted = request.unmet(scope, manager, &record);
            if wanted.is_empty() {
                total_bytes += record.bytes;
                continue;
            }
            let next = scratch
                .path()
                .join(folder.folder_of(manager).file_name().unwrap_or_default());
            let part = Part {
                scope,
                folder,
                manager,
                wanted,
                record,
                next,
            };
            let (delivery, was_cached) = self.obtain(&part, request.upgrade).await?;
            is_cached &= was_cached;
            for package in delivery.packages.iter().map(|each| &each.package) {
                if !new.contains(package)
                    && part
                        .record
                        .packages
                        .iter()
                        .all(|old| old.package != *package)
                {
                    new.push(package.clone());
                }
            }
            total_bytes += part.complete(delivery).await?;
            ready.push((manager, part.next));
        }
        if ready.is_empty() {
            return Ok(new);
        }
        if total_bytes > u64::from(scope.profile.packages.max_mib) * MIB {
            return Err(too_large(scope, &request.requirements));
        }

        let mut entry = request.entry(scope);
        entry.status = Some(Status::Success);
        entry.details.reason.clone_from(&request.reason);
        entry.details.packages = Some(new.clone());
        entry.details.cached = Some(is_cached);
        entry.details.duration_ms = started.elapsed().as_millis().try_into().ok();
        self.store.add_audit_entry(&entry).await?;

        let folder = folder.clone();
        blocking(move || {
            let _held = (turn, scratch);
            ready
                .iter()
                .try_for_each(|(manager, next)| folder.exchange(*manager, next))
        })
        .await?;
        Ok(new)
    }

    /// Fills `part.next`, and says whether from the cache.
    async fn obtain(&self, part: &Part<'_>, upgrade: bool) -> Result<(Delivery, bool), Error> {
        let Part {
            scope,
            manager,
            wanted,
            record,
            next,
            ..
        } = part;
        if *manager == Npm {
            scope.template.check_language(Language::Javascript)?;
        }
        let (rules, host_tools) = (&scope.profile.packages, self.host_tools().await?);
        let sources = Sources::choose(*manager, rules.of(*manager), &host_tools.settings);
        let plan = InstallPlan::new(scope, *manager, wanted, upgrade, record, sources);
        let key = plan.cache_key(scope, record);
        if let Some(delivery) = self.take_cached(&key, next).await? {
            return Ok((delivery, true));
        }
        let _place = self
            .installs
            .wait_for_place(self.settings.queue.max_wait_seconds.0)
            .await?;
        // Another may have fetched the same meanwhile.
        if let Some(delivery) = self.take_cached(&key, next).await? {
            return Ok((delivery, true));
        }

        let delivery = self
            .run_installer(scope, &plan, host_tools, &part.folder.folder_of(Pip), next)
            .await?
            .map_err(|failure| part.explain(failure))?;
        let refuse = |reason: Message| {
            Error::PackageRefused(msg!(
                "packages-use-another",
                cause = cannot_install(wanted, &reason)
            ))
        };
        for each in &delivery.packages {
            each.exactly()
                .map_or(Ok(()), |chosen| rules.admit(&chosen, each.is_nested))
                .map_err(refuse)?;
        }
        let packages: Vec<_> = delivery.packages.iter().map(|each| &each.package).collect();
        scanner::vet(rules, next, &packages).await.map_err(refuse)?;

        let (cache, files) = (self.installs.cache.clone(), next.clone());
        Ok(blocking(move || {
            cache.put(&key, &files, &delivery);
            Ok((delivery, false))
        })
        .await?)
    }

    async fn take_cached(&self, key: &str, to: &Path) -> Result<Option<Delivery>, Error> {
        let (cache, key, to) = (self.installs.cache.clone(), key.to_owned(), to.to_owned());
        Ok(blocking(move || Ok(cache.take(&key, &to))).await?)
    }
}

impl Part<'_> {
    /// Adds what stays from earlier installs. Returns the size of it all.
    async fn complete(&self, delivery: Delivery) -> Result<u64, Error> {
        let mut record = self.record.clone();
        record.requirements.extend(
            self.wanted
                .iter()
                .map(|each| (each.name.clone(), each.to_string())),
        );
        record.packages.retain(|old| {
            self.manager == Pip
                && delivery
                    .packages
                    .iter()
                    .all(|new| new.package.name != old.package.name)
        });
        record.packages.extend(delivery.packages);
        record
            .packages
            .sort_by_key(|each| (each.package.name.clone(), each.package.version.clone()));
        let (folder, manager, next, template) = (
            self.folder.clone(),
            self.manager,
            self.next.clone(),
            self.scope.template.clone(),
        );
        Ok(
            blocking(move || {
                folder.complete(manager, &next, &delivery.obsolete, record, &template)
            })
            .await?,
        )
    }

    fn explain(&self, failure: Failure) -> Error {
        match failure {
            Failure::TooLarge => too_large(self.scope, &self.wanted),
            Failure::Other(reason) => Error::InstallFailed(cannot_install(&self.wanted, &reason)),
            Failure::Missing(name) => {
                let cause = cannot_install(&self.wanted, msg!("packages-not-found", name));
                let sentences = [cause, advice(self.scope, self.manager, &name, &self.record)];
                Error::InstallFailed(msg!("common-sentences", sentences))
            }
        }
    }
}

fn too_large(scope: &Scope, wanted: &[Requirement]) -> Error {
    let reason = msg!("packages-too-large", mib = scope.profile.packages.max_mib);
    Error::InstallFailed(cannot_install(wanted, &reason))
}
