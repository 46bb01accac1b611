"""Registering tools through the API."""

import json

import pytest

from harness import assert_problem, data_folder, expect
from harness.agent import ORDER, Agent

SECRET = "s3cret-token-of-the-tool"
# Never called: each registration that uses it is refused, or only listed.
HTTP = {"url": "http://127.0.0.1:1/"}


def names(agent):
    return [tool["name"] for tool in agent.client.fetch("/v1/host-tools")["items"]]


def test_a_tool_is_registered_replaced_listed_and_deleted(newcomer, application):
    http = {"url": f"{application.url}/echo"}
    fields = {"description": "Finds", "parameters": ORDER, "risk": "read_only"}
    created = expect(newcomer.try_register("find", http=http, timeout_seconds=5, **fields), 201)
    assert created == fields | {
        "name": "find",
        "timeout_seconds": 5,
        "served_by": "http",
        "origin": application.url,
        "header_names": [],
        "source": "api",
    }
    assert newcomer.client.fetch("/v1/host-tools/find") == created
    assert newcomer.value("call_tool('find', id=1)") == {"id": 1}

    replaced = expect(newcomer.try_register("find", http=http), 200)
    assert (replaced["risk"], replaced["parameters"]) == (None, {"type": "object"})
    newcomer.register("add")
    assert names(newcomer) == ["add", "find"]

    assert newcomer.client.delete("/v1/host-tools/find").status_code == 204
    assert names(newcomer) == ["add"]
    for method in ("GET", "DELETE"):
        assert_problem(newcomer.client.request(method, "/v1/host-tools/find"), 404, "find")
    assert "no tool named" in newcomer.run("call_tool('find')")["error"]["message"]

    entries = newcomer.client.get("/v1/audit", params={"user": []}).json()["items"]
    changes = [(e["action"], e["tool"]["name"], e["tool"]["risk"]) for e in entries if "tool" in e]
    assert changes[::-1] == [
        ("tool_registered", "find", "read_only"),
        ("tool_registered", "find", None),
        ("tool_registered", "add", None),
        ("tool_deleted", "find", None),
    ]


def test_credentials_reach_the_tool_and_nobody_else(host, newcomer):
    headers = {"Authorization": f"Bearer {SECRET}"}
    shown = newcomer.register("find", f"echo?key={SECRET}", headers, risk="read_only")
    assert shown["header_names"] == ["Authorization"]
    result = newcomer.run("import os; call_tool('find'), dict(os.environ)")
    [call] = newcomer.calls()
    assert (call["headers"]["Authorization"], call["path"]) == (
        f"Bearer {SECRET}",
        f"/echo?key={SECRET}",
    )
    tenant = host.connect(newcomer.client.key)
    seen = [shown, result, tenant.fetch("/v1/host-tools"), tenant.audit(), host.log]
    assert SECRET not in json.dumps(seen)

    assert data_folder.files_holding(host.data_dir, SECRET) == []
    newest = "SELECT definition FROM host_tools ORDER BY created_at DESC LIMIT 1"
    [(encrypted,)] = data_folder.query(host.data_dir, newest)
    assert data_folder.files_holding(host.data_dir, encrypted[:40])
    newcomer.client.delete("/v1/host-tools/find")
    assert data_folder.files_holding(host.data_dir, encrypted[:40]) == []


def test_tenants_see_and_call_only_their_own_tools(agent, newcomer):
    assert names(newcomer) == []
    assert_problem(newcomer.try_call("echo"), 404, "echo")
    assert_problem(newcomer.client.delete("/v1/host-tools/echo"), 404)
    assert newcomer.run("call_tool('echo')")["error"]["name"] == "ToolError"
    newcomer.register("echo", risk="side_effect")
    assert agent.value("call_tool('echo', a=1)") == {"a": 1}


def test_a_key_that_runs_code_cannot_change_a_tools_risk(host, application, tenant_key):
    key = host.new_tenant(tenant_key["tenant"], "run,approve").key
    runner = Agent(host, application, key)
    assert_problem(runner.try_register("delete", http=HTTP, risk="read_only"), 403, "administer")
    assert runner.client.fetch("/v1/host-tools/delete")["risk"] == "side_effect"


def nested(depth):
    return {"not": nested(depth - 1)} if depth else {}


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({}, "either http or mcp"),
        ({"http": HTTP, "mcp": HTTP}, "either http or mcp"),
        ({"http": {"url": "file:///etc/hosts"}}, "http or https"),
        ({"http": {"url": f"tools?key={SECRET}"}}, "http or https"),
        ({"http": {"url": f"http://user:{SECRET}@127.0.0.1:1/"}}, "Authorization header"),
        ({"http": {"url": HTTP["url"] + "a" * 4096}}, "4096"),
        ({"http": HTTP | {"headers": {"A": f"{SECRET}\r\nB: b"}}}, "one line"),
        ({"http": HTTP | {"headers": {"A: b": "c"}}}, "header's name"),
        ({"http": HTTP | {"headers": {"A": "a", "a": "b"}}}, "twice"),
        ({"http": HTTP | {"headers": {"Fumehood-Via": ""}}}, "Leave it out"),
        ({"http": HTTP | {"headers": {f"A{n}": "a" for n in range(33)}}}, "at most 32"),
        ({"http": HTTP, "risk": "harmless"}, "read_only"),
        ({"http": HTTP, "timeout_seconds": 0}, "above 0"),
        ({"http": HTTP, "description": "a" * 20_000}, "16 KiB"),
        ({"http": HTTP, "parameters": {"type": "table"}}, "JSON Schema"),
        ({"http": HTTP, "parameters": {"$ref": HTTP["url"]}}, "JSON Schema"),
        ({"http": HTTP, "parameters": nested(125)}, "not usable"),
        ({"mcp": HTTP | {"command": ["true"]}}, "command"),
        ({"mcp": HTTP | {"tool": ""}}, "mcp.tool"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_registration_is_refused_with_its_cause(agent, body, cause):
    response = agent.try_register("bad", **body)
    assert_problem(response, 400, cause)
    assert SECRET not in response.text
    assert "bad" not in names(agent)


@pytest.mark.parametrize("name", ["a" * 65, "with space", "dotted.name", "名前"])
def test_a_name_must_suit_every_model_api(agent, name):
    assert_problem(agent.try_register(name, http=HTTP), 400, "ASCII letters")


def test_a_tenant_has_at_most_256_tools(host, application):
    client = host.new_tenant()
    agent = Agent(host, application, client.key)
    for number in range(255):
        agent.register(f"tool{number}")
    agent.register("last")
    assert_problem(agent.try_register("more", http=HTTP), 409, "at most 256")
    agent.register("last", description="A replacement needs no room")
    assert len(names(agent)) == 256
