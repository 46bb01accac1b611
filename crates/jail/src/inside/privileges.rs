//! Giving up ids and capabilities.

use rustix::io::Errno;
use rustix::process::{Gid, Uid};
use rustix::thread::{
    CapabilitySet, CapabilitySets, configure_capability_in_ambient_set,
    remove_capability_from_bounding_set, set_capabilities, set_thread_groups, set_thread_res_gid,
    set_thread_res_uid,
};

use crate::{Context, Error, GUEST_ID};

/// Takes the only mapped ids. Capabilities survive, because the namespace has no root to leave.
pub(super) fn become_guest(drop_groups: bool) -> Result<(), Error> {
    if drop_groups {
        set_thread_groups(&[]).context("drop supplementary groups")?;
    }
    let uid = Uid::from_raw(GUEST_ID);
    let gid = Gid::from_raw(GUEST_ID);
    set_thread_res_gid(gid, gid, gid).context("take the sandbox's group id")?;
    set_thread_res_uid(uid, uid, uid).context("take the sandbox's user id")
}

pub(super) fn drop_all_capabilities() -> Result<(), Error> {
    for bit in 0..u64::BITS {
        match remove_capability_from_bounding_set(CapabilitySet::from_bits_retain(1 << bit)) {
            // Past the last capability that this kernel has.
            Err(Errno::INVAL) => break,
            other => other.context("empty the capability bounding set")?,
        }
    }
    keep_only(CapabilitySet::empty())
}

/// Keeps, across exec, what entering a container's namespaces needs. Seccomp refuses its other
/// uses.
pub(super) fn keep_right_to_enter_containers() -> Result<(), Error> {
    keep_only(CapabilitySet::SYS_ADMIN)?;
    configure_capability_in_ambient_set(CapabilitySet::SYS_ADMIN, true).context("keep a capability")
}

fn keep_only(kept: CapabilitySet) -> Result<(), Error> {
    let sets = CapabilitySets {
        effective: kept,
        permitted: kept,
        inheritable: kept,
    };
    set_capabilities(None, sets).context("drop capabilities")
}
