"""Writes dataclasses for the Python SDK's own loader.

Generators such as datamodel-code-generator close enums, give each nested object a class and keep
a union's members apart, all of which the SDK's public types rule out.
"""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass

from .schemas import NOTICE, Schema, Schemas, described, fields_of, target, without_null

HEADER = f'''# {NOTICE}
"""The server's records. A status or a code is a plain string, since newer servers add some."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Generic, TypeVar

from ._records import Record

A = TypeVar("A")
"""An artifact, with the methods of its client's mode."""
'''
SCALARS = {"string": "str", "integer": "int", "number": "float", "boolean": "bool"}


@dataclass
class Module:
    schemas: Schemas
    classes: dict[str, str]
    bases: dict[str, str]
    overrides: dict[str, dict[str, str]]

    def text(self) -> str:
        self._written: dict[str, str] = {}
        for name in self.classes:
            self._class(name)
        return "\n\n".join([HEADER, *self._written.values()])

    def _class(self, name: str) -> str:
        """Writes it after the classes that it uses, and gives its name."""
        if name not in self._written:
            self._written[name] = "\n".join(self._lines(name)) + "\n"
        return self.classes[name]

    def _lines(self, name: str) -> Iterator[str]:
        schema, base = self._merged(self.schemas[name]), self.bases.get(name)
        inherited = self.schemas[base]["properties"] if base else {}
        fields = {key: each for key, each in fields_of(schema).items() if key not in inherited}
        hints = {key: self._hint(each, key in schema["required"]) for key, each in fields.items()}
        hints |= self.overrides.get(name, {})
        generic = ", Generic[A]" if "list[A]" in hints.values() else ""
        yield "@dataclass(frozen=True)"
        yield f"class {self.classes[name]}({self._class(base) if base else 'Record'}{generic}):"
        # A dataclass without a docstring spends import time on making one.
        yield _docstring(schema.get("description") or f"The API's `{name}`.") + "\n"
        for key, hint in hints.items():
            yield f"    {key}: {hint}"
            if note := self._note(fields.get(key, {})):
                yield _docstring(note)

    def _merged(self, schema: Schema) -> Schema:
        """A tagged union as one object, with the fields of all its members."""
        if "oneOf" not in schema:
            return {"required": []} | schema
        members = [self.schemas.flattened(member) for member in schema["oneOf"]]
        fields = {key: each for part in members[::-1] for key, each in part["properties"].items()}
        kinds = [member["properties"]["kind"]["enum"][0] for member in members]
        note = "It decides which other fields are set."
        fields["kind"] = {"type": "string", "enum": kinds, "description": note}
        return described(schema) | {"properties": fields, "required": ["kind"]}

    def _hint(self, schema: Schema, is_required: bool = True) -> str:
        schema, is_nullable = without_null(schema)
        hint = self._bare_hint(schema)
        # The loader gives an empty list for a missing one.
        is_whole = hint == "Any" or hint.startswith("list[") or (is_required and not is_nullable)
        return hint if is_whole else f"{hint} | None"

    def _bare_hint(self, schema: Schema) -> str:
        if name := target(schema):
            return self._class(name) if name in self.classes else self._hint(self.schemas[name])
        if schema.get("format") == "date-time":
            return "datetime"
        if schema.get("type") == "array":
            return f"list[{self._hint(schema['items'])}]"
        if schema.get("type") == "object" or "oneOf" in schema:
            return f"dict[str, {self._hint(schema.get('additionalProperties') or {})}]"
        return SCALARS[schema["type"]] if "type" in schema else "Any"

    def _note(self, schema: Schema) -> str:
        schema, _ = without_null(schema)
        words = (self.schemas[name] if (name := target(schema)) else schema).get("enum")
        listed = f"One of {', '.join(f'`{word}`' for word in words)}." if words else ""
        return f"{schema.get('description', '')} {listed}".strip()


def _docstring(text: str) -> str:
    lines = textwrap.wrap(text.replace("\\", "\\\\"), 90)
    end = "\n" if len(lines) > 1 else ""
    return textwrap.indent('"""' + "\n".join(lines) + end + '"""', "    ")
