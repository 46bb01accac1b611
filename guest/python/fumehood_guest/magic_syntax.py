"""Rewrites `!command` and `%magic` lines as calls, one line for each line.

Only code that Python has refused comes here.
"""

import ast
import re

# The name that `magics` has in the builtins.
NAME = "__magics__"

_MAGIC = re.compile(
    r"(?P<indent>[ \t]*)(?P<target>[\w.,()\[\]*'\" \t]+?=[ \t]*)?"
    r"(?P<sign>!!|!(?!=)|%%?(?=[A-Za-z]))(?P<rest>(?:\\\n|.)*)"
)
_CELL_MAGIC = re.compile(r"(?P<before>(?:[ \t]*(?:#.*)?\n)*)[ \t]*%%(?P<name>\w+)(?P<line>.*)\n?")
# Enough of Python's tokens to find where a statement's line ends.
_TOKEN = re.compile(
    r"""
      \#.* | \\\n | [][(){}\n]
    | \"\"\"(?:\\[\s\S]|[^\\])*?\"\"\" | '''(?:\\[\s\S]|[^\\])*?'''
    | "(?:\\[\s\S]|[^\\"\n])*" | '(?:\\[\s\S]|[^\\'\n])*'
    """,
    re.VERBOSE,
)


def rewrite(text: str) -> str:
    if not (match := _CELL_MAGIC.match(text)):
        return _rewrite_lines(text)
    before, name, body = match["before"], match["name"], text[match.end() :]
    if name == "time":
        return f"{before}{NAME}.time_cell()\n{rewrite(body)}"
    return f"{before}{NAME}.cell({name!r}, {match['line'].strip()!r}, {body!r})"


def _rewrite_lines(text: str) -> str:
    parts, start = [], 0
    while start < len(text):
        match = _MAGIC.match(text, start)
        if match and _is_target(match["target"]):
            end = match.end()
            parts.append(match["indent"] + _statement(match) + "\n" * match[0].count("\n"))
        else:
            end = _end_of_statement(text, start)
            parts.append(text[start:end])
        start = end
    return "".join(parts)


def _is_target(target: str | None) -> bool:
    """Tells `x = !ls` from a line that only has those signs in a string."""
    return target is None or _parse(f"{target}0") is not None


def _end_of_statement(text: str, start: int) -> int:
    depth = 0
    for token in _TOKEN.finditer(text, start):
        if token[0] in "([{":
            depth += 1
        elif token[0] in ")]}":
            depth -= 1
        elif token[0] == "\n" and depth <= 0:
            return token.end()
    return len(text)


def _statement(match: re.Match[str]) -> str:
    target, sign, rest = match["target"] or "", match["sign"], match["rest"].replace("\\\n", " ")
    if sign[0] == "!":
        function = "capture" if target or sign == "!!" else "system"
        return f"{target}{NAME}.{function}({rest.strip()!r})"
    name, line = [*rest.split(None, 1), ""][:2]
    if sign == "%%":
        return f"{NAME}.misplaced({name!r})"
    if name == "time":
        return _timed(target, line)
    return f"{target}{NAME}.line({name!r}, {line.strip()!r})"


def _timed(target: str, line: str) -> str:
    """Leaves the code in place, where it has its scope, its line number and its `await`."""
    line = _rewrite_lines(line) or "pass"
    match _parse(line):
        case [ast.Expr(value)]:
            return f"{target}{NAME}.Timer().stop(({ast.unparse(value)}))"
        case _:
            return f"with {NAME}.Timer(): {target}{line}"


def _parse(text: str) -> list[ast.stmt] | None:
    try:
        return ast.parse(text).body
    except SyntaxError:
        return None
