"""Commands in a session: on pipes and on a terminal."""

import base64

import pytest

from harness import assert_problem, processes
from harness.events import events, read_until, text


def follow(session, process, **options):
    return session.stream("GET", f"/processes/{process['id']}/events", **options)


def send(session, process, content, **query):
    route = f"/processes/{process['id']}/stdin"
    return session.request("POST", route, content=content, params=query)


def read_past(stream, wanted):
    received = []
    while wanted not in text(received):
        received.append(next(stream))


def test_a_command_in_the_foreground(create):
    session = create(env={"A": "session"})
    command = "echo $A $B $PWD; echo 错 >&2; cat; exit 3"
    process = session.command(command, env={"B": "own"}, cwd="/workspace/output")
    assert (process["status"], process["exit_code"]) == ("error", 3)
    assert (process["stdout"], process["stderr"]) == ("session own /workspace/output\n", "错\n")


def test_no_shell_sees_argv(session):
    assert session.post("/processes", argv=["echo", "$HOME; *"])["stdout"] == "$HOME; *\n"
    absent = session.post("/processes", argv=["no-such-program"])
    assert absent["exit_code"] == 127
    assert "no-such-program" in absent["stderr"]


@pytest.mark.parametrize(
    "body", [{}, {"argv": []}, {"command": "a", "argv": ["a"]}, {"command": "a\0"}]
)
def test_a_malformed_command_is_refused(session, body):
    assert_problem(session.request("POST", "/processes", json=body), 400, "command")


def test_a_background_command_is_listed_and_outlives_runs(session):
    waiting = session.command("until [ -e go ]; do sleep 0.02; done; echo done", background=True)
    finished = session.command("echo quick")
    listed = {p["id"]: (p["status"], p["stdout"]) for p in session.fetch("/processes")["items"]}
    assert listed == {waiting["id"]: ("running", ""), finished["id"]: ("success", "")}
    assert session.run("while True: pass", timeout_seconds=0.1)["status"] == "timeout"
    session.ok("open('go', 'w').close()")
    assert session.ended(waiting)["stdout"] == "done\n"
    assert_problem(session.request("GET", "/processes/absent"), 404)


def test_a_stream_can_be_left_and_joined_again(session):
    body = {"command": "echo one; read; echo two; echo 错 >&2", "stdin": True, "stream": True}
    with session.stream("POST", "/processes", json=body) as response:
        stream = events(response)
        process = next(stream)["data"]
        last = read_until(stream, "one\n")[-1]["id"]
    with follow(session, process, headers={"Last-Event-ID": last}) as response:
        send(session, process, b"\n")
        rest = list(events(response))
    assert (text(rest), text(rest, "stderr")) == ("two\n", "错\n")
    assert (rest[-1]["event"], rest[-1]["data"]["stdout"]) == ("result", "one\ntwo\n")
    with follow(session, process) as response:
        assert text(list(events(response))) == "one\ntwo\n"


def test_bytes_that_are_not_text_also_come_as_base64(session):
    with follow(session, session.command(r"printf 'a\xffb'")) as response:
        [chunk] = [event["data"] for event in events(response) if event["event"] == "stdout"]
    assert base64.b64decode(chunk["base64"]) == b"a\xffb"


def test_input_is_written_and_closed(session):
    process = session.command("wc -c", stdin=True)
    assert send(session, process, b"x" * 1_000_000).status_code == 204
    assert send(session, process, b"yz", close=True).status_code == 204
    assert session.ended(process)["stdout"] == "1000002\n"
    closed = session.command("sleep 25", background=True)
    assert_problem(send(session, closed, b"x"), 409, "not open")


def test_a_signal_reaches_the_command(session):
    command = "trap 'echo caught' USR1; echo ready; while true; do read -t 0.05; done"
    process = session.command(command, stdin=True)
    route = f"/processes/{process['id']}/signal"
    with follow(session, process) as response:
        stream = events(response)
        read_until(stream, "ready\n")
        session.post(route, signal="SIGUSR1")
        read_until(stream, "caught\n")
    assert_problem(session.try_post(route, signal="SIGNOTHING"), 400)
    session.post(route)
    assert session.ended(process)["status"] == "crashed"


def test_a_time_out_ends_the_command_with_its_children_and_nothing_else(session):
    session.ok("x = 1")
    name = processes.unique_name()
    child = f"(trap '' TERM INT; echo ready; {processes.sleep_as(name)}) &"
    process = session.command(f"set -m; {child} wait", timeout_seconds=1, background=True)
    running = processes.wait_for_named(name)
    ended = session.ended(process)
    assert (ended["status"], ended["limit"]) == ("timeout", "timeout_seconds")
    assert ended["stdout"] == "ready\n"
    processes.wait_until_gone([running])
    assert session.value("x") == 1


def test_long_output_is_truncated_and_says_so(session):
    process = session.command("head -c 3000000 /dev/zero | tr '\\0' x")
    assert (process["status"], process["truncated"]) == ("success", ["stdout"])
    assert 1_000_000 < len(process["stdout"]) < 1_100_000


def test_a_terminal_has_a_size_and_job_control(session):
    shell = session.post("/processes", argv=["bash", "--norc"], pty={"rows": 24, "columns": 80})
    with follow(session, shell) as response:
        stream = events(response)
        send(session, shell, b"stty size\n")
        read_past(stream, "24 80\r\n")
        session.post(f"/processes/{shell['id']}/resize", rows=50, columns=132)
        send(session, shell, b"sh -c 'stty size; exec sleep 100'\n")
        read_past(stream, "50 132\r\n")
        send(session, shell, b"\x03")
        read_past(stream, "$ ")
        send(session, shell, b"exit $?\n")
    assert session.ended(shell)["exit_code"] == 130


def test_only_a_terminal_can_be_resized(session):
    process = session.command("sleep 25", background=True)
    response = session.try_post(f"/processes/{process['id']}/resize", rows=1, columns=1)
    assert_problem(response, 409, "no terminal")
