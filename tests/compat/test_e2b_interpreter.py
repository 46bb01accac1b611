"""E2B's code interpreter, through its Python client."""

import base64
import json
import threading

import pytest
from e2b import NotFoundException, SandboxException, TimeoutException
from hypothesis import example, given
from hypothesis import strategies as st

from .e2b import access, create, run_javascript, sandbox, tenant  # noqa: F401

# ruff: noqa: F811


@pytest.mark.parametrize(
    ("code", "text"),
    [
        ("1 + 1", "2"),
        ("'a' + 'b'", "ab"),
        ("{'a': (1, None)}", "{'a': (1, None)}"),
        ("\n    for n in (1, 2):\n        pass\n    n\n    ", "2"),
        ("'x' * 100_000", "x" * 100_000),
        ("import os; os.getcwd(), os.environ['FROM_SANDBOX']", "('/home/user', 'given')"),
        ("None", None),
        ("1;", None),
    ],
    ids=range(8),
)
def test_the_last_expression_is_the_main_result(sandbox, code, text):
    execution = sandbox.run_code(code)
    assert (execution.text, execution.error, execution.logs.stderr) == (text, None, [])


def test_a_collection_is_also_json_with_exact_integers(sandbox):
    assert sandbox.run_code("{'n': 2**70}").results[0].json == {"n": 2**70}


@pytest.mark.parametrize(
    ("language", "code", "text"),
    [
        ("js", "console.log(process.cwd(), process.env.A); await 'done'", "done"),
        ("ts", "const n: number = 7; console.log(process.cwd(), process.env.A); n", "7"),
        ("bash", "echo $PWD $A", None),
    ],
)
def test_other_languages(sandbox, language, code, text):
    execution = sandbox.run_code(code, language=language, envs={"A": "b"})
    assert (execution.logs.stdout, execution.text) == (["/home/user b\n"], text)


def test_a_language_that_is_not_offered_is_refused(sandbox):
    with pytest.raises(SandboxException, match="Use python, javascript"):
        sandbox.run_code("1", language="r")


def test_output_arrives_in_whole_lines_while_the_code_runs(sandbox):
    code = "import os, time\nprint('a', 1)\nwhile not os.path.exists('go'): time.sleep(0.01)\n1 / 0"
    execution = sandbox.run_code(code, on_stdout=lambda _: sandbox.files.write("go", ""))
    assert execution.logs.stdout == ["a 1\n"]
    assert (execution.error.name, execution.error.value) == (
        "ZeroDivisionError",
        "division by zero",
    )
    assert "1 / 0" in execution.error.traceback


@given(st.text(st.characters(codec="utf-8"), min_size=1))
@example("\u2028\x85销售😀")
def test_any_text_travels_as_ascii(server, sandbox, text):
    cell = {"code": f"print({text!a}, end='')"}
    reply = server.client.post("/execute", json=cell, headers=access(sandbox)).content
    lines = [json.loads(line) for line in reply.decode("ascii").splitlines()]
    assert "".join(line["text"] for line in lines if line["type"] == "stdout") == text
    assert lines[-1] == {"type": "end_of_execution"}


def test_a_table_is_data_only_when_it_is_whole(sandbox):
    code = "import pandas as pd; display(pd.DataFrame({'a': range(500)})); pd.Series(range(60_000))"
    whole, too_long = sandbox.run_code(code).results
    assert (whole.data, whole.is_main_result) == ({"a": list(range(500))}, False)
    assert "<table" in whole.html
    assert (too_long.data, too_long.is_main_result) == (None, True)


def test_charts_come_as_an_image_and_as_data(sandbox):
    code = """
        import matplotlib.pyplot as plt
        figure, (a, b, c, d, e) = plt.subplots(1, 5, dpi=30)
        a.plot([1, 2], [3, 4], label="up"); a.set_xlabel("Time (s)")
        b.barh(["p", "q"], [5, 6]); b.set_ylabel("Kind")
        c.pie([3, 1], labels=["most", "rest"])
        d.boxplot([1, 2, 3, 4, 50])
        e.scatter([1], [2])
        figure.savefig("all.png"); plt.close()
    """
    [result] = sandbox.run_code(code).results
    assert base64.b64decode(result.png).startswith(b"\x89PNG")
    line, bar, pie, box, scatter = result.chart.elements
    assert (line.x_unit, line.x_scale, line.elements[0].label) == ("s", "linear", "up")
    assert line.elements[0].points == [(1, 3), (2, 4)]
    assert bar.x_label == "Kind"
    assert [(each.label, each.value) for each in bar.elements] == [("p", 5), ("q", 6)]
    assert [(each.label, each.angle) for each in pie.elements] == [("most", 270), ("rest", 90)]
    assert (box.elements[0].median, box.elements[0].outliers) == (3, [50])
    assert (scatter.type, scatter.elements[0].points) == ("scatter", [(1, 2)])


def test_images_that_are_shown_or_saved_are_results(sandbox):
    code = """
        from PIL import Image
        from IPython.display import SVG
        image = Image.new("RGB", (4, 4)); image.show(); image.save("saved.png")
        display({"text/latex": "$x$"}, raw=True)
        SVG('<svg xmlns="http://www.w3.org/2000/svg"><rect width="1" height="1"/></svg>')
    """
    shown, saved, latex, drawing = sandbox.run_code(code).results
    assert shown.png
    assert saved.png == shown.png
    assert latex.formats() == ["latex"]
    assert "<rect" in drawing.svg


def test_contexts_keep_their_own_variables_and_counts(sandbox):
    context = sandbox.create_code_context(cwd="sub")
    assert vars(sandbox.list_code_contexts()[-1]) == vars(context)
    assert sandbox.run_code("own = 1\n!pwd", context=context).logs.stdout == ["/home/user/sub\n"]
    assert sandbox.run_code("own", context=context).execution_count == 2
    assert sandbox.run_code("own").error.name == "NameError"
    sandbox.restart_code_context(context)
    again = sandbox.run_code("own", context=context)
    assert (again.error.name, again.execution_count) == ("NameError", 1)
    sandbox.remove_code_context(context)
    with pytest.raises(NotFoundException):
        sandbox.run_code("1", context=context)


def test_a_client_that_gives_up_interrupts_its_cell(sandbox):
    sandbox.run_code("kept = 1")
    with pytest.raises(TimeoutException):
        sandbox.run_code("import time; time.sleep(500)", timeout=0.5)
    assert sandbox.run_code("kept").text == "1"


def test_a_crash_says_what_became_of_the_variables(sandbox):
    sandbox.run_code("before = 1")
    execution = sandbox.run_code("import os; before = 2; os.abort()")
    assert execution.error.name == "Crashed"
    assert "[Fumehood: " in "".join(execution.logs.stderr)
    assert sandbox.run_code("before").text == "1"


def test_killing_the_sandbox_ends_its_cell(create):
    doomed = create()
    killer = threading.Thread(target=doomed.kill)
    with pytest.raises(TimeoutException, match="sandbox was killed"):
        doomed.run_code(
            "print(1); import time; time.sleep(500)", on_stdout=lambda _: killer.start()
        )
    killer.join()


def test_the_javascript_clients():
    run_javascript("e2b.test.mjs")
