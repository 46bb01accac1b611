"""Code that works as a script or in a notebook works in a sandbox, and fails readably."""

import gzip
import io
import tarfile
import zipfile
from textwrap import dedent

import pytest

PACKAGES = {
    "numpy": "import numpy as np\nint(np.linalg.det(np.eye(200) @ np.eye(200))) == 1",
    "pandas": "import pandas as pd\npd.Series([1, 2]).to_markdown().startswith('|')",
    "scipy": "from scipy import stats\nstats.ttest_1samp([1, 2, 3], 2).pvalue == 1",
    "sympy": "import sympy\nsympy.diff('x**2') == sympy.sympify('2*x')",
    "jinja2": "import jinja2\njinja2.Template('{{ 1 + 1 }}').render() == '2'",
    "requests": "import requests\nrequests.Session().verify",
    "httpx": "import httpx\nnot httpx.Client().is_closed",
    "pillow": "from PIL import Image\nImage.new('RGB', (4, 4)).resize((2, 2)).size == (2, 2)",
    "seaborn": "import seaborn as sns\nlen(sns.color_palette('deep')) == 10",
    "statsmodels": """
        import statsmodels.api as sm
        round(sm.OLS([2, 4, 6], [1, 2, 3]).fit().params[0]) == 2
    """,
    "scikit-learn": """
        from sklearn.cluster import KMeans
        from sklearn.datasets import load_iris
        from sklearn.model_selection import cross_val_score
        from sklearn.tree import DecisionTreeClassifier
        x, y = load_iris(return_X_y=True)
        KMeans(3).fit(x)
        cross_val_score(DecisionTreeClassifier(), x, y, n_jobs=2).mean() > 0.8
    """,
    "pyarrow and openpyxl": """
        import pandas as pd
        table = pd.DataFrame({"a": [1, 2]})
        table.to_parquet("t.parquet")
        table.to_excel("t.xlsx", index=False)
        pd.read_parquet("t.parquet").equals(pd.read_excel("t.xlsx"))
    """,
}

STANDARD_LIBRARY = {
    "uuid": "import uuid\nuuid.uuid1().version == 1",
    "getpass": "import getpass\ngetpass.getuser() == 'user'",
    "sqlite3": "import sqlite3\nsqlite3.connect('a.db').execute('select 1').fetchone() == (1,)",
    "zoneinfo": "import zoneinfo\nzoneinfo.ZoneInfo('Asia/Shanghai').key == 'Asia/Shanghai'",
    "tempfile": "import os, tempfile\nos.path.isdir(tempfile.mkdtemp())",
    "threads": """
        from concurrent.futures import ThreadPoolExecutor
        sum(ThreadPoolExecutor(4).map(abs, [-1, -2])) == 3
    """,
    "asyncio.run": "import asyncio\nasyncio.run(asyncio.sleep(0, True))",
    "await as the value": "import asyncio\nawait asyncio.sleep(0, True)",
    "await with tasks": """
        import asyncio
        task = asyncio.create_task(asyncio.sleep(0, 1))
        first = await asyncio.sleep(0, 2)
        first + await task == 3
    """,
    "await with asyncio.run": """
        import asyncio
        first = await asyncio.sleep(0, 1)
        first + asyncio.run(asyncio.sleep(0, 2)) == 3
    """,
    "pickle": """
        import pickle
        class Point:
            pass
        type(pickle.loads(pickle.dumps(Point()))) is Point
    """,
    "inspect": """
        import inspect
        def f():
            return 1
        class C:
            x = 1
        inspect.getsource(f) + inspect.getsource(C) == (
            "def f():\\n    return 1\\nclass C:\\n    x = 1\\n"
        )
    """,
    "argparse": "import argparse\nvars(argparse.ArgumentParser().parse_args()) == {}",
    "own module": """
        import pathlib, sys
        pathlib.Path("helper.py").write_text("answer = 42")
        import helper
        helper.answer == 42 and sys.path[0] == "/workspace"
    """,
    "eager annotations": "def f(x: int): pass\nf.__annotations__['x'] is int",
    "own future import": """
        from __future__ import annotations
        def f(x: Missing): pass
        f.__annotations__['x'] == 'Missing'
    """,
    "clean namespace": "[name for name in dir() if not name.startswith('__')] == []",
    "nothing preloaded unasked": "import sys\n'asyncio' not in sys.modules",
}
PROGRAMS = PACKAGES | STANDARD_LIBRARY


