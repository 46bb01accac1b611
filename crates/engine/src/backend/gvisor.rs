//! gVisor runs the code, in processes that the host cannot see. Its first process starts, signals
//! and lists the others, as `guest_init.py` describes. The kernel may have been broken into, so
//! the limits that matter to the host do not rest on its answers, and a sandbox whose kernel
//! stops listening is ended.

use std::net::SocketAddr;
use std::os::fd::AsFd;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use fumehood_jail::{Channel, Confinement, Descriptors, GvisorSpec, allow_list, container_filter};
use fumehood_template::MOUNT_POINT;
use fumehood_types::{MIB, Writable, err};
use futures_util::future::BoxFuture;
use rustix::process::Signal;
use serde::Serialize;
use tokio::net::TcpListener;
use tokio::time::timeout;

use super::fork_server::{StartupLog, guest_program};
use super::guest::GUEST_MOUNT;
use super::jailed::{JailSlot, Jailed};
use super::process::{FORK_TIMEOUT, ForkRequest};
use super::runtime::Image;
use super::{
    Backend, Boundary, Connecting, Connection, Enclosure, Process, ProcessInfo, Stdin, Target,
    resident_bytes,
};
use crate::error::{Context, Error};
use crate::fixed_limits::{CORES, FixedLimits};
use crate::tier::Tier;

const START_TIMEOUT: Duration = Duration::from_mins(2);
const ANSWER_TIMEOUT: Duration = Duration::from_secs(10);
/// Room under the cgroup's hard limit for what the kernel comes to need beyond its first size.
const GROWTH_ALLOWANCE: u64 = 64 * MIB;
/// It holds a descriptor for each file that it has cached.
const HOST_OPEN_FILES: u32 = 65_536;

/// One that has an answer comes with a channel for it, `status`.
#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum InitRequest {
    Fork(ForkRequest),
    /// Answered now, and later with the exit status.
    Watch {
        pid: u32,
    },
    List {},
    /// The arguments of `kill(2)`.
    Signal {
        target: i32,
        signal: i32,
    },
    KillFamily {
        leader: u32,
    },
}

/// It has a jail of its own, because `runsc` needs system calls that no other sandbox may make.
pub(super) struct Gvisor(JailSlot);

impl Gvisor {
    pub fn new(image: &Arc<Image>) -> Self {
        Self(JailSlot::new(image, |root, host| {
            host.find_runsc().map(|runsc| root.add_gvisor(&runsc))
        }))
    }
}

impl Backend for Gvisor {
    fn create(&self, fixed: FixedLimits) -> Result<Arc<dyn Enclosure>, Error> {
        let mut jailed = Jailed::create(&self.0, fixed)?;
        jailed.growth_bytes = GROWTH_ALLOWANCE;
        let enclosure = GvisorEnclosure::start(jailed)?;
        // Only now, so that a small share does not slow the kernel's start.
        enclosure.limit_tasks_and_cpu(host_tasks(fixed.processes))?;
        enclosure.discount_memory();
        Ok(Arc::new(enclosure))
    }

    /// No fork server reaches into another kernel.
    fn has_warm_start(&self) -> bool {
        false
    }

    fn stop(&self) {
        self.0.stop();
    }
}

/// The host's tasks that a kernel may need to run this many of its own. gVisor keeps a thread in
/// each address space for each of its own threads that has run there.
fn host_tasks(processes: u32) -> u32 {
    let cores = u32::try_from(*CORES).unwrap_or(1);
    (256 + 8 * cores).saturating_add(processes.saturating_mul(32))
}

struct GvisorEnclosure {
    jailed: Jailed,
    init: Channel,
}

impl std::ops::Deref for GvisorEnclosure {
    type Target = Jailed;

    fn deref(&self) -> &Jailed {
        &self.jailed
    }
}

impl GvisorEnclosure {
    /// Blocks until the kernel's first process answers.
    fn start(jailed: Jailed) -> Result<Self, Error> {
        let image = &jailed.live.image;
        let fixed = jailed.fixed;
        let filters = [
            allow_list()?,
            container_filter(image.host.syscall_policy())?,
        ];
        let filters = filters.map(|filter| hex::encode(filter.to_bytes()));
        let spec = GvisorSpec {
            program: guest_program("guest_init", filters.into(), image),
            unchanging: unchanging_folders(&jailed),
            seals_workspace: fixed.restrictions.writable != Writable::Workspace,
        };
        let cgroup = jailed.cgroup.as_ref();
        let uncounted_tasks = cgroup.is_none().then(|| host_tasks(fixed.processes));
        let open_files = HOST_OPEN_FILES.saturating_add(fixed.open_files);
        let confinement = Confinement::new(open_files, u64::MAX, uncounted_tasks);

        let (init, init_end) = Channel::pair_with_timeout(ANSWER_TIMEOUT)?;
        let (log, log_end) = StartupLog::open()?;
        let mut files = Descriptors::default();
        files.add("input", init_end);
        files.add("errors", log_end);
        jailed
            .container
            .start_gvisor(spec, confinement, cgroup, files)?;
        let started = Self { jailed, init };
        if let Err(error) = started.list(START_TIMEOUT) {
            return Err(Error::Gvisor(log.explain(&error)));
        }
        if started.cgroup.is_none() {
            started.container.measure_gvisor_memory()?;
        }
        Ok(started)
    }

