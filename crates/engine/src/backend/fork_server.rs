//! A jail's fork servers, started on first use and replaced when they die.

use std::collections::BTreeMap;
use std::io::Read;
use std::os::fd::OwnedFd;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use fumehood_jail::{Channel, Named, Program, container_filter};
use fumehood_template::{MOUNT_POINT, System, Template};
use parking_lot::Mutex;
use rustix::fs::{OFlags, fcntl_setfl};
use rustix::pipe::{PipeFlags, pipe_with};

use super::guest::{GUEST_LIBRARY, GUEST_MOUNT};
use super::jailed::LiveJail;
use super::process::ForkRequest;
use super::runtime::Image;
use crate::error::{Context, Error};
use crate::layout;
use crate::tier::Tier;

/// Forks share a hash seed and an address layout, so a server is retired after either of these.
const MAX_FORKS: u32 = 5000;
const MAX_AGE: Duration = Duration::from_hours(1);
const MAX_ERROR_BYTES: usize = 2000;
/// How long a tier that failed to load is left alone.
const RETRY_AFTER: Duration = Duration::from_mins(1);

pub(super) type ForkServers = [Mutex<TierSlot>; Tier::SERVED.len()];

#[derive(Default)]
pub(super) struct TierSlot {
    server: Option<Arc<ForkServer>>,
    failed_at: Option<Instant>,
}

impl LiveJail {
    /// The tier's fork server or, if its modules will not load, the bare one.
    pub fn fork_server(&self, tier: Tier) -> Result<Arc<ForkServer>, Error> {
        let tier = tier.served_by(&self.image.template);
        let mut slot = self.fork_servers[tier as usize].lock();
        if let Some(server) = slot.server.as_ref().filter(|it| it.channel.is_open()) {
            return Ok(Arc::clone(server));
        }
        if slot.failed_at.is_none_or(|at| at.elapsed() > RETRY_AFTER) {
            match self.start_fork_server(tier) {
                Ok(server) => return Ok(Arc::clone(slot.server.insert(server))),
                Err(error) if tier == Tier::Bare || !self.jail.is_alive() => return Err(error),
                Err(error) => {
                    let template = &self.image.template.name;
                    tracing::warn!(template, ?tier, %error, "could not preload libraries; runs will import them");
                    slot.failed_at = Some(Instant::now());
                }
            }
        }
        drop(slot);
        self.fork_server(Tier::Bare)
    }

    /// Replaces each fork server that has served its time. The old one serves until then.
    pub fn retire_old_fork_servers(&self) -> Result<(), Error> {
        for (tier, slot) in Tier::SERVED.into_iter().zip(&self.fork_servers) {
            let server = slot.lock().server.clone();
            if server.is_some_and(|server| server.is_due_to_retire()) {
                let replacement = self.start_fork_server(tier)?;
                slot.lock().server = Some(replacement);
            }
        }
        Ok(())
    }

    /// Blocks until the modules are loaded.
    fn start_fork_server(&self, tier: Tier) -> Result<Arc<ForkServer>, Error> {
        let image = &self.image;
        let filter = hex::encode(container_filter(image.host.syscall_policy())?.to_bytes());
        let modules = tier.modules(&image.template).into_iter().map(str::to_owned);
        let arguments = std::iter::once(filter).chain(modules).collect();
        let program = guest_program("forkserver", arguments, image);
        let (log, log_end) = StartupLog::open()?;
        let channel = self.jail.launch_fork_server(program, &log_end)?;
        match channel.receive_reply::<u32>() {
            Ok(_) => Ok(Arc::new(ForkServer {
                channel,
                started: Instant::now(),
                forks: AtomicU32::new(0),
            })),
            Err(error) => Err(Error::ForkServer(log.explain(&error))),
        }
    }
}

pub(super) struct ForkServer {
    channel: Channel,
    started: Instant,
    forks: AtomicU32,
}

