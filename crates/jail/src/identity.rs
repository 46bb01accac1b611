//! Who a sandbox is, inside and on the host.

use std::fs;

use rustix::process::{getegid, geteuid};

use crate::{Context, Error, sys};

/// The user and group id inside every sandbox.
pub const GUEST_ID: u32 = 1000;

/// The host ids that [`GUEST_ID`] maps to. Never root.
#[derive(Clone, Copy, Debug)]
pub struct Identity {
    pub uid: u32,
    pub gid: u32,
    /// The supervisor is root, so these ids are not its own.
    pub(crate) borrowed: bool,
}

impl Identity {
    /// An ordinary user can map only their own ids; root uses `id_for_root` instead.
    pub fn choose(id_for_root: std::num::NonZeroU32) -> Self {
        if geteuid().is_root() {
            Self {
                uid: id_for_root.get(),
                gid: id_for_root.get(),
                borrowed: true,
            }
        } else {
            Self {
                uid: geteuid().as_raw(),
                gid: getegid().as_raw(),
                borrowed: false,
            }
        }
    }

    /// The identity of a container, as its jail sees it.
    pub(crate) fn nested() -> Self {
        Self {
            uid: GUEST_ID,
            gid: GUEST_ID,
            borrowed: false,
        }
    }

    /// Maps the guest's ids in the new user namespace of `process`, a name under `/proc`.
    pub(crate) fn write_maps(self, process: &str) -> Result<(), Error> {
        self.write_maps_as(GUEST_ID, process)
    }

    pub(crate) fn write_maps_as(self, inner: u32, process: &str) -> Result<(), Error> {
        let write = |file: &str, content: &str| {
            fs::write(format!("/proc/{process}/{file}"), content)
                .context(format_args!("write the sandbox's {file} ({content})"))
        };
        // Root keeps setgroups, because it has supplementary groups to drop.
        if !self.borrowed {
            write("setgroups", "deny")?;
        }
        write("uid_map", &format!("{inner} {} 1", self.uid))?;
        write("gid_map", &format!("{inner} {} 1", self.gid))
    }

    /// Runs `action` with the sandbox's file permissions, so that what it creates is the sandbox's.
    pub fn act<T>(self, action: impl FnOnce() -> T) -> T {
        struct Restore((u32, u32));
        impl Drop for Restore {
            fn drop(&mut self) {
                sys::swap_file_ids(self.0.0, self.0.1);
            }
        }
        let _restore = self
            .borrowed
            .then(|| Restore(sys::swap_file_ids(self.uid, self.gid)));
        action()
    }
}
