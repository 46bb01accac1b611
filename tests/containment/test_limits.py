"""Each limit ends in its own status, with partial output kept and every process gone."""

import time
from dataclasses import replace

import pytest

from harness import processes, scaled
from harness.environment import NO_POOL, limits

from . import isolation
from .isolation import GVISOR, only_gvisor, only_namespaces
from .places import Sandbox, neighbour
from .probes import outcomes, probe

# Longer than any wait for processes to go, so that none can pass by ending on its own.
LINGER = scaled(60)
# Long enough for polling to notice.
HOLD = scaled(10)
ONE_DISK = pytest.mark.needs("one disk")
OWN_DISK = pytest.mark.needs("workspace on disk")
# Under gVisor a fork costs megabytes, and many would meet the memory limit first.
ROOM_FOR_FORKS = {"memory_mib": 384} if GVISOR else {}


def assert_ends(sandbox, probes, status, limit, **fields):
    name = processes.unique_name()
    opening = [
        isolation.take_name(name),
        probe("leave_daemon", seconds=LINGER),
        probe("say", text="partial output"),
    ]
    result = sandbox.run([*opening, *probes, probe("say", text="carried on")], **fields)
    assert (result["status"], result["limit"]) == (status, limit), result
    if "result" in sandbox.language.features:
        assert f"{result['limits'][limit]} " in result["error"]["message"]
    assert "partial output" in result["stdout"]
    assert "carried on" not in result["stdout"]
    processes.wait_until_gone(isolation.named(name))
    return result


def assert_refused(sandbox, too_much, limit, *errors, **fields):
    """Where the interpreter cannot see why a child failed, the child must show the refusal."""
    if "errno" in sandbox.language.features:
        assert_ends(sandbox, [replace(too_much, uncaught=True)], "limit_exceeded", limit, **fields)
    else:
        assert sandbox.attempt(too_much, **fields).get("errno") in errors


@pytest.mark.parametrize(
    "probes",
    [
        [probe("sleep", seconds=LINGER)],
        [probe("ignore_signals"), probe("spin", seconds=LINGER, processes=1)],
    ],
    ids=["asleep", "busy and deaf to signals"],
)
def test_wall_time(tight, probes):
    # Under gVisor a program takes a good part of a second to start.
    seconds = scaled(3 if GVISOR else 1)
    result = assert_ends(tight, probes, "timeout", "timeout_seconds", timeout_seconds=seconds)
    if "result" in tight.language.features:
        assert result["limits"]["timeout_seconds"] == seconds


def test_cpu_time(account, language):
    with account.server(limits(cpu_seconds=scaled(0.5)) | NO_POOL) as server:
        sandbox = Sandbox(server.start(), language)
        # Waiting costs none.
        assert sandbox.run([probe("sleep", seconds=scaled(0.6))])["status"] == "success"
        for probes in (
            [probe("ignore_signals"), probe("spin", seconds=scaled(20), processes=2)],
            [probe("burn_in_turns", cpu_seconds=scaled(0.1), turns=50)],
        ):
            result = assert_ends(sandbox, probes, "limit_exceeded", "cpu_seconds")
            if "result" in language.features:
                assert result["usage"]["cpu_ms"] >= scaled(500)


@only_namespaces
def test_cpu_share(account, language):
    with account.server(limits(cpus=0.2) | NO_POOL) as server:
        cores = Sandbox(server.start(), language).value(probe("spin", seconds=2, processes=2))
    # Without the limit these get up to two cores. A busy machine only lowers the figure.
    assert 0 < cores < 0.35


@only_gvisor
def test_cpu_share_as_the_host_counts_it(account, language):
    """gVisor tells a process that it ran even while the host held the whole sandbox back."""
    with account.server(limits(cpus=0.2) | NO_POOL) as server:
        busy = probe("leave_spinning", seconds=LINGER, processes=2)
        with neighbour(Sandbox(server.start(), language), [busy]) as running:
            started, before = time.monotonic(), isolation.cpu_seconds(running)
            time.sleep(3)
            cores = (isolation.cpu_seconds(running) - before) / (time.monotonic() - started)
    assert 0.05 < cores < 0.35


