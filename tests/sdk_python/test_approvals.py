"""Deciding in a callback, and through the client."""

from concurrent.futures import ThreadPoolExecutor

import pytest

import fumehood
from fumehood import Decision, Fumehood, tool
from harness import wait_until


@pytest.fixture
def sent():
    return []


@pytest.fixture
def send(sent):
    @tool(risk="side_effect")
    def send(to: str) -> int:
        sent.append(to)
        return len(sent)

    return send


def recording(decision):
    def handler(approval):
        handler.asked.append(approval)
        return decision

    handler.asked = []
    return handler


def test_a_whole_run_is_approved_or_denied(hood):
    approve = recording(True)

    assert hood.run("6 * 7", profile="careful", on_approval=approve).value == 42
    denied = hood.run("6 * 7", profile="careful", on_approval=lambda _: Decision.deny("Not now."))

    [asked] = approve.asked
    assert (asked.status, asked.subject.kind, asked.subject.code) == ("pending", "run", "6 * 7")
    with pytest.raises(fumehood.RunDeniedError, match="Not now"):
        denied.raise_for_status()
    assert [each.status for each in hood.approvals.list()] == ["denied", "approved"]


def test_remembered_decisions_are_listed_and_revoked(hood, send, sent):
    handler = recording(Decision.always_with_arguments())
    chat = hood.scoped(conversation="c", on_approval=handler)

    chat.run("[call_tool('send', to=to) for to in 'aaba']", tools=[send]).raise_for_status()

    assert sent == list("aaba")
    assert [each.subject.arguments for each in handler.asked] == [{"to": "a"}, {"to": "b"}]
    remembered = list(chat.approvals.remembered())
    assert [(each.tool, each.scope) for each in remembered] == [("send", "arguments")] * 2
    for each in remembered:
        chat.approvals.revoke(each.id)
    always = recording(Decision.always())
    assert chat.run(
        "[call_tool('send', to=to) for to in 'ac']", tools=[send], on_approval=always
    ).ok
    assert len(always.asked) == 1


def test_an_irreversible_call_is_put_to_the_callback_twice(hood, send, sent):
    final = tool(send.function, risk="irreversible")
    approve = recording(True)

    refused = hood.call_tool(final, {"to": "a"}, on_approval=lambda a: not a.needs_confirmation)
    done = hood.call_tool(final, {"to": "b"}, on_approval=approve)

    assert (refused.status, done.value, sent) == ("rejected", 1, ["b"])
    assert [each.needs_confirmation for each in approve.asked] == [False, True]


def test_a_run_waits_for_someone_else_to_decide(hood, send, caplog):
    with ThreadPoolExecutor() as pool:
        run = pool.submit(hood.run, "call_tool('send', to='a')", tools=[send])
        approval = hood.approvals.next(wait_seconds=60)
        wait_until(lambda: approval.id in caplog.text, "the wait is explained")
        assert hood.approvals.decide(approval, True) == hood.approvals.get(approval.id)
        assert run.result().value == 1
    assert hood.approvals.next() is None
    with pytest.raises(fumehood.ConflictError):
        hood.approvals.decide(approval, False)


def test_a_callback_that_loses_the_race_changes_nothing(hood, send, sent):
    def too_late(approval):
        hood.approvals.decide(approval, Decision.deny("First."))
        return True

    result = hood.run("call_tool('send', to='a')", tools=[send], on_approval=too_late)

    assert (result.error.name, sent) == ("ToolDenied", [])


def test_the_callback_is_asked_only_after_earlier_requests_are_decided(hood):
    chat = hood.scoped(conversation="c")
    chat.submit("1", profile="careful")
    earlier = chat.approvals.next(wait_seconds=60)

    def comes_second(_):
        return chat.approvals.get(earlier.id).status == "denied"

    with ThreadPoolExecutor() as pool:
        later = pool.submit(chat.run, "2", profile="careful", on_approval=comes_second)
        wait_until(lambda: len(list(chat.approvals.list())) == 2, "both wait")
        chat.approvals.decide(earlier, False)
        assert later.result().value == 2


def test_a_faulty_callback_approves_nothing_and_cancels_the_run(hood, send, sent):
    with pytest.raises(TypeError, match="'no'"):
        hood.run("call_tool('send', to='a')", tools=[send], on_approval=lambda _: "no")

    [run] = hood.runs.list()
    assert (hood.runs.wait(run.id).status, sent) == ("cancelled", [])


def test_a_key_without_the_role_cannot_decide_but_still_runs_commands(sdk_server):
    key = sdk_server.new_tenant(roles="run").key
    with Fumehood(sdk_server.url, key, on_approval=lambda _: True) as hood:
        with pytest.raises(fumehood.ForbiddenError, match="approve"):
            hood.run("1", profile="careful")
        with hood.session() as session:
            assert session.command("sleep 0.3").ok


def test_held_requests_reach_the_callback_and_those_of_others_do_not(hood):
    others = hood.submit("1", profile="careful", conversation="other")
    approve = recording(True)
    startup = {"code": "echo ready > flag"}

    with hood.session(profile="careful", startup=startup, on_approval=approve) as session:
        assert session.command("cat flag").stdout == "ready\n"
        with pytest.raises(fumehood.ApprovalDeniedError, match="Keep it"):
            session.command("rm flag", on_approval=lambda _: Decision.deny("Keep it."))

    assert [each.subject.origin for each in approve.asked] == ["startup_script", "command"]
    assert hood.runs.cancel(others.id).status == "cancelled"
