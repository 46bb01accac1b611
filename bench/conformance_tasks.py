"""Turns HumanEval and BigCodeBench tasks into scripts that exit 0 when their tests pass."""

import ast
import gzip
import json
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .errors import BenchError

_DATA_PACKAGES = """
    PIL dateutil matplotlib mpl_toolkits numpy openpyxl pandas pyarrow scipy seaborn sklearn
    statsmodels sympy
"""
_COMPUTING_MODULES = """
    abc array ast base64 binascii bisect bz2 calendar cmath codecs collections configparser
    contextlib copy csv dataclasses datetime decimal difflib doctest enum fractions functools gzip
    hashlib heapq hmac html inspect io itertools json logging lzma math numbers operator pickle
    random re secrets sqlite3 statistics string struct tarfile textwrap time types typing
    unicodedata unittest uuid warnings zipfile zlib zoneinfo
"""
_ALLOWED_IMPORTS = frozenset((_DATA_PACKAGES + _COMPUTING_MODULES).split())

_RUN_TEST_CASES = """
import unittest as _unittest
_result = _unittest.TextTestRunner().run(
    _unittest.defaultTestLoader.loadTestsFromTestCase(TestCases)
)
if not (_result.testsRun and _result.wasSuccessful()):
    raise SystemExit(1)
"""


@dataclass(frozen=True)
class Task:
    name: str
    script: str

    @property
    def suite(self) -> str:
        return self.name.partition("/")[0]


def human_eval(folder: Path) -> list[Task]:
    return [
        Task(row["task_id"], f"{_solution_and_tests(row)}\ncheck({row['entry_point']})\n")
        for row in _rows(folder, "HumanEval.jsonl.gz")
    ]


def big_code_bench(folder: Path) -> list[Task]:
    """The even-numbered tasks whose solution and tests import only what is allowed."""
    tasks = []
    for row in _rows(folder, "BigCodeBench.jsonl.gz"):
        if int(row["task_id"].partition("/")[2]) % 2 == 0:
            script = _solution_and_tests(row)
            if _imports(script) <= _ALLOWED_IMPORTS:
                tasks.append(Task(row["task_id"], script + _RUN_TEST_CASES))
    return tasks


def _solution_and_tests(row: dict[str, Any]) -> str:
    return f"{row['prompt']}{row['canonical_solution']}\n\n{row['test']}\n"


def _rows(folder: Path, file_name: str) -> Iterator[dict[str, Any]]:
    path = folder / "data" / file_name
    if not path.is_file():
        raise BenchError(f"{path} does not exist: name a checkout of the data set's repository")
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        yield from map(json.loads, lines)


def _imports(script: str) -> set[str]:
    with warnings.catch_warnings(action="ignore"):  # The data has many invalid escapes.
        tree = ast.parse(script)
    modules: list[str] = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            modules += (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            modules.append(node.module or "")
    return {module.partition(".")[0] for module in modules}
