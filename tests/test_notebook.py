"""Code written for a notebook runs: displays, charts as data, magics, and cells that build up."""

import time
from textwrap import dedent

import pytest

from harness.client import expect

PYPLOT = "import matplotlib.pyplot as plt\nimport pandas as pd\n"


def succeeded(result):
    assert (result["status"], result["stderr"]) == ("success", ""), result
    return result


def forms(display):
    return {key: value for key, value in display.items() if value not in (None, False)}


@pytest.fixture
def run(server):
    return lambda code: succeeded(server.run(dedent(code)))


@pytest.fixture
def chart(run):
    def draw(code):
        [display] = run(PYPLOT + dedent(code))["displays"]
        assert display["image"]["type"] == "image/png"
        return display["chart"]

    return draw


@pytest.fixture
def cell(server):
    path = f"/v1/sessions/{expect(server.client.post('/v1/sessions', json={}), 201)['id']}"
    yield lambda code, **fields: expect(
        server.client.post(f"{path}/runs", json={"code": dedent(code), **fields}), 200
    )
    server.client.delete(path)


def points(chart):
    return {series["label"]: series["points"] for series in chart["series"]}


class TestDisplays:
    def test_ipython_objects_come_back_in_order(self, run):
        result = run("""
            display(1, "a")
            from IPython.display import HTML, JSON, Latex, Markdown, clear_output, display
            display(HTML("<b>b</b>"), Markdown("# m"), Latex("$x$"), JSON({"n": float("nan")}))
            clear_output(wait=True)
            display({"text/plain": "raw", "text/html": "<i>raw</i>"}, raw=True)
        """)
        assert [forms(display) for display in result["displays"]] == [
            {"text": "1"},
            {"text": "'a'"},
            {"text": "<b>b</b>", "html": "<b>b</b>"},
            {"text": "# m", "markdown": "# m"},
            {"text": "$x$", "latex": "$x$"},
            {"text": "{'n': nan}", "json": {"n": None}},
            {"text": "raw", "html": "<i>raw</i>"},
        ]

    def test_libraries_do_not_believe_in_ipython(self, run):
        result = run("""
            import IPython, matplotlib.pyplot as plt, pandas.io.formats.console as console
            plt.plot([1, 2])
            IPython.get_ipython(), console.in_ipython_frontend(), plt.get_backend()
        """)
        assert result["value"] == [None, False, "agg"]

    def test_rich_last_expression_is_marked(self, run):
        result = run("""
            class Report:
                def __repr__(self): return "report"
                def _repr_html_(self): return "<p>own</p>"
                def _repr_latex_(self): raise NotImplementedError
                def _repr_mimebundle_(self, include, exclude): return {"text/markdown": "*m*"}, {}
            Report()
        """)
        [display] = result["displays"]
        rich = {"text": "report", "html": "<p>own</p>", "markdown": "*m*", "is_value": True}
        assert (forms(display), result["value"]) == (rich, "report")

    @pytest.mark.parametrize(
        "code",
        [
            "{'a': 1}",
            "import numpy; numpy.ones(2)",
            "import pandas; pandas.DataFrame",
            "import pandas; pandas.Series([1]);",
            "import unittest.mock; unittest.mock.MagicMock()",
        ],
    )
    def test_plain_value_gives_no_display(self, run, code):
        assert run(code)["displays"] == []

    def test_failing_repr_falls_back_to_text(self, server):
        result = server.run("class A:\n def _repr_html_(self): 1 / 0\ndisplay(A())")
        assert result["status"] == "success"
        assert "_repr_html_ of A failed: ZeroDivisionError" in result["stderr"]
        assert result["displays"][0]["text"].startswith("<__main__.A object")

    def test_dataframe_is_text_and_a_table(self, run):
        result = run("""
            import pandas as pd
            days = pd.to_datetime(["2024-01-02", None])
            pd.DataFrame({"n": [1.5, None], "day": days, 7: [[1], "销售"]}, index=["a", "b"])
        """)
        [display] = result["displays"]
        assert "销售" in display["text"]
        assert display["table"] == {
            "columns": ["n", "day", "7"],
            "rows": [[1.5, "2024-01-02T00:00:00", "[1]"], [None, None, "销售"]],
            "index": ["a", "b"],
            "total_rows": 2,
            "total_columns": 3,
        }

    def test_tables_are_bounded(self, run):
        result = run("""
            import numpy as np, pandas as pd
            display(pd.DataFrame(np.zeros((5000, 80))), pd.Series(["x" * 9999], name="long"))
        """)
        wide, long = (display["table"] for display in result["displays"])
        assert (len(wide["rows"]), len(wide["rows"][0]), len(wide["columns"])) == (100, 50, 50)
        assert (wide["total_rows"], wide["total_columns"]) == (5000, 80)
        assert (long["columns"], long["rows"]) == (["long"], [["x" * 200 + "…"]])

    def test_oversized_form_is_left_out_and_named(self, run):
        [display] = run("display({'text/html': 'x' * 3_000_000}, raw=True)")["displays"]
        assert not display.get("html")
        assert display["text"].endswith("[Too large to return: html]")

    def test_images_become_files(self, server, run):
        result = run("""
            import PIL.Image
            from IPython.display import Image
            picture = PIL.Image.new("RGB", (3, 2), "red")
            picture.save("/tmp/red.jpg")
            display(Image("/tmp/red.jpg"))
            picture
        """)
        images = [display["image"] for display in result["displays"]]
        assert [image["type"] for image in images] == ["image/jpeg", "image/png"]
        assert server.download(images[1]["id"]).startswith(b"\x89PNG")

    def test_time_out_keeps_earlier_displays(self, server):
        code = "display(1); plt.plot([1, 2]); plt.show(); import time; time.sleep(60)"
        result = server.run(PYPLOT + code, timeout_seconds=4)
        assert result["status"] == "timeout"
        assert [display["text"] for display in result["displays"]] == ["1", "Figure"]

    def test_figures_keep_their_place(self, run):
        code = "plt.plot([1]); plt.savefig('a.png'); plt.close(); display(2); plt.plot([3]); None"
        texts = [display["text"] for display in run(PYPLOT + code)["displays"]]
        assert texts == ["Figure", "2", "Figure"]

    def test_threads_and_children_cannot_garble_displays(self, run):
        result = run("""
            import multiprocessing, concurrent.futures as futures
            child = multiprocessing.Process(target=display, args=("child",))
            child.start(); child.join()
            with futures.ThreadPoolExecutor(4) as pool:
                pool.map(display, ["x" * 15_000] * 40)
        """)
        assert (len(result["displays"]), result["stdout"]) == (40, "'child'\n")


