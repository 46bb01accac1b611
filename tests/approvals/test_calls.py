"""Which calls ask, and what happens to the code meanwhile."""

import time
from itertools import pairwise

import pytest

from harness import assert_problem, expect, scaled, wait_until
from harness.events import events
from harness.session import Session

DELETE = "call_tool('delete', id=7)"


def test_a_hundred_reads_pass_and_a_delete_is_denied_once_and_approved_once(agent):
    request = agent.ask("""
total = sum(call_tool("lookup", id=n)["id"] for n in range(100))
try:
    call_tool("delete", id=total)
except ToolDenied as denial:
    print(denial.reason, denial.tool, isinstance(denial, ToolError))
call_tool("delete", id=7)
""")
    assert len(agent.calls()) == 100
    assert request["subject"]["arguments"] == {"id": 4950}
    agent.decide(request, "deny", reason="wrong order")
    result = agent.settle(agent.next())
    assert (result["stdout"], result["value"]) == ("wrong order delete True\n", {"id": 7})
    assert agent.arguments("delete") == [{"id": 7}]


def test_a_request_shows_the_tool_and_its_arguments(agent):
    request = agent.ask(DELETE, conversation="chat")
    subject = request["subject"]
    assert subject == {
        "kind": "tool_call",
        "tool": "delete",
        "description": "Deletes an order",
        "risk": "side_effect",
        "arguments": {"id": 7},
        "definition_sha256": subject["definition_sha256"],
    }
    assert (request["user"], request["conversation"]) == (agent.user, "chat")
    assert agent.approvals(status="pending") == [request]
    error = agent.settle(request, "deny")["error"]
    assert (error["name"], error["line"]) == ("ToolDenied", 1)
    assert agent.calls() == []


@pytest.mark.parametrize("name", ["salary", "delete", "undeclared"])
def test_only_read_only_passes_by_default(agent, name):
    for request in (agent.ask(f"call_tool({name!r}, id=1)"), agent.ask_call(name, {"id": 1})):
        before = len(agent.calls())
        assert agent.settle(request)["value"] == {"id": 1}
        assert len(agent.calls()) == before + 1
    assert len(agent.calls()) == 2


def test_automatic_approval_is_by_allow_list(agent):
    assert agent.value(f"call_tool('salary'); {DELETE}", profile="trusting") == {"id": 7}
    for name in ("echo", "undeclared", "wipe"):
        agent.settle(agent.ask_call(name, profile="trusting"), "deny")
    assert [call["name"] for call in agent.calls()] == ["salary", "delete"]


def test_a_denied_direct_call_is_rejected_with_the_reason(agent):
    result = agent.settle(agent.ask_call("delete", {"id": 1}), "deny", reason="keep it")
    assert (result["status"], result["error"]["name"]) == ("rejected", "ApprovalDenied")
    assert "keep it" in result["error"]["message"]
    assert agent.calls() == []


def test_a_served_function_is_not_called_until_it_is_approved(agent):
    body = {"code": "print('before'); call_tool('pay')", "tools": [{"name": "pay"}], "stream": True}
    seen = []
    with agent.client.stream("POST", "/v1/runs", json=body) as response:
        for event in events(response):
            data = event["data"]
            if event["event"] == "status" and data["status"] == "awaiting_approval":
                seen.append("asked")
                agent.decide(agent.approval({"id": data["approval_id"]}))
            elif event["event"] == "tool_call":
                seen.append("called")
                reply = {"call_id": data["id"], "value": "paid"}
                agent.client.post(f"/v1/runs/{data['run_id']}/tool-results", json=reply)
    assert (seen, data["value"], data["stdout"]) == (["asked", "called"], "paid", "before\n")


def test_the_clock_and_every_thread_and_process_stop_while_a_person_decides(agent):
    limit = scaled(1.5)
    ticker = """
import os, threading, time
def tick(name):
    with open(name, "w", buffering=1) as file:
        for _ in range(2000):
            print(time.time(), file=file)
            time.sleep(0.01)
if os.fork() == 0:
    tick("/tmp/process")
    os._exit(0)
threading.Thread(target=tick, args=["/tmp/thread"], daemon=True).start()
def ticks():
    names = ["/tmp/process", "/tmp/thread"]
    return [[float(t) for t in open(n)] if os.path.exists(n) else [] for n in names]
def await_ticks(after):
    while not all(own and own[-1] > after for own in ticks()):
        time.sleep(0.01)
await_ticks(0)
call_tool("delete", id=1)
await_ticks(time.time())
ticks()
"""
    request = agent.ask(ticker, timeout_seconds=limit)
    time.sleep(0.1)  # The signal that stops them is on its way.
    frozen = time.time()
    time.sleep(limit)
    thawed = time.time()
    result = agent.settle(request)
    assert result["status"] == "success", result
    for ticks in result["value"]:
        assert any(before < frozen and thawed < after for before, after in pairwise(ticks))


