"""Who can decide, on what, how often, and in which order."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import assert_problem, data_folder, expect
from harness.agent import Agent


def race(agent, request, decisions, **fields):
    """Sends the decisions together, and returns those that were accepted."""
    start = threading.Barrier(len(decisions))

    def decide(decision):
        start.wait()
        return agent.try_decide(request, decision, **fields)

    with ThreadPoolExecutor(len(decisions)) as executor:
        replies = list(executor.map(decide, decisions))
    assert {reply.status_code for reply in replies} == {200, 409}
    return [reply.json() for reply in replies if reply.status_code == 200]


@pytest.mark.parametrize("decisions", [["approve"] * 8, ["approve", "deny"] * 4], ids=len)
@pytest.mark.parametrize("profile", ["standard", "always"])
def test_of_racing_decisions_exactly_one_counts(agent, profile, decisions):
    request = agent.ask("call_tool('delete', id=1)", profile=profile)
    [winner] = race(agent, request, decisions)
    is_approved = winner["status"] == "approved"
    assert (agent.outcome(request)["status"] == "success") == is_approved
    assert len(agent.calls()) == is_approved
    assert agent.approval(request) == winner
    assert len(agent.client.audit(run_id=request["run_id"], action="approval_decided")) == 1


def test_racing_first_approvals_do_not_add_up_to_a_confirmation(agent):
    request = agent.ask_call("wipe")
    [first] = race(agent, request, ["approve"] * 8)
    assert (first["status"], agent.calls()) == ("pending", [])
    assert len(race(agent, request, ["approve"] * 8, confirm=True)) == 1
    assert agent.outcome(request)["status"] == "success"
    assert len(agent.calls()) == 1


def test_a_decision_does_not_fit_changed_arguments(agent):
    shown, changed = (agent.ask_call("delete", {"id": number}) for number in (1, 2))
    assert_problem(agent.try_decide(changed, digest=shown["digest"]), 409, "digest")
    assert_problem(agent.try_decide(shown, arguments={"id": 2}), 400, "arguments")
    without_digest = {"decision": "approve"}
    route = f"/v1/approvals/{shown['id']}/decision"
    assert_problem(agent.client.post(route, json=without_digest), 400, "digest")
    agent.settle(shown)
    agent.settle(changed, "deny")
    assert agent.arguments() == [{"id": 1}]


def test_code_cannot_change_the_arguments_after_they_were_shown(agent):
    request = agent.ask("""
import threading, time
arguments = {"id": 0}
def change():
    for _ in range(10_000):
        arguments["id"] += 1
        time.sleep(0.001)
threading.Thread(target=change, daemon=True).start()
call_tool("delete", arguments)
""")
    agent.settle(request)
    assert agent.arguments() == [request["subject"]["arguments"]]


def test_a_repeated_key_reaches_the_tool_as_it_was_shown(agent):
    body = '{"arguments": {"id": 1, "id": 2}}'
    request = agent.request_of(agent.client.post("/v1/host-tools/delete/calls", content=body))
    agent.settle(request)
    assert agent.arguments() == [request["subject"]["arguments"]]


def test_a_tool_that_is_replaced_meanwhile_is_called_as_it_was_shown(newcomer):
    newcomer.register("send", "echo?shown")
    request = newcomer.ask("call_tool('send')")
    newcomer.register("send", "echo?swapped")
    newcomer.settle(request)
    assert [call["path"] for call in newcomer.calls()] == ["/echo?shown"]


def test_an_approval_is_used_once(agent):
    first = agent.ask("for _ in range(2): call_tool('delete', id=1)", conversation="chat")
    agent.decide(first)
    second = agent.next()
    assert second["id"] != first["id"]
    assert_problem(agent.try_decide(first), 409, "approved")
    agent.settle(second, "deny")
    assert len(agent.calls()) == 1


def test_only_an_approver_of_the_same_tenant_can_decide(host, agent, application, tenant_key):
    def holding(roles, tenant=tenant_key["tenant"], user=agent.user):
        return Agent(host, application, host.new_tenant(tenant, roles).key, user)

    runner, foreigner = holding("run,administer"), holding("run,approve,administer", "other")
    request = runner.request_of(runner.client.try_run("call_tool('delete', id=1)"))
    assert_problem(runner.try_decide(request), 403, "approve")
    assert_problem(runner.client.get("/v1/approvals"), 403, "approve")
    assert_problem(foreigner.try_decide(request), 404)
    assert foreigner.approvals() == []
    assert_problem(Agent(host, application, None).try_decide(request), 401)
    route = f"/v1/approvals/{request['id']}"
    assert_problem(host.connect(runner.client.key, "another").get(route), 404)
    assert (agent.approval(request), agent.calls()) == (request, [])

    approver = host.new_tenant(tenant_key["tenant"], "approve")
    body = {"decision": "approve", "digest": request["digest"]}
    decided = expect(approver.post(f"{route}/decision", json=body), 200)
    assert decided["decided_by"] == approver.record["id"]
    assert agent.outcome(request)["status"] == "success"


def test_approval_does_nothing_for_a_key_that_was_revoked_meanwhile(host, agent, tenant_key):
    client = host.new_tenant(tenant_key["tenant"], "run")
    runner = Agent(host, agent.application, client.key, agent.user)
    direct, frozen = runner.ask_call("salary"), runner.ask("call_tool('salary')")
    assert host.invoke("key", "revoke", client.record["id"]).returncode == 0
    assert agent.settle(direct)["status"] == "rejected"
    assert agent.settle(frozen)["status"] == "error"
    assert agent.calls() == []


def test_a_sandbox_cannot_decide_even_with_a_key(host, agent):
    request = agent.ask_call("delete", {"id": 1})
    url = f"{host.url}/v1/approvals/{request['id']}/decision"
    headers = {"Authorization": f"Bearer {agent.client.key}"}
    body = {"decision": "approve", "digest": request["digest"]}
    code = f"""
