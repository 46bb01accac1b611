//! Runs admitted code in a sandbox, with what its profile adds: variables, a way out, and packages.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fumehood_engine::{
    Command, CommandSpec, Context, MainCall, Mount, Outcome, Output, Outputs, RunSpec, Sandbox,
    SandboxHandle, Session, Tools,
};
use fumehood_policy::Profile;
use fumehood_types::{InstalledPackage, Language, ToMessage, Warning, err, msg};
use futures_util::future::OptionFuture;
use tokio_util::sync::CancellationToken;

use crate::Error;
use crate::admission::{Admitted, Code, CodeKind};
use crate::network::{Network, NetworkLink, NetworkUse};
use crate::packages::{PackageLink, PackageUse, Packages};
use crate::scope::Scope;

pub(crate) struct Executor {
    pub network: Arc<Network>,
    pub packages: Arc<Packages>,
}

/// What a profile adds to one sandbox. It lasts as long as that does.
pub(crate) struct Environment {
    pub network: Option<NetworkLink>,
    pub packages: PackageLink,
    /// A request's own variables go on top of these.
    pub env: BTreeMap<String, String>,
}

/// One run's, command's or start-up script's use of an environment.
pub(crate) struct EnvironmentUse {
    network: Option<NetworkUse>,
    packages: PackageUse,
}

pub(crate) enum Place<'a> {
    Own(&'a mut Sandbox),
    Context(&'a mut Context),
}

/// How running code is followed, stopped and answered.
pub(crate) struct Hooks<'a> {
    pub listener: &'a (dyn Fn(Output) + Sync),
    pub cancel: &'a CancellationToken,
    pub tools: Option<&'a dyn Tools>,
}

pub(crate) struct Executed {
    pub outcome: Outcome,
    pub outputs: Outputs,
    pub packages: Vec<InstalledPackage>,
}

impl Executor {
    /// Called once for each sandbox, before any code. Packages go in `lasting`, if it has such a folder.
    pub async fn connect(
        &self,
        scope: &Scope,
        sandbox: &SandboxHandle,
        allow_network: Option<bool>,
        lasting: Option<PathBuf>,
    ) -> Result<Environment, Error> {
        let network = self.network.connect(scope, sandbox, allow_network).await?;
        let packages = self.packages.connect(scope, sandbox, lasting).await?;
        let mut env = scope.profile.env.clone();
        env.extend(network.iter().flat_map(NetworkLink::env));
        Ok(Environment {
            network,
            packages,
            env,
        })
    }
}

impl Environment {
    pub async fn run(
        &self,
        code: &Admitted<Code>,
        place: Place<'_>,
        hooks: Hooks<'_>,
    ) -> Result<Executed, Error> {
        let scope = code.scope();
        let mut packages = Vec::new();
        if let Some(wanted) = &code.packages {
            let installing = self.packages.install(scope, wanted);
            let installed = hooks.cancel.run_until_cancelled(installing).await;
            packages = installed.ok_or(Error::Cancelled)??;
        }
        let mut env = match place {
            Place::Own(_) => self.env.clone(),
            // A session's contexts have these already.
            Place::Context(_) => BTreeMap::new(),
        };
        env.extend(own_variables(code));
        let main = match &code.kind {
            CodeKind::Main(variables) => Some(variables),
            _ => None,
        };
        let imports = main.map(|_| scope.profile.code.imports_in_force(Language::Javascript));
        let spec = RunSpec {
            code: &code.source,
            language: code.language,
            env: &env,
            limits: &code.limits,
            listener: hooks.listener,
            cancel: hooks.cancel,
            tools: hooks.tools,
            main: main
                .zip(imports.as_ref())
                .map(|(variables, imports)| MainCall {
                    variables,
                    allowed_imports: &imports.allowed,
                    blocked_imports: &imports.blocked,
                }),
        };
        let usage = self.begin(code);
        let (mut outcome, outputs) = match place {
            Place::Own(sandbox) => (sandbox.run(&spec).await?, sandbox.list_outputs()),
            Place::Context(context) => (context.run(&spec).await?, context.list_outputs()),
        };
        let (warnings, typed) = usage.finish().await;
        outcome.warnings.extend(warnings);
        packages.extend(typed);
        Ok(Executed {
            outcome,
            outputs,
            packages,
        })
    }

    pub async fn start_command(
        &self,
        code: &Admitted<Code>,
        sandbox: &Session,
    ) -> Result<(Arc<Command>, EnvironmentUse), Error> {
        let CodeKind::Command(launch) = &code.kind else {
            unreachable!("only a command is started as one");
        };
        let spec = CommandSpec {
            argv: launch.argv.clone(),
            env: own_variables(code).collect(),
            cwd: launch.cwd.clone(),
            has_stdin: launch.has_stdin,
            terminal: launch.terminal,
            timeout: launch.timeout,
        };
        let usage = self.begin(code);
        Ok((sandbox.start_command(spec).await?, usage))
    }

    fn begin(&self, code: &Admitted<Code>) -> EnvironmentUse {
        let network = self.network.as_ref();
        EnvironmentUse {
            network: network.map(|link| link.begin(code.scope(), code.allow_network)),
            packages: self.packages.begin(code.scope()),
        }
    }
}

impl EnvironmentUse {
    pub async fn finish(self) -> (Vec<Warning>, Vec<InstalledPackage>) {
        let packages = self.packages.finish();
        let warnings = OptionFuture::from(self.network.map(NetworkUse::finish));
        (warnings.await.unwrap_or_default(), packages)
    }
}

fn own_variables(code: &Code) -> impl Iterator<Item = (String, String)> {
    code.sandbox_env.clone().into_iter().chain(code.env.clone())
}

pub(crate) fn host_mounts(profile: &Profile) -> Vec<Mount> {
    let mounts = profile.mounts.iter();
    mounts
        .map(|(name, mount)| Mount {
            name: name.clone(),
            source: mount.source.clone(),
            writable: mount.writable,
        })
        .collect()
}

/// A mount must be a folder, and must not show one caller the files of all the others.
pub(crate) fn check_host_mounts(profile: &Profile, data_dir: &Path) -> Result<(), Error> {
    for (name, mount) in &profile.mounts {
        let problem = match mount.source.canonicalize() {
            Err(error) => error.to_message(),
            Ok(source) if !source.is_dir() => msg!("setting-not-a-folder"),
            Ok(source) if data_dir.starts_with(&source) || source.starts_with(data_dir) => {
                msg!("setting-overlaps-data")
            }
            Ok(_) => continue,
        };
        return err!(
            Invalid,
            "setting-mount-unusable",
            profile = profile.name,
            name,
            problem
        );
    }
    Ok(())
}
