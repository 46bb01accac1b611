"""Plans and packages that wait for a person."""

from harness import wait_until
from harness.environment import NO_POOL
from harness.model import HANG, plan, script

from .desk import ANSWER, TOTALS, Desk, errors, model_settings

WAITS = {"status": "awaiting_approval"}
USES = "import word_split\nsave_summary({'version': word_split.VERSION, 'rows': len(df)})"
ASKS = script(USES, before="# requires: word-split - to split the names\n")


def test_a_plan_waits_and_is_carried_out_once_approved(desk):
    waiting = desk.ask(plan(), TOTALS, ANSWER, approve_plan=True, **WAITS)
    assert len(desk.model.requests) == 1
    request, analysis = desk.decide(waiting)
    shown = request["subject"]["plan"]
    assert (shown["steps"], shown["files"][0]["name"]) == (waiting["steps"], "sales.csv")
    assert analysis["answer"] == ANSWER


def test_a_denied_plan_runs_nothing(desk):
    waiting = desk.ask(plan(), approve_plan=True, **WAITS)
    _, analysis = desk.decide(waiting, "deny", reason="wrong column")
    assert analysis["status"] == "rejected"
    assert "wrong column" in analysis["error"]["message"]
    assert desk.client.every("/v1/runs") == []


def test_a_needed_package_becomes_a_request_with_the_models_reason(desk):
    waiting = desk.ask(plan(), script(USES), ASKS, "It has 4 rows.", **WAITS)
    assert "# requires: PACKAGE" in desk.model.last_turn(2)
    request, analysis = desk.decide(waiting)
    assert "to split the names" in request["subject"]["packages"]["reason"]
    assert analysis["summary"] == {"version": "1.0", "rows": 4}
    assert analysis["package_requests"] == [
        {"package": "word-split", "reason": "to split the names", "is_installed": True}
    ]


def test_the_model_does_without_a_denied_package(desk):
    _, analysis = desk.decide(desk.ask(plan(), ASKS, TOTALS, ANSWER, **WAITS), "deny", reason="no")
    assert (analysis["answer"], errors(analysis)) == (ANSWER, ["ApprovalDenied"])
    assert analysis["package_requests"][0]["is_installed"] is False


def test_a_waiting_plan_survives_a_restart_and_other_work_is_interrupted(start_server, model):
    asks = {"profiles": {"careful": {"extends": "analyst", "approvals": {"plans": True}}}}
    server = start_server(model_settings(model) | NO_POOL | asks)
    desk = Desk(server.client, model)
    waiting = desk.ask(plan(), profile="careful", **WAITS)
    server.restart()
    busy = desk.ask(HANG, background=True, status="running")
    wait_until(lambda: model.requests, "the model is asked")
    server.kill()
    server.start()
    assert desk.client.fetch(f"/v1/analyses/{busy['id']}")["status"] == "interrupted"
    model.will_say(TOTALS, ANSWER)
    assert desk.decide(waiting)[1]["answer"] == ANSWER
    assert len(desk.client.fetch(f"/v1/analyses/{waiting['id']}/transcript")["items"]) == 3
