"""What becomes of sessions when their replica stops, or is lost."""

import signal
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import httpx
import pytest

from harness import expect, processes, wait_until
from harness.session import Session
from packages.samples import wheel
from service.snippets import Gate

from .replicas import via, warning_codes

LINGER_SECONDS = 1
ARRANGE = """
mkdir -p a/b; echo 内容 > a/b/表.txt; ln -s a/b link
printf '#!/bin/sh\\necho ran' > go; chmod +x go
"""


def background_sleeper(session):
    name = processes.unique_name()
    session.command(processes.sleep_as(name), background=True)
    return processes.wait_for_named(name)


def test_a_drain_moves_sessions_with_their_files_and_refuses_nothing(start_cluster):
    cluster, gate = start_cluster(2), Gate()
    (first, second), leaving = cluster.clients(), cluster.replicas[0]
    expect(first.put("/v1/named-volumes/kept"), 201)
    upload = first.upload("Q3 销售.csv", b"a\n1\n")
    idle = Session(first, profile="agent", input_files=[upload["id"]], env={"GIVEN": "given"})
    idle.shell(ARRANGE)
    idle.ok("x = 1")
    busy, beside = (Session(first, volumes=[{"name": "kept"}]) for _ in range(2))
    asking = Session(first, profile="always")
    waiting = asking.run("'approved'", background=True)
    # Nothing but the drain saves this.
    late = processes.unique_name()
    script = f"read; echo late > late; {processes.sleep_as(late)}"
    writer = idle.command(script, stdin=True)
    idle.request("POST", f"/processes/{writer['id']}/stdin", content=b"\n")
    processes.wait_for_named(late)

    with ThreadPoolExecutor() as threads:
        under_way = threads.submit(
            via(second, busy).ok, f"{gate.code}open('kept/a', 'w').write('a')"
        )
        gate.reached()
        leaving.process.terminate()
        wait_until(lambda: first.get("/readyz").status_code == 503, "it is draining")
        assert first.run("'passed on'")["value"] == "passed on"
        moved = idle.ok("'x' in globals()")
        assert (moved["value"], warning_codes(moved)) == (False, ["variables_reset"])
        next_run = threads.submit(via(second, beside).value, "open('kept/a').read()")
        gate.open()
    assert (under_way.result()["value"], next_run.result(), leaving.process.wait()) == (1, "a", 0)

    idle = via(second, idle)
    shown = idle.shell("./go; cat link/表.txt late 'Q3 销售.csv'; echo $GIVEN; touch a/b/new")
    assert shown == "ran\n内容\nlate\na\n1\ngiven\n"
    assert "restored_from" not in idle.fetch()
    path = f"/v1/approvals/{waiting['approval_id']}"
    decision = {"decision": "approve", "digest": second.fetch(path)["digest"]}
    expect(second.post(f"{path}/decision", json=decision), 200)
    second.wait_for_status(waiting, "success")


def test_a_drain_waits_for_a_command(start_cluster):
    cluster = start_cluster(2)
    first, second = cluster.clients()
    session, name = Session(first, profile="agent"), processes.unique_name()
    with ThreadPoolExecutor() as threads:
        under_way = threads.submit(
            session.shell, f"({processes.sleep_as(name)}); echo done | tee a"
        )
        sleeper = processes.wait_for_named(name)
        cluster.replicas[0].process.terminate()
        wait_until(lambda: first.get("/readyz").status_code == 503, "it is draining")
        assert second.run("1")["value"] == 1
        sleeper.terminate()
    assert under_way.result() == "done\n"
    assert via(second, session).shell("cat a") == "done\n"


def test_a_drain_cuts_off_no_request_that_another_replica_passes_on(start_cluster):
    cluster = start_cluster(2)
    first, second = cluster.clients()
    session, leaving = via(second, Session(first, profile="agent")), cluster.replicas[0].process

    def change_until_it_has_gone(_):
        while leaving.poll() is None:
            response = session.try_post("/processes/absent/stdin")
            assert response.status_code == 404, response.text

    with ThreadPoolExecutor() as threads:
        callers = threads.map(change_until_it_has_gone, range(2))
        leaving.terminate()
        list(callers)


def test_a_drain_lingers_for_a_replica_that_has_only_just_joined(start_cluster):
    # So long that no renewal tells the first of the second.
    cluster, gate = start_cluster(1, replica={"lease_seconds": 300}), Gate()
    [first], leaving = cluster.clients(), cluster.replicas[0].process
    run = first.submit(gate.code)
    gate.reached()
    leaving.terminate()
    draining = "SELECT 1 FROM instances WHERE is_draining = 1"
    wait_until(lambda: cluster.storage.query(draining), "it has said that it is draining")
    second = cluster.add().connect(first.key)

    opened = time.monotonic()
    gate.open()
    assert leaving.wait() == 0
    assert time.monotonic() - opened >= LINGER_SECONDS
    second.wait_for_status(run, "success")


