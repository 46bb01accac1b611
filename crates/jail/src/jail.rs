//! The supervisor's handle on one outer jail.

use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use parking_lot::Mutex;
use rustix::fs::{Mode, OFlags, ResolveFlags, openat2};
use rustix::io::Errno;
use rustix::net::{Shutdown, shutdown};

use crate::inside::HELPER_NAME;
use crate::messages::{Access, Bind, BuilderRequest, DEVICES, MounterRequest, Setup};
use crate::{
    Channel, Container, ContainerSpec, Context, Descriptors, Error, Identity, Named, Program,
    RootSpec,
};

/// One read-only root, with the containers and fork servers that share it. Dropping it ends them
/// all.
pub struct Jail {
    identity: Identity,
    builder: Channel,
    /// The root folder as the mounter sees it: it can clone only mounts of its own namespace.
    host_view: OwnedFd,
    mounter: Channel,
    mounter_turn: Mutex<()>,
    _process: Reaped,
}

/// Waits for the mounter, which waits for the builder, which outlives every container.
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
        let host_view = mounter.receive_reply::<()>()?.1.take("root")?;
        identity.write_maps(&process.0.id().to_string())?;

        let mut files = Descriptors::default();
        files.add("channel", builder_end);
        for Bind { source, target } in &root.binds {
            files.add(&target.to_string_lossy(), open_source(&host_view, source)?);
        }
        for device in DEVICES {
            files.add(device, open_source(&host_view, Path::new(device))?);
        }
        let setup = Setup {
            root,
            drop_groups: identity.borrowed,
        };
        mounter.send(&setup, &files.named())?;
        drop(files);
        mounter.receive_reply::<()>()?;
        builder.receive_reply::<()>()?;
        Ok(Self {
            identity,
            builder,
            host_view,
            mounter,
            mounter_turn: Mutex::new(()),
            _process: process,
        })
    }

    /// Containers outlive a dead mounter, but no new run should start in them.
    pub fn is_alive(&self) -> bool {
        self.builder.is_open() && self.mounter.is_open()
    }

    /// Ends every process in the jail, without waiting.
    pub fn stop(&self) {
        let _ = shutdown(&self.builder, Shutdown::Both);
    }

    pub fn create_container(&self, spec: ContainerSpec) -> Result<Container, Error> {
        let (init, init_end) = Channel::pair()?;
        let files = [("channel", init_end.as_fd())];
        self.builder
            .send(&BuilderRequest::CreateContainer(spec), &files)?;
        drop(init_end);
        Container::receive(init, self.identity)
    }

    /// Starts a program in the outer jail with one privilege: to enter containers. Its standard
    /// input is the channel that this returns.
    pub fn launch_fork_server(&self, program: Program, errors: &OwnedFd) -> Result<Channel, Error> {
        let (channel, their_end) = Channel::pair()?;
        let request = BuilderRequest::LaunchForkServer(program);
        let files = [("channel", their_end.as_fd()), ("errors", errors.as_fd())];
        self.builder.send(&request, &files)?;
        Ok(channel)
    }

    /// Mounts the host folder `source` on the folder `target` of a running container. Given
    /// `inner`, mounts only that folder of it, which no link or mount may lead to.
    pub fn attach(
        &self,
        container: &Container,
        source: &Path,
        inner: Option<&Path>,
        target: &str,
        access: Access,
    ) -> Result<(), Error> {
        let mut source = open_source(&self.host_view, source)?;
        if let Some(inner) = inner {
            source = openat2(
                source,
                Path::new(".").join(inner),
                OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC,
                Mode::empty(),
                ResolveFlags::BENEATH | ResolveFlags::NO_SYMLINKS | ResolveFlags::NO_XDEV,
            )
            .context(format_args!("open {}", inner.display()))?;
        }
        let files = [("source", source.as_fd())];
        self.ask_mounter(&MounterRequest::Attach(access), container, target, &files)
    }

    /// Makes a mount of a running container read-only. Those beneath it stay as they are.
    pub fn seal(&self, container: &Container, target: &str) -> Result<(), Error> {
        self.ask_mounter(&MounterRequest::Seal, container, target, &[])
    }

    fn ask_mounter(
        &self,
        request: &MounterRequest,
        container: &Container,
        target: &str,
        more: &[Named<'_>],
    ) -> Result<(), Error> {
        let opened = container.files().open_folder(target);
        let target = opened.context(format_args!("open {target}"))?;
        let files = [
            ("mnt", container.mount_namespace()),
            ("target", target.as_fd()),
        ];
        let _turn = self.mounter_turn.lock();
        self.mounter
            .send(request, &[files.as_slice(), more].concat())?;
        self.mounter.receive_reply::<()>().map(drop)
    }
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
