"""Sessions that have come and gone leave nothing behind."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from harness import leftovers, processes, wait_until
from harness.session import Session

SESSIONS, WARM_UP, THREADS = 2000, 200, 4
# The allocator and SQLite's page caches keep some. A leak of 4 KiB a session exceeds it.
MEMORY_TOLERANCE_KIB = 6 * 1024


def churn(server, count):
    def use_one(number):
        session = Session(server.client)
        assert session.ok(f"echo {number}", language="bash")["stdout"] == f"{number}\n"
        session.delete()

    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(use_one, range(count)))


def is_counted(descriptor):
    """Connections to the database come from a bounded pool, and open as load requires."""
    return "fumehood.db" not in os.readlink(descriptor)


def holdings(server):
    family = [psutil.Process(server.pid), *processes.descendants(server.pid)]
    [scratch] = leftovers.scratch_folders(server)
    proc = [Path(f"/proc/{process.pid}") for process in family]
    return {
        "processes": len(family),
        "descriptors": sum(is_counted(fd) for folder in proc for fd in (folder / "fd").iterdir()),
        "mounts": sum((folder / "mountinfo").read_text().count("\n") for folder in proc),
        "cgroups": sum(len(list(os.walk(top))) for top in leftovers.cgroups_of(scratch)),
        "folders": len(list(os.walk(server.data_dir))),
    }


def settled_holdings(server):
    """Clean-up finishes after a reply, so this waits until 25 looks in a row agree."""
    looks = []

    def is_steady():
        with suppress(OSError, psutil.NoSuchProcess):
            looks.append(holdings(server))
        return looks[-25:] == looks[-1:] * 25

    wait_until(is_steady, "the server is at rest")
    return looks[-1]


def anonymous_kib(server):
    lines = Path(f"/proc/{server.pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("RssAnon:"))


@pytest.mark.long
def test_two_thousand_sessions_leave_nothing_behind(serve):
    server = serve()
    # The client's idle connections would count among the server's descriptors.
    server.client.headers["Connection"] = "close"
    churn(server, WARM_UP)
    before, memory_before = settled_holdings(server), anonymous_kib(server)

    control = Session(server.client)
    control.ok("true", language="bash")
    during = settled_holdings(server)
    assert all(during[name] > before[name] for name in before if before[name]), (before, during)
    control.delete()

    churn(server, SESSIONS)
    after, memory_after = settled_holdings(server), anonymous_kib(server)
    print(f"before: {before}, {memory_before} KiB\nafter:  {after}, {memory_after} KiB")
    assert after == before
    assert memory_after - memory_before < MEMORY_TOLERANCE_KIB
    assert list((server.data_dir / "sessions").iterdir()) == []
    assert [record for record in server.log_records if record["level"] == "ERROR"] == []
