"""Host tools, called by a model directly and from its code."""

from harness import assert_problem, expect
from harness.events import events

from .calls import openai_call
from .shop import decide, next_approval


def test_code_calls_tools_in_either_language(model, tools):
    loop = "[call_tool('find_orders', customer=name)['customer'] for name in '甲乙']"
    assert '["甲","乙"]' in model.call("execute_code", {"code": loop}).replace(" ", "")
    script = "(await call_tool('find_orders', {customer: 'c'})).customer"
    text = model.call("execute_code", {"code": script, "language": "javascript"})
    assert text == 'status: success\nvalue: "c"'
    assert len(tools.calls) == 3


def test_run_python_reaches_no_tool_and_so_needs_no_approval(model, tools):
    guarded = model.using(profile="guarded")
    assert "ToolError" in guarded.python("call_tool('find_orders', customer='a')")
    assert tools.called == []
    waiting = expect(guarded.post(openai_call("execute_code", {"code": "1"})), 202)
    assert model.client.cancel(waiting)["status"] == "cancelled"


def test_a_direct_call_passes_the_same_checks(model, tools):
    text = model.call("find_orders", {"customer": "甲", "limit": None})
    assert text == 'status: success\nvalue: {"customer":"甲"}'
    assert "customer" in model.call("find_orders", {"limit": 1})
    assert "no tool" in model.using(profile="small").call("refund", {"order": 1})
    assert tools.called == [("find_orders", {"customer": "甲"})]


def test_a_call_that_awaits_approval_is_collected_by_its_run(model, tenant, tools):
    call = openai_call("refund", {"order": 7})
    for decision, outcome in [("deny", "not today"), ("approve", '"order":7')]:
        run = expect(model.post(call), 202)
        assert run["status"] == "awaiting_approval"
        again = {"call": call, "run_id": run["id"]}
        assert expect(model.post(again), 202)["approval_id"] == run["approval_id"]
        decide(tenant, next_approval(tenant), decision, reason="not today")
        tenant.result(run)
        assert outcome in expect(model.post(again), 200)["content"]
    assert tools.called == [("refund", {"order": 7})]
    assert_problem(model.using(user="bob").post(again), 404)


def test_the_caller_serves_its_own_function_in_the_background(model, tenant):
    own = [{"name": "double", "risk": "read_only"}]
    for name, arguments in [
        ("execute_code", {"code": "call_tool('double', number=21)"}),
        ("double", {"number": 21}),
    ]:
        body = {"call": openai_call(name, arguments), "tools": own}
        assert_problem(model.post(body), 400, "background")
        run = expect(model.post(body | {"background": True}), 202)
        with tenant.stream("GET", f"/v1/runs/{run['id']}/events") as response:
            asked = next(e["data"] for e in events(response) if e["event"] == "tool_call")
        answer = {"call_id": asked["id"], "value": asked["arguments"]["number"] * 2}
        assert tenant.post(f"/v1/runs/{run['id']}/tool-results", json=answer).status_code == 204
        tenant.result(run)
        message = expect(model.post(body | {"run_id": run["id"]}), 200)
        assert message["content"] == "status: success\nvalue: 42"
