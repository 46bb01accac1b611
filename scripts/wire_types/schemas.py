"""The document's schemas, in the few shapes that the writers need to know."""

from pathlib import Path
from typing import Any

Schema = dict[str, Any]

CHECKOUT = Path(__file__).resolve().parents[2]
NOTICE = "Generated from the OpenAPI document by `python3 -m scripts.wire_types`. Do not edit."
NULL = {"type": "null"}


class Schemas:
    def __init__(self, document: Any) -> None:
        self._named: dict[str, Schema] = document["components"]["schemas"]

    def __getitem__(self, name: str) -> Schema:
        return self.flattened(self._named[name])

    def flattened(self, schema: Schema) -> Schema:
        """One object in place of `allOf`, which is how a flattened Rust field is described."""
        if "allOf" not in schema:
            return schema
        parts = [self[name] if (name := target(part)) else part for part in schema["allOf"]]
        return described(schema) | {
            "type": "object",
            "properties": {key: each for part in parts for key, each in part["properties"].items()},
            "required": [key for part in parts for key in part.get("required", ())],
        }


def target(schema: Schema) -> str | None:
    """The name of the schema that this one refers to."""
    return str(schema["$ref"]).rpartition("/")[2] if "$ref" in schema else None


def without_null(schema: Schema) -> tuple[Schema, bool]:
    """Also says whether it allowed null."""
    if NULL in schema.get("oneOf", ()):
        [other] = (member for member in schema["oneOf"] if member != NULL)
        return described(schema) | other, True
    if isinstance(schema.get("type"), list):
        [kind] = set(schema["type"]) - {"null"}
        return schema | {"type": kind}, True
    return schema, False


def described(schema: Schema) -> Schema:
    return {"description": schema["description"]} if schema.get("description") else {}


def fields_of(schema: Schema) -> dict[str, Schema]:
    """What names a record comes first."""
    fields: dict[str, Schema] = schema["properties"]
    return dict(
        sorted(fields.items(), key=lambda field: (field[0] not in ("id", "kind"), field[0]))
    )
