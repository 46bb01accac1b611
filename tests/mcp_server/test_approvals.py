"""Approvals: asked of the client's person where that is allowed, and otherwise awaited."""

import anyio
import pytest
from mcp import MCPError
from mcp_types import ElicitResult

from models.shop import decide

from .clients import MODES, Person, call, over_http, over_stdio, until

pytestmark = pytest.mark.anyio

REFUNDS = """
for order in (1, 2, 3, 4):
    try:
        call_tool("refund", order=order)
    except ToolDenied as denial:
        print(order, denial.reason)
"""


def pending(client, **filters):
    return client.every("/v1/approvals", status="pending", **filters)


async def test_a_person_decides_each_call_and_confirms_an_irreversible_one(connect, tools):
    person = Person("decline", {"decision": "deny", "reason": "too old"}, {"decision": "always"})
    async with connect(elicitation_callback=person) as client:
        text = await call(client, "run_code", code=REFUNDS)
        assert "2 too old" in text
        assert tools.called == [("refund", {"order": 3}), ("refund", {"order": 4})]
        assert all(word in person.questions[0].message for word in ("refund", '"order": 1'))

        tools.calls.clear()
        person.answers = ["accept", "cancel", "accept", "accept"]
        assert "ApprovalDenied" in await call(client, "erase", True, order=5)
        assert tools.called == []
        await call(client, "erase", order=5)
        assert (tools.called, person.answers) == ([("erase", {"order": 5})], [])
        first, second = person.questions[-2:]
        assert "always" not in first.requested_schema["properties"]["decision"]["enum"]
        assert "cannot be undone" in second.message


async def test_runs_and_commands_are_shown_in_full(server):
    person = Person("accept", "decline", "accept")
    code = "# a comment\n" * 2000 + "6 * 7  # \u202e\x1b[2K"
    async with over_http(
        server, server.key, {"profile": "asking"}, elicitation_callback=person
    ) as client:
        assert "value: 42" in await call(client, "run_code", code=code)
        await call(client, "run_command", True, command="touch denied")
        assert "denied" not in await call(client, "run_command", command="ls")
    shown = person.questions[0].message
    assert shown.count("# a comment") == 2000
    assert r"6 * 7  # \u{202e}\u{1b}[2K" in shown
    assert "touch denied" in person.questions[1].message


@pytest.mark.parametrize("mode", MODES)
async def test_an_install_typed_in_code_or_a_command_is_asked_about(server, mode):
    person = Person("decline", {"decision": "deny", "reason": "not this one"})
    query = {"profile": "installing", "conversation": f"installs-{mode}"}
    async with over_http(
        server, server.key, query, mode=mode, elicitation_callback=person
    ) as client:
        result = await client.call_tool("run_code", {"code": "!pip install alpha"})
        assert "denied" in result.content[0].text
        assert "not this one" in await call(client, "run_command", True, command="pip install beta")
    first, second = (question.message for question in person.questions)
    assert "alpha (pip)" in first
    assert "beta (pip)" in second


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("lacks", ["role", "elicitation"])
async def test_otherwise_the_decision_comes_from_elsewhere(server, mode, lacks):
    key = server.create_key("--role", "run")["key"] if lacks == "role" else server.key
    person, reports = Person(), []

    async def approve_when_told(_progress, _total, message):
        reports.append(message)
        for approval in pending(server.client, user=mode + lacks):
            if approval["id"] in message:
                decide(server.client, approval)

    query = {"profile": "asking", "user": mode + lacks}
    callback = person if lacks == "role" else None
    async with over_http(server, key, query, mode=mode, elicitation_callback=callback) as client:
        for tool, arguments in [("run_code", {"code": "42"}), ("run_command", {"command": ":"})]:
            result = await client.call_tool(tool, arguments, 60, approve_when_told)
            assert not result.is_error
    assert any("Waiting for a decision" in report for report in reports)
    assert person.questions == []


async def test_on_stdio_the_command_line_can_decide(server):
    async def approve_when_told(_progress, _total, message):
        for approval in pending(server.client):
            if approval["id"] in message:
                finished = server.invoke("approval", "approve", approval["id"])
                assert finished.returncode == 0, finished.stderr

    async with over_stdio(server, "--profile", "asking") as client:
        result = await client.call_tool("run_code", {"code": "42"}, 60, approve_when_told)
        assert result.content[0].text.endswith("value: 42")


async def test_a_question_is_withdrawn_when_someone_else_decides(server):
    withdrawn = anyio.Event()

    async def dawdle(_context, _question):
        [approval] = pending(server.client, user="dawdler")
        decide(server.client, approval, "deny", reason="decided elsewhere")
        try:
            await anyio.sleep_forever()
        finally:
            withdrawn.set()

    query = {"profile": "asking", "user": "dawdler"}
    async with over_http(server, server.key, query, elicitation_callback=dawdle) as client:
        assert "decided elsewhere" in await call(client, "run_code", True, code="1")
        await until(withdrawn.is_set)


@pytest.mark.parametrize("mode", MODES)
async def test_calls_made_together_are_asked_about_once_each(server, mode):
    person = Person(*["accept"] * 4)
    query = {"profile": "asking", "conversation": f"together-{mode}"}
    async with (
        over_http(server, server.key, query, mode=mode, elicitation_callback=person) as client,
        anyio.create_task_group() as calls,
    ):
        for number in range(2):
            calls.start_soon(lambda n=number: call(client, "run_code", code=f"{n}"))
            calls.start_soon(lambda n=number: call(client, "run_command", command=f"echo {n}"))
    assert len({question.message for question in person.questions}) == 4


async def test_cancelling_a_call_withdraws_its_request(server):
    async with over_http(server, server.key, {"profile": "asking", "user": "quitter"}) as client:
        for tool, arguments in [("run_code", {"code": "1"}), ("run_command", {"command": ":"})]:
            async with anyio.create_task_group() as calls:
                calls.start_soon(client.call_tool, tool, arguments)
                await until(lambda: pending(server.client, user="quitter"))
                calls.cancel_scope.cancel()
            await until(lambda: not pending(server.client, user="quitter"))


async def test_a_request_state_works_once_and_only_for_its_own_key(server, tools):
    other = server.create_key("--role", "run,approve")["key"]
    options = {"mode": MODES[1], "elicitation_callback": Person()}
    query = {"conversation": "states"}
    async with (
        over_http(server, server.key, query, **options) as client,
        over_http(server, other, query, **options) as stranger,
    ):
        asked = await client.session.call_tool("refund", {"order": 1}, allow_input_required=True)
        answer = {
            "request_state": asked.request_state,
            "input_responses": {key: ElicitResult(action="accept") for key in asked.input_requests},
        }
        with pytest.raises(MCPError, match="requestState"):
            await stranger.session.call_tool("refund", {"order": 1}, **answer)
        # What was shown is what runs, whatever the repeated request says.
        await client.session.call_tool("refund", {"order": 2}, **answer)
        with pytest.raises(MCPError, match="requestState"):
            await client.session.call_tool("refund", {"order": 1}, **answer)
    assert tools.called == [("refund", {"order": 1})]
