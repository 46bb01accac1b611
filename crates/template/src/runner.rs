//! Runs the build's programs so that they can be cancelled and never outlive this process.

use std::env;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::sleep;
use std::time::{Duration, Instant};

use fumehood_types::{Message, ToMessage, msg};
use rustix::fs::{MemfdFlags, memfd_create};
use rustix::process::Pid;

use crate::cache::Lock;
use crate::error::{Error, InCache};

const POLL_INTERVAL: Duration = Duration::from_millis(10);
const MAX_OUTPUT_BYTES: u64 = 4 << 20;
const QUOTED_LINES_AT_EACH_END: usize = 8;

#[derive(Clone, Copy)]
pub(crate) struct Runner<'a> {
    cancel: &'a AtomicBool,
    lock: Option<&'a Lock>,
    time_limit: Duration,
}

pub(crate) struct Output {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl<'a> Runner<'a> {
    pub fn new(cancel: &'a AtomicBool) -> Self {
        Self {
            cancel,
            lock: None,
            time_limit: Duration::MAX,
        }
    }

    /// Programs share the lock, so that the next build cannot begin while one is still dying.
    pub fn with_lock(self, lock: &'a Lock) -> Self {
        Self {
            lock: Some(lock),
            ..self
        }
    }

    /// For questions that a working program answers at once.
    pub fn with_short_timeout(self) -> Self {
        Self {
            time_limit: Duration::from_secs(30),
            ..self
        }
    }

    pub fn check_cancelled(&self) -> Result<(), Error> {
        if self.cancel.load(Ordering::Relaxed) {
            return Err(Error::Cancelled);
        }
        Ok(())
    }

    /// For code that reports I/O errors. Its caller asks [`Self::check_cancelled`] first.
    pub fn stop_if_cancelled(&self) -> io::Result<()> {
        self.check_cancelled().map_err(io::Error::other)
    }

    pub fn run(&self, command: &mut Command) -> Result<Output, Error> {
        self.run_with(command, None)
    }

    /// Sends the program's standard output to `file`, and returns that for reading.
    pub fn run_into(&self, command: &mut Command, file: &Path) -> Result<(Output, File), Error> {
        let written = File::create(file).in_cache("write", file)?;
        let output = self.run_with(command, Some(written))?;
        Ok((output, File::open(file).in_cache("read", file)?))
    }

    fn run_with(&self, command: &mut Command, sink: Option<File>) -> Result<Output, Error> {
        self.check_cancelled()?;
        let output = self.supervise(command, sink);
        self.check_cancelled()?;
        output.map_err(|cause| Error::Spawn {
            program: command.get_program().into(),
            cause,
        })
    }

    fn supervise(&self, command: &mut Command, sink: Option<File>) -> io::Result<Output> {
        let stdout = File::from(memfd_create("stdout", MemfdFlags::CLOEXEC)?);
        let stderr = File::from(memfd_create("stderr", MemfdFlags::CLOEXEC)?);
        let stdin = match self.lock {
            Some(lock) => lock.share()?.into(),
            None => Stdio::null(),
        };
        let group = ProcessGroup::start()?;
        let mut child = command
            .stdin(stdin)
            .stdout(sink.map_or_else(|| stdout.try_clone(), Ok)?)
            .stderr(stderr.try_clone()?)
            .process_group(group.id())
            .spawn()?;
        let started = Instant::now();
        while child.try_wait()?.is_none()
            && self.check_cancelled().is_ok()
            && started.elapsed() < self.time_limit
        {
            sleep(POLL_INTERVAL);
        }
        drop(group);
        // It may have left the group. If it has already exited, this does nothing.
        child.kill()?;
        Ok(Output {
            status: child.wait()?,
            stdout: read_back(stdout)?,
            stderr: read_back(stderr)?,
        })
    }
}

impl Output {
    /// Turns a failure into an error that quotes the program.
    pub fn or_fail(self, action: impl ToMessage, fix: impl ToMessage) -> Result<Self, Error> {
        if self.status.success() {
            return Ok(self);
        }
        Err(Error::step(action, self.excerpt(), fix))
    }

    /// pip and uv give the cause first, and a traceback gives it last.
    fn excerpt(&self) -> Message {
        let all = self.stdout.lines().chain(self.stderr.lines());
        let mut lines: Vec<_> = all.filter(|line| !line.trim().is_empty()).collect();
        if lines.is_empty() {
            return msg!("template-no-output", self.status);
        }
        if lines.len() > 2 * QUOTED_LINES_AT_EACH_END {
            let middle = QUOTED_LINES_AT_EACH_END..lines.len() - QUOTED_LINES_AT_EACH_END;
            lines.splice(middle, ["…"]);
        }
        format!("  {}", lines.join("\n  ")).into()
    }
}

fn read_back(mut file: File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// A process group whose leader kills it when a pipe from this process closes.
///
/// The kernel closes the pipe even if we die of SIGKILL, and unlike a parent-death signal this
/// reaches grandchildren too.
struct ProcessGroup {
    leader: Child,
}

impl ProcessGroup {
    fn start() -> io::Result<Self> {
        let leader = Command::new("/bin/sh")
            .args(["-c", "read -r line; kill -s KILL 0"])
            .env_clear()
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        Ok(Self { leader })
    }

    fn id(&self) -> i32 {
        Pid::from_child(&self.leader).as_raw_nonzero().get()
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        // `wait` closes the pipe first.
        let _ = self.leader.wait();
    }
}

/// Every executable called `name` on `PATH`, in order. Relative entries are ignored.
pub fn on_path(name: impl AsRef<Path>) -> Vec<PathBuf> {
    env::split_paths(&env::var_os("PATH").unwrap_or_default())
        .filter(|dir| dir.is_absolute())
        .map(|dir| dir.join(&name))
        .filter(|path| {
            path.metadata()
                .is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
        })
        .collect()
}
