"""Tools in fumehood.toml, where an MCP server may also be a command."""

import json
import sys
from contextlib import closing

import pytest

from harness import assert_problem, data_folder, wait_until
from harness.agent import Agent, configured_server

from .test_mcp import UPSTREAM

TOKEN, FILED = "token-from-a-variable", "token-from-a-file"
HTTP = 'http.url = "http://127.0.0.1:1/"'


def command_tool(name):
    return f"""
[tools.{name}]
risk = "read_only"
mcp.command = {json.dumps([sys.executable, str(UPSTREAM)])}
mcp.env = {{ Region = "eu" }}
mcp.secret_env.TOKEN.variable = "UPSTREAM_TOKEN"
"""


@pytest.fixture(scope="module")
def host(built_template, application):
    toml = f"""
[tools.findOrder]
description = "Finds an order"
risk = "read_only"
parameters = {{ type = "object", required = ["orderId"], properties.orderId.maximum = 9 }}

[tools.findOrder.http]
url = "{application.url}/echo"
headers = {{ X-Version = "2" }}
secret_headers.Authorization = {{ variable = "UPSTREAM_TOKEN", prefix = "Bearer " }}
secret_headers.X-Key.file = "key.txt"

[tools.private]
tenant = "acme"
{HTTP}
""" + "".join(map(command_tool, ["whoami", "fail", "crash"]))
    with closing(configured_server(toml, {"UPSTREAM_TOKEN": TOKEN})) as server:
        (server.home / "key.txt").write_text(f"{FILED}\n")
        yield server.start()


@pytest.fixture
def agent(host, application):
    return Agent(host, application, host.key)


def test_an_http_tool_takes_its_secrets_from_outside_the_file(host, agent):
    assert agent.value("call_tool('findOrder', orderId=1)") == {"orderId": 1}
    assert_problem(agent.try_call("findOrder", {"orderId": 10}), 400, "/orderId")
    [call] = agent.calls()
    sent = [call["headers"][name] for name in ("Authorization", "X-Key", "X-Version")]
    assert sent == [f"Bearer {TOKEN}", FILED, "2"]
    assert data_folder.files_holding(host.data_dir, TOKEN) == []


def test_a_tool_is_for_one_tenant_or_for_all(host):
    def listed(client):
        return {tool["name"]: tool["source"] for tool in client.fetch("/v1/host-tools")["items"]}

    shared = dict.fromkeys(["crash", "fail", "findOrder", "whoami"], "settings")
    assert listed(host.client) == shared
    assert listed(host.new_tenant("acme")) == shared | {"private": "settings"}


def test_the_api_cannot_change_the_operators_tools(agent, application):
    assert_problem(agent.try_register("findOrder", http={"url": application.url}), 409, "settings")
    assert_problem(agent.client.delete("/v1/host-tools/findOrder"), 409, "settings")


def test_a_command_is_kept_and_sees_only_its_own_variables(host, agent):
    first, second = agent.value("call_tool('whoami'), call_tool('whoami')")
    assert first["pid"] == second["pid"]
    assert first["meta"]["fumehood/caller"]["user"] == agent.user
    assert (first["env"]["TOKEN"], first["env"]["Region"]) == ("***", "eu")
    assert TOKEN[::-1] in first["backwards"]
    assert not any(name.startswith(("FUMEHOOD_", "UPSTREAM_")) for name in first["env"])

    assert agent.call("fail")["error"]["message"].endswith("*** has expired")
    wait_until(lambda: "refusing ***" in host.log, "its stderr is in the log")
    assert all(TOKEN not in str(record) for record in host.log_records)


def test_a_command_that_dies_is_started_again_but_its_call_is_not(agent, tmp_path):
    before = agent.call("whoami")["value"]["pid"]
    record = tmp_path / "calls.txt"
    result = agent.call("crash", {"path": str(record)})
    assert "may still have had its effect" in result["error"]["message"]
    assert agent.call("whoami")["value"]["pid"] != before
    assert record.read_text() == "called\n"


@pytest.mark.parametrize(
    ("toml", "cause"),
    [
        ('description = "Nowhere"', "either http or mcp"),
        (f"{HTTP}\nrisks = 1", "unknown setting tools.broken.risks"),
        (f'{HTTP}\nhttp.secret_headers.A.variable = "UNSET_HERE"', "set the variable UNSET_HERE"),
        (f"{HTTP}\nparameters.type = 1", "JSON Schema"),
        ("mcp.command = []", "mcp.command"),
        ('mcp.command = ["./no-such-program"]', "could not be started"),
    ],
    ids=["no back end", "unknown key", "unset variable", "schema", "empty", "missing program"],
)
def test_a_mistake_stops_the_start_and_names_the_tool(cli, toml, cause):
    (cli.home / "fumehood.toml").write_text(f"[tools.broken]\n{toml}\n")
    finished = cli.invoke("run", "-", stdin="1")
    assert finished.returncode == 2
    assert cause in finished.stderr
    assert "broken" in finished.stderr
