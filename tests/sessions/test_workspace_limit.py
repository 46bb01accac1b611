"""The size limit of a workspace, held by polling and by a project quota."""

from contextlib import closing

import pytest

from harness import Server, assert_problem, disk_image, wait_until
from harness.environment import NO_POOL
from harness.session import Session

MIB = 1 << 20
SETTINGS = NO_POOL | {"profiles": {"agent": {"limits": {"workspace_mib": 8, "disk_mib": 8}}}}
# At most 200 MiB, slowly enough for polling to see it.
FILL = """
import time
for number in range(200):
    with open(f".part{number}", "wb") as part:
        part.write(bytes(1 << 20))
    time.sleep(0.02)
"""


@pytest.fixture(scope="module")
def small(built_template):
    with closing(Server(SETTINGS)) as server:
        yield server.start()


@pytest.fixture
def session(small):
    return Session(small.client, profile="agent")


def used_bytes(session):
    return sum(entry["size_bytes"] for entry in session.fetch("/workspace")["items"])


def assert_stopped_by_the_limit(result):
    assert (result["status"], result["limit"]) == ("limit_exceeded", "workspace_mib"), result


def test_a_run_that_fills_the_workspace_is_stopped_and_can_clean_up(session):
    assert session.created["limits"]["workspace_mib"] == 8
    assert_stopped_by_the_limit(session.run(FILL))
    assert 8 * MIB <= used_bytes(session) < 100 * MIB
    assert_problem(session.try_write("more", b"x"), 413, "workspace_mib")
    session.shell("rm .part*")
    session.ok("open('.fits', 'wb').write(bytes(4 << 20))")


def test_one_file_cannot_pass_the_limit(session):
    assert_stopped_by_the_limit(session.run("open('.one', 'wb').write(bytes(20 << 20))"))
    assert session.fetch("/workspace/stat", path=".one")["size_bytes"] <= 8 * MIB


def test_empty_files_count_too(session):
    command = "for batch in {1..100}; do touch .$batch-{1..200}; sleep 0.02; done"
    assert_stopped_by_the_limit(session.command(command))


def test_a_writer_that_no_run_owns_is_stopped(session):
    session.write("fill.py", FILL.encode())
    pid = session.shell("setsid python fill.py > /dev/null 2>&1 & echo $!").strip()
    wait_until(lambda: session.command(f"kill -0 {pid}")["exit_code"] == 1, "the writer has ended")
    assert 8 * MIB <= used_bytes(session) < 200 * MIB


def test_an_upload_that_does_not_fit_changes_nothing(session):
    session.write("a", bytes(5 * MIB))
    assert_problem(session.try_write("b", bytes(4 * MIB)), 413, "workspace_mib")
    assert session.paths() == ["a", "input", "output"]
    session.write("a", bytes(7 * MIB))


@pytest.fixture
def quota_image(tmp_path):
    return disk_image.create(tmp_path, "256M", quotas=True)


def test_a_project_quota_stops_the_write_itself(quota_image, start_server):
    server = start_server(SETTINGS, disk_image=quota_image)
    full, other = (Session(server.client, profile="agent") for _ in range(2))
    result = full.run(FILL)
    assert_stopped_by_the_limit(result)
    assert result["variables"] == "kept"
    assert 7 * MIB <= used_bytes(full) <= 8 * MIB
    other.write("fits", bytes(7 * MIB))
