//! A pseudo-terminal in a container.

use std::io;
use std::os::fd::OwnedFd;

use rustix::fs::OFlags;
use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer, unlockpt};

use crate::ContainerFiles;

impl ContainerFiles {
    /// The supervisor's end, and the end for the process.
    pub fn open_terminal(&self) -> io::Result<(OwnedFd, OwnedFd)> {
        self.identity().act(|| {
            let controller = self.open("/dev/pts/ptmx", OFlags::RDWR | OFlags::NOCTTY)?;
            unlockpt(&controller)?;
            let device = ioctl_tiocgptpeer(
                &controller,
                OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC,
            )?;
            Ok((controller, device))
        })
    }
}
