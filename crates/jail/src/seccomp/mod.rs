//! Seccomp, in two layers. Compiling the long allow-list is slow, so the builder installs it once
//! and everything inherits it. Each container adds a short filter that takes away what setup
//! needed.

mod syscalls;

use std::collections::BTreeMap;

use fumehood_types::Restrictions;
use libc::{AF_INET, AF_INET6, AF_UNIX, SOCK_DGRAM, SOCK_STREAM};
use seccompiler::{
    SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
    sock_filter,
};
use serde::{Deserialize, Serialize};

use crate::{ContainerSpec, Context, Error};

type Rules = BTreeMap<i64, Vec<SeccompRule>>;

/// Family, type and protocol. Given protocol 0 the kernel picks one by the type, such as SCTP for
/// `SOCK_SEQPACKET`, so all three count.
const SOCKETS: [(i32, i32, i32); 13] = [
    (AF_UNIX, SOCK_STREAM, 0),
    (AF_UNIX, SOCK_DGRAM, 0),
    (AF_UNIX, libc::SOCK_SEQPACKET, 0),
    (libc::AF_NETLINK, libc::SOCK_RAW, libc::NETLINK_ROUTE),
    (libc::AF_NETLINK, SOCK_DGRAM, libc::NETLINK_ROUTE),
    (AF_INET, SOCK_STREAM, 0),
    (AF_INET, SOCK_STREAM, libc::IPPROTO_TCP),
    (AF_INET, SOCK_DGRAM, 0),
    (AF_INET, SOCK_DGRAM, libc::IPPROTO_UDP),
    (AF_INET6, SOCK_STREAM, 0),
    (AF_INET6, SOCK_STREAM, libc::IPPROTO_TCP),
    (AF_INET6, SOCK_DGRAM, 0),
    (AF_INET6, SOCK_DGRAM, libc::IPPROTO_UDP),
];

/// What a container refuses beyond the usual.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SyscallPolicy {
    /// Refuse memory that no process need map, which polling could not see.
    pub refuse_unmapped_memory: bool,
}

pub struct Filter(Vec<sock_filter>);

impl Filter {
    /// The instructions as the kernel reads them.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        for instruction in &self.0 {
            bytes.extend(instruction.code.to_ne_bytes());
            bytes.extend([instruction.jt, instruction.jf]);
            bytes.extend(instruction.k.to_ne_bytes());
        }
        bytes
    }
}

/// Anything unlisted gets `ENOSYS`, on which libraries fall back to older calls. A call through
/// a foreign ABI kills the process.
pub fn allow_list() -> Result<Filter, Error> {
    allow(&[])
}

/// For gVisor's own processes, each of which narrows it much further before any code runs.
pub(crate) fn runsc_allow_list() -> Result<Filter, Error> {
    allow(syscalls::RUNSC)
}

fn allow(further: &[i64]) -> Result<Filter, Error> {
    let numbers = syscalls::allowed().chain(further.iter().copied());
    let mut rules: Rules = numbers.map(|number| (number, vec![])).collect();
    rules.insert(libc::SYS_socket, socket_rules(SOCKETS.iter())?);
    let pairs = SOCKETS.iter().filter(|(family, ..)| *family == AF_UNIX);
    rules.insert(libc::SYS_socketpair, socket_rules(pairs)?);
    compile(
        rules,
        SeccompAction::Errno(libc::ENOSYS as u32),
        SeccompAction::Allow,
    )
}

fn socket_rules<'a>(
    sockets: impl Iterator<Item = &'a (i32, i32, i32)>,
) -> Result<Vec<SeccompRule>, Error> {
    const TYPE: i32 = !(libc::SOCK_NONBLOCK | libc::SOCK_CLOEXEC);
    sockets
        .map(|&(family, kind, protocol)| {
            flags_are(&[(0, !0, family), (1, TYPE, kind), (2, !0, protocol)])
        })
        .collect()
}

/// A fork server may enter namespaces, but not create them or mount.
pub(crate) fn fork_server_filter() -> Result<Filter, Error> {
    refuse(setup_calls()?)
}

/// `runsc` has yet to create namespaces and to mount. The code gets its filter from gVisor.
pub(crate) fn init_filter(spec: ContainerSpec) -> Result<Filter, Error> {
    if spec.hosts_gvisor() {
        refuse(Rules::from([(libc::SYS_setns, vec![])]))
    } else {
        container_filter(spec.syscalls)
    }
}

