"""Each chart comes back once, with real glyphs.

`serve` has matplotlib preloaded and `run` imports it in the sandbox, so every test uses both.
"""

import struct
from textwrap import dedent

import pytest

PYPLOT = "import matplotlib.pyplot as plt\n"
CAPTURED = ["figure_1.png"]
TWO_CAPTURED = ["figure_1.png", "figure_2.png"]


class Outcome:
    def __init__(self, result, read):
        self.result = result
        self.files = {artifact["path"]: read(artifact) for artifact in result["artifacts"]}
        self.paths = sorted(self.files)
        self.displayed = [d["image"]["path"] for d in result["displays"] if d.get("image")]
        self.warnings = [warning["code"] for warning in result["warnings"]]


@pytest.fixture(params=["server", "cli"])
def draw(request):
    door = request.getfixturevalue(request.param)

    def run(code, status="success", prelude=PYPLOT):
        code = prelude + dedent(code)
        if request.param == "server":
            outcome = Outcome(door.run(code), lambda file: door.download(file["id"]))
        else:
            result = door.run(code, "--out", "out")
            outcome = Outcome(result, lambda file: (door.home / "out" / file["path"]).read_bytes())
        assert (outcome.result["status"], outcome.result["stderr"]) == (status, ""), outcome.result
        return outcome

    return run


def png_size(content):
    assert content.startswith(b"\x89PNG\r\n\x1a\n")
    return struct.unpack(">II", content[16:24])


@pytest.mark.parametrize(
    ("ending", "files", "displayed"),
    [
        ("", CAPTURED, CAPTURED),
        ("plt.show(); plt.show()", CAPTURED, CAPTURED),
        ("plt.gcf().show(); plt.close()", CAPTURED, CAPTURED),
        ("plt.close(); plt.figure()", [], []),
        ("plt.savefig('a.png'); plt.cla()", ["a.png"], ["a.png"]),
        ("plt.savefig('output/a'); plt.tight_layout(); plt.show()", ["a.png"], ["a.png"]),
        ("plt.show(); plt.title('Late'); plt.savefig('a.png')", ["a.png"], ["a.png"]),
        ("plt.show(); plt.savefig('output/figure_1.png')", CAPTURED, CAPTURED),
        ("plt.savefig(open('a.png', 'wb')); plt.show()", ["a.png"], ["a.png"]),
        ("import io; plt.savefig(io.BytesIO())", CAPTURED, CAPTURED),
        ("plt.savefig('/tmp/a.png'); plt.show()", CAPTURED, CAPTURED),
        ("import os; plt.savefig('a.png'); plt.show(); os.remove('a.png')", CAPTURED, CAPTURED),
    ],
)
def test_one_figure_comes_back_once(draw, ending, files, displayed):
    outcome = draw(f"plt.plot([1, 3, 2])\n{ending}")
    assert (outcome.paths, outcome.displayed, outcome.warnings) == (files, displayed, [])
    assert all(png_size(content) == (640, 480) for content in outcome.files.values())


def test_a_figure_saved_to_a_hidden_path_is_captured_too(draw):
    outcome = draw("plt.plot([1, 3, 2]); plt.savefig('.a.png'); plt.show()")
    assert (outcome.paths, outcome.displayed) == (CAPTURED, CAPTURED)
    assert outcome.warnings == ["file_left_out"]


def test_capture_holds_the_pixels_that_savefig_would(draw):
    outcome = draw("""
        plt.bar(["a", "b"], [1, 2])
        plt.show()
        captured = plt.imread("output/figure_1.png")
        plt.savefig("a.png")
        (captured == plt.imread("a.png")).all() and captured.std() > 0.1
    """)
    assert outcome.result["value"] is True


def test_choosing_a_backend_changes_nothing(draw):
    prelude = "import matplotlib\nmatplotlib.use('Agg')\n" + PYPLOT
    outcome = draw("plt.plot([1, 2]); plt.show(); plt.close()", prelude=prelude)
    assert outcome.paths == outcome.displayed == CAPTURED


def test_plot_after_show_starts_a_new_chart(draw):
    outcome = draw("""
        import pandas as pd
        lines = []
        for title, plot in [("A", plt.plot), ("B", plt.plot), ("C", lambda y: pd.Series(y).plot())]:
            plt.title(title)
            plot([1, 2])
            plt.show()
            lines.append(len(plt.gca().lines))
        lines
    """)
    assert outcome.result["value"] == [1, 1, 1]
    assert [display["text"] for display in outcome.result["displays"]] == [
        "Figure: A",
        "Figure: B",
        "Figure: C",
    ]
    assert len(set(outcome.files.values())) == 3


