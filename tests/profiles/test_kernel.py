"""The kernel's part of each profile, with the review of code turned off."""

import itertools
import platform

import pytest

from harness import assert_problem
from harness.session import Session

HELPERS = """
import ctypes, errno, mmap, os, shutil, subprocess, sys, threading
def refusal(action):
    try:
        action()
    except OSError as error:
        return errno.errorcode[error.errno] if error.errno else str(error)
def write(path):
    return refusal(lambda: open(path, "w").close())
def library():
    return next(line.split()[-1] for line in open("/proc/self/maps") if "/libm." in line)
libc = ctypes.CDLL(None, use_errno=True)
def call(function, *arguments):
    return errno.errorcode[ctypes.get_errno()] if function(*arguments) == -1 else None
"""

NATIVE_CODE = {
    "anonymous memory": "refusal(lambda: mmap.mmap(-1, 4096, prot=7))",
    "anonymous read-only memory": "refusal(lambda: mmap.mmap(-1, 4096, prot=5))",
    "changed protection": (
        "page = mmap.mmap(-1, 4096)\n"
        "at = ctypes.c_void_p(ctypes.addressof(ctypes.c_char.from_buffer(page)))\n"
        "call(libc.mprotect, at, 4096, 5)"
    ),
    "a private copy of a library": (
        "file = open(library(), 'rb')\n"
        "refusal(lambda: mmap.mmap(file.fileno(), 4096, mmap.MAP_PRIVATE, 7))"
    ),
    "a written library": "refusal(lambda: ctypes.CDLL(shutil.copy(library(), '/tmp/own.so')))",
    "one in output": "refusal(lambda: ctypes.CDLL(shutil.copy(library(), './output/own.so')))",
    "an uploaded file": (
        "file = open('input/given.bin', 'rb')\n"
        "refusal(lambda: mmap.mmap(file.fileno(), 0, mmap.MAP_PRIVATE, 5))"
    ),
}
NEW_PROCESSES = {
    "fork": "refusal(lambda: os.fork() or os._exit(0))",
    "subprocess": "refusal(lambda: subprocess.run(['true']))",
    "posix_spawn": "refusal(lambda: os.posix_spawn('/usr/bin/true', ['true'], {}))",
    "system": "os.system('true') or None",
}
PLACES = ["/tmp/a", "/workspace/output/a", "/workspace/a", "/workspace/data/a", "/dev/shm/a"]


@pytest.fixture(scope="module")
def probe(policies):
    given = policies.upload("given.bin", b"\xc3" * 4096)["id"]

    def run(profile, code):
        result = policies.run(HELPERS + code, profile=profile, input_files=[given])
        assert result["status"] == "success", result["error"]
        return result["value"]

    return run


@pytest.mark.parametrize("way", NATIVE_CODE | NEW_PROCESSES)
def test_strict_refuses_what_standard_allows(probe, way):
    code = (NATIVE_CODE | NEW_PROCESSES)[way]
    assert probe("standard", code) is None
    assert probe("strict-unchecked", code) is not None


def test_strict_refuses_the_other_ways_to_new_code(probe):
    code = """[
        refusal(lambda: os.execv("/usr/bin/true", ["true"])),
        refusal(lambda: os.memfd_create("code")),
        refusal(lambda: open("/proc/self/mem", "r+b")),
        [line for line in open("/proc/self/maps") if "rwx" in line.split()[1]],
    ]"""
    assert probe("strict-unchecked", "import sklearn, pandas\n" + code) == [
        "EPERM", "EPERM", "EROFS", []
    ]  # fmt: skip


def test_strict_judges_each_argument_of_the_calls_that_it_narrows(probe):
    """A misaligned address or an unknown id makes the kernel refuse whatever reaches it."""
    mmap, mprotect, pkey_mprotect, shmat, clone = {
        "x86_64": [9, 10, 329, 30, 56],
        "aarch64": [222, 226, 288, 196, 220],
    }[platform.machine()]
    write, execute, private, anonymous, shm_exec, sighand, thread = (
        2,
        4,
        2,
        32,
        0o100000,
        2048,
        65536,
    )
    cases = []
    for protection, flags in itertools.product(range(8), [private, private | anonymous]):
        is_new_code = bool(protection & execute and (protection & write or flags & anonymous))
        cases.append(([mmap, 0, 4096, protection, flags, -1, 1], is_new_code))
    for number, protection in itertools.product([mprotect, pkey_mprotect], range(8)):
        cases.append(([number, 1, 4096, protection, -1], bool(protection & execute)))
    for flags in (0, 0o10000, shm_exec, shm_exec | 0o10000):
        cases.append(([shmat, -1, 0, flags], bool(flags & shm_exec)))
    cases += [([clone, sighand], True), ([clone, sighand | thread], False)]

    calls, refused = map(list, zip(*cases, strict=True))
    code = f"[call(libc.syscall, *map(ctypes.c_long, each)) == 'EPERM' for each in {calls}]"
    assert probe("strict-unchecked", code) == refused
    assert not any(probe("standard", code))


def test_threads_still_work_under_strict(probe):
    code = "seen = []; t = threading.Thread(None, seen.append, args=[1]); t.start(); t.join(); seen"
    assert probe("strict-unchecked", code) == [1]


@pytest.mark.parametrize(
    ("profile", "expected"),
    [
        ("standard", [None, None, None, None, None]),
        ("analyst-unchecked", [None, None, "EROFS", "EROFS", None]),
        ("strict-unchecked", [None, None, "EROFS", "EROFS", "EROFS"]),
    ],
)
def test_where_each_profile_can_write(probe, profile, expected):
    assert probe(profile, f"[write(path) for path in {PLACES}]") == expected
    assert probe(profile, "write('input/given.bin')") == "EROFS"


def test_a_session_can_have_the_kernel_s_restrictions(policies):
    session = Session(policies.client, profile="no-processes")
    assert session.created["recovery"] is False
    session.ok(HELPERS + "kept = 5")
    assert session.value(f"[kept, {NEW_PROCESSES['fork']}]") == [5, "EPERM"]
    assert_problem(session.try_post("/processes", command="true"), 403, "does not run bash")
    session.delete()
