"""Decisions that hold for the rest of a conversation."""

from harness import assert_problem
from harness.agent import Agent

CHAT = {"conversation": "chat"}


def remembered(agent, **filters):
    return agent.client.every("/v1/remembered-approvals", **filters)


def refuse(agent, name, arguments=None, **fields):
    """Asserts that the call asks."""
    agent.settle(agent.ask_call(name, arguments, **fields), "deny")


def test_always_covers_one_tool_in_one_users_conversation(host, application, agent):
    request = agent.ask("[call_tool('delete', id=n) for n in (1, 2)]", **CHAT)
    assert agent.settle(request, "always")["status"] == "success"
    later = agent.call("delete", {"id": 3}, **CHAT)
    assert agent.arguments() == [{"id": n} for n in (1, 2, 3)]

    refuse(agent, "salary", **CHAT)
    refuse(agent, "delete", {"id": 1}, conversation="other")
    refuse(agent, "delete", {"id": 1})
    refuse(Agent(host, application, agent.client.key), "delete", {"id": 1}, **CHAT)

    [kept] = remembered(agent)
    assert (kept["tool"], kept["scope"], kept["approval_id"]) == ("delete", "tool", request["id"])
    assert remembered(agent, conversation="other") == []
    [entry] = agent.client.audit(run_id=later["id"], action="approval_decided")
    assert entry["approval"]["remembered_id"] == kept["id"]


def test_always_with_arguments_covers_only_those(agent):
    arguments = {"who": "ann", "years": [2023, 2024]}
    agent.settle(agent.ask_call("salary", arguments, **CHAT), "always_with_arguments")
    assert agent.value("call_tool('salary', years=(2023, 2024), who='ann')", **CHAT) == arguments
    for change in ({"who": "Ann"}, {"years": [2024, 2023]}, {"more": None}):
        refuse(agent, "salary", arguments | change, **CHAT)
    refuse(agent, "undeclared", arguments, **CHAT)
    assert [kept["scope"] for kept in remembered(agent)] == ["arguments"]
    assert agent.arguments() == [arguments] * 2


def test_a_revoked_decision_asks_again(agent, newcomer):
    agent.settle(agent.ask_call("salary", **CHAT), "always")
    [kept] = remembered(agent)
    route = f"/v1/remembered-approvals/{kept['id']}"
    assert_problem(newcomer.client.delete(route), 404)
    assert agent.client.delete(route).status_code == 204
    assert_problem(agent.client.delete(route), 404)
    refuse(agent, "salary", **CHAT)
    [entry] = agent.client.audit(action="approval_revoked")
    assert entry["approval"]["remembered_id"] == kept["id"]


def test_always_also_answers_the_requests_that_wait_for_the_same(agent):
    first, second = (agent.ask_call("delete", {"id": n}, **CHAT) for n in (1, 2))
    other = agent.ask_call("salary", **CHAT)
    agent.settle(first, "always")
    assert agent.outcome(second)["value"] == {"id": 2}
    assert agent.next() == other
    agent.settle(other, "deny")


def test_a_decision_does_not_pass_to_another_tool_of_that_name(newcomer):
    newcomer.register("send")
    newcomer.settle(newcomer.ask_call("send", **CHAT), "always")
    newcomer.register("send")
    assert newcomer.call("send", **CHAT)["status"] == "success"
    newcomer.register("send", "echo?elsewhere")
    refuse(newcomer, "send", **CHAT)


def test_a_decision_on_a_run_can_be_remembered_for_that_code(agent):
    fields = {"profile": "always", **CHAT}
    agent.settle(agent.ask("1", env={"A": "1"}, **fields), "always_with_arguments")
    assert agent.value("1", env={"A": "1"}, **fields) == 1
    agent.settle(agent.ask("2", env={"A": "1"}, **fields), "deny")
    agent.settle(agent.ask("1", env={"A": "2"}, **fields), "deny")


def test_nothing_is_remembered_without_a_conversation(agent):
    request = agent.ask_call("salary")
    assert_problem(agent.try_decide(request, "always"), 400, "conversation")
    assert agent.settle(request)["status"] == "success"
    assert remembered(agent) == []