def succeed(server, code, **fields):
    result = server.run(dedent(code), **fields)
    assert (result["status"], result["stderr"]) == ("success", ""), result
    return result


def fail(server, code):
    result = server.run(dedent(code).lstrip("\n"))
    assert result["status"] == "error", result
    return result["error"]


@pytest.mark.parametrize("name", PROGRAMS)
def test_program_runs_quietly(server, name):
    assert succeed(server, PROGRAMS[name], timeout_seconds=80)["value"] is True


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_process_pool_runs_the_codes_functions(server, method):
    code = f"""
        # coding: latin-1
        import multiprocessing
        def label(n):
            return f"é{{n}}"
        if __name__ == "__main__":
            with multiprocessing.get_context("{method}").Pool(2) as pool:
                print(pool.map(label, [1, 2]))
    """
    assert succeed(server, code)["stdout"] == "['é1', 'é2']\n"


def test_forked_process_exits_at_the_end_of_the_code(server):
    code = """
        import os, sys
        statuses = []
        for status in (None, 4):
            if os.fork() == 0:
                if status:
                    sys.exit(status)
                break
            statuses.append(os.waitstatus_to_exitcode(os.wait()[1]))
        statuses
    """
    assert succeed(server, code)["value"] == [0, 4]


@pytest.mark.parametrize(("expected", "status"), [(2, "success"), (3, "error")])
def test_unittest_main_finds_the_codes_tests(server, expected, status):
    code = f"""
        import unittest
        class Sums(unittest.TestCase):
            def test_sum(self):
                self.assertEqual(1 + 1, {expected})
        unittest.main()
    """
    result = server.run(dedent(code))
    assert result["status"] == status
    assert "Ran 1 test" in result["stderr"]


@pytest.mark.parametrize(
    "code",
    [
        "\ufeffx = 'é'\nx",
        "x = '''é\r\n'''\r\nx.removesuffix('\\n')\r\n",
        "# -*- coding: gbk -*-\n'é'",
    ],
)
def test_saved_scripts_run_in_any_form(server, code):
    assert server.run(code)["value"] == "é"


def test_long_expression_compiles(server):
    assert succeed(server, "print(" + "+".join("1" * 1500) + ")")["stdout"] == "1500\n"


def test_variables_reach_the_code(server):
    code = "import os, time\nos.environ['COLOUR'], time.timezone"
    assert succeed(server, code, env={"COLOUR": "红", "TZ": "JST-9"})["value"] == ["红", -32400]


@pytest.mark.parametrize(
    "code",
    [
        "import random\nrandom.random()",
        "import numpy as np\nnp.random.rand()",
        "import tempfile, pandas\ntempfile.mkdtemp()",
        "import scipy.stats\nscipy.stats.norm.rvs()",
        "import sympy\nsympy.randprime(1, 10**30)",
        "import sklearn, multiprocessing\nmultiprocessing.current_process().authkey.hex()",
    ],
)
def test_sandboxes_share_no_random_state(server, code):
    assert len({succeed(server, code)["value"] for _ in range(3)}) == 3


@pytest.mark.parametrize("call", ["sys.exit()", "sys.exit(0)", "exit()", "sys.exit(256)"])
def test_clean_exit_succeeds(server, call):
    result = succeed(server, f"import sys\nprint('before')\n{call}\nprint('after')")
    assert (result["stdout"], result["exit_code"], result["error"]) == ("before\n", 0, None)


@pytest.mark.parametrize(
    ("argument", "exit_code", "message", "stderr"),
    [("3", 3, "status 3", ""), ("'no data'", 1, "no data", "no data\n")],
)
def test_failing_exit_is_an_error(server, argument, exit_code, message, stderr):
    result = server.run(f"import sys\nsys.exit({argument})")
    assert (result["status"], result["exit_code"], result["stderr"]) == ("error", exit_code, stderr)
    assert (result["error"]["name"], result["error"]["line"]) == ("SystemExit", 2)
    assert message in result["error"]["message"]


