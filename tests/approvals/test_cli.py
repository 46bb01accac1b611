"""`fumehood approval`, beside a running server."""

import json

import pytest


@pytest.fixture
def approval(host):
    def invoke(*arguments):
        finished = host.invoke("approval", *arguments)
        assert finished.returncode == 0, finished.stderr
        return json.loads(finished.stdout) if "--json" in arguments else finished.stdout

    return invoke


def test_a_request_is_listed_shown_and_decided(host, agent, approval):
    first = agent.ask("call_tool('delete', id=1); call_tool('delete', id=2)")
    assert approval("list", "--user", agent.user, "--json") == [first]
    assert first["id"] in approval("list", "--user", agent.user)
    shown = approval("show", first["id"])
    assert all(part in shown for part in ("delete (side_effect)", "Deletes an order", '"id": 1'))
    approval("approve", first["id"])
    approval("deny", agent.next()["id"], "--reason", "one is enough")
    assert "one is enough" in agent.outcome(first)["error"]["message"]
    assert agent.arguments() == [{"id": 1}]

    assert approval("list", "--user", agent.user, "--json") == []
    ended = approval("list", "--all", "--user", agent.user, "--json")
    assert [(request["status"], request["decided_by"]) for request in ended] == [
        ("approved", "cli"),
        ("denied", "cli"),
    ]
    for target, cause in ((first["id"], "no longer pending"), ("absent", "no approval")):
        refused = host.invoke("approval", "approve", target)
        assert refused.returncode == 2
        assert cause in refused.stderr


def test_code_is_shown_whole_and_cannot_redraw_the_terminal(agent, approval):
    request = agent.ask("x = 1  # \x1b[2K\u202e\nprint(x)", profile="always")
    shown = approval("show", request["id"])
    assert "   1 | x = 1  # \\u{1b}[2K\\u{202e}\n   2 | print(x)" in shown
    assert "delete (side_effect)" in shown
    agent.settle(request, "deny")


def test_an_irreversible_call_takes_two_commands(agent, approval):
    request = agent.ask_call("wipe")
    approval("approve", request["id"])
    assert (agent.approval(request)["needs_confirmation"], agent.calls()) == (True, [])
    approval("approve", request["id"], "--confirm")
    assert agent.outcome(request)["status"] == "success"


def test_a_decision_is_remembered_listed_and_revoked(agent, approval):
    request = agent.ask_call("salary", conversation="chat")
    approval("approve", request["id"], "--always")
    assert agent.call("salary", {"a": 1}, conversation="chat")["status"] == "success"
    [kept] = approval("remembered", "--user", agent.user, "--json")
    approval("revoke", kept["id"])
    agent.settle(agent.ask_call("salary", conversation="chat"), "deny")


def test_a_run_from_the_command_line_shows_its_request_and_waits(cli):
    asking = {"FUMEHOOD_PROFILES__STANDARD__APPROVALS__RUNS": "always"}
    assert cli.run("6 * 7", "--yes", env=asking)["value"] == 42

    (cli.home / "job.py").write_text("print('ran')")
    process = cli.start("run", "job.py", "--json", env=asking, text=True)
    hint = next(line for line in process.stderr if "fumehood approval approve" in line)
    assert cli.invoke("approval", "deny", hint.split()[-1]).returncode == 0
    result = json.loads(process.stdout.read())
    assert (result["status"], result["stdout"], process.wait()) == ("rejected", "", 1)
