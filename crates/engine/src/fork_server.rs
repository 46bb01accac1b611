//! One running fork server.

use std::collections::BTreeMap;
use std::io::Read;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use fumehood_jail::{
    Channel, Confinement, ConfinementFiles, Context, Jail, Program, SyscallPolicy, cell_filter,
};
use fumehood_template::{MOUNT_POINT, System, Template};
use rustix::fs::{OFlags, fcntl_setfl};
use rustix::pipe::{PipeFlags, pipe_with};
use serde::Serialize;

use crate::enclosure::Enclosure;
use crate::guest::{GUEST_LIBRARY, GUEST_MOUNT};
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
        let filter = hex::encode(cell_filter(policy)?.to_bytes());
        let modules = modules.iter().map(|module| (*module).to_owned());
        let arguments = std::iter::once(filter).chain(modules).collect();
        let program = guest_program("forkserver", arguments, environment);
        let (log, log_end) = StartupLog::open()?;
        let channel = jail.launch_fork_server(program, &log_end)?;
        match channel.receive_reply::<u32, 0>() {
            Ok(_) => Ok(Self {
                channel,
                started: Instant::now(),
                forks: AtomicU32::new(0),
            }),
            Err(error) => Err(Error::ForkServer(log.explain(&error))),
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
        namespaces: &[OwnedFd],
        files: &ConfinementFiles,
        ends: [BorrowedFd<'_>; 4],
        stdin: Option<BorrowedFd<'_>>,
    ) -> Result<(), Error> {
        let rest = namespaces
            .iter()
            .map(AsFd::as_fd)
            .chain(files.descriptors());
        let descriptors: Vec<_> = ends.into_iter().chain(rest).chain(stdin).collect();
        self.forks.fetch_add(1, Ordering::Relaxed);
        let request = ForkRequest {
            confinement: &enclosure.confinement(),
            restriction: enclosure.restriction(becomes_node)?,
            landlock: files.landlock.is_some(),
            stdin: stdin.is_some(),
        };
        Ok(self.channel.send(&request, &descriptors)?)
    }
}

/// Runs the `main` of one of the guest's Python modules.
pub(crate) fn guest_program(
    module: &str,
    arguments: Vec<String>,
    environment: BTreeMap<String, String>,
) -> Program {
    let start = format!("from fumehood_guest.{module} import main; main()");
    Program {
        path: format!("{MOUNT_POINT}/venv/bin/python"),
        arguments: [vec!["-c".to_owned(), start], arguments].concat(),
        environment,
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
        Slot::Packages.path(),
        node_folder.unwrap_or_default()
    )
}
