"""`fumehood analyze`, and its report."""

import json
import re
from html.parser import HTMLParser

import pytest

from harness.environment import settings_as_variables
from harness.model import plan, script

from .desk import ANSWER, SALES, TOTALS, model_settings

MARKUP = "<script>alert(1)</script>"


class Tags(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.names, self.addresses = set(), []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.names.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]


@pytest.fixture
def analyze(cli, model):
    (cli.home / "sales.csv").write_text(SALES.replace("Ada", MARKUP))
    env = settings_as_variables(model_settings(model))
    return lambda *arguments: cli.invoke("analyze", *arguments, env=env)


def test_the_report_of_a_chinese_question_has_its_warnings_in_chinese(cli, model, analyze):
    model.will_say(plan(), TOTALS, "合计 77。")
    finished = analyze("sales.csv", "--question", "总收入是多少？", "--out", "out")
    assert finished.returncode == 0, finished.stderr
    report = (cli.home / "out/report.html").read_text()
    assert '<html lang="zh-CN">' in report
    assert "<h2>分析过程</h2>" in report
    assert "回答中的以下数字并非由任何运行得出：77。" in report


def test_the_report_holds_everything_and_no_ones_markup(cli, model, analyze):
    work = script("""
df.plot.bar(x="region").figure.savefig("output/chart.png")
df.to_csv("output/all.csv", index=False)
save_summary({"total": df.revenue.sum()})""")
    answer = f"**2,500** in all, or 77. {MARKUP} ![x](https://evil.test/x.png) [y](javascript:go)"
    model.will_say(plan(steps=[MARKUP]), work, answer)
    finished = analyze("sales.csv", "--question", f"Total? {MARKUP}", "--out", "out")
    assert (finished.returncode, finished.stdout) == (0, answer + "\n"), finished.stderr
    assert "No run produced these numbers in the answer: 77" in finished.stderr

    report = (cli.home / "out/report.html").read_text()
    tags = Tags(report)
    assert "script" not in tags.names
    assert [address.split(";")[0] for address in tags.addresses] == [
        "data:image/png",
        *["data:application/octet-stream"] * 2,
    ]
    assert '<strong><abbr title="summary.json#/total">2,500</abbr></strong>' in report
    assert "<mark>77</mark>" in report
    assert (cli.home / "out/files/chart.png").read_bytes().startswith(b"\x89PNG")
    assert len(json.loads((cli.home / "out/transcript.json").read_text())) == 3

    conversation = re.search(r"--conversation (\S+)", finished.stderr)[1]
    model.will_say(plan(), TOTALS, ANSWER)
    again = analyze("--conversation", conversation, "--question", "By region?", "--json")
    assert json.loads(again.stdout)["answer"] == ANSWER


def test_the_exit_code_says_whether_there_is_an_answer(cli, model, analyze):
    model.will_say(plan(steps=["No such data."], verdict="unanswerable"))
    finished = analyze("sales.csv", "--question", "Why?", "--exclude", "owner", "--json")
    assert (finished.returncode, json.loads(finished.stdout)["excluded_columns"]) == (1, ["owner"])
    unset = cli.invoke("analyze", "sales.csv", "--question", "Why?")
    assert unset.returncode == 2
    assert "FUMEHOOD_MODEL_URL" in unset.stderr
