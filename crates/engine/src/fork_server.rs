//! One running fork server.

use std::collections::BTreeMap;
use std::io::Read;
use std::os::fd::{AsFd, BorrowedFd};
use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use fumehood_jail::{
    Channel, Confinement, ConfinementFiles, Context, Jail, Program, SyscallPolicy, cell_filter,
    restriction_filter,
};
use fumehood_template::{MOUNT_POINT, System, Template};
use rustix::fs::{OFlags, fcntl_setfl};
use rustix::pipe::{PipeFlags, pipe_with};
use serde::Serialize;

use crate::enclosure::Enclosure;
use crate::guest::GUEST_MOUNT;
use crate::{Error, Slot};

/// Forks share a hash seed and an address layout, so a server is retired after either of these.
const MAX_FORKS: u32 = 5000;
const MAX_AGE: Duration = Duration::from_hours(1);
const MAX_ERROR_BYTES: usize = 2000;

pub(crate) struct ForkServer {
    channel: Channel,
    started: Instant,
    forks: AtomicU32,
}

#[derive(Serialize)]
struct ForkRequest<'a> {
    #[serde(flatten)]
    confinement: &'a Confinement,
    /// A further seccomp program, in hexadecimal.
    restriction: Option<String>,
    landlock: bool,
    stdin: bool,
}

impl ForkServer {
    /// Blocks until the modules are loaded.
    pub fn start(
        jail: &Jail,
        modules: &[&str],
        policy: SyscallPolicy,
        environment: BTreeMap<String, String>,
    ) -> Result<Self, Error> {
        let start = "from fumehood_guest.forkserver import main; main()";
        let filter = hex::encode(cell_filter(policy)?.to_bytes());
        let arguments = ["-c", start, &filter]
            .into_iter()
            .chain(modules.iter().copied());
        let program = Program {
            path: format!("{MOUNT_POINT}/venv/bin/python"),
            arguments: arguments.map(str::to_owned).collect(),
            environment,
            directory: format!("{GUEST_MOUNT}/python"),
        };
        // Read only if the start fails. It never blocks, so no amount of warnings stalls the server.
        let (errors, errors_end) = pipe_with(PipeFlags::CLOEXEC).context("create a pipe")?;
        for end in [&errors, &errors_end] {
            fcntl_setfl(end, OFlags::NONBLOCK).context("configure a pipe")?;
        }
        let channel = jail.launch_fork_server(program, &errors_end)?;
        match channel.receive_reply::<u32, 0>() {
            Ok(_) => Ok(Self {
                channel,
                started: Instant::now(),
                forks: AtomicU32::new(0),
            }),
            Err(error) => {
                let mut output = Vec::new();
                let _ = std::fs::File::from(errors).read_to_end(&mut output);
                let last = String::from_utf8_lossy(
                    &output[output.len().saturating_sub(MAX_ERROR_BYTES)..],
                );
                Err(Error::ForkServer(if last.is_empty() {
                    error.to_string()
                } else {
                    last.trim().to_owned()
                }))
            }
        }
    }

    pub fn is_alive(&self) -> bool {
        self.channel.is_open()
    }

    pub fn is_due_to_retire(&self) -> bool {
        self.forks.load(Ordering::Relaxed) >= MAX_FORKS || self.started.elapsed() >= MAX_AGE
    }

    /// Asks for a fork in `enclosure`. `ends` are its status channel, control socket, stdout and stderr.
    pub fn fork(
        &self,
        enclosure: &Enclosure,
        becomes_node: bool,
        files: &ConfinementFiles,
        ends: [BorrowedFd<'_>; 4],
        stdin: Option<BorrowedFd<'_>>,
    ) -> Result<(), Error> {
        let restrictions = enclosure.shape.restrictions;
        let filter = restrictions
            .narrow_system_calls()
            .then(|| restriction_filter(restrictions, becomes_node))
            .transpose()?;
        let namespaces = enclosure.cell.open_namespaces()?;
        let rest = namespaces
            .iter()
            .map(AsFd::as_fd)
            .chain(files.descriptors());
        let descriptors: Vec<_> = ends.into_iter().chain(rest).chain(stdin).collect();
        self.forks.fetch_add(1, Ordering::Relaxed);
        let request = ForkRequest {
            confinement: &enclosure.confinement(),
            restriction: filter.map(|filter| hex::encode(filter.to_bytes())),
            landlock: files.landlock.is_some(),
            stdin: stdin.is_some(),
        };
        Ok(self.channel.send(&request, &descriptors)?)
    }
}

/// All that a sandbox's code finds in its environment, apart from what its run adds.
pub(crate) fn environment(
    template: &Template,
    threads: usize,
    node: Option<&Path>,
) -> BTreeMap<String, String> {
    let path = search_path(template, node);
    let threads = threads.to_string();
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
    let variables = variables.map(|(name, value)| (name.to_owned(), value.to_owned()));
    variables.into_iter().chain(template.env.clone()).collect()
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
        Slot::Packages.path(),
        node_folder.unwrap_or_default()
    )
}