@pytest.mark.parametrize("change", ["axes.plot([2, 1])", "line.set_ydata([2, 1]); plt.show()"])
def test_drawing_on_shown_axes_gives_both_versions(draw, change):
    outcome = draw(
        f"figure, axes = plt.subplots()\nline, = axes.plot([1, 2])\nplt.show()\n{change}"
    )
    assert outcome.paths == outcome.displayed == TWO_CAPTURED
    assert len(set(outcome.files.values())) == 2


def test_capture_overwrites_no_file(draw):
    mine = "import PIL.Image\nPIL.Image.new('L', (3, 2)).save('output/figure_1.png')"
    outcome = draw(f"{mine}\nplt.plot([1, 2])")
    assert png_size(outcome.files["figure_1.png"]) == (3, 2)
    assert outcome.displayed == ["figure_2.png"]


def test_figure_is_captured_when_the_code_fails(draw):
    outcome = draw("import os\nos.chdir('/tmp')\nplt.plot([1, 2])\n1 / 0", status="error")
    assert outcome.paths == outcome.displayed == CAPTURED


def test_figure_made_without_pyplot_is_captured_as_the_value(draw):
    code = "figure = Figure()\nfigure.subplots().plot([1, 2])\nfigure"
    assert draw(code, prelude="from matplotlib.figure import Figure\n").displayed == CAPTURED


def test_legend_outside_the_figure_is_not_cut_off(draw):
    outcome = draw("plt.plot([1, 2], label='Trend'); plt.legend(loc=(1.3, 0.5))")
    assert png_size(outcome.files["figure_1.png"])[0] > 640


def test_figure_that_cannot_be_drawn_says_why(draw):
    outcome = draw(r"plt.plot([1, 2]); plt.title(r'$\nonsense$'); plt.show()")
    (display,) = outcome.result["displays"]
    assert outcome.paths == []
    assert "could not be saved" in display["text"]
    assert "nonsense" in display["text"]


def test_canvas_can_be_read_after_saving(draw):
    code = "plt.plot([1, 2]); plt.savefig('a.svg'); plt.gcf().canvas.buffer_rgba().shape"
    assert draw(code).result["value"] == [480, 640, 4]


def test_run_starts_clean(draw):
    draw("plt.rcParams['lines.linewidth'] = 9; plt.plot([1, 2])")
    outcome = draw("""
        import pathlib
        defaults = {**plt.rcParamsDefault, "backend": "agg"}
        changed = [key for key, value in defaults.items() if plt.rcParams[key] != value]
        plt.get_fignums(), changed, list(pathlib.Path("/tmp").rglob("fontlist*"))
    """)
    assert (outcome.result["value"], outcome.paths) == ([[], [], []], [])


@pytest.mark.parametrize(
    "setup",
    [
        "",
        "plt.rcParams['font.sans-serif'] = ['SimHei']",
        "plt.rcParams['font.family'] = 'Microsoft YaHei'",
        "style = {'fontproperties': FontProperties(family='SimSun')}",
        "style = {'fontproperties': FontProperties(fname='C:/Windows/Fonts/simhei.ttf')}",
        "style = {'fontweight': 'bold'}",
        "import seaborn as sns; sns.set_theme()",
    ],
)
def test_cjk_labels_get_real_glyphs(draw, setup):
    outcome = draw(f"""
        from matplotlib.font_manager import FontProperties
        style = {{}}
        {setup}
        pictures = set()
        # A placeholder is the same for every character of a script.
        for label in [*"销售かな한국", "面 $m^2$", "积 $m^2$"]:
            figure = plt.figure(figsize=(1, 1))
            figure.text(0.1, 0.5, label, **style)
            figure.canvas.draw()
            pictures.add(bytes(figure.canvas.buffer_rgba()))
            plt.close()
        plt.bar(["华东", "华北"], [-1, 1])
        len(pictures), plt.gca().get_yticklabels()[0].get_text()[0]
    """)
    assert (outcome.result["value"], outcome.warnings) == ([8, "−"], [])


def test_cjk_labels_can_be_saved_as_vectors(draw):
    outcome = draw("plt.bar(['华东'], [1]); plt.savefig('a.pdf'); plt.savefig('a.svg')")
    assert (outcome.paths, outcome.warnings) == (["a.pdf", "a.svg"], [])
    assert all(b"NotoSansCJKsc" in content for content in outcome.files.values())


def test_missing_glyphs_become_one_warning(draw):
    outcome = draw("plt.plot([1, 2]); plt.title('กข'); plt.xlabel('ค $x$'); plt.savefig('a.png')")
    assert outcome.warnings == ["missing_glyph"]
    message = outcome.result["warnings"][0]["message"]
    assert all(code in message for code in ("U+0E01", "U+0E02", "U+0E04"))
