"""`call_tool` in JavaScript and TypeScript."""

import pytest

from harness import wait_until
from harness.agent import Agent
from harness.session import Session


@pytest.fixture(scope="module")
def owner(host, application, tenant_key):
    owner = Agent(host, application, tenant_key["key"])
    owner.register("hang", "hang", risk="read_only")
    return owner


@pytest.fixture(scope="module")
def js(owner):
    """Runs code in one session."""
    session = Session(owner.client)
    return lambda code, **fields: session.run(code, language="javascript", **fields)


def test_a_script_waits_for_its_calls(agent):
    code = """
const ids: number[] = [1, 2, 3];
const orders = await Promise.all(ids.map((id) => call_tool("lookup", { id })));
callTool("echo").then((late) => console.log(late));
orders
"""
    result = agent.run(code, language="typescript")
    assert (result["value"], result["stdout"]) == ([{"id": n} for n in (1, 2, 3)], "{}\n")


def test_a_cell_waits_for_calls_that_it_did_not_await(js):
    code = "[1, 2].forEach(async (id) => console.log((await call_tool('lookup', { id })).id)); 0"
    assert js(code)["stdout"] == "1\n2\n"


def test_arguments_are_converted_and_undefined_is_left_out(js):
    code = "call_tool('echo', { when: new Date(0), big: 5n, set: new Set([1]), none: undefined })"
    assert js(code)["value"] == {"when": "1970-01-01T00:00:00.000Z", "big": 5, "set": [1]}


def test_a_failure_has_a_kind_and_the_line_of_the_call(js):
    error = js("async function get() {\n  await call_tool('lookup');\n}\nawait get()")["error"]
    assert (error["name"], error["line"]) == ("ToolError", 2)
    code = """
const calls = [["absent"], ["echo", { a: "x".repeat(1 << 20) }], ["echo", [1]], [7], ["wipe"]];
(await Promise.allSettled(calls.map((call) => call_tool(...call))))
  .map(({ reason }) => [reason.name, reason.kind, reason instanceof ToolError])
"""
    assert js(code)["value"] == [
        ["ToolError", "unknown_tool", True],
        ["ToolError", "limit", True],
        ["TypeError", None, False],
        ["TypeError", None, False],
        ["ToolDenied", "denied", True],
    ]


def test_a_denial_carries_its_reason_and_stops_the_calls_behind_it(owner, js):
    run = js(
        "await Promise.all([1, 2].map((id) => call_tool('delete', { id })))"
        ".catch((error) => { console.log(error instanceof ToolDenied, error.reason); throw error })"
    )
    result = owner.settle(owner.next(run_id=run["id"]), "deny", reason="not today")
    assert (result["stdout"], result["error"]["name"]) == ("true not today\n", "ToolDenied")
    assert len(owner.approvals(run_id=run["id"])) == 1
    assert owner.calls("delete") == []


def test_an_interrupted_call_never_resumes(owner, js):
    run = js("let step = 1; await call_tool('hang'); step = 2", background=True)
    wait_until(lambda: owner.calls("hang"), "the call arrives")
    assert owner.client.cancel(run)["variables"] == "kept"
    assert js("await call_tool('echo', { step })")["value"] == {"step": 1}


def test_the_names_are_no_variables(owner):
    session = Session(owner.client)
    session.ok("const kept = await call_tool('echo')", language="javascript")
    variables = session.fetch("/variables", context="javascript")["items"]
    assert [variable["name"] for variable in variables] == ["kept"]