def test_the_clock_runs_again_after_the_decision(agent):
    request = agent.ask(f"{DELETE}\nwhile True: pass", timeout_seconds=scaled(1))
    assert agent.settle(request)["status"] == "timeout"


def test_a_frozen_run_holds_no_place_among_those_running(agent):
    # The user may run one at a time.
    waiting = [agent.ask(DELETE), agent.ask("1", profile="always"), agent.ask_call("salary")]
    assert agent.value("2") == 2
    assert [agent.settle(request)["status"] for request in waiting] == ["success"] * 3


def test_nor_do_the_runs_that_are_frozen_with_it(agent):
    session = Session(agent.client)
    contexts = [session.post("/contexts")["id"] for _ in range(2)]
    request = agent.request_of(session.try_post("/runs", code=DELETE))
    beside = [
        expect(session.try_post("/runs", code="1", context=context, background=True), 202)
        for context in contexts
    ]
    assert agent.value("2") == 2
    assert agent.settle(request)["status"] == "success"
    assert [agent.result(run)["value"] for run in beside] == [1, 1]


def test_a_session_keeps_its_variables_across_a_wait(agent):
    session = Session(agent.client)
    request = agent.request_of(session.try_post("/runs", code=f"x = 1; order = {DELETE}"))
    assert request["session_id"] == session.id
    assert agent.settle(request)["variables"] == "kept"
    assert session.value("x, order") == [1, {"id": 7}]


def test_cancelling_a_frozen_run_cancels_its_request(agent):
    session = Session(agent.client)
    request = agent.request_of(session.try_post("/runs", code=f"x = 1; {DELETE}"))
    result = agent.client.cancel({"id": request["run_id"]})
    assert (result["status"], result["variables"]) == ("cancelled", "kept")
    wait_until(lambda: agent.approval(request)["status"] == "cancelled", "it is cancelled")
    assert_problem(agent.try_decide(request), 409, "cancelled")
    assert (session.value("x"), agent.calls()) == (1, [])


def test_deleting_a_session_cancels_its_request(agent):
    session = Session(agent.client)
    request = agent.request_of(session.try_post("/runs", code=DELETE))
    session.delete()
    assert agent.outcome(request)["status"] == "cancelled"
    wait_until(lambda: agent.approval(request)["status"] == "cancelled", "it is cancelled")
    assert agent.calls() == []


def test_a_request_that_nobody_decides_expires(agent):
    runs = [
        agent.submit(DELETE, profile="brief"),
        agent.submit("print('ran')", profile="brief-run"),
        expect(agent.try_call("delete", {"id": 1}, profile="brief", background=True), 202),
    ]
    for run in runs:
        wait_until(lambda run=run: agent.client.status(run) in ("error", "rejected"), "it ends")
    results = [agent.result(run) for run in runs]
    assert [result["error"]["name"] for result in results] == [
        "ToolDenied",
        *["ApprovalExpired"] * 2,
    ]
    assert [request["status"] for request in agent.approvals()] == ["expired"] * 3
    for request in agent.approvals():
        assert_problem(agent.try_decide(request), 409, "expired")
    assert (agent.calls(), results[1]["stdout"]) == ([], "")


@pytest.mark.parametrize("profile", ["standard", "trusting", "with-tools"])
def test_code_cannot_call_an_irreversible_tool(agent, profile):
    error = agent.run("call_tool('wipe')", profile=profile, tools=["wipe"])["error"]
    assert error["name"] == "ToolDenied"
    assert "irreversible" in error["message"]
    assert (agent.approvals(), agent.calls()) == ([], [])


def test_an_irreversible_call_needs_a_second_confirmation(agent):
    request = agent.ask_call("wipe", {"all": True}, conversation="chat")
    assert_problem(agent.try_decide(request, confirm=True), 409, "no first approval")
    first = agent.decide(request)
    assert (first["status"], first["needs_confirmation"]) == ("pending", True)
    assert_problem(agent.try_decide(request), 409, "confirm")
    for decision in ("always", "always_with_arguments"):
        assert_problem(agent.try_decide(request, decision, confirm=True), 400, "remembered")
    assert agent.calls() == []
    assert agent.settle(request, confirm=True)["value"] == {"all": True}

    again = agent.ask_call("wipe", {"all": True}, conversation="chat")
    agent.decide(again)
    assert agent.settle(again, "deny")["status"] == "rejected"
    assert len(agent.calls()) == 1
