"""The operator's bound on where registered tools may be served."""

from harness import assert_problem, expect
from harness.agent import Agent
from harness.environment import NO_POOL


def test_only_a_listed_origin_can_be_registered(start_server):
    # Neither is ever called.
    server = start_server(NO_POOL | {"tool_origins": "http://127.0.0.1:1/"})

    def register(kind, url):
        return server.client.put("/v1/host-tools/lookup", json={kind: {"url": url}})

    expect(register("http", "http://127.0.0.1:1/lookup"), 201)
    for kind in ("http", "mcp"):
        assert_problem(register(kind, "http://127.0.0.1:10/lookup"), 403, "tool_origins")


def test_by_default_only_the_default_tenant_can_register(start_server, application):
    server = start_server(NO_POOL, {"NO_PROXY": "127.0.0.1"})
    Agent(server, application, server.key).register("echo", risk="read_only")
    other = server.new_tenant()
    for kind in ("http", "mcp"):
        refusal = other.put("/v1/host-tools/echo", json={kind: {"url": application.url}})
        assert_problem(refusal, 403, "tool_origins")


def test_a_tool_whose_origin_is_no_longer_allowed_is_kept_but_not_called(start_server, application):
    server = start_server(NO_POOL | {"tool_origins": "*"}, {"NO_PROXY": "127.0.0.1"})
    agent = Agent(server, application, server.new_tenant().key)
    agent.register("echo", risk="read_only")
    assert agent.run("call_tool('echo', n=1)")["value"] == {"n": 1}

    del server.env["FUMEHOOD_TOOL_ORIGINS"]
    server.restart()
    assert "tool_origins" in agent.run("call_tool('echo', n=2)")["error"]["message"]
    assert agent.client.fetch("/v1/host-tools/echo")["name"] == "echo"