import json, urllib.request as web
web.urlopen(web.Request({url!r}, json.dumps({body!r}).encode(), {headers!r}))
"""
    assert agent.run(code)["error"]["name"] == "URLError"
    relayed = agent.client.post(url, json=body, headers={"Fumehood-Via": "proxy"})
    assert_problem(relayed, 403)
    assert agent.settle(request, "deny")["status"] == "rejected"


def test_a_conversations_requests_come_one_at_a_time_in_order(agent):
    requests = [agent.ask_call("delete", {"id": n}, conversation="chat") for n in range(3)]
    aside = agent.ask_call("delete", {"id": 9}, conversation="other")
    assert agent.approvals(conversation="chat", limit=2) == requests[::-1]
    assert_problem(agent.try_decide(requests[1]), 409, "earlier request")
    agent.settle(aside)
    for request in requests:
        assert agent.next() == request
        agent.settle(request)
    assert agent.client.get("/v1/approvals/next").status_code == 204
    assert agent.arguments() == [{"id": n} for n in (9, 0, 1, 2)]


def test_the_request_and_its_decision_are_audited(agent, tenant_key):
    request = agent.ask("call_tool('delete', id=1)", conversation="chat")
    agent.settle(request, "deny", reason="keep it")
    entries = {entry["action"]: entry for entry in agent.client.audit(run_id=request["run_id"])}
    asked, decided = entries["approval_requested"], entries["approval_decided"]
    for entry in (asked, decided):
        assert (entry["user"], entry["conversation"]) == (agent.user, "chat")
        assert entry["approval"]["id"] == request["id"]
        assert entry["approval"]["digest"] == request["digest"]
    assert (decided["key_id"], decided["reason"]) == (tenant_key["id"], "keep it")
    assert (decided["approval"]["decision"], entries["tool_call"]["status"]) == ("deny", "rejected")


def test_a_reason_is_bounded(agent):
    request = agent.ask_call("salary")
    assert_problem(agent.try_decide(request, "deny", reason="x" * 2001), 400, "2000")
    assert agent.decide(request, "deny", reason="x" * 2000)["status"] == "denied"


def test_erasing_a_user_ends_and_removes_their_requests(host, agent):
    private = f"private-{agent.user}"
    agent.settle(agent.ask_call("salary", {"of": private}, conversation=private), "always")
    agent.settle(agent.ask_call("undeclared"), "deny", reason=private)
    waiting = [
        agent.ask(f"call_tool('undeclared', of={private!r})"),
        agent.ask(f"print({private!r})", profile="always"),
    ]
    expect(host.connect(agent.client.key).delete(f"/v1/users/{agent.user}"), 200)
    for request in waiting:
        assert_problem(agent.try_decide(request), 404)
    assert agent.approvals() == agent.client.every("/v1/remembered-approvals") == []
    assert data_folder.files_holding(host.data_dir, agent.user) == []
    assert len(agent.calls()) == 1
