"""Tools that an upstream MCP server serves over streamable HTTP."""

import subprocess
import sys
from pathlib import Path

import pytest

from harness import assert_problem, expect

UPSTREAM = Path(__file__).with_name("upstream.py")
TOKEN = "token-of-the-upstream"


@pytest.fixture(scope="module")
def upstream():
    command = [sys.executable, UPSTREAM, "http"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            url = f"http://127.0.0.1:{int(process.stdout.readline())}/mcp"
            yield {"url": url, "headers": {"Authorization": f"Bearer {TOKEN}"}}
        finally:
            process.kill()


@pytest.fixture
def register(agent, upstream):
    def register(name, risk="read_only", mcp=None, **fields):
        response = agent.try_register(name, mcp=upstream | (mcp or {}), risk=risk, **fields)
        return expect(response, 200, 201)

    return register


def test_the_description_and_schema_come_from_the_upstream(agent, register):
    tool = register("sum", mcp={"tool": "add"})
    assert (tool["description"], tool["served_by"]) == ("Adds two numbers.", "mcp")
    assert tool["parameters"]["required"] == ["a", "b"]
    code = "[call_tool('sum', a=n, b=1)['result'] for n in range(3)]"
    assert agent.value(code) == [1, 2, 3]
    assert_problem(agent.try_call("sum", {"a": "1", "b": 2}), 400, "schema")
    assert register("add", description="Ours")["description"] == "Ours"


def test_the_upstreams_hints_do_not_lower_the_risk(agent, register):
    assert register("add", risk=None)["risk"] is None
    assert agent.settle(agent.ask_call("add", {"a": 1, "b": 2}))["value"] == {"result": 3}


@pytest.mark.parametrize("query", ["", "?modern"])
def test_the_upstream_is_told_who_calls(agent, register, upstream, tenant_key, query):
    register("whoami", mcp={"url": upstream["url"] + query})
    result = agent.call("whoami", conversation="chat")
    meta, headers = result["value"]["meta"], result["value"]["headers"]
    assert meta["fumehood/caller"] == {
        "tenant": tenant_key["tenant"],
        "user": agent.user,
        "conversation": "chat",
        "run_id": result["id"],
        "session_id": None,
        "key_id": tenant_key["id"],
    }
    assert meta["fumehood/call_id"].startswith("call_")
    assert headers["authorization"] == "Bearer ***"
    assert f"Bearer {TOKEN}"[::-1] in result["value"]["backwards"]
    assert headers["fumehood-via"]
    assert (headers["mcp-protocol-version"] > "2026") == bool(query)


def test_content_without_structure_becomes_a_value(agent, register):
    register("say")
    cases = [[], ["12"], ['{"a": 1}'], ["one", "[2]"]]
    code = f"[call_tool('say', texts=texts) for texts in {cases}]"
    assert agent.value(code) == [None, "12", {"a": 1}, ["one", [2]]]
    picture = agent.call("say", {"texts": [], "picture": True})["value"]
    assert picture == {"type": "image", "data": "cG5n", "mimeType": "image/png"}


def test_an_error_is_passed_on_without_the_credential(host, agent, register):
    register("fail")
    error = agent.run("call_tool('fail')")["error"]
    assert error["name"] == "ToolError"
    assert error["message"].endswith("*** has expired")
    assert TOKEN not in host.log


def test_size_and_time_are_bounded_and_the_next_call_works(agent, register):
    register("fill")
    register("hang")
    assert agent.call("fill", {"count": 3000}, profile="tight")["status"] == "limit_exceeded"
    assert agent.call("hang", profile="hasty")["status"] == "timeout"
    assert agent.call("fill", {"count": 2})["value"] == {"result": "xx"}


def test_a_tool_that_the_upstream_lacks_is_refused_with_the_choices(agent, upstream):
    assert_problem(agent.try_register("subtract", mcp=upstream), 400, "one of: add, whoami")


def test_an_upstream_that_is_not_there_is_needed_only_to_describe(host, agent, upstream):
    lost = {"url": upstream["url"].replace("/mcp", f"/elsewhere?key={TOKEN}")}
    response = agent.try_register("lost", mcp=lost)
    assert_problem(response, 400, "could not describe it")
    fields = {"description": "", "parameters": {}, "risk": "read_only"}
    expect(agent.try_register("lost", mcp=lost, **fields), 201)
    result = agent.call("lost")
    assert result["error"]["name"] == "ToolError"
    assert TOKEN not in response.text + result["error"]["message"] + host.log
