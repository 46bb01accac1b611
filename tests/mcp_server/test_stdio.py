"""The life of a `fumehood mcp` process."""

import fcntl
import json
from subprocess import PIPE

import pytest

from harness import processes, scaled, wait_until
from harness.environment import BINARY
from harness.leftovers import cgroups_of, scratch_folders
from harness.session import Session

from .messages import INITIALIZE, INITIALIZED, request


def send(process, message):
    process.stdin.write(json.dumps(message).encode() + b"\n")
    process.stdin.flush()


def ask(process, message):
    send(process, message)
    return json.loads(process.stdout.readline())


def start(installation, env=None):
    process = installation.spawn(BINARY, "mcp", stdin=PIPE, stdout=PIPE, stderr=PIPE, env=env)
    assert ask(process, INITIALIZE)["result"]["serverInfo"]["name"] == "fumehood"
    send(process, INITIALIZED)
    return process


def command(line):
    return request("tools/call", name="run_command", arguments={"command": line})


def workspaces(installation):
    return list(installation.data_dir.glob("sessions/*"))


@pytest.mark.parametrize("ending", ["end of input", "signal"])
def test_it_prints_only_protocol_and_leaves_nothing_behind(cli, ending):
    process = start(cli, env={"FUMEHOOD_LOG__LEVEL": "debug"})
    name = processes.unique_name()
    reply = ask(process, command(f"({processes.sleep_as(name)}) & echo hi"))
    assert reply["result"]["content"][0]["text"].endswith("stdout: hi")
    processes.wait_for_named(name)
    [scratch] = scratch_folders(cli)
    assert workspaces(cli)

    process.terminate() if ending == "signal" else process.stdin.close()
    assert process.wait(scaled(30)) == 0
    assert process.stdout.read() == b""
    assert (scratch_folders(cli), workspaces(cli), cgroups_of(scratch)) == ([], [], [])
    wait_until(lambda: not processes.named(name), "the command has ended")


def test_the_next_one_clears_up_after_a_kill_but_leaves_a_servers_sessions(start_server):
    server = start_server({"sandbox": {"pool_size": 0}})
    kept = Session(server.client)
    assert server.stop() == 0
    [kept_folder] = workspaces(server)

    killed = start(server)
    ask(killed, command("true"))
    killed.kill()
    killed.wait()
    assert len(workspaces(server)) == 2
    start(server)
    wait_until(lambda: workspaces(server) == [kept_folder], "its workspace is gone")
    server.start()
    assert kept.ok("1")


def test_the_handshake_does_not_wait_for_a_template(cli, tmp_path):
    # Holding the cache's lock keeps the build from starting.
    (tmp_path / "templates").mkdir()
    with (tmp_path / "templates/.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        process = start(cli, env={"FUMEHOOD_CACHE_DIR": str(tmp_path)})
        assert ask(process, request("ping"))["result"] == {}
        assert b"Building" in process.stderr.readline()
        process.stdin.close()
        assert process.wait(scaled(30)) == 0
    assert process.stdout.read() == b""


def test_a_failure_to_start_reaches_the_client(cli, tmp_path):
    absent = {"FUMEHOOD_CACHE_DIR": str(tmp_path), "FUMEHOOD_PYTHON": str(tmp_path / "python")}
    process = start(cli, env=absent)
    assert "could not start" in ask(process, request("tools/list"))["error"]["message"]
    process.stdin.close()
    assert process.wait(scaled(30)) == 2

    finished = cli.invoke("mcp", "--profile", "absent")
    assert (finished.returncode, finished.stdout) == (2, "")
    assert "standard" in finished.stderr
