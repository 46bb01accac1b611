//! PID 1 of the outer jail. It forks each container's init, which is cheap because this process is
//! small, and it never sees anyone's code or data.

use std::fs;
use std::os::fd::{AsFd, OwnedFd};
use std::process::{Command, Stdio};

use rustix::process::{DumpableBehavior, set_dumpable_behavior};
use rustix::system::{setdomainname, sethostname};
use rustix::thread::UnshareFlags;

use super::children::Children;
use super::{init, privileges, root};
use crate::messages::BuilderRequest;
use crate::sys::{self, SingleThreaded};
use crate::{Channel, ContainerSpec, Context, Descriptors, Error, Program, RootSpec, seccomp};

pub(super) fn run(alone: SingleThreaded, channel: &Channel, spec: &RootSpec, trees: Descriptors) {
    let prepared = prepare(alone, channel, spec, trees);
    let is_ready = prepared.is_ok();
    if channel.reply(prepared, &[]).is_ok() && is_ready {
        let _ = serve(alone, channel);
    }
}

fn prepare(
    alone: SingleThreaded,
    channel: &Channel,
    spec: &RootSpec,
    trees: Descriptors,
) -> Result<(), Error> {
    root::enter(spec, trees)?;
    sys::close_all_but(alone, Some(channel.as_fd())).context("close the mounter's descriptors")?;
    // Containers inherit both names.
    sethostname(b"sandbox")
        .and_then(|()| setdomainname(b""))
        .context("set the host name")?;
    // Changing ids cleared this, and a child needs it to write its own id maps.
    set_dumpable_behavior(DumpableBehavior::Dumpable).context("regain /proc/self")?;
    seccomp::install(&if spec.hosts_gvisor {
        seccomp::runsc_allow_list()?
    } else {
        seccomp::allow_list()?
    })
}

fn serve(alone: SingleThreaded, channel: &Channel) -> Result<(), Error> {
    let mut children = Children::watch()?;
    loop {
        match children.next_request(channel)? {
            (BuilderRequest::CreateContainer(spec), mut files) => {
                create_container(alone, spec, &files.take("channel")?.into());
            }
            (BuilderRequest::LaunchForkServer(program), mut files) => {
                let their_channel = Channel::from(files.take("channel")?);
                if let Err(error) = launch(alone, &program, &their_channel, files.take("errors")?) {
                    let _ = their_channel.reply::<()>(Err(error), &[]);
                }
            }
        }
    }
}

fn create_container(alone: SingleThreaded, spec: ContainerSpec, channel: &Channel) {
    let forked = seccomp::init_filter(spec).and_then(|filter| {
        let namespaces = UnshareFlags::NEWUSER | UnshareFlags::NEWPID;
        sys::fork_into(alone, namespaces, || {
            init::run(alone, channel, spec, &filter);
        })
        .context("create a nested user namespace")
    });
    if forked.is_err() {
        let _ = channel.reply(forked, &[]);
    }
}

fn launch(
    alone: SingleThreaded,
    program: &Program,
    channel: &Channel,
    errors: OwnedFd,
) -> Result<(), Error> {
    let filter = seccomp::fork_server_filter()?;
    let mut command = Command::new(&program.path);
    command
        .args(&program.arguments)
        .envs(&program.environment)
        .current_dir(&program.directory)
        .stdin(
            channel
                .as_fd()
                .try_clone_to_owned()
                .context("copy a channel")?,
        )
        .stdout(Stdio::from(errors.try_clone().context("copy a pipe")?))
        .stderr(errors);
    sys::before_exec(alone, &mut command, move || {
        sys::reset_signals()?;
        // Inherited by every interpreter: if the host runs out of memory, sandboxes go first.
        fs::write("/proc/self/oom_score_adj", "1000")?;
        privileges::keep_right_to_enter_containers()
            .and_then(|()| seccomp::install(&filter))
            .map_err(std::io::Error::other)
    });
    command
        .spawn()
        .map(drop)
        .context(format_args!("start {} in the sandbox", program.path))
}