pub fn container_filter(policy: SyscallPolicy) -> Result<Filter, Error> {
    let mut rules = setup_calls()?;
    rules.insert(libc::SYS_setns, vec![]);
    if policy.refuse_unmapped_memory {
        rules.extend([libc::SYS_memfd_create, libc::SYS_shmget].map(|number| (number, vec![])));
    }
    refuse(rules)
}

/// What an interpreter takes on last, where a profile restricts it. One that `becomes_node` has
/// yet to execute that, so it can replace its one process but never add another.
pub fn restriction_filter(restrictions: Restrictions, becomes_node: bool) -> Result<Filter, Error> {
    let mut rules = Rules::new();
    if restrictions.no_new_processes {
        let programs = syscalls::NEW_PROGRAM.iter().filter(|_| !becomes_node);
        let refused = syscalls::NEW_PROCESS.iter().chain(programs);
        rules.extend(refused.map(|number| (*number, vec![])));
        rules.insert(
            libc::SYS_clone,
            vec![flags_are(&[(0, libc::CLONE_THREAD, 0)])?],
        );
    }
    if restrictions.no_own_native_code {
        // What remains is to map a file that is on an executable mount, and those are read-only.
        const SHM_EXEC: i32 = 0o100_000;
        let set = |index, flag| (index, flag, flag);
        let executable = set(2, libc::PROT_EXEC);
        rules.extend([
            (
                libc::SYS_mmap,
                vec![
                    flags_are(&[executable, set(2, libc::PROT_WRITE)])?,
                    flags_are(&[executable, set(3, libc::MAP_ANONYMOUS)])?,
                ],
            ),
            (libc::SYS_mprotect, vec![flags_are(&[executable])?]),
            (libc::SYS_pkey_mprotect, vec![flags_are(&[executable])?]),
            (libc::SYS_shmat, vec![flags_are(&[set(2, SHM_EXEC)])?]),
            (libc::SYS_memfd_create, vec![]),
            // The loader of a new program maps its segments without passing this filter.
            (libc::SYS_execve, vec![]),
            (libc::SYS_execveat, vec![]),
        ]);
    }
    refuse(rules)
}

/// Matches when each of the numbered arguments, under its mask, has its value.
fn flags_are(arguments: &[(u8, i32, i32)]) -> Result<SeccompRule, Error> {
    let masked = |&(index, mask, value): &(u8, i32, i32)| {
        SeccompCondition::new(
            index,
            SeccompCmpArgLen::Dword,
            SeccompCmpOp::MaskedEq(mask.cast_unsigned().into()),
            value.cast_unsigned().into(),
        )
    };
    Ok(SeccompRule::new(
        arguments.iter().map(masked).collect::<Result<_, _>>()?,
    )?)
}

pub(crate) fn install(filter: &Filter) -> Result<(), Error> {
    // This also sets no_new_privs.
    seccompiler::apply_filter(&filter.0)
        .map_err(std::io::Error::other)
        .context("install the seccomp filter")
}

fn setup_calls() -> Result<Rules, Error> {
    const NEW_NAMESPACE: [i32; 7] = [
        libc::CLONE_NEWUSER,
        libc::CLONE_NEWPID,
        libc::CLONE_NEWNS,
        libc::CLONE_NEWNET,
        libc::CLONE_NEWIPC,
        libc::CLONE_NEWUTS,
        libc::CLONE_NEWCGROUP,
    ];
    let has_flag = |flag| flags_are(&[(0, flag, flag)]);
    Ok(Rules::from([
        (libc::SYS_unshare, vec![]),
        (libc::SYS_mount, vec![]),
        (
            libc::SYS_clone,
            NEW_NAMESPACE
                .into_iter()
                .map(has_flag)
                .collect::<Result<_, Error>>()?,
        ),
    ]))
}

fn refuse(rules: Rules) -> Result<Filter, Error> {
    compile(
        rules,
        SeccompAction::Allow,
        SeccompAction::Errno(libc::EPERM as u32),
    )
}

fn compile(
    rules: Rules,
    otherwise: SeccompAction,
    on_match: SeccompAction,
) -> Result<Filter, Error> {
    let filter = SeccompFilter::new(
        rules,
        otherwise,
        on_match,
        std::env::consts::ARCH.try_into()?,
    )?;
    Ok(Filter(filter.try_into()?))
}
