"""What a model is told matches what its code finds."""

import json
import re

import anthropic.types
import jsonschema
import openai.types.chat
import openai.types.responses
import pytest
from pydantic import TypeAdapter

from harness import assert_problem, expect

FORMATS = {
    "openai": openai.types.chat.ChatCompletionFunctionToolParam,
    "openai_responses": openai.types.responses.FunctionToolParam,
    "anthropic": anthropic.types.ToolParam,
}


@pytest.mark.parametrize("vendor", FORMATS)
def test_definitions_are_of_the_vendors_own_type(model, tools, vendor):
    definitions = model.definitions(format=vendor)
    # Validation drops the fields that the vendor does not know.
    assert [TypeAdapter(FORMATS[vendor]).validate_python(d) for d in definitions] == definitions
    flat = [definition.get("function", definition) for definition in definitions]
    names = [tool["name"] for tool in flat]
    assert names == ["run_python", "execute_code", "erase", "find_orders", "refund"]
    for tool in flat:
        schema = tool.get("parameters") or tool["input_schema"]
        jsonschema.Draft202012Validator.check_schema(schema)
        assert schema["type"] == "object"


def test_run_python_takes_the_four_arguments(model):
    assert model.definitions() == model.definitions(format="openai")
    schema = model.tools()["run_python"]["input_schema"]
    names = {"code", "input_files", "expected_outputs", "timeout_seconds"}
    assert (schema["properties"].keys(), schema["required"]) == (names, ["code"])


def test_the_packages_and_versions_are_those_installed(model):
    description = model.tools()["run_python"]["description"]
    listed = re.search(r"Python packages: (.*?)\.(?: |\n)", description)[1]
    versions = dict(package.split() for package in listed.split(", "))
    assert {"pandas", "matplotlib", "scikit-learn"} <= versions.keys()
    found = model.client.run(
        "import glob, platform, sysconfig\n"
        "folder = sysconfig.get_path('purelib')\n"
        "platform.python_version(), glob.glob('*.dist-info', root_dir=folder)"
    )["value"]
    assert f"Python {found[0]}" in description
    installed = (name.removesuffix(".dist-info").split("-") for name in found[1])
    assert {name.lower().replace("_", "-"): version for name, version in installed} == versions


def test_the_network_installs_and_code_rules_are_the_profiles(model):
    connected = model.using(profile="connected").tools()["run_python"]["description"]
    assert "can reach only: api.example.test on port" in connected
    assert "`pip install` can add only alpha and beta." in connected
    assert "wheels" not in connected
    strict = model.using(profile="strict").tools()["run_python"]["description"]
    assert "Nothing can be installed" in strict
    assert "except eval, exec and __import__" in strict
    assert "JavaScript" not in strict


def test_the_limits_are_the_profiles(model):
    small = model.using(profile="small")
    tool = small.tools()["run_python"]
    assert "7 s a call, 300 MiB of memory" in tool["description"]
    assert "at most 11" in tool["input_schema"]["properties"]["timeout_seconds"]["description"]
    assert "There is no network" in tool["description"]
    assert "lowered" in small.python("1", timeout_seconds=12)


@pytest.mark.parametrize(
    ("query", "lasts"),
    [({}, True), ({"conversation": None}, False), ({"profile": "strict"}, False)],
)
def test_persistence_is_as_described(model, query, lasts):
    model = model.using(**query)
    description = model.tools()["run_python"]["description"]
    assert ("last between calls" in description) == lasts
    assert ("starts afresh" in description) != lasts
    model.python("x = 41")
    assert ("value: 42" if lasts else "NameError") in model.python("x + 1")


def test_paths_and_languages_follow_the_profile(model):
    strict = model.using(profile="strict").tools()
    assert "only in /tmp" in strict["run_python"]["description"]
    assert strict["execute_code"]["input_schema"]["properties"]["language"]["enum"] == ["python"]
    node = model.using(profile="code-node").tools()["run_python"]
    assert node["input_schema"]["properties"].keys() == {"code", "timeout_seconds"}
    assert "No file or chart is returned" in node["description"]


def test_only_this_conversations_files_are_named(model, tenant):
    tenant.upload("销售 (final).csv", b"a\n", conversation="chat")
    tenant.upload("elsewhere.csv", b"a\n", conversation="other")
    tenant.upload("private.csv", b"a\n", conversation="chat", user="bob")
    text = tenant.get("/v1/tools", params=model.query).text
    assert "销售 (final).csv" in text
    assert "elsewhere.csv" not in text
    assert "private.csv" not in text


def test_execute_code_gives_each_callable_tools_signature(model, tools):
    offered = model.tools()
    description = offered["execute_code"]["description"]
    assert "- find_orders(customer: str, limit: int = 10)\n" in description
    assert "Finds a customer's orders.\n  customer: The customer's name." in description
    assert "- refund(order: int) [needs approval]" in description
    assert "Code cannot call erase" in description
    assert "call_tool" not in offered["run_python"]["description"]

    small = model.using(profile="small").tools()
    assert list(small) == ["run_python", "execute_code", "find_orders"]
    assert "refund" not in json.dumps(small)
    assert "at most 12 times" in small["execute_code"]["description"]


def test_the_callers_own_functions_are_described_in_a_form_that_vendors_take(tenant, tools):
    tree = {
        "type": "object",
        "properties": {"children": {"type": "array", "items": {"$ref": "#/$defs/tree"}}},
    }
    own = {
        "name": "plant",
        "parameters": {
            "type": "object",
            "$defs": {"tree": tree},
            "oneOf": [
                {"properties": {"tree": {"$ref": "#/$defs/tree"}}, "required": ["tree"]},
                {"properties": {"seeds": {"type": "array"}, "soil": {"enum": ["clay", None]}}},
            ],
        },
    }
    body = {"format": "anthropic", "tools": ["refund", own]}
    offered = {t["name"]: t for t in expect(tenant.post("/v1/tools", json=body), 200)["tools"]}
    assert offered.keys() == {"run_python", "execute_code", "refund", "plant"}
    schema = offered["plant"]["input_schema"]
    assert "oneOf" not in schema
    assert schema["properties"]["seeds"] == {"type": "array", "items": {}}
    signature = 'plant(seeds: list[Any] = ..., soil: "clay" | None = ..., tree: {children?: list['
    assert signature in offered["execute_code"]["description"]


def test_the_applications_mistakes_are_problems(server, tenant):
    for query, cause in [
        ({"format": "gemini"}, "anthropic"),
        ({"profile": "absent"}, "standard"),
        ({"template": "absent"}, "absent"),
        ({"conversation": "a" * 257}, "conversation"),
    ]:
        assert_problem(tenant.get("/v1/tools", params=query), 400, cause)
    narrow = server.connect(server.create_key("--profile", "strict")["key"])
    assert_problem(narrow.get("/v1/tools"), 403, "strict")
