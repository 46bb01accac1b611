"""Lost connections, lost replies and restarts."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import fumehood
from fumehood import Fumehood, Output, Status, ToolCall, tool
from harness import scaled
from harness.environment import NO_POOL

from .relay import Relay


@pytest.mark.parametrize("finishes_meanwhile", [False, True])
def test_output_resumes_with_nothing_lost_or_repeated(
    relayed, relay, connection, finishes_meanwhile
):
    code = (
        "import os, time\nprint('one 销', end='', flush=True)\n"
        "while not os.path.exists('go'): time.sleep(0.005)\nprint(' two', end='', flush=True)\n"
        f"while not {finishes_meanwhile} and os.path.exists('go'): time.sleep(0.005)"
    )
    text = ""
    with relayed.session(profile="agent") as session, Fumehood(**connection) as direct:
        workspace = direct.sessions.get(session.id).workspace
        for event in session.stream(code):
            if isinstance(event, Status):
                run_id = event.id
            elif isinstance(event, Output):
                text += event.text
                if text == "one 销":
                    relay.cut()
                    workspace.write("go", "")
                    if finishes_meanwhile:
                        direct.runs.wait(run_id)
                else:
                    workspace.delete("go")
    assert text == event.stdout == "one 销 two"


def test_a_run_whose_first_reply_is_lost_starts_once(relayed, relay):
    relay.lose_reply_to = b"POST /v1/runs"

    result = relayed.run("1")

    assert relay.lose_reply_to is None
    assert [run.id for run in relayed.runs.list()] == [result.id]


def test_a_command_whose_reply_is_lost_is_not_sent_again(relayed, relay):
    with relayed.session(profile="agent") as session:
        relay.lose_reply_to = b"/processes"
        with pytest.raises(fumehood.ConnectionFailedError):
            session.command("echo once >> log")
        assert session.workspace.read("log") == b"once\n"


def test_a_function_runs_once_though_connections_fail(relayed, relay):
    calls = []

    @tool(risk="read_only")
    def count(n: int) -> int:
        calls.append(n)
        if n % 2:
            relay.cut()
        else:
            relay.lose_reply_to = b"/tool-results"
        return len(calls)

    result = relayed.run("[call_tool('count', n=n) for n in range(4)]", tools=[count])

    assert (result.value, calls) == ([1, 2, 3, 4], [0, 1, 2, 3])


def test_a_function_runs_once_though_two_follow_its_run(hood):
    calls, both_saw_it = [], threading.Barrier(2, timeout=scaled(30))

    @tool(risk="read_only")
    def once() -> str:
        calls.append(None)
        return "done"

    def follow(run_id):
        for event in hood.runs.events(run_id, tools=[once]):
            if isinstance(event, ToolCall):
                both_saw_it.wait()
        return event.value

    run = hood.submit("call_tool('once')", tools=[once])
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(follow, [run.id] * 2)) == ["done", "done"]
    assert len(calls) == 1


def test_calls_and_runs_reuse_their_connections(relayed, relay):
    one = tool(lambda: 1, name="one", risk="read_only")
    for _ in range(2):
        assert relayed.run("sum(call_tool('one') for _ in range(20))", tools=[one]).value == 20
    assert relay.connections == 2


def test_a_run_that_awaits_approval_outlasts_a_restart(start_server):
    server = start_server(NO_POOL | {"profiles": {"standard": {"approvals": {"runs": "always"}}}})
    relay, asked = Relay(server.url), []

    def restart_and_approve(approval):
        asked.append(approval.id)
        relay.server_url = server.restart().url
        return True

    with Fumehood(relay.url, server.key, on_approval=restart_and_approve) as hood:
        one = tool(lambda: 1, name="one", risk="read_only")
        assert hood.run("call_tool('one')", tools=[one]).value == 1
        assert len(asked) == 1

    server.stop()
    with (
        Fumehood(relay.url, server.key) as hood,
        pytest.raises(fumehood.ConnectionFailedError, match="FUMEHOOD_URL"),
    ):
        hood.run("1")
    relay.close()
