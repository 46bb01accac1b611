"""Prepares schemas for json-schema-to-typescript, which writes the declarations."""

import json
import re
import subprocess
from dataclasses import dataclass, field

from .schemas import (
    CHECKOUT,
    NOTICE,
    NULL,
    Schema,
    Schemas,
    described,
    fields_of,
    target,
    without_null,
)


@dataclass(frozen=True)
class Dialect:
    roots: list[str]
    """These schemas are written, and all that they use."""
    header: str = ""
    anything: str = "unknown"
    is_camel_case: bool = False
    names: dict[str, str] = field(default_factory=dict)
    fields: dict[str, dict[str, str]] = field(default_factory=dict)
    """Types to write in place of the document's."""
    closed_enums: list[str] | None = None
    """If given, every other enum also admits the words that a later server adds."""


class Module:
    def __init__(self, schemas: Schemas, dialect: Dialect) -> None:
        self._schemas, self._dialect = schemas, dialect
        self._named: dict[str, Schema] = {}

    def text(self) -> str:
        for name in self._dialect.roots:
            self._declare(name)
        root = {"title": "Wire", "anyOf": [self._named[name] for name in sorted(self._named)]}
        command = [
            f"{CHECKOUT}/node_modules/.bin/json2ts",
            "--no-additionalProperties",
            "--style.printWidth=100",
            "--style.bracketSpacing",
            f"--bannerComment=// {NOTICE}\n\n{self._dialect.header}",
        ]
        return subprocess.check_output(command, input=json.dumps(root), encoding="utf-8")

    def _declare(self, name: str) -> str:
        title = self._dialect.names.get(name, name)
        if name not in self._named:
            self._named[name] = {}  # A schema may refer to itself.
            self._named[name] = self._convert(self._schemas[name], name) | {"title": title}
        return title

    def _convert(self, schema: Schema, owner: str) -> Schema:
        schema, is_nullable = without_null(self._schemas.flattened(schema))
        shape = self._shape(schema, owner)
        return described(schema) | ({"anyOf": [shape, NULL]} if is_nullable else shape)

    def _shape(self, schema: Schema, owner: str) -> Schema:
        if name := target(schema):
            named = self._schemas[name]
            is_plain_text = named.get("type") == "string" and "enum" not in named
            return {"type": "string"} if is_plain_text else {"tsType": self._declare(name)}
        if "oneOf" in schema:
            return {"anyOf": [self._convert(member, owner) for member in schema["oneOf"]]}
        if "enum" in schema:
            return self._enum(schema["enum"], owner)
        if "properties" in schema:
            return self._object(schema, owner)
        if schema.get("type") == "array":
            return {"type": "array", "items": self._convert(schema["items"], owner)}
        if schema.get("type") == "object":
            values = self._convert(schema.get("additionalProperties") or {}, owner)
            return {"type": "object", "additionalProperties": values}
        return {"type": schema["type"]} if "type" in schema else {"tsType": self._dialect.anything}

    def _enum(self, words: list[str], owner: str) -> Schema:
        closed = self._dialect.closed_enums
        # A single word is the tag of a union's member.
        if closed is None or owner in closed or len(words) == 1:
            return {"enum": words}
        return {"tsType": f"Word<{' | '.join(map(json.dumps, words))}>"}

    def _object(self, schema: Schema, owner: str) -> Schema:
        overrides = self._dialect.fields.get(owner, {})
        fields = {
            self._key(key): described(each) | {"tsType": overrides[key]}
            if key in overrides
            else self._convert(each, owner)
            for key, each in fields_of(schema).items()
        }
        required = [self._key(key) for key in schema.get("required", ())]
        return {"type": "object", "properties": fields, "required": required}

    def _key(self, name: str) -> str:
        if not self._dialect.is_camel_case:
            return name
        return re.sub(r"(?<=[a-z\d])_([a-z])", lambda found: found[1].upper(), name)