impl ForkServer {
    fn is_due_to_retire(&self) -> bool {
        self.forks.load(Ordering::Relaxed) >= MAX_FORKS || self.started.elapsed() >= MAX_AGE
    }

    pub fn fork(&self, request: &ForkRequest, files: &[Named<'_>]) -> Result<(), Error> {
        self.forks.fetch_add(1, Ordering::Relaxed);
        Ok(self.channel.send(request, files)?)
    }
}

/// Runs the `main` of one of the guest's Python modules.
pub(crate) fn guest_program(module: &str, arguments: Vec<String>, image: &Image) -> Program {
    let start = format!("from fumehood_guest.{module} import main; main()");
    Program {
        path: format!("{MOUNT_POINT}/venv/bin/python"),
        arguments: [vec!["-c".to_owned(), start], arguments].concat(),
        environment: environment(image),
        directory: format!("{GUEST_MOUNT}/python"),
    }
}

/// What a program prints, read only if its start fails. No amount of warnings stalls the program.
pub(crate) struct StartupLog(OwnedFd);

impl StartupLog {
    /// Also returns the program's end.
    pub fn open() -> Result<(Self, OwnedFd), Error> {
        let (ours, theirs) = pipe_with(PipeFlags::CLOEXEC).context("create a pipe")?;
        for end in [&ours, &theirs] {
            fcntl_setfl(end, OFlags::NONBLOCK).context("configure a pipe")?;
        }
        Ok((Self(ours), theirs))
    }

    /// The program's last words, or else `error`.
    pub fn explain(self, error: &fumehood_jail::Error) -> String {
        let mut output = Vec::new();
        let _ = std::fs::File::from(self.0).read_to_end(&mut output);
        let last = &output[output.len().saturating_sub(MAX_ERROR_BYTES)..];
        if last.is_empty() {
            error.to_string()
        } else {
            String::from_utf8_lossy(last).trim().to_owned()
        }
    }
}

/// All that a sandbox's code finds in its environment, apart from what its run adds.
fn environment(image: &Image) -> BTreeMap<String, String> {
    let template = &image.template;
    let path = search_path(template, image.node.as_deref());
    let threads = image.threads.to_string();
    let variables = [
        ("PATH", path.as_str()),
        ("HOME", "/tmp"),
        ("USER", "user"),
        ("LANG", "C.UTF-8"),
        // Keeps output in order, and what was printed before a kill.
        ("PYTHONUNBUFFERED", "1"),
        ("PYTHONDONTWRITEBYTECODE", "1"),
        ("OPENBLAS_NUM_THREADS", &threads),
        ("OMP_NUM_THREADS", &threads),
        ("LOKY_MAX_CPU_COUNT", &threads),
        // Arrow's allocator would otherwise start a thread in the fork server.
        ("JE_ARROW_MALLOC_CONF", "background_thread:false"),
    ];
    // Such a root may have musl, which does not read /etc/ld.so.preload.
    let is_own_root = matches!(template.system, System::Own { .. });
    let variables = variables
        .into_iter()
        .chain(is_own_root.then_some(("LD_PRELOAD", GUEST_LIBRARY)))
        .map(|(name, value)| (name.to_owned(), value.to_owned()));
    variables.chain(template.env.clone()).collect()
}

fn search_path(template: &Template, node: Option<&Path>) -> String {
    let node_folder = node
        .and_then(Path::parent)
        .filter(|folder| *folder != "/usr/bin")
        .map(|folder| format!("{}:", folder.display()));
    let system = match template.system {
        System::Host => "/usr/bin:/bin",
        System::Layered => "/usr/bin:/bin:/usr/sbin:/usr/games",
        System::Own { .. } => "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin:/usr/games",
    };
    format!(
        "{GUEST_MOUNT}/bin:{MOUNT_POINT}/venv/bin:{}/python/bin:/node_modules/.bin:{}{system}",
        layout::Slot::Packages.path(),
        node_folder.unwrap_or_default()
    )
}