class TestChartData:
    def test_line(self, chart):
        data = chart("""
            plt.plot([1, 2], [3, float("nan")], label="A"); plt.axhline(1); plt.yscale("log")
            plt.title("Trend"); plt.xlabel("Week"); plt.xticks([1, 2])
        """)
        assert (data["kind"], data["title"], data["y_axis"]["scale"]) == ("line", "Trend", "log")
        ticks = {"ticks": [1, 2], "tick_labels": ["1", "2"]}
        assert data["x_axis"] == {"label": "Week", "scale": "linear"} | ticks
        assert points(data) == {"A": [[1, 3], [2, None]]}

    @pytest.mark.parametrize("plot", ["plt.plot(s)", "s.plot()"])
    def test_dates(self, chart, plot):
        data = chart(f"s = pd.Series([1, 2, 3], pd.date_range('2024-02-28', periods=3)); {plot}")
        assert data["x_axis"]["scale"] == "datetime"
        assert points(data) == {None: [["2024-02-28", 1], ["2024-02-29", 2], ["2024-03-01", 3]]}

    def test_scatter_is_bounded(self, chart):
        data = chart("plt.scatter(range(9000), range(9000))")
        pairs = points(data)[None]
        assert (data["kind"], data["truncated"], len(pairs)) == ("scatter", True, 2000)
        assert (pairs[0], pairs[-1]) == ([0, 0], [8999, 8999])

    @pytest.mark.parametrize(
        ("plot", "orientation"),
        [
            ("table.plot.bar(stacked=True)", "vertical"),
            ("table.plot.barh()", "horizontal"),
            ("seaborn.barplot(long, x='index', y='value', hue='variable')", "vertical"),
        ],
    )
    def test_grouped_bars(self, chart, plot, orientation):
        data = chart(f"""
            import seaborn
            table = pd.DataFrame({{"Q1": [1, 2], "Q2": [3, -4]}}, index=["华东", "West"])
            long = table.reset_index().melt("index")
            {plot}
        """)
        assert (data["kind"], data["orientation"]) == ("bar", orientation)
        assert points(data) == {"Q1": [["华东", 1], ["West", 2]], "Q2": [["华东", 3], ["West", -4]]}

    def test_histogram_that_was_saved_and_closed(self, chart):
        data = chart("plt.hist([1, 2, 2, 3], bins=2); plt.savefig('h.png'); plt.close()")
        [series] = data["series"]
        assert (series["points"], series["bin_edges"]) == ([[1.5, 1], [2.5, 3]], [1, 2, 3])

    def test_pie(self, chart):
        data = chart("plt.pie([1, 3], labels=['a', 'b'])")
        slices = [(each["label"], each["fraction"], each["angle"]) for each in data["series"]]
        assert (data["kind"], slices) == ("pie", [("a", 0.25, 90), ("b", 0.75, 270)])

    def test_box(self, chart):
        data = chart("plt.boxplot([[1, 2, 3, 4, 50]], tick_labels=['a'])")
        quartiles = {"first_quartile": 2, "median": 3, "third_quartile": 4}
        assert data["kind"] == "box"
        assert data["series"] == [{"label": "a", "min": 1, "max": 4, "outliers": [50]} | quartiles]

    def test_subplots(self, chart):
        data = chart("""
            figure, (left, right) = plt.subplots(1, 2)
            left.bar(["a"], [1]); figure.colorbar(right.imshow([[1]])); figure.suptitle("Both")
        """)
        assert (data["kind"], data["title"]) == ("subplots", "Both")
        assert [subplot["kind"] for subplot in data["subplots"]] == ["bar", "unknown"]

    def test_saved_png_matches_what_pillow_writes(self, run):
        code = """
            import PIL.Image
            plt.imshow([[1, 2], [3, 4]]); plt.title("Same")
            plt.savefig("a.png", dpi=72, transparent=True)
            plt.savefig("b.png", dpi=72, transparent=True, pil_kwargs={"compress_level": 6})
            a, b = map(PIL.Image.open, ["a.png", "b.png"])
            a.tobytes() == b.tobytes(), a.info == b.info
        """
        assert run(PYPLOT + dedent(code))["value"] == [True, True]


