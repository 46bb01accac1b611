"""Stopping, crashing and losing a helper process leave nothing behind and fail no later run."""

import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from http.client import HTTPConnection

import httpx
import psutil
import pytest

from harness import Cli, cgroups, processes, wait_until
from harness.environment import NO_POOL
from harness.identity import Identity
from harness.leftovers import cgroups_of, scratch_folders


def sleeper(name):
    return f"""
import ctypes, os, time
print("started")
ctypes.CDLL(None).prctl(15, b{name!r})
os.fork()
time.sleep(120)
"""


def start_sleeper(threads, server):
    name = processes.unique_name()
    request = {"code": sleeper(name), "input_files": [server.upload("a.txt", b"a")["id"]]}
    response = threads.submit(server.client.post, "/v1/runs", json=request)
    processes.wait_for_named(name)
    return response


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=lambda n: n.name)
def test_ctrl_c_leaves_nothing_behind(cli, number):
    name = processes.unique_name()
    (cli.home / "script.py").write_text(sleeper(name))
    running = cli.start("run", "script.py", "--input", "script.py", "--json")
    processes.wait_for_named(name)
    family = processes.descendants(running.pid)
    [scratch] = scratch_folders(cli)
    assert cgroups_of(scratch) or not cgroups.can_create()

    os.killpg(running.pid, number)  # A terminal signals the whole group.
    result = json.loads(running.communicate()[0])

    assert (running.returncode, result["status"], result["stdout"]) == (1, "cancelled", "started\n")
    assert list(filter(processes.is_alive, family)) == []
    assert (scratch_folders(cli), cgroups_of(scratch)) == ([], [])


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=lambda n: n.name)
def test_a_stopped_server_answers_its_runs_and_leaves_nothing_behind(start_server, number):
    server = start_server({"shutdown_grace_seconds": 0})
    with ThreadPoolExecutor() as threads:
        response = start_sleeper(threads, server)
        family = processes.descendants(server.pid)
        [scratch] = scratch_folders(server)
        server.process.send_signal(number)
        assert response.result().json()["status"] == "interrupted"
    assert server.process.wait() == 0
    assert list(filter(processes.is_alive, family)) == []
    assert (scratch_folders(server), cgroups_of(scratch)) == ([], [])


def test_a_killed_server_is_swept_by_the_next_start_and_a_live_one_is_not(start_server):
    # All three start in the suite's own cgroup, where each can find the others'.
    here = Identity(os.geteuid())
    live = start_server(NO_POOL, identity=here)
    [live_scratch] = scratch_folders(live)
    live_cgroups = cgroups_of(live_scratch)
    shared_data = {"data_dir": live.data_dir}
    doomed = start_server(NO_POOL | shared_data, identity=here)
    [dead_scratch] = set(scratch_folders(live)) - {live_scratch}

    with ThreadPoolExecutor() as threads:
        response = start_sleeper(threads, doomed)
        family = processes.descendants(doomed.pid)
        doomed.process.kill()
        assert isinstance(response.exception(), httpx.TransportError)
    processes.wait_until_gone(family)
    assert dead_scratch.exists()

    with closing(Cli(shared_data, identity=here)) as cli:
        assert cli.run("1")["value"] == 1
    assert (scratch_folders(live), cgroups_of(dead_scratch)) == ([live_scratch], [])
    assert cgroups_of(live_scratch) == live_cgroups
    assert live.run("2")["value"] == 2


def test_files_outlive_a_restart(start_server):
    server = start_server(NO_POOL)
    upload = server.upload("kept.txt", b"kept")
    assert server.stop() == 0
    assert server.start().run("open('kept.txt').read()", input_files=[upload["id"]])["value"] == (
        "kept"
    )


def test_a_run_whose_client_hangs_up_goes_on_until_it_is_cancelled(start_server):
    server = start_server(NO_POOL)
    name = processes.unique_name()
    body = json.dumps({"code": sleeper(name), "timeout_seconds": 600})
    headers = {"Authorization": f"Bearer {server.key}", "Content-Type": "application/json"}
    with closing(HTTPConnection(server.url.removeprefix("http://"))) as connection:
        connection.request("POST", "/v1/runs", body, headers)
        processes.wait_for_named(name)
    assert server.run("1")["value"] == 1
    [run] = server.client.every("/v1/runs", status="running")
    assert server.client.cancel(run)["status"] == "cancelled"
    processes.wait_until_gone(processes.named(name))


def kill_all(victims):
    assert victims
    for victim in victims:
        with suppress(psutil.NoSuchProcess):
            victim.kill()
    processes.wait_until_gone(victims)


def assert_runs_succeed(server):
    # More than the pool holds, so that some need a new sandbox.
    for number in range(6):
        result = server.run(f"{number} + 1")
        assert (result["error"], result["value"]) == (None, number + 1)
    upload = server.upload("a.txt", b"a")
    assert server.run("open('a.txt').read()", input_files=[upload["id"]])["value"] == "a"
    assert server.run("import pandas\nint(pandas.Series([1, 2]).sum())")["value"] == 3
    assert server.client.get("/readyz").status_code == 200


def test_killed_helpers_are_replaced(start_server):
    server = start_server({"sandbox": {"pool_size": 2}})
    assert_runs_succeed(server)

    kill_all(processes.fork_servers(server.pid))
    assert_runs_succeed(server)

    [mounter] = psutil.Process(server.pid).children()
    kill_all(mounter.children())
    assert_runs_succeed(server)

    kill_all(psutil.Process(server.pid).children())
    assert_runs_succeed(server)


def test_a_killed_waiting_sandbox_fails_no_run(start_server):
    server = start_server({"sandbox": {"pool_size": 2}})
    depth = processes.pid_namespace_depth(server.pid) + 2

    def waiting():
        with suppress(OSError):
            family = processes.descendants(server.pid)
            return [p for p in family if processes.pid_namespace_depth(p.pid) == depth]

    wait_until(lambda: len(waiting() or []) >= 4, "the pool is full")
    kill_all(wait_until(waiting, "the pool is listed"))
    assert [server.run("1")["status"] for _ in range(4)] == ["success"] * 4


@pytest.mark.parametrize("pool_size", [0, 2])
def test_a_burst_larger_than_the_pool_succeeds(start_server, pool_size):
    server = start_server({"sandbox": {"pool_size": pool_size}})
    with ThreadPoolExecutor(24) as threads:
        results = list(threads.map(server.run, (f"print({n})\n{n}" for n in range(48))))
    assert [(r["value"], r["stdout"]) for r in results] == [(n, f"{n}\n") for n in range(48)]


def test_finished_runs_leave_nothing_in_the_server(start_server):
    server = start_server(NO_POOL)
    upload = server.upload("a.txt", b"a")
    [scratch] = scratch_folders(server)

    def holdings():
        return (
            psutil.Process(server.pid).num_fds(),
            len(processes.descendants(server.pid)),
            sum(1 for top in [scratch, *cgroups_of(scratch)] for _ in os.walk(top)),
        )

    def run():
        return server.run("open('b.txt', 'w').write('b')", input_files=[upload["id"]])["status"]

    assert run() == "success"
    before = holdings()
    assert [run() for _ in range(40)] == ["success"] * 40
    wait_until(
        lambda: all(now <= then for now, then in zip(holdings(), before, strict=True)),
        f"descriptors, processes and folders are back at {before}",
    )
