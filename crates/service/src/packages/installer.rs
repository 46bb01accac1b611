//! Runs uv or npm in a sandbox that has nothing of any user's, and takes out what it made.

use std::path::{Path, PathBuf};

use fumehood_engine::{Mount, Outcome, RunSpec, SandboxSpec, Unfit};
use fumehood_policy::{LimitRules, PackageRules, Requirement};
use fumehood_types::PackageManager::Pip;
use fumehood_types::{
    InstalledPackage, Language, LimitName, Limits, MIB, Message, Restrictions, Status, ToMessage,
    Warning, msg,
};
use futures_util::future::OptionFuture;
use serde::{Deserialize, Serialize};

use super::folder::Installed;
use super::host_tools::HostTools;
use super::plan::InstallPlan;
use super::{Packages, route};
use crate::Error;
use crate::network::{NetworkLink, NetworkUse};
use crate::scope::Scope;

const MAX_PACKAGES: usize = 5000;
const MAX_EXPLANATION_CHARACTERS: usize = 1100;

/// What an install brought, apart from the files.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Delivery {
    pub packages: Vec<Installed>,
    /// Files of the versions that it replaces. They are only ever compared with other paths.
    pub obsolete: Vec<PathBuf>,
}

pub(super) enum Failure {
    /// No source has the package of this name.
    Missing(String),
    TooLarge,
    /// A clause that says why.
    Other(Message),
}

/// The installer's own account, which a build script could have written.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Report {
    packages: Vec<Reported>,
    obsolete: Vec<PathBuf>,
    failure: Option<String>,
    missing: Option<String>,
    is_full: bool,
}

#[derive(Deserialize)]
struct Reported {
    name: String,
    version: String,
    #[serde(default)]
    is_nested: bool,
}

impl Packages {
    /// Fills the new folder `to`. `earlier` holds the asking sandbox's Python packages.
    pub(super) async fn run_installer(
        &self,
        scope: &Scope,
        plan: &InstallPlan,
        host_tools: &HostTools,
        earlier: &Path,
        to: &Path,
    ) -> Result<Result<Delivery, Failure>, Error> {
        let rules = &scope.profile.packages;
        // One that held the data folder would show it to build scripts.
        let is_usable = |folder: &&PathBuf| {
            folder
                .canonicalize()
                .is_ok_and(|folder| folder.is_dir() && !self.host.data_dir.starts_with(folder))
        };
        if let Some(folder) = plan
            .sources
            .folders
            .iter()
            .find(|folder| !is_usable(folder))
        {
            tracing::error!(?folder, "a wheel folder is missing, or holds data_dir");
            return Ok(Err(Failure::Other(msg!("packages-wheel-folder"))));
        }
        let limits = limits(rules);
        let spec = SandboxSpec {
            template: &scope.template,
            language: Language::Python,
            code: "",
            limits: &limits,
            restrictions: Restrictions {
                isolation: scope.profile.restrictions.isolation,
                ..Restrictions::default()
            },
        };
        let mut sandbox = self.engine.acquire(spec).await?;
        if plan.manager == Pip {
            let wheels = plan
                .sources
                .folders
                .iter()
                .enumerate()
                .map(|(index, folder)| (InstallPlan::wheel_folder(index), folder.as_path()));
            let folders = [
                ("tools".to_owned(), host_tools.folder.path()),
                ("earlier".to_owned(), earlier),
            ]
            .into_iter()
            .chain(wheels);
            let mounts = folders.map(|(name, source)| Mount {
                name,
                source: source.to_owned(),
                writable: false,
            });
            sandbox.attach(Vec::new(), mounts.collect()).await?;
        }
        let link = self
            .network
            .connect(
                &route::installers_scope(scope, plan),
                &sandbox.handle(),
                None,
            )
            .await?;
        let network = link.as_ref().map(|link| link.begin(scope, None));

        // A JSON string is a Python string too.
        let text = serde_json::Value::from(plan.for_installer().to_string());
        let code = format!("from fumehood_guest.packages import installer\ninstaller.main({text})");
        let mut env = link.as_ref().map(NetworkLink::env).unwrap_or_default();
        // A mirror may be on the host's loopback, and npm knows about proxies without help.
        env.retain(|name, _| !name.eq_ignore_ascii_case("NO_PROXY") && name != "NODE_OPTIONS");
        let spec = RunSpec {
            code: &code,
            language: Language::Python,
            env: &env,
            limits: &limits,
            listener: &drop,
            cancel: &self.shutdown.interrupting,
            tools: None,
            main: None,
        };
        let outcome = sandbox.run(&spec).await?;
        let refusals = OptionFuture::from(network.map(NetworkUse::finish))
            .await
            .unwrap_or_default();
        if outcome.status == Status::Cancelled {
            return Err(Error::ShuttingDown);
        }
        let delivery = match read_report(outcome, rules)
            .and_then(|report| check_report(report, plan, refusals.first()))
        {
            Ok(delivery) => delivery,
            Err(failure) => return Ok(Err(failure)),
        };
        Ok(
            match sandbox
                .export("result", to, u64::from(rules.max_mib) * MIB)
                .await?
            {
                Ok(()) => Ok(delivery),
                Err(Unfit::TooLarge) => Err(Failure::TooLarge),
                Err(unfit) => Err(Failure::Other(unfit.to_message())),
            },
        )
    }
}

