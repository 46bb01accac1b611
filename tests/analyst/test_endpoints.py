"""What endpoints do besides answering."""

import pytest
from anthropic.types.message_create_params import MessageCreateParamsBase
from openai.types.chat.completion_create_params import CompletionCreateParamsBase

from harness import assert_problem
from harness.environment import NO_POOL
from harness.model import HANG, CutOff, Raw, plan

from .desk import ANSWER, KEY, TOTALS, Desk, codes, errors, model_settings

AT_ONCE = {"Retry-After": "0"}


def refusal(status, message, headers=None, **fields):
    return Raw(status, {"error": {"message": message, **fields}}, headers or {})


@pytest.fixture
def own_desk(start_server, model):
    def start(**settings):
        return Desk(start_server(model_settings(model, **settings) | NO_POOL).client, model)

    return start


def test_structured_output_is_asked_for_with_the_tables_columns(desk):
    desk.ask(plan(), TOTALS, ANSWER)
    first, second, _ = desk.model.requests
    schema = first["response_format"]["json_schema"]["schema"]
    assert schema["properties"]["columns"]["items"]["enum"] == ["owner", "region", "revenue"]
    assert "response_format" not in second
    assert first.keys() <= CompletionCreateParamsBase.__annotations__.keys()
    assert desk.model.headers[0]["Authorization"] == f"Bearer {KEY}"


def test_what_an_endpoint_refuses_is_left_out_from_then_on(own_desk):
    desk = own_desk()
    refusals = [
        refusal(400, "Use 'max_completion_tokens' instead."),
        refusal(400, "'temperature' does not support 0 with this model."),
        refusal(400, "This response_format type is unavailable now"),
        refusal(422, "unknown field"),
    ]
    desk.ask(*refusals, plan(), TOTALS, ANSWER)
    assert desk.model.requests[3]["response_format"] == {"type": "json_object"}
    desk.ask(plan(), TOTALS, ANSWER)
    assert desk.model.requests[0].keys() == {"model", "messages", "max_completion_tokens"}


def test_rate_limits_and_overload_are_waited_out(desk):
    busy = [refusal(429, "slow down", AT_ONCE), refusal(529, "overloaded", {"retry-after-ms": 5})]
    assert desk.ask(*busy, plan(), TOTALS, ANSWER)["tokens"] == {"input": 300, "output": 30}


@pytest.mark.parametrize(
    ("reply", "tries", "cause"),
    [
        (refusal(429, "slow down", AT_ONCE), 5, "HTTP 429: slow down"),
        (refusal(429, "tomorrow", {"Retry-After": 3600}), 1, "tomorrow"),
        (refusal(429, "no credit", AT_ONCE, code="insufficient_quota"), 1, "no credit"),
        (refusal(500, "broken", {"x-should-retry": "false"}), 1, "broken"),
        (refusal(401, f"bad key {KEY}"), 1, "bad key ***. Check model_key"),
        (Raw(200, "<html>"), 1, "Check model_url"),
        ({"content": None, "refusal": "I cannot"}, 1, "declined"),
    ],
)
def test_a_failure_of_the_endpoint_names_its_cause(desk, reply, tries, cause):
    analysis = desk.ask(*[reply] * 9, status="failed")
    assert (analysis["error"]["name"], len(desk.model.requests)) == ("ModelError", tries)
    assert cause in analysis["error"]["message"]


def test_the_results_outlive_a_model_that_fails_to_explain_them(desk):
    analysis = desk.ask(plan(), TOTALS, refusal(404, "gone"))
    assert codes(analysis) == ["no_explanation"]
    assert '"best": "EMEA"' in analysis["answer"]
    assert codes(desk.ask(plan(), TOTALS, CutOff("EMEA lea"))) == ["answer_cut_off"]


def test_a_silent_model_is_asked_once_more(own_desk):
    analysis = own_desk(model_timeout_seconds=0.2).ask(HANG, HANG, plan(), status="failed")
    assert "model_timeout_seconds" in analysis["error"]["message"]


def test_the_whole_loop_runs_on_anthropics_api(own_desk):
    desk = own_desk(model_api="anthropic")
    analysis = desk.ask(plan(), CutOff("import pan"), TOTALS, ANSWER)
    assert (errors(analysis), analysis["tokens"]) == (["ReplyCutOff"], {"input": 400, "output": 40})
    first, headers = desk.model.requests[0], desk.model.headers[0]
    assert first.keys() - {"temperature"} <= MessageCreateParamsBase.__annotations__.keys()
    assert first["output_config"]["format"]["type"] == "json_schema"
    assert "maxItems" not in str(first["output_config"])
    assert [turn["role"] for turn in first["messages"]] == ["user"]
    assert (headers["x-api-key"], headers["anthropic-version"]) == (KEY, "2023-06-01")


def test_without_a_model_the_answer_says_how_to_set_one(start_server, model):
    desk = Desk(start_server(NO_POOL).client, model)
    assert_problem(desk.try_ask(), 409, "FUMEHOOD_MODEL_NAME", "no_model")
