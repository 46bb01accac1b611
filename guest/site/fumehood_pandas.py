"""Speaks up where code written for pandas 2 would silently give a wrong result under pandas 3.

Neither report passes the warning filters, since code usually turns warnings off.
"""

import ast
import itertools
import linecache
import opcode
import os
import re
import sys
from types import FrameType
from typing import Any

_LIBRARY_FOLDERS = (f"{os.path.dirname(os.__file__)}/", "/opt/fumehood/", "/opt/packages/")
_STORES = ("STORE_SUBSCR", "STORE_SLICE")
_COMPARISONS = ("COMPARE_OP", "CONTAINS_OP")
# These compare on their caller's behalf, as in `dtype != object` and `df.dtypes == object`.
_GO_BETWEENS = (
    "__ne__", "__eq__", "new_method", "_cmp_method", "comparison_op", "comp_method_OBJECT_ARRAY",
)  # fmt: skip
_OBJECT_NAMES = ("object", "O")
_INDEXERS = ("loc", "iloc", "at", "iat")
_ALSO_TESTS_FOR_TEXT = re.compile(r"""["']str(ing)?["']|is_string_dtype|StringDtype""")
_GENERAL_FORMS = 'df.loc[rows, "column"] = value, or df["column"] = df["column"].method(...)'
_MAX_QUOTED = 200

_warned: set[tuple[str, int]] = set()


def install(module: Any) -> None:
    if kind := getattr(module, "ChainedAssignmentError", None):
        _raise_on_chained_assignment(kind)
    elif hasattr(getattr(module, "StringDtype", None), "na_value"):
        _warn_on_object_comparison(module.StringDtype)


def _raise_on_chained_assignment(kind: Any) -> None:
    """Python makes a warning before it consults the filters, so that is where this one raises.

    Wrapping pandas' methods instead would upset the reference counts that it detects this by.
    """

    def initialize(error: Exception, *args: object) -> None:
        Exception.__init__(error, *args)
        method = sys._getframe(1)
        while _package(method) in ("warnings", "_py_warnings") and method.f_back:
            method = method.f_back
        caller, name = method.f_back, method.f_code.co_name
        if _package(method) != "pandas" or caller is None or not _is_users(caller):
            return
        # A compiled library has no frame, so its own assignments would seem to be the caller's.
        if name == "__setitem__" and _instruction(caller) not in _STORES:
            return
        if name != "__setitem__" and (name not in caller.f_code.co_names or _uses_result(caller)):
            return
        error.args = (
            f"{_place(caller)} changes a temporary copy, so under pandas 3 the table stays as it"
            f" was. Write: {_working_form(caller) or _GENERAL_FORMS}",
        )
        raise error

    kind.__init__ = initialize


def _warn_on_object_comparison(kind: Any) -> None:
    equals = kind.__eq__
    numpy = sys.modules["numpy"]
    object_dtype = numpy.dtype(object)

    def compare(dtype: Any, other: object) -> Any:
        is_object = other is object or other is object_dtype or other is numpy.object_
        # Only the `str` dtype, whose missing value is NaN, used to be `object`.
        if (is_object or (type(other) is str and other in _OBJECT_NAMES)) and dtype.name == "str":
            _warn(sys._getframe(1))
        return equals(dtype, other)

    kind.__eq__ = compare


def _warn(frame: FrameType) -> None:
    while _package(frame) == "pandas" and frame.f_code.co_name in _GO_BETWEENS and frame.f_back:
        frame = frame.f_back
    if not _is_users(frame) or _instruction(frame) not in _COMPARISONS:
        return
    where = (frame.f_code.co_filename, frame.f_lineno)
    if where in _warned or _ALSO_TESTS_FOR_TEXT.search(linecache.getline(*where)):
        return
    _warned.add(where)
    if sys.stderr is not None:
        sys.stderr.write(
            f"Warning: {_place(frame)} compares a text column's dtype with object. Under pandas 3"
            ' that dtype is "str", so they are never equal. Write:'
            ' pd.api.types.is_string_dtype(df[column]), or df.select_dtypes("str")\n'
        )