    fn list(&self, timeout: Duration) -> Result<Vec<ProcessInfo>, fumehood_jail::Error> {
        let answers = self.ask(&InitRequest::List {}, Descriptors::default(), timeout)?;
        Ok(answers.receive_reply()?.0)
    }

    fn ask(
        &self,
        request: &InitRequest,
        mut files: Descriptors,
        timeout: Duration,
    ) -> Result<Channel, fumehood_jail::Error> {
        let (answers, their_end) = Channel::pair_with_timeout(timeout)?;
        files.add("status", their_end);
        self.init.send(request, &files.named()).map(|()| answers)
    }

    fn tell(&self, request: &InitRequest) {
        if self.init.send(request, &[]).is_err() {
            self.kill();
        }
    }
}

impl Enclosure for GvisorEnclosure {
    fn spawn(&self, tier: Tier, stdin: Stdin) -> Result<(Process, Connection), Error> {
        if matches!(stdin, Stdin::Terminal(_)) {
            return err!(Command, "sandbox-no-terminals");
        }
        let (connection, files) = Connection::open(self.files(), stdin)?;
        let fixed = self.fixed;
        let request = InitRequest::Fork(ForkRequest {
            confinement: Confinement::under_gvisor(
                fixed.open_files,
                fixed.file_bytes,
                fixed.processes,
            ),
            restriction: self.restriction(tier)?,
        });
        let (pid, _) = self.ask(&request, files, FORK_TIMEOUT)?.receive_reply()?;
        let process = self.adopt(pid)?;
        Ok((process, connection))
    }

    /// Fails unless the kernel confirms that the process is confined.
    fn adopt(&self, pid: u32) -> Result<Process, Error> {
        let request = InitRequest::Watch { pid };
        let status = self.ask(&request, Descriptors::default(), ANSWER_TIMEOUT)?;
        status.receive_reply::<u32>()?;
        // The host cannot see the process, so its end is known by the report of it.
        let report = status.as_fd().try_clone_to_owned();
        Process::new(pid, report.context("watch the sandbox's process")?, status)
    }

    fn signal(&self, target: Target, signal: Signal) {
        // This is a limit's last resort, so it must not depend on the guest.
        if matches!(target, Target::All) && signal == Signal::KILL {
            return self.kill();
        }
        self.tell(&InitRequest::Signal {
            target: target.as_raw(),
            signal: signal.as_raw(),
        });
    }

    fn signal_process(&self, process: &Process, signal: Signal) {
        if process.is_running() {
            self.signal(Target::Process(process.pid), signal);
        }
    }

    fn end<'a>(&'a self, process: &'a Process) -> BoxFuture<'a, ()> {
        self.signal_process(process, Signal::KILL);
        Box::pin(async {
            if timeout(ANSWER_TIMEOUT, process.ended()).await.is_err() {
                self.kill();
                process.ended().await;
            }
        })
    }

    fn kill_family(&self, leader: u32) {
        self.tell(&InitRequest::KillFamily { leader });
    }

    fn freeze_cost(&self) -> Duration {
        Duration::from_millis(3)
    }

    fn processes(&self) -> Option<Vec<ProcessInfo>> {
        self.list(ANSWER_TIMEOUT).ok()
    }

    /// gVisor does not tell private pages from shared ones, so this errs on the low side.
    fn bytes_only_of(
        &self,
        some: &[ProcessInfo],
        others: &[ProcessInfo],
        held: u64,
    ) -> Option<u64> {
        Some(resident_bytes(some).min(held.saturating_sub(resident_bytes(others))))
    }

    fn discount_memory(&self) {
        let held = self.usage(0).held_bytes;
        self.own_bytes.fetch_add(held, Ordering::Relaxed);
    }

    fn refused_forks(&self) -> Option<u64> {
        None
    }

    fn caches_open_files(&self) -> bool {
        true
    }

    fn listen(&self, address: SocketAddr) -> Result<TcpListener, Error> {
        self.jailed.listen(address)
    }

    fn connect(&self, address: SocketAddr) -> Result<Connecting, Error> {
        self.jailed.connect(address)
    }

    fn is_alive(&self) -> bool {
        self.container.is_alive() && self.init.is_open()
    }
}

fn unchanging_folders(jailed: &Jailed) -> Vec<PathBuf> {
    let python = jailed.live.image.template.python_prefix.join("lib");
    let python = python.to_str().filter(|path| !path.starts_with("/usr/"));
    let folders = ["/usr", MOUNT_POINT, GUEST_MOUNT].into_iter().chain(python);
    let present = folders.filter(|folder| jailed.container.files().open_folder(folder).is_ok());
    present.map(PathBuf::from).collect()
}