def test_after_a_hard_loss_a_session_resumes_from_its_last_save_and_says_so(start_cluster):
    cluster, gate = start_cluster(2, replica={"save_seconds": 1}), Gate()
    first, second = cluster.clients()
    session = Session(first, profile="agent")
    session.ok("x = 1; open('by-run', 'w').write('1')")
    session.shell("echo 2 > by-command; echo gone > removed")
    session.write("by-request", b"3")
    assert session.try_remove("removed").status_code == 204
    session.command("sleep 0.2; printf periodic > by-background; sleep 100", background=True)

    def is_saved():
        saved = cluster.storage.contents()
        return any(b"periodic" in saved[name] for name in saved if name != "database")

    wait_until(is_saved, "what the background process wrote is saved")
    unfinished = first.submit(gate.code)
    gate.reached()
    cluster.replicas[0].kill()

    # This waits for the lease to run out.
    session = via(second, session)
    result = session.ok("import glob; [open(name).read() for name in sorted(glob.glob('*-*'))]")
    assert result["value"] == ["periodic", "2\n", "3", "1"]
    assert (result["variables"], warning_codes(result)) == (
        "reset",
        ["variables_reset", "workspace_restored"],
    )
    assert session.fetch()["restored_from"][:19] in result["warnings"][1]["message"]
    assert session.try_read("removed").status_code == 404
    assert warning_codes(session.ok("1")) == []
    second.wait_for_status(unfinished, "interrupted")

    session.delete()
    wait_until(lambda: not cluster.storage.objects("workspaces"), "its saves are deleted")


def test_a_replica_whose_lease_was_ended_writes_nothing_and_stops_its_sandboxes(start_cluster):
    cluster = start_cluster(1, replica={"lease_seconds": 20})
    [replica], [client] = cluster.replicas, cluster.clients()
    session = Session(client, profile="agent")
    sleeper = background_sleeper(session)
    # By its own clock, the lease lasts.
    replica.process.send_signal(signal.SIGSTOP)
    cluster.storage.execute("DELETE FROM instances")
    replica.process.send_signal(signal.SIGCONT)

    with suppress(httpx.TransportError):
        assert session.try_post("/runs", code="1").status_code == 503
    assert replica.process.wait() == 2
    assert "lost its lease" in replica.log
    assert not processes.is_alive(sleeper)
    assert cluster.storage.query("SELECT id FROM runs") == []


def test_a_request_that_the_loss_of_a_lease_breaks_gets_503(start_cluster):
    cluster, gate = start_cluster(1), Gate()
    [replica], [client] = cluster.replicas, cluster.clients()
    session = Session(client, profile="agent")
    session.ok("import socket; listener = socket.create_server(('127.0.0.1', 8000))")
    session.run(f"caller = listener.accept(){gate.code}", background=True)
    with ThreadPoolExecutor() as threads:
        under_way = threads.submit(client.get, f"{session.path}/ports/8000/")
        gate.reached()
        # This stops the renewals, and then keeps the replica from leaving before it has answered.
        threads.submit(cluster.storage.execute, "BEGIN; LOCK TABLE instances; SELECT pg_sleep(60)")
        exit_code = replica.process.wait()
        cluster.storage.query(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
            " WHERE wait_event = 'PgSleep' AND datname = current_database()"
        )
    assert "lost its lease" in expect(under_way.result(), 503)["detail"]
    assert exit_code == 2


@pytest.fixture
def wheel_file():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        name, content = wheel("word-split")
        Path(folder, name).write_bytes(content)
        yield Path(folder, name)


def test_installed_packages_move_with_their_session(start_cluster, wheel_file):
    packages = {"mode": "mirror", "pip": {"wheel_dir": wheel_file.parent}}
    cluster = start_cluster(2, profiles={"stocked": {"extends": "agent", "packages": packages}})
    first, second = cluster.clients()
    session = Session(first, profile="stocked")
    session.ok("%pip install word-split")
    installed = session.value("import word_split; word_split.__file__")

    # So that it cannot come by a second install.
    wheel_file.unlink()
    cluster.holder(session.id).kill()
    cluster.wait_for_leases(1)
    assert via(second, session).value("import word_split; word_split.__file__") == installed
