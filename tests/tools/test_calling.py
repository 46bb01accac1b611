"""The checks that every call passes, from code or directly, whoever serves it."""

import pytest

from harness import assert_problem
from harness.agent import ORDER
from harness.events import events

KINDS = """
def kind(*call, **arguments):
    try:
        call_tool(*call, **arguments)
    except ToolError as error:
        return error.kind
"""
DOUBLE = {"name": "double", "parameters": ORDER, "risk": "read_only"}


def test_arguments_are_validated_before_the_tool_or_a_person_sees_them(agent):
    error = agent.run("\ncall_tool('delete', id='7')")["error"]
    assert (error["name"], error["line"]) == ("ToolError", 2)
    assert 'at /id: "7" is not of type "integer"' in error["message"]
    code = KINDS + "kind('lookup'), kind('lookup', id=1, more=2), kind('echo', n=2**70)"
    assert agent.value(code) == ["invalid_arguments"] * 3
    assert_problem(agent.try_call("delete", {"id": "7"}), 400, "/id")
    assert_problem(agent.try_call("echo", [1]), 400, "object")
    assert (agent.calls(), agent.approvals()) == ([], [])


def test_an_unknown_tool_names_those_that_exist(agent):
    message = agent.run("call_tool('look_up')")["error"]["message"]
    assert "delete, echo, lookup, salary and undeclared" in message


def test_calls_are_bounded_in_number(agent):
    code = KINDS + "[kind('echo', n=n) for n in range(5)]"
    for _ in range(2):
        assert agent.value(code, profile="tight") == [None, None, None, "limit", "limit"]
    assert agent.arguments() == [{"n": n} for n in range(3)] * 2


def test_arguments_and_results_are_bounded_in_size(agent):
    # Each of these characters takes three times its bytes in the frame.
    code = KINDS + "kind('echo', a='é' * 508), kind('echo', a='é' * 509)"
    assert agent.value(code, profile="tight")[1] == "limit"
    assert agent.arguments() == [{"a": "é" * 508}]
    assert_problem(agent.try_call("echo", {"a": "x" * 1024}, profile="tight"), 400, "1 KiB")


def test_large_data_passes_through_code_and_stays_out_of_the_result(agent):
    result = agent.run("len(call_tool('echo', rows=['é' * 100] * 4000)['rows'])")
    assert (result["value"], result["stdout"]) == (4000, "")


def test_a_profile_and_a_request_each_narrow_the_tools(agent):
    code = KINDS + "kind('lookup', id=1), kind('echo')"
    assert agent.value(code, profile="narrow") == [None, "unknown_tool"]
    assert agent.value(code, tools=["echo"]) == ["unknown_tool", None]
    assert agent.value(code, tools=[]) == ["unknown_tool"] * 2
    assert agent.value(code, profile="analyst") == ["unknown_tool"] * 2
    for refused in (
        agent.client.try_run("1", profile="narrow", tools=["echo"]),
        agent.client.try_run("1", profile="narrow", tools=[DOUBLE], background=True),
        agent.try_call("echo", profile="narrow"),
    ):
        assert_problem(refused, 403, "tools.allowed")
    assert_problem(agent.client.try_run("1", tools=["absent"]), 404, "absent")


def test_a_direct_call_is_a_run_and_is_not_repeated_for_its_key(agent):
    headers = {"Idempotency-Key": "once"}
    first, again = (agent.call("lookup", {"id": 1}, headers=headers) for _ in range(2))
    assert first == again == agent.result(first)
    assert agent.arguments() == [{"id": 1}]
    assert_problem(agent.try_call("lookup", {"id": 2}, headers=headers), 422)
    [entry] = agent.client.audit(run_id=first["id"])
    assert (entry["call"]["tool"], entry["status"]) == ("lookup", "success")


def serve(agent, path, body, answer):
    """Follows a run and answers its calls. Returns them, and the result."""
    calls = []
    with agent.client.stream("POST", path, json=body | {"stream": True}) as response:
        for event in events(response):
            if event["event"] == "tool_call":
                calls.append(call := event["data"])
                route = f"/v1/runs/{call['run_id']}/tool-results"
                reply = {"call_id": call["id"]} | answer(call["arguments"])
                assert agent.client.post(route, json=reply).status_code == 204
                assert_problem(agent.client.post(route, json=reply), 409)
    return calls, event["data"]


def double(arguments):
    return {"value": 2 * arguments["id"]} if arguments["id"] else {"error": "zero is no order"}


def test_the_caller_can_serve_a_function_itself(agent):
    code = "print([call_tool('double', id=n) for n in (1, 2)]); call_tool('double', id=0)"
    calls, result = serve(agent, "/v1/runs", {"code": code, "tools": [DOUBLE]}, double)
    assert result["stdout"] == "[2, 4]\n"
    assert "zero is no order" in result["error"]["message"]
    assert [(call["name"], call["user"]) for call in calls] == [("double", agent.user)] * 3

    body = {"arguments": {"id": 4}, "definition": {"parameters": ORDER, "risk": "read_only"}}
    assert serve(agent, "/v1/host-tools/double/calls", body, double)[1]["value"] == 8


def test_a_served_function_has_the_same_bounds(agent):
    body = {"code": KINDS + "kind('double', id='1'), kind('double', id=1)", "tools": [DOUBLE]}
    calls, result = serve(
        agent, "/v1/runs", body | {"profile": "tight"}, lambda _: {"value": "x" * 3000}
    )
    assert (len(calls), result["value"]) == (1, ["invalid_arguments", "limit"])
    unanswered = agent.submit(**body, profile="hasty")
    assert agent.result(unanswered)["value"] == ["invalid_arguments", "timeout"]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"tools": [DOUBLE]}, "stream"),
        ({"tools": [DOUBLE, DOUBLE], "background": True}, "twice"),
        ({"tools": [DOUBLE | {"name": "delete"}], "background": True}, "registered"),
    ],
    ids=["nobody to answer", "twice", "in place of a registered one"],
)
def test_a_function_that_cannot_be_served_is_refused(agent, fields, cause):
    assert_problem(agent.client.try_run("1", **fields), 400, cause)


def test_only_the_runs_owner_can_answer_for_a_function(host, agent, newcomer):
    run = agent.submit("call_tool('double', id=1)", tools=[DOUBLE])
    with agent.client.stream("GET", f"/v1/runs/{run['id']}/events") as response:
        call = next(event for event in events(response) if event["event"] == "tool_call")["data"]
    route, reply = f"/v1/runs/{run['id']}/tool-results", {"call_id": call["id"], "value": 2}
    for stranger in (newcomer.client, host.connect(agent.client.key, "another")):
        assert_problem(stranger.post(route, json=reply | {"value": 0}), 404)
    assert agent.client.post(route, json=reply).status_code == 204
    assert agent.result(run)["value"] == 2
