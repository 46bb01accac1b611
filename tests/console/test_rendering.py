"""Code and Markdown, as the browser parses them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

TOKENS = """async ([code, language]) => {
  const { tokensOf } = await import("./parts/highlight.js");
  return tokensOf(code, language).map(({ kind, start, end }) => [kind, code.slice(start, end)]);
}"""
PROSE = """async ([text, claims]) => {
  const prose = await (await import("./parts/markdown.js")).markdown(text, claims);
  const texts = (selector) => [...prose.querySelectorAll(selector)].map((each) => each.textContent);
  return {
    text: prose.textContent,
    html: prose.outerHTML,
    marked: texts("mark"),
    cells: texts("td").length,
    is_parsed: !prose.matches(".unparsed"),
  };
}"""


@pytest.fixture(scope="module")
def page(shared_tab, host):
    with shared_tab.on(host):
        shared_tab.go()
        yield shared_tab.page


def prose(page, text, *marks):
    claims = [{"kind": "number", "start": start, "end": end} for start, end in marks]
    return page.evaluate(PROSE, [text, claims])


def tokens(page, code, language="python"):
    return [(kind, text.strip()) for kind, text in page.evaluate(TOKENS, [code, language])]


def test_markup_is_text_and_an_image_loses_its_address(page):
    found = prose(page, "<b>总计</b> **12%** ![a](http://127.0.0.1:1/x) `3`", (12, 15), (46, 47))
    assert found["text"] == "<b>总计</b> 12% Image not loaded: a 3"
    assert (found["marked"], found["is_parsed"]) == (["12%", "3"], True)
    assert "127.0.0.1" not in found["html"]


PARTS = ["*", "`", "[", "](", ")", "\n", "\n\n", "- ", "> ", "|", "&amp;", "\\", "<", "😀", "数"]
TEXTS = st.lists(st.sampled_from([*PARTS, *'1 \t"#\r']), max_size=40).map("".join)


@given(TEXTS, st.lists(st.tuples(st.integers(0, 60), st.integers(0, 60)), max_size=5))
def test_marks_change_no_text(page, text, marks):
    plain, marked = prose(page, text), prose(page, text, *marks)
    assert plain["is_parsed"]
    assert marked["text"] == (plain["text"] if marked["is_parsed"] else text)


@pytest.mark.parametrize(
    "text",
    [
        "😀 增长**12%**，",
        "增长**12%**的",
        "> - a\n>   b *12%*",
        "|a|b|\n|-|-:|\n|c|12%|",
        "# 12%",
        "```\n12%\n```",
        "[12%](a)",
    ],
)
def test_a_claim_is_marked_wherever_it_stands(page, text):
    start = text.index("12%")
    found = prose(page, text, (start, start + 3))
    assert (found["marked"], found["is_parsed"]) == (["12%"], True)
    assert found["text"] == prose(page, text)["text"]


@pytest.mark.parametrize("text", ["> 12. a", "\ufdd0\ufdd11\ufdd0 a 12", "&#12;", ">" * 99 + "12"])
def test_a_claim_that_parsing_would_hide_or_forge_is_shown_as_written(page, text):
    start = text.rindex("12")
    found = prose(page, text, (start, start + 2))
    assert (found["text"], found["marked"]) == (text, ["12"])


def test_tokens_are_placed_as_javascript_counts(page):
    assert tokens(page, "x = '😀 # no'\nif 1: # yes") == [
        ("string", "'😀 # no'"),
        ("keyword", "if"),
        ("constant", "1"),
        ("comment", "# yes"),
    ]


def test_code_that_runs_is_never_coloured_as_a_comment_or_a_string(page):
    assert tokens(page, "# harmless\rlaunch()") == []
    for code in (
        'f"a {launch()}"',
        '"""\\""" #"""; launch()',
        '"a\\\n#"; launch()',
        '"\\\r\n#"; launch()',
    ):
        assert ("function", "launch") in tokens(page, code)
    assert ("function", "launch") in tokens(page, "`a ${launch()}`", "typescript")
    for code in ("echo a#b; rm x", "echo a\\ #b; rm x", 'echo "$(rm x)"'):
        assert ("function", "rm") in tokens(page, code, "bash")


def test_rendering_is_bounded(page):
    assert tokens(page, "1\n" + "(" * 2000 + "\n2") == [("constant", "1")]
    assert len(tokens(page, "1\n" * 200_000, "json")) == 10_000
    assert tokens(page, "1", "constructor") == []
    for text in (">" * 20_000, "*a* " * 65_537):
        found = prose(page, text)
        assert (found["text"], found["is_parsed"]) == (text, False)
    assert prose(page, "*a " * 5000 + "b* " * 5000)["html"].count("<em>") == 40


@pytest.mark.parametrize(("start", "end"), [("", "\n"), ("> ", "\r\n"), ("", "\r")])
def test_short_rows_count_as_the_cells_that_they_become(page, start, end):
    def table(columns, rows):
        lines = ["|a" * columns + "|", "|-" * columns + "|", *["|b"] * rows]
        return "".join(start + line + end for line in lines)

    for text in (table(500, 500), (end * 2).join([table(50, 50)] * 50)):
        assert not prose(page, text)["is_parsed"]
    assert prose(page, table(50, 10) + "\n\n" + "prose\n" * 1000)["cells"] == 500
