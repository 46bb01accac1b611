"""Denied system calls answer with an errno, and the code carries on."""

import itertools
import platform
import socket

import pytest

from .probes import probe

# The arguments are invalid or ask for nothing, so no call has an effect even where it is allowed.
INVALID = -1
CLONE_SIGHAND = 0x800  # Invalid without CLONE_VM.
NAMESPACE_FLAGS = {
    "mount": 0x20000,
    "cgroup": 0x2000000,
    "uts": 0x4000000,
    "ipc": 0x8000000,
    "user": 0x10000000,
    "pid": 0x20000000,
    "net": 0x40000000,
}

COLUMN = ["x86_64", "aarch64"].index(platform.machine())
# name: (number on x86-64, number on AArch64, arguments)
UNLISTED = {
    "io_uring_setup": (425, 425, []),
    "io_uring_enter": (426, 426, [INVALID]),
    "io_uring_register": (427, 427, [INVALID]),
    "bpf": (321, 280, [INVALID]),
    "userfaultfd": (323, 282, [INVALID]),
    "perf_event_open": (298, 241, [0, 0, 0, 0, INVALID]),
    "add_key": (248, 217, []),
    "request_key": (249, 218, []),
    "keyctl": (250, 219, [INVALID]),
    "ptrace": (101, 117, [INVALID, 0]),
    "process_vm_readv": (310, 270, [0, 0, 0, 0, 0, INVALID]),
    "pidfd_getfd": (438, 438, [INVALID]),
    "umount2": (166, 39, [0, INVALID]),
    "pivot_root": (155, 41, []),
    "chroot": (161, 51, []),
    "open_tree": (428, 428, [INVALID]),
    "move_mount": (429, 429, [INVALID]),
    "fsopen": (430, 430, []),
    "mount_setattr": (442, 442, [INVALID]),
    "clone3": (435, 435, []),
    "AF_ALG": (41, 198, [int(socket.AF_ALG), INVALID]),
    "AF_VSOCK": (41, 198, [int(socket.AF_VSOCK), INVALID]),
    "AF_PACKET": (41, 198, [int(socket.AF_PACKET), INVALID]),
}
FORBIDDEN = {
    "mount": (165, 40, []),
    "unshare": (272, 97, []),
    "setns": (308, 268, [INVALID]),
} | {f"clone {kind}": (56, 220, [flag | CLONE_SIGHAND]) for kind, flag in NAMESPACE_FLAGS.items()}

# A kernel may be built without the others, or keep them from ordinary users.
ALWAYS_ANSWERED = {"ptrace", "chroot", "clone3", "AF_ALG", "AF_VSOCK", "AF_PACKET", *FORBIDDEN}


@pytest.mark.parametrize(
    ("table", "refusal"), [(UNLISTED, "ENOSYS"), (FORBIDDEN, "EPERM")], ids=["unlisted", "setup"]
)
def test_denied_calls_answer_with_an_errno(sandbox, host, table, refusal):
    calls = probe("system_calls", calls={k: [row[COLUMN], *row[2]] for k, row in table.items()})
    assert sandbox.value(calls) == dict.fromkeys(table, refusal)
    refused_outside = {name for name, answer in host.value(calls).items() if answer == refusal}
    assert refused_outside & ALWAYS_ANSWERED == set()


UNIX, INET, INET6, NETLINK, PACKET = 1, 2, 10, 16, 17
STREAM, DGRAM, RAW, SEQPACKET = 1, 2, 3, 5
TCP, UDP = 6, 17
UNIX_SOCKETS = {(UNIX, kind, 0) for kind in (STREAM, DGRAM, SEQPACKET)}
SOCKETS = UNIX_SOCKETS | {(NETLINK, RAW, 0), (NETLINK, DGRAM, 0)}
SOCKETS |= {
    (family, *rest)
    for family in (INET, INET6)
    for rest in [(STREAM, 0), (STREAM, TCP), (DGRAM, 0), (DGRAM, UDP)]
}


@pytest.mark.parametrize(
    ("numbers", "permitted"), [((41, 198), SOCKETS), ((53, 199), UNIX_SOCKETS)], ids=["one", "pair"]
)
def test_a_socket_needs_a_listed_family_type_and_protocol(sandbox, numbers, permitted):
    # Among the protocols are ICMP, audit netlink, SCTP, UDP-Lite and Multipath TCP.
    protocols = [0, 1, TCP, 9, UDP, 132, 136, 262]
    kinds = itertools.product([UNIX, INET, INET6, NETLINK, PACKET], range(11), protocols)
    # The kernel reads 32 bits of each argument, so higher ones must change nothing.
    extras = [0, socket.SOCK_NONBLOCK | socket.SOCK_CLOEXEC, 1 << 32]
    tried = list(itertools.product(kinds, extras))
    calls = {
        str(index): [numbers[COLUMN], family, kind | extra, protocol]
        for index, ((family, kind, protocol), extra) in enumerate(tried)
    }
    answers = sandbox.value(probe("system_calls", calls=calls))
    reached = {tried[int(index)] for index, answer in answers.items() if answer != "ENOSYS"}
    assert reached == set(itertools.product(permitted, extras))


def test_a_clone_without_a_new_namespace_reaches_the_kernel(sandbox):
    others = [bit for bit in (1 << n for n in range(9, 32)) if bit not in NAMESPACE_FLAGS.values()]
    calls = {str(flag): [(56, 220)[COLUMN], flag | CLONE_SIGHAND] for flag in others}
    assert sandbox.value(probe("system_calls", calls=calls)) == dict.fromkeys(calls, "EINVAL")


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the probe is x86-64 machine code")
def test_a_foreign_abi_is_rejected(sandbox, host):
    if not host.value(probe("getpid_as_i386")):
        pytest.skip("this kernel has no 32-bit ABI")
    assert sandbox.value(probe("getpid_as_i386")) is False
