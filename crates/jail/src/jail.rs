//! The supervisor's handle on one outer jail.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use parking_lot::Mutex;
use rustix::fs::{Mode, OFlags, ResolveFlags, openat2};
use rustix::io::Errno;
use rustix::net::{Shutdown, shutdown};

use crate::inside::HELPER_NAME;
use crate::messages::{Access, BuilderRequest, DEVICES, MounterRequest, Setup};
use crate::{Cell, CellSpec, Channel, Context, Error, Identity, Program, RootSpec};

/// One read-only root, with the cells and fork servers that share it. Dropping it ends them all.
pub struct Jail {
    identity: Identity,
    builder: Channel,
    /// The root folder as the mounter sees it: it can clone only mounts of its own namespace.
    host_view: OwnedFd,
    mounter: Channel,
    mounter_turn: Mutex<()>,
    _process: Reaped,
}

/// Waits for the mounter, which waits for the builder, which outlives every cell.
struct Reaped(Child);

impl Drop for Reaped {
    fn drop(&mut self) {
        let _ = self.0.wait();
    }
}

impl Jail {
    pub fn start(root: RootSpec, identity: Identity) -> Result<Self, Error> {
        // Declared first so that, on failure, the channels close before the wait.
        let process;
        let (mounter, mounter_end) = Channel::pair()?;
        let (builder, builder_end) = Channel::pair()?;
        process = Reaped(
            Command::new("/proc/self/exe")
                .arg0(HELPER_NAME)
                .env_clear()
                .current_dir("/")
                .stdin(mounter_end)
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .context("start the sandbox's helper process")?,
        );
        let ((), [host_view]) = mounter.receive_reply()?;
        identity.write_maps(&process.0.id().to_string())?;

        let mut files = vec![builder_end];
        let binds = root.binds.iter().map(|bind| bind.source.as_path());
        for source in binds.chain(DEVICES.map(Path::new)) {
            files.push(open_source(&host_view, source)?);
        }
        let setup = Setup {
            root,
            drop_groups: identity.borrowed,
        };
        mounter.send(&setup, &files.iter().map(AsFd::as_fd).collect::<Vec<_>>())?;
        drop(files);
        let ((), []) = mounter.receive_reply()?;
        let ((), []) = builder.receive_reply()?;
        Ok(Self {
            identity,
            builder,
            host_view,
            mounter,
            mounter_turn: Mutex::new(()),
            _process: process,
        })
    }

    /// Cells outlive a dead mounter, but no new run should start in them.
    pub fn is_alive(&self) -> bool {
        self.builder.is_open() && self.mounter.is_open()
    }

    /// Ends every process in the jail, without waiting.
    pub fn stop(&self) {
        let _ = shutdown(&self.builder, Shutdown::Both);
    }

    pub fn create_cell(&self, spec: CellSpec) -> Result<Cell, Error> {
        let (init, init_end) = Channel::pair()?;
        self.builder
            .send(&BuilderRequest::CreateCell(spec), &[init_end.as_fd()])?;
        drop(init_end);
        Cell::receive(init, self.identity)
    }

    /// Starts a program in the outer jail with one privilege: to enter cells. Its standard input
    /// is the channel that this returns.
    pub fn launch_fork_server(&self, program: Program, errors: &OwnedFd) -> Result<Channel, Error> {
        let (channel, their_end) = Channel::pair()?;
        let request = BuilderRequest::LaunchForkServer(program);
        self.builder
            .send(&request, &[their_end.as_fd(), errors.as_fd()])?;
        Ok(channel)
    }

    /// Mounts the host folder `source` on the folder `target` of a running cell.
    pub fn attach(
        &self,
        cell: &Cell,
        source: &Path,
        target: &str,
        access: Access,
    ) -> Result<(), Error> {
        self.attach_opened(cell, &open_source(&self.host_view, source)?, target, access)
    }

    /// The same for the folder `inner` of `source`, which no link or mount may lead to.
    pub fn attach_part(
        &self,
        cell: &Cell,
        (source, inner): (&Path, &Path),
        target: &str,
        access: Access,
    ) -> Result<(), Error> {
        let part = openat2(
            open_source(&self.host_view, source)?,
            Path::new(".").join(inner),
            OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC,
            Mode::empty(),
            ResolveFlags::BENEATH | ResolveFlags::NO_SYMLINKS | ResolveFlags::NO_XDEV,
        );
        let part = part.context(format_args!("open {}", inner.display()))?;
        self.attach_opened(cell, &part, target, access)
    }

    fn attach_opened(
        &self,
        cell: &Cell,
        source: &OwnedFd,
        target: &str,
        access: Access,
    ) -> Result<(), Error> {
        let target = open_target(cell, target)?;
        self.ask_mounter(
            &MounterRequest::Attach(access),
            &[source.as_fd(), cell.mount_namespace(), target.as_fd()],
        )
    }

    /// Makes a mount of a running cell read-only. Those beneath it stay as they are.
    pub fn seal(&self, cell: &Cell, target: &str) -> Result<(), Error> {
        self.ask_mounter(
            &MounterRequest::Seal,
            &[cell.mount_namespace(), open_target(cell, target)?.as_fd()],
        )
    }

    fn ask_mounter(&self, request: &MounterRequest, files: &[BorrowedFd<'_>]) -> Result<(), Error> {
        let _turn = self.mounter_turn.lock();
        self.mounter.send(request, files)?;
        let ((), []) = self.mounter.receive_reply()?;
        Ok(())
    }
}

fn open_target(cell: &Cell, path: &str) -> Result<OwnedFd, Error> {
    cell.files()
        .open_folder(path)
        .context(format_args!("open {path}"))
}

/// The supervisor opens each source, because the mounter has given up the right to.
fn open_source(host_view: &OwnedFd, path: &Path) -> Result<OwnedFd, Error> {
    let flags = OFlags::PATH | OFlags::CLOEXEC;
    loop {
        match openat2(host_view, path, flags, Mode::empty(), ResolveFlags::IN_ROOT) {
            // A mount or rename anywhere on the host raced with a `..` in a link.
            Err(Errno::AGAIN) => {}
            other => return other.context(format_args!("open {}", path.display())),
        }
    }
}
