"""Definitions made from type hints and docstrings."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from enum import Enum
from functools import partial
from typing import Annotated, Literal, NotRequired, TypedDict
from uuid import UUID

import jsonschema
import pydantic
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fumehood import ToolCall, _json, tool


class Colour(Enum):
    RED = "red"
    BLUE = "blue"


class Label(TypedDict):
    text: str
    colour: NotRequired[Colour]


@dataclass
class Box:
    size: tuple[int, int]
    labels: list[Label] = field(default_factory=list)


class Address(pydantic.BaseModel):
    city: str


class Person(pydantic.BaseModel):
    home: Address


@dataclass
class Tree:
    children: list["Tree"]


def call_with(made, arguments):
    """Calls it with what the server would pass on."""
    arguments = json.loads(_json.encode(arguments))
    jsonschema.validate(arguments, made.parameters)
    call = {"id": "call", "name": made.name, "arguments": arguments, "run_id": "run"}
    caller = {"tenant": "default", "key_id": "key", "user": "ada"}
    return made._bind(ToolCall({}, **call, **caller, session_id=None, conversation=None))()


def test_a_definition_comes_from_the_hints_and_the_docstring():
    @tool(risk="sensitive", timeout_seconds=5)
    def search(
        query: str,
        caller: ToolCall,
        limit: Annotated[int, "At most this many.", {"minimum": 1}] = 10,
        order: Literal["new", "old"] | None = None,
    ) -> list[str]:
        """Searches the mail.

        Args:
            query (str): Words to find,
                in any order: all of them.

        Returns:
            The subjects.
        """
        return [query]

    assert search("plain", None) == ["plain"]
    assert search.definition() == {
        "name": "search",
        "description": "Searches the mail.\n\nReturns:\n    The subjects.",
        "risk": "sensitive",
        "timeout_seconds": 5,
        "parameters": {
            "type": "object",
            "properties": {
                "query": {
                    "type": "string",
                    "description": "Words to find, in any order: all of them.",
                },
                "limit": {
                    "type": "integer",
                    "description": "At most this many.",
                    "minimum": 1,
                    "default": 10,
                },
                "order": {
                    "anyOf": [{"type": "string", "enum": ["new", "old"]}, {"type": "null"}],
                    "default": None,
                },
            },
            "required": ["query"],
            "additionalProperties": False,
        },
    }


@pytest.mark.parametrize(
    "hint",
    [int | str | None, list[bool], frozenset[UUID], dict[Colour, date], tuple[int, ...], Colour],
    ids=str,
)
@given(data=st.data())
def test_a_value_fits_its_schema_and_arrives_as_it_left(hint, data):
    def identity(value: hint):
        return value

    value = data.draw(st.from_type(hint))
    plain = {key.value: day for key, day in value.items()} if isinstance(value, dict) else value
    assert call_with(tool(identity), {"value": plain}) == value


def test_nested_classes_are_rebuilt():
    def ship(boxes: Sequence[Box | str], to: Mapping[str, Person], when: datetime, count: int):
        return {"boxes": boxes, "to": to, "when": when, "count": count}

    arguments = {
        "boxes": [Box((1, 2), [{"text": "a", "colour": Colour.RED}, {"text": "b"}]), "loose"],
        "to": {"ada": Person(home=Address(city="London"))},
        "when": datetime(2026, 12, 25, 1, 2, 3, 450_000, UTC),
    }
    arrived = call_with(tool(ship), arguments | {"count": 2.0})

    assert arrived == arguments | {"count": 2}
    assert type(arrived["count"]) is int


def test_what_is_bound_already_is_not_offered():
    class Mail:
        def send(self, to: str, token: str):
            """Sends it.

            :param str to: The address.
            """
            return to, token

    made = tool(partial(Mail().send, token="hunter2"))

    assert (made.name, made.description, made.risk) == ("send", "Sends it.", None)
    assert made.parameters["properties"] == {
        "to": {"type": "string", "description": "The address."}
    }
    assert call_with(made, {"to": "ada"}) == ("ada", "hunter2")


def test_what_has_no_schema_is_refused_with_the_fix():
    def climb(tree: Tree): ...
    def count(by: dict[int, str]): ...
    def gather(*things: int): ...
    def guess(what: "Unknown"): ...  # noqa: F821

    for function, fix in [
        (climb, "`parameters`"),
        (count, "keys"),
        (gather, "by name"),
        (guess, "import"),
    ]:
        with pytest.raises(TypeError, match=fix):
            tool(function)
    with pytest.raises(ValueError, match="read_only"):
        tool(risk="readonly")(lambda: 1)
    assert tool(climb, parameters={"type": "object"}).parameters == {"type": "object"}