fn limits(rules: &PackageRules) -> Limits {
    const CPUS: f64 = 2.0;
    Limits {
        timeout_seconds: rules.timeout_seconds,
        cpu_seconds: rules.timeout_seconds * CPUS,
        cpus: CPUS,
        memory_mib: rules.memory_mib,
        // uv starts a thread for each core of the host.
        processes: 1024,
        open_files: 4096,
        // Downloads and unpacked files lie side by side.
        disk_mib: 2 * rules.max_mib + 64,
        output_kib: 16 * 1024,
        ..LimitRules::STANDARD.defaults
    }
}

fn read_report(outcome: Outcome, rules: &PackageRules) -> Result<Report, Failure> {
    let report = outcome
        .value
        .and_then(|value| serde_json::from_str(value.get()).ok());
    match (outcome.limit, report) {
        (Some(LimitName::TimeoutSeconds | LimitName::CpuSeconds), _) => Err(Failure::Other(msg!(
            "packages-timeout",
            seconds = rules.timeout_seconds
        ))),
        (Some(LimitName::MemoryMib), _) => Err(Failure::Other(msg!(
            "packages-out-of-memory",
            mib = rules.memory_mib
        ))),
        (Some(LimitName::DiskMib), _) => Err(Failure::TooLarge),
        (_, Some(report)) => Ok(report),
        (_, None) => {
            let error = outcome
                .error
                .map(|error| format!("{}: {}", error.name, error.message));
            Err(Failure::Other(msg!(
                "packages-installer-failed",
                error = printable(&error.unwrap_or_default())
            )))
        }
    }
}

fn check_report(
    report: Report,
    plan: &InstallPlan,
    refusal: Option<&Warning>,
) -> Result<Delivery, Failure> {
    let manager = plan.manager;
    if let Some(said) = report.failure {
        let missing = report
            .missing
            .and_then(|name| Requirement::parse(manager, &name).ok());
        return Err(match (refusal, missing) {
            _ if report.is_full => Failure::TooLarge,
            (Some(refusal), _) => Failure::Other(msg!(
                "packages-host-refused",
                said = printable(&said),
                refusal
            )),
            (None, Some(missing)) => Failure::Missing(missing.name),
            (None, None) => Failure::Other(printable(&said).into()),
        });
    }
    if report.packages.len() > MAX_PACKAGES {
        let message = msg!("packages-too-many-needed", max = MAX_PACKAGES);
        return Err(Failure::Other(message));
    }
    let check = |reported: &Reported| {
        let chosen = Requirement::exactly(manager, &reported.name, &reported.version)?;
        let (version, source) = (
            chosen.exact_version()?.to_owned(),
            plan.sources.label(&chosen.name),
        );
        let package = InstalledPackage {
            manager,
            name: chosen.name,
            version,
            source,
        };
        Some(Installed {
            package,
            is_nested: reported.is_nested && manager != Pip,
        })
    };
    let packages = report.packages.iter().map(check).collect::<Option<_>>();
    let packages = packages.ok_or_else(|| Failure::Other(msg!("packages-unnamed")))?;
    Ok(Delivery {
        packages,
        obsolete: report.obsolete,
    })
}

fn printable(text: &str) -> String {
    let text = text
        .trim_end_matches(['.', ' '])
        .replace(char::is_control, "");
    format!("{text:.MAX_EXPLANATION_CHARACTERS$}")
}
