"""Remembers a session's cells for those who read code back: tracebacks, `inspect` and spawn."""

import ast
import linecache
import re
from typing import Any

from . import environment
from .hooks import replaces

ONLY_CELL = "<code>"

_PREFIX = "<cell "
_MAX_CHARACTERS = 16 << 20
_DEFINES = re.compile(r"\b(?:def|class|lambda|import)\b|^[A-Z_0-9]+ *=", re.MULTILINE)
_DEFINITIONS = (ast.Import, ast.ImportFrom, ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


class History:
    def __init__(self) -> None:
        self.current = ONLY_CELL
        self._cells: dict[str, str] = {}
        self._count = 0
        self._characters = 0

    def add(self, text: str) -> None:
        """Names the next cell. Of the earlier ones, those that can still be running are kept."""
        if self._cells and not _DEFINES.search(self._cells[self.current]):
            self._forget(self.current)
        while self._characters > _MAX_CHARACTERS:
            self._forget(next(iter(self._cells)))
        self._count += 1
        self.current = f"{_PREFIX}{self._count}>"
        self._cells[self.current] = text
        self._characters += len(text)

    def cell_defining(self, kind: type) -> str | None:
        for member in vars(kind).values():
            code = getattr(member, "__code__", None)
            is_method = code and code.co_qualname.startswith(f"{kind.__qualname__}.")
            if code and is_method and code.co_filename in self._cells:
                return str(code.co_filename)
        pattern = re.compile(rf"^\s*class\s+{re.escape(kind.__name__)}\b", re.MULTILINE)
        names = (name for name, text in reversed(self._cells.items()) if pattern.search(text))
        return next(names, None)

    def write_script(self) -> None:
        """A spawned process runs the script again, so it gets the definitions and no more."""
        if self._cells:
            parts = [part for text in self._cells.values() for part in _definitions(text)]
            environment.write_script("".join(parts))

    def _forget(self, name: str) -> None:
        self._characters -= len(self._cells.pop(name))
        linecache.cache.pop(name, None)


def is_cell(file_name: str | None) -> bool:
    return file_name is not None and (file_name == ONLY_CELL or file_name.startswith(_PREFIX))


def install(module: Any) -> None:
    if module.__name__ == "inspect":

        @replaces(module, "getfile")
        def getfile(original: Any, item: Any) -> Any:
            is_own_class = isinstance(item, type) and item.__module__ == "__main__"
            return (is_own_class and history.cell_defining(item)) or original(item)

    else:

        @replaces(module, "get_preparation_data")
        def prepare_to_spawn(original: Any, name: str) -> Any:
            history.write_script()
            return original(name)


def _definitions(text: str) -> list[str]:
    """Each is guarded, because it may have failed in its own cell too."""
    try:
        statements = ast.parse(text).body
    except SyntaxError:
        return []
    skip = ast.ExceptHandler(ast.Name("Exception"), None, [ast.Pass()])
    return [
        ast.unparse(ast.Try([statement], [skip], [], [])) + "\n"
        for statement in statements
        if isinstance(statement, _DEFINITIONS)
        or (isinstance(statement, ast.Assign) and isinstance(statement.value, ast.Constant))
        if getattr(statement, "module", None) != "__future__"
    ]


history = History()
