//! `fumehood doctor`: checks each layer by using it, and says how to fix what is missing.

mod advice;
mod probes;
mod serving;
mod templates;

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use fumehood_engine::{Engine, EngineSettings, Host};
use fumehood_jail::{ContainerSpec, Identity, Jail, RootSpec, SyscallPolicy};
use fumehood_policy::LimitRules;
use fumehood_types::{
    CheckStatus as Verdict, HostCheck as Check, HostReport, Isolation, MIB, Message, ToMessage, msg,
};
use tokio_util::sync::CancellationToken;

pub use self::serving::ServersDoctor;
use crate::settings::Settings;
use crate::terminal::{localised, print};
use crate::{startup, template};

/// Per-namespace process counts, which the fallback limits need, came with this release.
const OLDEST_KERNEL: (u32, u32) = (5, 14);

#[derive(clap::Args)]
pub struct Options {
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
}

pub async fn command(options: &Options, settings: &Settings) -> anyhow::Result<ExitCode> {
    let stop = startup::stop_on_signal()?;
    let host = startup::claim_host(settings)?;
    let mut checks = outside(&host, settings.sandbox.host_uid);
    if checks[1].status == Verdict::Ok {
        checks.extend(inside_sandboxes(host, settings, &stop).await);
    }
    anyhow::ensure!(!stop.is_cancelled(), msg!("cli-interrupted"));

    let report = HostReport::new(checks);
    if options.json {
        print(serde_json::to_string_pretty(&report)?);
    } else {
        report.checks.iter().for_each(show);
        print(if report.ok {
            msg!("doctor-ok")
        } else {
            msg!("doctor-not-ok")
        });
    }
    Ok(ExitCode::from(u8::from(!report.ok)))
}

fn outside(host: &Host, host_uid: NonZeroU32) -> Vec<Check> {
    vec![
        kernel(),
        namespaces(host_uid),
        cgroups(host),
        workspace_limit(host),
    ]
}

fn show(check: &Check) {
    let label = match check.status {
        Verdict::Ok => "ok",
        Verdict::Warning => "warning",
        Verdict::Failed => "FAILED",
    };
    let name = check.name;
    let detail = check.to_message();
    print(format_args!("{label:8} {name:14} {detail}"));
    let fix = check.fix().map(localised);
    for line in fix.iter().flat_map(|fix| fix.lines()) {
        print(format_args!("{:23} {line}", ""));
    }
}

fn kernel() -> Check {
    let release = rustix::system::uname()
        .release()
        .to_string_lossy()
        .into_owned();
    let mut numbers = release
        .split(|c: char| !c.is_ascii_digit())
        .map(|part| part.parse().unwrap_or(0));
    if (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0)) >= OLDEST_KERNEL {
        Check::ok("kernel", format!("Linux {release}"))
    } else {
        Check::not_ok(
            "kernel",
            Verdict::Failed,
            msg!("doctor-old-kernel", release),
            msg!("doctor-fix-kernel"),
        )
    }
}

/// An empty jail with one container needs no template, and takes every privileged step.
fn namespaces(host_uid: NonZeroU32) -> Check {
    let jail = Jail::start(RootSpec::default(), Identity::choose(host_uid));
    let spec = ContainerSpec {
        disk_bytes: MIB,
        syscalls: SyscallPolicy::default(),
        restrictions: fumehood_types::Restrictions::default(),
    };
    match jail.and_then(|jail| jail.create_container(spec).map(drop)) {
        Ok(()) => Check::ok("namespaces", msg!("doctor-namespaces")),
        Err(error) => {
            let fix = advice::for_namespaces(&error.to_string(), &|path| {
                std::fs::read_to_string(path).ok()
            });
            Check::not_ok("namespaces", Verdict::Failed, error.to_string(), fix)
        }
    }
}

fn cgroups(host: &Host) -> Check {
    let enforcement = host.enforcement();
    match enforcement.cgroups {
        Ok(version) if enforcement.cpu_controller => {
            Check::ok("cgroups", format!("cgroup v{version}"))
        }
        Ok(version) => {
            let detail = msg!("doctor-no-cpu-controller", version);
            Check::not_ok("cgroups", Verdict::Warning, detail, advice::CPU_CONTROLLER)
        }
        Err(reason) => Check::not_ok(
            "cgroups",
            Verdict::Warning,
            msg!("doctor-no-cgroups", reason),
            advice::CGROUPS,
        ),
    }
}

/// Polling is the usual case, so it is reported without being a warning.
fn workspace_limit(host: &Host) -> Check {
    Check::ok(
        "workspace_limit",
        if host.enforcement().workspace_quotas {
            msg!("doctor-quota")
        } else {
            msg!("doctor-no-quota")
        },
    )
}

async fn inside_sandboxes(
    host: Arc<Host>,
    settings: &Settings,
    stop: &CancellationToken,
) -> Vec<Check> {
    let found = async {
        anyhow::Ok((
            settings.profiles()?.use_gvisor(),
            settings.templates()?,
            template::ensure(settings, fumehood_engine::Depth::Full, stop).await?,
        ))
    };
    let (uses_gvisor, templates, template) = match found.await {
        Ok(found) => found,
        Err(error) => return failed(format!("{error:#}")),
    };
    let node = crate::node::find(settings);
    let settings = EngineSettings {
        template,
        templates,
        node: node.clone().ok(),
        pool_size: 0,
        preload: false,
        usual_limits: LimitRules::STANDARD.defaults,
        usual_isolation: Isolation::default(),
        empty_folders: &[],
    };
    match Engine::start(Arc::clone(&host), settings).await {
        Ok(engine) => probe(&host, &engine, &node, uses_gvisor, stop).await,
        Err(error) => failed(&error),
    }
}

async fn probe(
    host: &Host,
    engine: &Engine,
    node: &Result<PathBuf, Message>,
    uses_gvisor: bool,
    stop: &CancellationToken,
) -> Vec<Check> {
    let probed = async {
        let has_landlock = host.enforcement().landlock_version.is_some();
        let mut checks = vec![templates::check(engine).await?];
        checks.extend(probes::run_all(engine, has_landlock, stop).await?);
        checks.push(match node {
            Ok(_) => probes::node(engine, stop).await?,
            Err(reason) => Check::not_ok("node", Verdict::Warning, reason, advice::NODE),
        });
        if uses_gvisor {
            checks.push(probes::gvisor(host, engine, stop).await);
        }
        Ok::<_, fumehood_engine::Error>(checks)
    };
    probed.await.unwrap_or_else(|error| failed(&error))
}

fn failed(detail: impl Into<Message>) -> Vec<Check> {
    vec![Check::not_ok(
        "template",
        Verdict::Failed,
        detail,
        advice::TEMPLATE,
    )]
}