class TestMagics:
    @pytest.mark.parametrize(
        ("code", "stdout", "value"),
        [
            ('n = 2\nfor _ in [1]:\n    !echo {n + 1} $n "it\'s" $HOME', "3 2 it's /tmp\n", None),
            ("!echo a b | awk '{print $2}'\n!exit 1\n5", "b\n", 5),
            ("x = !echo a; \\\n echo b >&2\nx, x.s", "", [["a", "b"], "a b"]),
            ("%matplotlib inline\n%load_ext autoreload\n%config A.b = 1\n1", "", 1),
            ("%cd output\n%pwd", "/workspace/output\n", "/workspace/output"),
            ("%env A=b c\n!echo $A\n%env A", "env: A=b c\nb c\n", "b c"),
            ("%%bash\nfor n in 1 2; do echo $n; done", "1\n2\n", None),
            ("%%writefile a.py\n%x", "Writing a.py\n", None),
            ("%pwd\nn = (7\n%2)\n'''\n!x\n%y''', n, n != 1", "", ["\n!x\n%y", 1, False]),
        ],
    )
    def test_output(self, server, code, stdout, value):
        result = succeeded(server.run(code))
        assert (result["stdout"], result["value"]) == (stdout, value)

    @pytest.mark.parametrize(
        "code", ["%time x = 2\nx", "x = %time 1 + 1  # two\nx", "%%time\nx = 2\nx", "%time 2"]
    )
    def test_time_keeps_variables_and_the_value(self, run, code):
        result = run(code)
        assert (result["value"], result["stdout"].count("Wall time: ")) == (2, 1)

    def test_timeit(self, run):
        result = run("calls = []\n%timeit -n 3 -r 2 calls.append(1)\nlen(calls)")
        assert result["value"] == 6
        assert "of 2 runs, 3 loops each" in result["stdout"]

    @pytest.mark.parametrize("pip", ["%pip", "!pip", "!python -m pip"])
    def test_installing_what_is_there_succeeds(self, run, pip):
        result = run(f"{pip} install -q pandas 'numpy>=1' 2> /dev/null && echo next")
        assert result["stdout"].count("Requirement already satisfied") == 2
        assert result["stdout"].endswith("next\n")

    @pytest.mark.parametrize(
        ("code", "name", "line", "cause"),
        [
            ("x = 1\n%pip install pandas torch", "UsageError", 2, "Cannot install torch:"),
            ("!pip install pandas==0.1", "UsageError", 1, "the template has"),
            ("\n%debug", "UsageError", 2, "%debug is not available"),
            ("%%sql\nselect 1", "UsageError", 1, "%%sql is not available"),
            ("x = 1\n%%time", "UsageError", 2, "first line"),
            ("%%bash\nexit 3", "CalledProcessError", 1, "status 3"),
            ("!true \\\n --long\n%time 1 / 0", "ZeroDivisionError", 3, "zero"),
            ("%%time\n!true\nx = = 1", "SyntaxError", 3, "invalid syntax"),
        ],
    )
    def test_errors_name_the_line(self, server, code, name, line, cause):
        error = server.run(code)["error"]
        assert (error["name"], error["line"]) == (name, line)
        assert cause in error["message"]
        assert code.split("\n")[line - 1] in error["traceback"]