def _package(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


def _is_users(frame: FrameType) -> bool:
    file = frame.f_code.co_filename
    if file.startswith("<"):  # A cell, `python -c`, or code that a library generated.
        return frame.f_globals.get("__name__", "__main__") in ("__main__", "__mp_main__")
    return not (file.startswith(_LIBRARY_FOLDERS) or re.search(r"/(site|dist)-packages/", file))


def _instruction(frame: FrameType) -> str:
    return opcode.opname[frame.f_code.co_code[frame.f_lasti]]


def _uses_result(frame: FrameType) -> bool:
    """In-place methods return the changed copy, so code that keeps it works."""
    names = (opcode.opname[each] for each in frame.f_code.co_code[frame.f_lasti + 2 :: 2])
    following = next((name for name in names if name != "CACHE"), "")
    is_last_of_cell = following == "RETURN_VALUE" and frame.f_code.co_name == "<module>"
    return following != "POP_TOP" and not is_last_of_cell


def _place(frame: FrameType) -> str:
    file, line = frame.f_code.co_filename, frame.f_lineno
    place = f"Line {line}" if file.startswith("<") else f"Line {line} of {file}"
    quoted = linecache.getline(file, line).strip()[:_MAX_QUOTED]
    return f"{place}, `{quoted}`," if quoted else place


def _working_form(frame: FrameType) -> str | None:
    """The statement that is running, rewritten, if it has one of the usual shapes."""
    line, _, column, _ = next(
        itertools.islice(frame.f_code.co_positions(), frame.f_lasti // 2, None)
    )
    try:
        tree = ast.parse("".join(linecache.getlines(frame.f_code.co_filename)))
    except (SyntaxError, ValueError, RecursionError):
        return None
    for node in ast.walk(tree):
        if isinstance(node, ast.Assign | ast.AugAssign | ast.Expr):
            start, end = (node.lineno, node.col_offset), (node.end_lineno, node.end_col_offset)
            if line and column is not None and start <= (line, column) < end:
                return _rewrite(node)
    return None


def _rewrite(statement: ast.stmt) -> str | None:
    match statement:
        case ast.Expr(ast.Call(ast.Attribute(part), _, keywords) as call):
            if isinstance(part, ast.Attribute):
                part = ast.Subscript(part.value, ast.Constant(part.attr))
            call.keywords = [each for each in keywords if each.arg != "inplace"]
            # `update` has no form that returns its result, and `df[rows][column]` is itself a copy.
            is_column = isinstance(part, ast.Subscript) and not isinstance(
                part.value, ast.Subscript | ast.Call
            )
            if call.keywords != keywords and is_column:
                return f"{ast.unparse(part)} = {ast.unparse(call)}"
        case ast.Assign([ast.Subscript() as target]) | ast.AugAssign(ast.Subscript() as target):
            if both := _rows_and_column(target):
                table, rows, column = both
                target.value = ast.Attribute(table, "loc")
                target.slice = ast.Tuple([rows, column])
                return ast.unparse(statement)
    return None


def _rows_and_column(target: ast.Subscript) -> tuple[ast.expr, ast.expr, ast.expr] | None:
    """Takes `df[a][b]` apart where the text shows which of the two is the column."""
    (inner, second_by), second = _without_indexer(target.value), target.slice
    if not isinstance(inner, ast.Subscript):
        return None
    (table, first_by), first = _without_indexer(inner.value), inner.slice
    # `.loc` would read a slice differently.
    if any(isinstance(key, ast.Slice | ast.Tuple) for key in (first, second)):
        return None
    if not first_by and _is_text(first) and second_by in ("", "loc", "at"):
        return table, second, first
    if not first_by and _is_text(first):
        return table, ast.Subscript(ast.Attribute(table, "index"), second), first
    if not second_by and _is_text(second) and first_by in ("", "loc"):
        return table, first, second
    if not second_by and _is_text(second):
        return table, ast.Subscript(ast.Attribute(table, "index"), first), second
    return None


def _without_indexer(node: ast.expr) -> tuple[ast.expr, str]:
    if isinstance(node, ast.Attribute) and node.attr in _INDEXERS:
        return node.value, node.attr
    return node, ""


def _is_text(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and isinstance(node.value, str)