@pytest.mark.parametrize(
    "hog",
    [
        probe("allocate", mib=256, hold_seconds=HOLD),
        probe("allocate", mib=256, hold_seconds=HOLD, shared=True),
        probe("allocate_in_children", mib=32, children=8, hold_seconds=HOLD),
    ],
    ids=["private", "shared", "spread over children"],
)
def test_memory(tight, hog):
    assert_ends(tight, [hog], "out_of_memory", "memory_mib")


def test_unused_disk_space_does_not_add_to_memory(tight):
    assert_ends(
        tight, [probe("allocate", mib=96, hold_seconds=HOLD)], "out_of_memory", "memory_mib"
    )


def test_memory_within_the_limit_is_granted_and_measured(tight):
    result = tight.run([probe("allocate", mib=256, hold_seconds=0.3)], memory_mib=384)
    assert result["status"] == "success"
    if "result" in tight.language.features:
        assert 256 <= result["usage"]["peak_memory_bytes"] / 2**20 <= 384


@pytest.mark.parametrize("start", ["start_processes", "start_threads"])
def test_processes(tight, start):
    within = 12 - tight.language.own_tasks
    assert tight.value(probe(start, count=within, seconds=LINGER), **ROOM_FOR_FORKS) == within
    too_many = probe(start, count=24, seconds=LINGER)
    assert_refused(tight, too_many, "processes", "EAGAIN", **ROOM_FOR_FORKS)


def test_open_files(tight):
    within = 50 - tight.language.own_files
    assert tight.value(probe("open_files", count=within)) == within
    assert_refused(tight, probe("open_files", count=100), "open_files", "EMFILE")


def test_code_cannot_raise_a_limit(tight, host):
    raise_it = probe("raise_open_file_limit", count=128)
    assert host.value(raise_it) is True
    assert tight.value(raise_it) is False


@pytest.mark.parametrize(
    ("paths", "mib"),
    [
        pytest.param(["/workspace/.a"], 128, marks=ONE_DISK, id="one file"),
        pytest.param(["/workspace/.a", "/tmp/b", "/dev/shm/c"], 40, marks=ONE_DISK, id="all three"),
        pytest.param(["/tmp/b", "/dev/shm/c"], 60, marks=OWN_DISK, id="beside a workspace"),
    ],
)
def test_a_full_disk_is_not_out_of_memory(tight, paths, mib):
    fill = probe("fill_files", paths=paths, kib=mib * 1024)
    assert_refused(tight, fill, "disk_mib", "ENOSPC", "EFBIG")


@OWN_DISK
def test_workspace_size(tight):
    fill = probe("fill_files", paths=[".a", ".b", ".c"], kib=40 * 1024, uncaught=True)
    assert_ends(tight, [fill, probe("sleep", seconds=HOLD)], "limit_exceeded", "workspace_mib")


def test_files_do_not_count_as_memory(tight):
    fill = probe("fill_files", paths=["/tmp/a"], kib=80 * 1024)
    use = probe("allocate", mib=32, hold_seconds=0.3)
    assert tight.attempt_all([fill, use]) == [{"value": 1}, {"value": 32}]


def test_empty_files_are_limited_too(tight):
    create = probe("create_empty_files", folder="/tmp", count=20_000)
    assert_refused(tight, create, "disk_mib", "ENOSPC")


def test_code_that_handles_a_refusal_succeeds(tight):
    result = tight.run([probe("start_processes", count=24, seconds=LINGER)], **ROOM_FOR_FORKS)
    assert (result["status"], result["limit"]) == ("success", None)
    assert outcomes(result["stdout"]) == [{"errno": "EAGAIN"}]


@pytest.mark.parametrize(("stream", "descriptor"), [("stdout", 1), ("stderr", 2)])
def test_output_size(tight, stream, descriptor):
    within = tight.run([probe("flood", descriptor=descriptor, kib=15)])
    assert within["truncated"] == []
    beyond = tight.run([probe("flood", descriptor=descriptor, kib=1024)])
    assert (beyond["status"], beyond["truncated"]) == ("success", [stream])
    assert beyond[stream].startswith("head\n")
    assert "tail\n" in beyond[stream][-100:]
    # The note on what was left out comes on top.
    assert 15 * 1024 < len(beyond[stream]) < 16 * 1024 + 200
