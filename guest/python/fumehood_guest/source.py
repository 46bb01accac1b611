"""Turns the text of a cell into code objects."""

import ast
import builtins
import linecache
from types import CodeType

_CO_COROUTINE = 0x80  # inspect.CO_COROUTINE; importing inspect would grow every fork.
_CO_FUTURE_ANNOTATIONS = 0x1000000
_FLAGS = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT


class Cell:
    """Compiled statements, and the expression that ends them."""

    __slots__ = ("awaits", "body", "future_flags", "last_expression")

    def __init__(self, body: CodeType, last_expression: CodeType | None) -> None:
        self.body = body
        self.last_expression = last_expression
        self.future_flags = body.co_flags & _CO_FUTURE_ANNOTATIONS
        self.awaits = awaits(body) or (last_expression is not None and awaits(last_expression))


def awaits(code: CodeType) -> bool:
    """Whether evaluating `code` gives a coroutine, because it has a top-level `await`."""
    return bool(code.co_flags & _CO_COROUTINE)


def normalize(text: str) -> str:
    """Unifies line ends, as Python does when it reads a script."""
    return text.replace("\r\n", "\n").replace("\r", "\n")


def compile_cell(text: str, name: str, future_flags: int) -> Cell:
    """Compiles all of `text` before any of it runs, and lets tracebacks quote its lines."""
    lines = [line + "\n" for line in text.removesuffix("\n").split("\n")]
    linecache.cache[name] = (len(text), None, lines, name)
    try:
        return _compile(text, name, _FLAGS | future_flags)
    except SyntaxError:
        if "%" not in text and "!" not in text:
            raise
    from . import magic_syntax, magics

    setattr(builtins, magic_syntax.NAME, magics)
    return _compile(magic_syntax.rewrite(text), name, _FLAGS | future_flags)


def _compile(text: str, name: str, flags: int) -> Cell:
    try:
        return _compile_in_two_parts(text, name, flags)
    except RecursionError:
        # Syntax tree objects allow less nesting than the compiler does.
        return Cell(compile(text, name, "exec", flags, dont_inherit=True), None)


def _compile_in_two_parts(text: str, name: str, flags: int) -> Cell:
    tree = compile(text, name, "exec", flags | ast.PyCF_ONLY_AST, dont_inherit=True)
    last = tree.body[-1] if tree.body else None
    if not isinstance(last, ast.Expr):
        return Cell(compile(tree, name, "exec", flags, dont_inherit=True), None)
    tree.body.pop()
    return Cell(
        compile(tree, name, "exec", flags, dont_inherit=True),
        compile(ast.Expression(last.value), name, "eval", flags, dont_inherit=True),
    )