class TestCells:
    def test_earlier_cells_can_be_read_back(self, cell):
        cell("def half(n):\n    return n / 0\nclass Empty: pass")
        cell("1")
        error = cell("\n\nhalf(1)")["error"]
        assert error["line"] == 3
        assert 'File "<cell 1>", line 2, in half\n    return n / 0' in error["traceback"]
        sources = cell("import inspect; inspect.getsource(half), inspect.getsource(Empty)")
        assert sources["value"] == ["def half(n):\n    return n / 0\n", "class Empty: pass\n"]

    def test_spawned_process_finds_earlier_definitions(self, cell):
        cell("import math\nprint('once')\ndef root(n): return math.sqrt(n)")
        result = cell("""
            import multiprocessing
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                roots = pool.map(root, [9])
            roots
        """)
        assert (result["value"], result["stdout"]) == ([3], "")

    def test_tasks_outlive_their_cell(self, cell):
        cell("from asyncio import *\ntask = create_task(sleep(0.1, 7))\nawait sleep(0)")
        assert cell("await task")["value"] == 7

    def test_exit_keeps_the_interpreter(self, cell):
        assert cell("x = 1; import sys; sys.exit(3)")["exit_code"] == 3
        assert cell("x")["value"] == 1

    def test_open_files_are_flushed_and_stay_open(self, cell):
        read = "open('log.txt').read()"
        cell("log = open('log.txt', 'w'); log.write('a')")
        assert cell(f"log.write('b'); {read}")["value"] == "a"
        cell("log.close(); log = open('log.txt', 'a'); log.write('c')")
        assert cell(read)["value"] == "abc"

    def test_variables_of_a_run_last_for_that_run(self, cell):
        code = "import os; os.environ.get('A')"
        assert [cell(code, env={"A": "1"})["value"], cell(code)["value"]] == ["1", None]

    def test_each_run_has_only_its_own_figures(self, cell):
        cell(PYPLOT + "figure = plt.figure(); plt.plot([1, 2])")
        second = cell("plt.plot([5]); None")
        assert [points(display["chart"]) for display in second["displays"]] == [{None: [[0, 5]]}]
        assert [artifact["path"] for artifact in second["artifacts"]] == ["figure_2.png"]
        assert cell("1")["displays"] == []
        assert cell("figure")["displays"][0]["is_value"]

    @pytest.mark.parametrize("wait", ["time.sleep(2)", "await asyncio.sleep(2)"])
    def test_time_out_stops_the_cell_for_good(self, cell, wait):
        result = cell(f"import asyncio, time\nx = 1\n{wait}\nx = 2", timeout_seconds=1)
        assert (result["status"], result["variables"]) == ("timeout", "kept")
        assert cell("await asyncio.sleep(1.5)\nx")["value"] == 1

    def test_signals_between_runs_do_no_harm(self, cell):
        cell("""
            import os, signal, subprocess
            signal.signal(signal.SIGALRM, lambda *_: 1 / 0)
            child = subprocess.Popen("sleep 1; kill -INT $PPID; kill -ALRM $PPID", shell=True)
        """)
        time.sleep(2.5)  # Asking whether the signals have come would be a run.
        result = cell("child.wait(), signal.getsignal(signal.SIGINT) is signal.default_int_handler")
        assert (result["value"], result["variables"]) == ([0, True], "kept")