@pytest.mark.parametrize(
    ("code", "name", "line"),
    [
        ("x = 1\ninput()", "EOFError", 2),
        ("print('never')\nif x\n    pass", "SyntaxError", 2),
        ("x = 1\n  y = 2", "IndentationError", 2),
        ("x = 1\nreturn x", "SyntaxError", 2),
        ("x = 1\n\neval('1 +')", "SyntaxError", 3),
        ("import asyncio\nawait asyncio.sleep(0)\n1 / 0", "ZeroDivisionError", 3),
        ("raise KeyboardInterrupt", "KeyboardInterrupt", 1),
        ("raise ValueError('\\ud800')", "ValueError", 1),
        ("class Odd(Exception):\n    __str__ = None\nraise Odd", "Odd", 3),
        ("import sys\nsys.stdout.close()\nsys.stderr = None\n[][0]", "IndexError", 4),
    ],
)
def test_error_has_its_name_and_line(server, code, name, line):
    error = fail(server, code)
    assert (error["name"], error["line"]) == (name, line)
    assert f'File "<code>", line {line}' in error["traceback"]


def test_traceback_holds_only_the_users_frames(server):
    code = """
        import pandas as pd
        def total(table):
            return table["missing"].sum()
        total(pd.DataFrame({"a": [1]}))
    """
    assert fail(server, code)["traceback"] == dedent("""\
        Traceback (most recent call last):
          File "<code>", line 4, in <module>
            total(pd.DataFrame({"a": [1]}))
          File "<code>", line 3, in total
            return table["missing"].sum()
        KeyError: 'missing'
    """)


@pytest.mark.parametrize(
    ("code", "mention"),
    [
        ("def f(): f()\nf()", "RecursionError"),
        ("def f(): g()\ndef g(): f()\nf()", "frames left out"),
        ("raise ValueError('x' * 10**7 + 'end')", "xend"),
        ("raise ExceptionGroup('all', [KeyError(n) for n in range(999)])", "KeyError: 0"),
        (
            """
            def f(n):
                try:
                    f(n - 1) if n else 1 / 0
                except Exception as error:
                    raise ValueError(n) from error
            f(200)
            """,
            "ValueError: 199\n\nThe above exception was the direct cause",
        ),
    ],
)
def test_errors_stay_short(server, code, mention):
    error = fail(server, code)
    assert mention in error["traceback"]
    assert len(error["message"]) <= 2000
    assert len(error["traceback"]) <= 3000


def test_exit_handlers_and_destructors_run(server):
    code = """
        import atexit
        class Log:
            def __del__(self):
                print("destructor")
        log = Log()
        atexit.register(print, "handler")
    """
    assert succeed(server, code)["stdout"] == "handler\ndestructor\n"


def test_buffered_stdout_is_flushed(server):
    code = "import sys\nsys.stdout = open(1, 'w', closefd=False)\nprint('kept')"
    assert succeed(server, code)["stdout"] == "kept\n"


def test_leftover_work_does_not_delay_the_result(server):
    code = """
        import asyncio, multiprocessing, subprocess, threading, time
        multiprocessing.get_context("fork").Process(target=time.sleep, args=(600,)).start()
        child = subprocess.Popen(["sleep", "600"], stdout=subprocess.PIPE)
        threading.Thread(target=child.stdout.read).start()
        asyncio.create_task(asyncio.sleep(600))
        await asyncio.sleep(0.05, "done")
    """
    assert succeed(server, code)["value"] == "done"


def test_files_left_open_are_complete(server):
    code = """
        import gzip, tarfile, zipfile
        plain = open("a.txt", "w")
        plain.write("plain")
        packed = gzip.open("b.gz", "wt")
        packed.write("packed")
        archive = zipfile.ZipFile("c.zip", "w")
        member = archive.open("member", "w")
        member.write(b"zipped")
        tape = tarfile.open("d.tgz", "w:gz")
        tape.addfile(tarfile.TarInfo("empty"))
    """
    files = {
        a["path"]: server.download(a["id"], "review" if a["review_reason"] else "content")
        for a in succeed(server, code)["artifacts"]
    }
    assert files["a.txt"] == b"plain"
    assert gzip.decompress(files["b.gz"]) == b"packed"
    assert zipfile.ZipFile(io.BytesIO(files["c.zip"])).read("member") == b"zipped"
    with tarfile.open(fileobj=io.BytesIO(files["d.tgz"])) as tape:
        assert tape.getnames() == ["empty"]
