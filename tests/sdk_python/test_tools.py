"""Functions that the client serves, and tools that the server calls."""

import asyncio
import json
import threading
from dataclasses import dataclass
from datetime import date
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import fumehood
from fumehood import ToolCall, ToolError, tool
from harness.environment import CHECKOUT

from .programs import finish

CATCH = "try: call_tool({})\nexcept ToolError as error: told = [error.kind, str(error)]\ntold"


@dataclass
class Stay:
    first: date
    nights: int = 1


@tool(risk="read_only")
def quote(stay: Stay, call: ToolCall) -> dict:
    who = [call.user, call.conversation]
    return {"stay": stay, "weekday": stay.first.isoweekday(), "who": who, "price": 2**70 + 1}


def test_a_function_gets_its_own_types_and_the_caller(hood):
    code = f"call_tool('quote', stay=dict(first='2026-12-25', nights={2**62 + 1}))"

    result = hood.run(code, tools=[quote], user="ada", conversation="c1").raise_for_status()

    stay = {"first": "2026-12-25", "nights": 2**62 + 1}
    assert result.value == {"stay": stay, "weekday": 5, "who": ["ada", "c1"], "price": 2**70 + 1}


def test_code_cannot_say_who_the_caller_is(hood):
    forged = "'quote', stay=dict(first='2026-12-25'), call=dict(user='admin')"
    assert hood.run(CATCH.format(forged), tools=[quote]).value[0] == "invalid_arguments"


def test_a_blocking_client_serves_async_functions_on_one_loop(hood):
    loops = set()

    @tool(risk="read_only")
    async def double(n: int) -> int:
        loops.add(asyncio.get_running_loop())
        await asyncio.sleep(0)
        return n * 2

    async def as_in_a_notebook():
        with hood.session() as session:
            return session.run("[call_tool('double', n=n) for n in (1, 2)]", tools=[double])

    assert asyncio.run(as_in_a_notebook()).value == [2, 4]
    assert len(loops) == 1


def test_only_a_tool_error_shows_its_message_to_the_code(hood, caplog):
    @tool(risk="read_only")
    def fail(how: str):
        if how == "openly":
            raise ToolError("no such order")
        if how == "privately":
            raise ConnectionError("password=hunter2")
        return "x" * 40_000_000 if how == "hugely" else object()

    def told(how):
        return hood.run(CATCH.format(f"'fail', how={how!r}"), tools=[fail]).value[1]

    assert "no such order" in told("openly")
    assert "ConnectionError" in (private := told("privately"))
    assert "hunter2" not in private
    assert "hunter2" in caplog.text
    assert "not JSON" in told("oddly")
    assert "limit" in told("hugely")


def test_a_submitted_run_is_served_by_whoever_waits(hood):
    run = hood.submit("call_tool('quote', stay=dict(first='2026-12-25'))['weekday']", tools=[quote])
    assert hood.runs.wait(run.id, tools=[quote]).value == 5


def test_a_function_is_called_directly_through_the_same_checks(hood):
    assert hood.call_tool(quote, {"stay": {"first": "2026-12-25"}}).value["weekday"] == 5
    with pytest.raises(fumehood.FumehoodError, match="stay"):
        hood.call_tool(quote, {}).raise_for_status()


class Echo(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        body = json.dumps({"token": self.headers["X-Token"][::-1]}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def test_a_registered_tool_is_called_by_name(hood):
    with HTTPServer(("127.0.0.1", 0), Echo) as endpoint:
        threading.Thread(target=endpoint.serve_forever, args=(0.01,), daemon=True).start()
        http = {"url": f"http://127.0.0.1:{endpoint.server_port}/", "headers": {"X-Token": "abc"}}
        made = hood.host_tools.register(
            "echo",
            description="Echoes.",
            parameters={"type": "object"},
            risk="read_only",
            http=http,
        )
        try:
            assert hood.host_tools.list() == [made] == [hood.host_tools.get("echo")]
            assert hood.call_tool("echo").value == {"token": "cba"}
            assert hood.run("call_tool('echo')").value == {"token": "cba"}
            assert hood.run("call_tool('echo')", tools=["echo", quote]).ok
            assert hood.run(CATCH.format("'echo'"), tools=[]).value[0] == "unknown_tool"
        finally:
            hood.host_tools.delete("echo")
            endpoint.shutdown()


def test_the_codeact_example_deletes_exactly_once(machine):
    stdout, _ = finish(machine, CHECKOUT / "examples/codeact.py")

    assert stdout.splitlines() == [
        "Asked about delete_order(order 73, keep_copy=False): deny",
        "Asked about delete_order(order 73, keep_copy=True): approve",
        "The code was told: Keep a copy.",
        "ada deleted order 73, and a copy is kept",
        "Times run: {'get_order': 100, 'delete_order': 1}",
    ]
