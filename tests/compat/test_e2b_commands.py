"""E2B's commands and terminals, through its Python client."""

import json
import struct

import pytest
from e2b import (
    CommandExitException,
    NotFoundException,
    PtySize,
    SandboxException,
    TimeoutException,
)

from harness import wait_until

from .e2b import access, create, sandbox, tenant  # noqa: F401

# ruff: noqa: F811


def test_a_command_gives_its_output_and_exit_code(sandbox):
    with pytest.raises(CommandExitException) as failed:
        sandbox.commands.run("echo $PWD $FROM_SANDBOX $A; echo no >&2; exit 3", envs={"A": "b"})
    result = failed.value
    assert (result.stdout, result.stderr, result.exit_code) == ("/home/user given b\n", "no\n", 3)


def test_output_far_beyond_what_is_kept_arrives_whole(sandbox):
    expected = "".join(f"{number}\n" for number in range(1, 1_000_001))
    assert sandbox.commands.run("seq 1000000").stdout == expected


def test_a_background_command_is_listed_fed_and_joined(sandbox):
    command = sandbox.commands.run("cat", background=True, stdin=True, envs={"A": "b"})
    [listed] = sandbox.commands.list()
    assert (listed.pid, listed.args[-1], listed.envs) == (command.pid, "cat", {"A": "b"})
    command.send_stdin("early ")
    assert next(iter(command))[0] == "early "
    joined = sandbox.commands.connect(command.pid)
    sandbox.commands.stream_input(command.pid, ["and ", b"late"])
    command.close_stdin()
    assert joined.wait().stdout == "and late"
    with pytest.raises(NotFoundException):
        sandbox.commands.connect(command.pid)


def test_a_command_outlives_its_connection_until_it_is_killed(sandbox):
    command = sandbox.commands.run("sleep 500", background=True, timeout=0)
    command.disconnect()
    assert [sandbox.commands.kill(command.pid) for _ in range(2)] == [True, False]


def test_a_time_out_kills_the_command(sandbox):
    with pytest.raises(TimeoutException):
        sandbox.commands.run("sleep 500", timeout=0.3)
    wait_until(lambda: sandbox.commands.list() == [], "it is gone")


def test_a_terminal_takes_keys_and_a_new_size(sandbox):
    terminal, shown = sandbox.pty.create(PtySize(rows=24, cols=80)), []
    sandbox.pty.resize(terminal.pid, PtySize(rows=30, cols=100))
    sandbox.pty.send_stdin(terminal.pid, b"stty size; exit\n")
    assert terminal.wait(on_pty=shown.append).exit_code == 0
    assert b"30 100" in b"".join(shown)


def test_no_command_runs_as_root(sandbox):
    with pytest.raises(SandboxException, match="root or another user"):
        sandbox.commands.run("true", user="root")


def test_killing_the_sandbox_ends_its_commands(create):
    doomed = create()
    command = doomed.commands.run("sleep 500", background=True)
    doomed.kill()
    with pytest.raises(TimeoutException, match="sandbox was killed"):
        command.wait()
    # DeerFlow looks for these words.
    with pytest.raises(TimeoutException, match="sandbox was not found"):
        doomed.commands.run("true")


@pytest.mark.parametrize(
    "body", [b"", b"{}", b"\0\0\0\0\x09{}", b"\0\0\0\0\x02{}", b"\0\xff\xff\xff\xff", b"\1\0\0\0\0"]
)
def test_a_malformed_stream_is_refused_in_the_protocols_form(server, sandbox, body):
    headers = access(sandbox) | {"Content-Type": "application/connect+json"}
    reply = server.client.post("/process.Process/Start", content=body, headers=headers).content
    assert struct.unpack(">BI", reply[:5]) == (2, len(reply) - 5)
    assert json.loads(reply[5:])["error"]["code"] == "invalid_argument"


def test_deerflow_finds_its_folders(sandbox):
    """Its bootstrap wants sudo unless both are real folders, and its prompts name the first."""
    check = "for f in /mnt/user-data /mnt/acp-workspace; do test -e $f -a ! -L $f || exit 1; done"
    sandbox.commands.run(f"{check}; mkdir ~/outputs; echo made >/mnt/user-data/outputs/a")
    assert sandbox.files.read("/home/user/outputs/a") == "made\n"
