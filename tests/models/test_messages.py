"""A tool call goes in as it came, and its message can go back as it is."""

import re

import anthropic.types
import openai.types.chat
import openai.types.responses
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from openai.types.responses.response_input_param import FunctionCallOutput
from pydantic import TypeAdapter

from harness import assert_problem, expect

from .calls import openai_call


def conforms(message, kind):
    """Whether the vendor's type takes the message, and knows all its fields."""
    return TypeAdapter(kind).validate_python(message).keys() == message.keys()


def test_each_vendors_call_gets_its_own_kind_of_message(model, tenant):
    text = "status: success\nvalue: 42"
    call = openai.types.chat.ChatCompletionMessageFunctionToolCall.model_validate(
        openai_call("run_python", {"code": "6 * 7"})
    )
    response = model.post(call.model_dump())
    assert response.json() == {"role": "tool", "tool_call_id": "call_1", "content": text}
    assert conforms(response.json(), openai.types.chat.ChatCompletionToolMessageParam)
    assert tenant.fetch(f"/v1/runs/{response.headers['Fumehood-Run']}")["value"] == 42

    item = openai.types.responses.ResponseFunctionToolCall(
        type="function_call", id="fc_1", call_id="call_2", **call.function.model_dump()
    )
    message = model.post(item.model_dump()).json()
    assert message == {"type": "function_call_output", "call_id": "call_2", "output": text}
    assert conforms(message, FunctionCallOutput)

    for code, is_error in [("6 * 7", False), ("1 / 0", True)]:
        block = anthropic.types.ToolUseBlock(
            type="tool_use", id="toolu_1", name="run_python", input={"code": code}
        )
        message = model.post(block.model_dump()).json()
        assert conforms(message, anthropic.types.ToolResultBlockParam)
        assert (message["tool_use_id"], message["is_error"]) == ("toolu_1", is_error)


def test_slips_whose_meaning_is_plain_are_forgiven(model, tenant):
    tenant.upload("Q3 销售.csv", b"42", conversation="chat")
    read = "int(open('input/Q3_销售.csv').read())"
    for arguments in [
        {"code": "```python\n6 * 7\n```"},
        {"code": "42", "input_files": None, "expected_outputs": None, "timeout_seconds": None},
        {"code": "42", "timeout_seconds": "5", "input_files": "[]"},
        {"code": read, "input_files": "Q3 销售.csv"},
        {"code": read, "input_files": ["/workspace/input/Q3_销售.csv"]},
        '```json\n{"code": "42"}\n```',
        r'"{\"code\": \"42\"}"',
    ]:
        assert model.call("run_python", arguments) == "status: success\nvalue: 42", arguments
    assert 'value: "```"' in model.python("'''\n```\n'''.strip()")


def test_other_mistakes_come_back_as_messages_that_say_what_to_do(model, tenant):
    tenant.upload("sales.csv", b"a\n", conversation="chat")
    for name, arguments, advice in [
        ("run_python", "print(1)", "not valid JSON"),
        ("run_python", '{"code": "a\nb"}', r"\n"),
        ("run_python", "[1]", "not a JSON object"),
        ("run_python", "", "code is required"),
        ("run_python", {"code": 1}, "code is wrong"),
        ("run_python", {"script": "1"}, "The arguments are: code,"),
        ("run_python", {"code": "1", "profile": "agent"}, 'no argument "profile"'),
        ("run_python", {"code": "1", "timeout_seconds": -1}, "timeout_seconds"),
        ("run_python", {"code": "1", "input_files": ["sale.csv"]}, 'The files are: "sales.csv"'),
        ("execute_code", {"code": "ls", "language": "bash"}, "python"),
        ("python", {"code": "1"}, "The tools are: run_python, execute_code"),
    ]:
        response = model.post(openai_call(name, arguments))
        text = expect(response, 200)["content"]
        assert text.startswith("status: rejected\nerror: "), text
        assert advice in text
        assert "Fumehood-Run" not in response.headers
    assert tenant.every("/v1/runs") == []
    assert 'input_files names them: "sales.csv"' in model.python("open('sales.csv')")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(name=st.sampled_from(["run_python", "execute_code"]) | st.text(), arguments=st.text())
def test_whatever_a_model_writes_gets_a_message(model, name, arguments):
    assert model.call(name, arguments).startswith("status: rejected")


def test_the_applications_mistakes_are_problems(model):
    call = openai_call("run_python", {"code": "1"})
    assert_problem(model.post({"code": "1"}), 400, "not a tool call")
    assert_problem(model.post(call | {"id": None}), 400, "with its id")
    assert_problem(model.post({"call": call, "backgrund": True}), 400, "backgrund")
    assert_problem(model.using(profile="absent").post(call), 400, "absent")
    assert_problem(model.using(max_characters=10).post(call), 400, "max_characters")


def test_a_failure_gives_the_error_its_line_and_what_was_printed(model):
    text = model.python("print('开始')\n{}['地区']")
    assert text.startswith("status: error\nerror: KeyError (line 2): '地区'\nvariables: kept.")
    assert text.endswith("stdout: 开始")
    response = model.post(openai_call("run_python", {"code": "{'华东': 2**70}"}))
    assert f'华东\\":{2**70}'.encode() in response.content.replace(b" ", b"")


def test_refused_code_gets_its_findings(model):
    text = model.using(profile="strict").python("x = 1\neval('x')")
    assert text.startswith("status: rejected\nerror: CodeRefused")
    assert "line 2" in text


@pytest.mark.parametrize("budget", [500, 8000])
def test_a_flood_keeps_the_error_the_files_and_both_ends(model, budget):
    model = model if budget == 8000 else model.using(max_characters=budget)
    text = model.python(
        "open('kept.txt', 'w').write('a')\n"
        "print('first', '数' * 200_000, 'last')\n"
        "raise ValueError('the cause')"
    )
    assert budget * 0.95 < len(text) <= budget
    assert "error: ValueError (line 3): the cause" in text
    assert re.search(r"first 数+\[… \d+ characters left out …\]数+ last", text)
    assert "kept.txt (id file_" in text


def test_files_are_named_with_their_ids_and_can_be_inputs(model, tenant):
    text = model.python(
        "open('output/sums.csv', 'w').write('地区,总计\\n华东,3\\n')\n"
        "open('output/page.html', 'w').write('<p>');",
        expected_outputs=["chart.png"],
    )
    file_id = re.search(r"- sums.csv \(id (\w+); text/csv; .*1 rows of 地区, 总计\)", text)[1]
    assert "华东,3" in tenant.download(file_id).decode()
    assert re.search(r"- page.html \(.*held until a person releases it", text)
    assert "did not produce chart.png" in text
    assert "held for review" in model.python("1", input_files=["page.html"])
    fresh = model.using(conversation=None)
    assert "华东,3" in fresh.python("print(open('sums.csv').read())", input_files=[file_id])


def test_a_retry_with_the_same_key_runs_nothing_again(model):
    model.python("count = 0")
    call = openai_call("run_python", {"code": "count += 1; count"})
    replies = [model.post(call, headers={"Idempotency-Key": "once"}).json() for _ in range(2)]
    assert [reply["content"] for reply in replies] == ["status: success\nvalue: 1"] * 2
