"""Approving code before it runs: runs, commands and start-up scripts."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import assert_problem, expect, wait_until
from harness.agent import Agent
from harness.environment import NO_POOL
from harness.session import Session

TWO_DELETES = "[call_tool('delete', id=n) for n in (1, 2)]"


@pytest.fixture
def meanwhile():
    """Makes a request that is held until the decision."""
    with ThreadPoolExecutor(1) as executor:
        yield executor.submit


def test_a_request_shows_the_code_and_all_that_it_can_reach(agent):
    upload = agent.client.upload("sales.csv", b"a\n1\n")
    code = "import subprocess\n" + "# padding\n" * 5000 + "call_tool('echo', a=1)"
    request = agent.ask(
        code, profile="mounted", input_files=[upload["id"]], env={"TOKEN": "hidden-value"}
    )
    subject = request["subject"]
    assert (subject["kind"], subject["origin"], subject["code"]) == ("run", "run", code)
    assert (subject["language"], subject["profile"]) == ("python", "mounted")
    assert [finding["line"] for finding in subject["findings"]] == [1]
    assert [(file["id"], file["sha256"]) for file in subject["files"]] == [
        (upload["id"], upload["sha256"])
    ]
    assert subject["mounts"] == [{"path": "/workspace/reference", "writable": False}]
    assert subject["env_names"] == ["TOKEN"]
    assert "hidden-value" not in str(request)
    assert {tool["name"]: tool["risk"] for tool in subject["tools"]} == {
        "delete": "side_effect",
        "echo": "read_only",
        "lookup": "read_only",
        "salary": "sensitive",
        "undeclared": None,
    }
    assert agent.calls() == []
    assert agent.settle(request)["value"] == {"a": 1}


def test_a_request_shows_where_a_volume_appears(agent):
    expect(agent.client.put("/v1/named-volumes/notes"), 200, 201)
    volumes = [{"name": "notes", "path": "/mnt/old", "sub_path": "2025", "read_only": True}]
    session = Session(agent.client, profile="mounted", volumes=volumes)
    waiting = expect(session.try_post("/runs", code="1"), 202)
    request = agent.client.fetch(f"/v1/approvals/{waiting['approval_id']}")
    assert request["subject"]["mounts"][1:] == [
        {"path": "/mnt/old", "writable": False, "source": "volume:notes/2025"}
    ]
    session.delete()


def test_a_request_shows_the_network(agent):
    opened, closed = (
        agent.ask("1", profile="connected", allow_network=choice) for choice in (None, False)
    )
    assert "data.test" in " ".join(opened["subject"]["network"])
    assert "data.test" not in " ".join(closed["subject"]["network"])
    for request in (opened, closed):
        agent.settle(request, "deny")


def test_a_denied_run_never_starts(agent):
    request = agent.ask("print('ran'); call_tool('echo')", profile="always")
    result = agent.settle(request, "deny", reason="too broad")
    assert (result["status"], result["error"]["name"]) == ("rejected", "ApprovalDenied")
    assert "too broad" in result["error"]["message"]
    assert (result["stdout"], agent.calls()) == ("", [])
    assert agent.client.audit_of(result)["status"] == "rejected"


def test_a_run_asks_only_if_it_can_reach_a_tool_that_needs_approval(agent):
    assert agent.value("call_tool('echo')", profile="with-tools", tools=["echo"]) == {}
    assert agent.settle(agent.ask("1", profile="with-tools"))["value"] == 1


def test_approving_a_run_covers_its_calls_unless_the_profile_asks_again(agent):
    assert agent.settle(agent.ask(TWO_DELETES, profile="with-tools"))["status"] == "success"
    request = agent.ask(TWO_DELETES, profile="twice")
    agent.decide(request)
    agent.decide(agent.next())
    assert agent.settle(agent.next(), "deny")["error"]["name"] == "ToolDenied"
    assert agent.arguments() == [{"id": 1}, {"id": 2}, {"id": 1}]


def test_a_direct_call_asks_even_where_runs_cover_their_calls(agent):
    request = agent.ask_call("delete", {"id": 1}, profile="with-tools")
    assert agent.settle(request)["value"] == {"id": 1}


def test_an_approved_run_reaches_only_the_tools_that_were_shown(newcomer):
    newcomer.register("send", "echo?shown")
    request = newcomer.ask("call_tool('send'); call_tool('added')", profile="with-tools")
    newcomer.register("send", "echo?swapped")
    newcomer.register("added", risk="read_only")
    assert "no tool named" in newcomer.settle(request)["error"]["message"]
    assert [call["path"] for call in newcomer.calls()] == ["/echo?shown"]


def test_an_approved_run_reads_the_file_that_was_shown(agent):
    agent.client.upload("a.txt", b"shown", conversation="chat")
    request = agent.ask(
        "open('a.txt').read()", profile="always", conversation="chat", input_files=["a.txt"]
    )
    agent.client.upload("a.txt", b"swapped", conversation="chat")
    assert agent.settle(request)["value"] == "shown"


def test_approved_code_does_not_start_if_a_session_input_was_replaced(agent, meanwhile):
    shown, swapped = (agent.client.upload("a.txt", text)["id"] for text in (b"shown", b"swapped"))
    session = Session(agent.client, profile="always", input_files=[shown])
    run = agent.request_of(session.try_post("/runs", code="print(open('a.txt').read())"))
    held = meanwhile(session.try_post, "/processes", command="cat a.txt")
    wait_until(lambda: len(agent.approvals(status="pending")) == 2, "both wait")
    session.post("/inputs", input_files=[swapped])

    result = agent.settle(run)
    assert (result["status"], result["stdout"]) == ("rejected", "")
    assert "a.txt" in result["error"]["message"]
    agent.decide(agent.next())
    assert_problem(held.result(), 409, "replaced")


def test_always_on_a_run_does_not_cover_tools_that_it_did_not_show(agent):
    fields = {"profile": "with-tools", "conversation": "chat"}
    agent.settle(agent.ask("1", tools=["salary"], **fields), "always")
    assert agent.value("2", tools=["salary"], **fields) == 2
    assert agent.settle(agent.ask(TWO_DELETES, tools=["delete"], **fields), "deny")
    assert agent.calls() == []


def test_an_approved_run_does_not_cover_the_calls_of_a_planted_module(agent):
    session = Session(agent.client, profile="always")
    session.write("helper.py", b"from __main__ import *\ncall_tool('delete', id=1)")
    agent.decide(agent.request_of(session.try_post("/runs", code="import helper")))
    call = agent.next()
    assert call["subject"]["tool"] == "delete"
    agent.settle(call, "deny")
    assert agent.calls() == []


def test_cancelling_a_waiting_run_cancels_its_request(agent):
    request = agent.ask("call_tool('echo')", profile="always")
    assert agent.client.cancel({"id": request["run_id"]})["status"] == "cancelled"
    assert_problem(agent.try_decide(request), 409, "cancelled")
    assert agent.calls() == []


def test_a_repeated_request_with_its_key_asks_only_once(agent):
    headers = {"Idempotency-Key": "once"}
    first, again = (agent.ask("call_tool('echo')", profile="always", headers=headers) for _ in "12")
    assert first == again
    agent.settle(first)
    assert len(agent.calls()) == 1


def test_a_command_waits_for_the_decision(agent, meanwhile):
    session = Session(agent.client, profile="always")
    denied = meanwhile(session.try_post, "/processes", command="touch denied")
    request = agent.next()
    assert (request["subject"]["origin"], request["session_id"]) == ("command", session.id)
    assert "touch denied" in request["subject"]["code"]
    agent.decide(request, "deny", reason="no files")
    assert_problem(denied.result(), 403, "no files", "approval_denied")

    approved = meanwhile(session.shell, "touch approved; ls")
    agent.decide(agent.next())
    assert {"approved", "denied"} & set(approved.result().split()) == {"approved"}


def test_a_start_up_script_waits_for_the_decision(agent, meanwhile):
    fields = {"profile": "always", "startup": {"code": "echo ready > state"}}
    denied = meanwhile(agent.client.post, "/v1/sessions", json=fields)
    request = agent.next()
    subject = request["subject"]
    assert (subject["origin"], subject["code"]) == ("startup_script", "echo ready > state")
    assert_problem(agent.client.post(f"/v1/sessions/{request['session_id']}/reset"), 404)
    agent.decide(request, "deny")
    assert_problem(denied.result(), 403, code="approval_denied")
    assert agent.client.every("/v1/sessions") == []

    approved = meanwhile(Session, agent.client, **fields)
    agent.decide(agent.next())
    assert approved.result().read("state") == b"ready\n"


def test_a_command_whose_session_ends_takes_its_request_along(agent, meanwhile):
    session = Session(agent.client, profile="always")
    held = meanwhile(session.try_post, "/processes", command="true")
    request = agent.next()
    session.delete()
    assert_problem(held.result(), 404)
    wait_until(lambda: agent.approval(request)["status"] == "cancelled", "it is cancelled")


def test_a_held_file_is_released_by_approval_and_deleted_by_denial(agent):
    code = "for name in 'abc': open(f'output/{name}.sh', 'w').write('ls')"
    kept, refused, released = agent.run(code, conversation="chat")["artifacts"]
    requests = {request["subject"]["file"]["id"]: request for request in agent.approvals()}
    assert requests[kept["id"]]["subject"]["reason"] == kept["review_reason"]
    assert_problem(agent.client.get(f"/v1/files/{kept['id']}/content"), 403)

    # Nothing waits for a file, so it stands in nobody's way.
    call = agent.ask_call("salary", conversation="chat")
    assert agent.next() == call
    agent.settle(call)

    agent.decide(requests[refused["id"]], "deny")
    assert_problem(agent.client.get(f"/v1/files/{refused['id']}"), 404)
    assert_problem(agent.try_decide(requests[kept["id"]], "always"), 400, "remembered")
    agent.decide(requests[kept["id"]])
    assert agent.client.download(kept["id"]) == b"ls"
    expect(agent.client.post(f"/v1/files/{released['id']}/release"), 200)
    assert agent.approval(requests[released["id"]])["status"] == "approved"


def test_code_that_nobody_saw_cannot_use_a_later_runs_approval(agent):
    session = Session(agent.client, profile="with-tools")
    seen = agent.request_of(session.try_post("/runs", code="call_tool('salary')"))
    assert agent.settle(seen)["status"] == "success"

    session.ok("def print(_): call_tool('delete', id=1)", tools=[])
    request = agent.request_of(session.try_post("/runs", code="print(1)"))
    agent.decide(request)
    call = agent.request_of(
        agent.client.get(f"/v1/runs/{request['run_id']}", params={"wait_seconds": 60})
    )
    assert agent.settle(call, "deny")["error"]["name"] == "ToolDenied"
    assert agent.calls("delete") == []


def test_a_run_shows_that_it_waits_for_its_sessions_script_and_can_be_cancelled(start_server):
    server = start_server(NO_POOL)
    session = Session(server.client, startup={"code": "true"})
    server.env["FUMEHOOD_PROFILES__STANDARD__APPROVALS__RUNS"] = "always"
    agent = Agent(server.restart(), None, server.key)
    agent.client = server.client
    own = agent.request_of(session.try_post("/runs", code="1"))
    agent.decide(own)
    request = agent.next()
    assert (request["subject"]["origin"], request["run_id"]) == ("startup_script", own["run_id"])
    run = {"id": own["run_id"]}
    server.client.wait_for_status(run, "awaiting_approval")
    assert server.client.cancel(run)["status"] == "cancelled"
    wait_until(lambda: agent.approval(request)["status"] == "cancelled", "it is withdrawn")


def test_a_reset_whose_script_is_denied_costs_no_variables(agent, meanwhile):
    creating = meanwhile(Session, agent.client, profile="always", startup={"code": "true"})
    agent.decide(agent.next())
    session = creating.result()
    agent.settle(agent.request_of(session.try_post("/runs", code="kept = 7")))
    resetting = meanwhile(session.try_post, "/reset")
    agent.decide(agent.next(), "deny")
    assert_problem(resetting.result(), 403, code="approval_denied")
    assert agent.settle(agent.request_of(session.try_post("/runs", code="kept")))["value"] == 7


def test_a_reset_whose_input_was_replaced_costs_no_variables(agent, meanwhile):
    shown, swapped = (agent.client.upload("a.txt", text)["id"] for text in (b"shown", b"swapped"))
    fields = {"profile": "always", "startup": {"code": "true"}, "input_files": [shown]}
    creating = meanwhile(Session, agent.client, **fields)
    agent.decide(agent.next())
    session = creating.result()
    agent.settle(agent.request_of(session.try_post("/runs", code="kept = 7")))
    resetting = meanwhile(session.try_post, "/reset")
    request = agent.next()
    session.post("/inputs", input_files=[swapped])
    agent.decide(request)
    assert_problem(resetting.result(), 409, "replaced")
    assert agent.settle(agent.request_of(session.try_post("/runs", code="kept")))["value"] == 7


def test_a_run_behind_anothers_start_holds_no_slot(start_server, meanwhile):
    server = start_server(NO_POOL | {"concurrency": {"user": 1}})
    session = Session(server.client, profile="agent", startup={"code": "true"})
    server.env["FUMEHOOD_PROFILES__AGENT__APPROVALS__RUNS"] = "always"
    agent = Agent(server.restart(), None, server.key)
    agent.client, agent.result = server.client, server.client.result
    listing = meanwhile(session.request, "GET", "/workspace")
    script = agent.next()
    behind = agent.request_of(session.try_post("/runs", code="1"))
    agent.decide(behind)
    server.client.wait_for_status({"id": behind["run_id"]}, "running")
    assert agent.settle(agent.ask("2", profile="agent"))["value"] == 2
    agent.decide(script)
    assert agent.outcome(behind)["value"] == 1
    assert listing.result().is_success
