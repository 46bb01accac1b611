"""The review of code, through the API. crates/review/tests has the rules case by case."""

import re
import tomllib
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from harness import Server, assert_problem, expect
from harness.environment import NO_POOL
from harness.session import Session

SETTINGS = """
[profiles.unchecked]
extends = "strict"
code.enabled = false

[profiles.guarded]
extends = "agent"
code.allow_shell = false
code.python.blocked_attributes.extend = ["os.remove"]

[profiles.supervised]
approvals.runs = "always"
"""
HERE = Path(__file__).parent
SAMPLES = re.split(r"^(?=# ---- )", (HERE / "review_samples.txt").read_text(), flags=re.M)[1:]


@pytest.fixture(scope="module")
def server(built_template):
    with closing(Server(NO_POOL)) as own:
        (own.home / "fumehood.toml").write_text(SETTINGS)
        yield own.start()


@pytest.fixture
def check(server):
    def findings(code, profile, **fields):
        body = {"code": code, "profile": profile, **fields}
        result = expect(server.client.post("/v1/check", json=body), 200)
        assert result["ok"] == (not result["findings"])
        return result["findings"]

    return findings


def rules(findings):
    return [finding["rule"] for finding in findings]


def test_a_refused_run_gives_the_findings_and_runs_nothing(server, check):
    def refusal(subject, name):
        arguments = {"subject": {"id": subject, "arguments": {"name": name}}}
        return {"id": "review-refusal", "arguments": arguments}

    code = "print('ran')\nimport os as o, socket\nx = o.system('ls')"
    result = server.run(code, profile="strict")
    assert (result["status"], result["stdout"]) == ("rejected", "")
    assert result["error"]["name"] == "CodeRefused"
    assert result["findings"] == check(code, "strict")
    assert result["findings"] == [
        {
            "rule": "import",
            "line": 2,
            "column": 17,
            "message": "Importing `socket` is not allowed.",
            "message_ref": refusal("review-import", "`socket`"),
            "fix": "Use the data that the run was given, or a tool that fetches it.",
            "fix_ref": {"id": "review-fix-network", "arguments": {}},
        },
        {
            "rule": "attribute",
            "line": 3,
            "column": 7,
            "message": "The attribute `os.system` is not allowed.",
            "message_ref": refusal("review-attribute", "`os.system`"),
            "fix": "Do the work in this process, with the libraries that are installed.",
            "fix_ref": {"id": "review-fix-programs", "arguments": {}},
        },
    ]


# The code, and the rule that analyst, strict and code-node refuse it by.
TABLE = [
    ("eval('1')", "builtin", "builtin", "builtin"),
    ("exec('1')", "builtin", "builtin", "builtin"),
    ("__import__('math')", "builtin", "builtin", None),
    ("from os import system", "attribute", "attribute", "import"),
    *(
        (f"import {module}", "import", "import", "import")
        for module in ("subprocess", "socket", "ctypes", "pickle", "marshal", "asyncio")
    ),
    ("import threading", None, "import", "import"),
    ("async def f(): pass", None, "async", None),
    ("open('/etc/hosts')", None, "path", "path"),
    ("open('/workspace/data/a.csv')", None, None, "path"),
    ("!ls", "shell", "shell", "shell"),
    ("import requests", "import", None, None),
    ("import smtplib", "import", None, "import"),
    ("from os import popen", "attribute", None, "import"),
    *((f"import {module}", None, None, "import") for module in ("os.path", "pathlib", "sqlite3")),
    ("getattr(a, b)", None, None, "computed_name"),
    ("import json, pandas, numpy, matplotlib.pyplot", None, None, None),
]


@pytest.mark.parametrize("row", TABLE, ids=lambda row: row[0])
def test_the_built_in_profiles(check, row):
    code, *expected = row
    for profile, rule in zip(("analyst", "strict", "code-node"), expected, strict=True):
        assert rules(check(code, profile)) == ([rule] if rule else []), profile
    assert check(code, "standard") == check(code, "agent") == []


def test_workflow_steps_are_refused_in_the_words_that_their_callers_expect(server):
    python = server.run("import os", profile="code-node")
    assert "not in the allowlist" in python["error"]["message"]
    assert "numpy, pandas" in python["findings"][0]["fix"]
    javascript = server.run("require('fs')", profile="code-node", language="javascript")
    assert "not allowed" in javascript["error"]["message"]


@pytest.mark.parametrize("profile", ["standard", "unchecked"])
def test_without_rules_in_force_the_code_runs(server, profile):
    result = server.run("import pickle\neval('6 * 7')", profile=profile)
    assert (result["status"], result["value"]) == ("success", 42)
    assert "findings" not in result


def test_notebook_code_that_passes_also_runs(server):
    result = server.run("%matplotlib inline\n%time x = 6 * 7\nx", profile="strict")
    assert (result["status"], result["value"]) == ("success", 42)


def test_every_approved_module_is_in_the_template(server):
    text = (HERE.parents[1] / "profiles/analyst.toml").read_text()
    modules = tomllib.loads(text)["code"]["python"]["allowed_imports"]["replace"]
    packages = {module.split(".")[0] for module in modules}
    code = (
        "import os, importlib.util as u\n[m for m in os.getenv('M').split() if not u.find_spec(m)]"
    )
    result = server.run(code, profile="analyst", env={"M": " ".join(packages)})
    assert (result["status"], result["value"]) == ("success", [])


@pytest.mark.parametrize("profile", ["analyst", "strict"])
def test_ordinary_analyses_raise_no_alarm(check, profile):
    assert len(SAMPLES) == 10
    for code in [*SAMPLES, (HERE.parents[1] / "examples/sales_report.py").read_text()]:
        assert check(code, profile) == [], code


@pytest.mark.parametrize(
    "code",
    [
        "x = 1\ny = (2,\n3",
        "x = [1)\n",
        "x = 1)\n",
        "print 'a'",
        "if x\n  pass",
        "if x:\npass",
        "x = 1\n  y = 2",
        "if x:\n    a\n  b",
        "x = 1\ny = 'abc\n",
        "x = 1\nprint（x）",
        "x = 1\nx = = 2",
    ],
)
def test_a_syntax_error_reads_like_the_interpreters(check, code):
    with pytest.raises(SyntaxError) as raised:
        compile(code, "code", "exec")
    [finding] = check(code, "strict")
    assert (finding["rule"], finding["line"]) == ("syntax", raised.value.lineno)
    words = re.sub(r" \(detected.*| after '.*", "", raised.value.msg)
    assert finding["message"].startswith(f"{raised.typename}: {words}")


def test_deep_or_huge_source_is_refused_and_the_server_goes_on(server, check):
    cases = [
        ("python", "(" * 500_000, "too_complex"),
        ("python", "x = " + "+".join("1" * 5000), "too_complex"),
        ("python", "-" * 60_000 + "1", "too_complex"),
        ("javascript", "[" * 200_000, "too_complex"),
        ("typescript", "let a: " + "Array<" * 100_000, "too_complex"),
        ("python", "x = 1\n" * 200_000, "too_large"),
    ]
    with ThreadPoolExecutor(len(cases)) as pool:
        found = pool.map(lambda case: check(case[1], "guarded", language=case[0]), cases)
        assert [set(rules(each)) for each in found] == [{rule} for *_, rule in cases]
    result = server.run("[" * 200_000, profile="guarded", language="javascript")
    assert (result["status"], rules(result["findings"])) == ("rejected", ["too_complex"])
    assert server.run("6 * 7", profile="guarded")["value"] == 42


def test_each_way_into_a_session_is_reviewed(server):
    session = Session(server.client, profile="guarded")
    assert session.run("import os\nx = 1")["status"] == "success"
    assert rules(session.run("x = 2\nos.remove('a')")["findings"]) == ["attribute"]
    assert rules(session.run("touch a", language="bash")["findings"]) == ["shell"]
    assert session.run("x")["value"] == 1
    assert_problem(session.try_post("/processes", command="touch a"), 403, "no shell command")

    startup = {"code": "import os\nos.remove('a')", "language": "python"}
    refused = server.client.post("/v1/sessions", json={"profile": "guarded", "startup": startup})
    assert_problem(refused, 422, "Line 2 (attribute)")


def test_an_approver_is_shown_advice_where_nothing_is_refused(server):
    run = expect(server.client.try_run("import os\nos.popen('ls')", profile="supervised"), 202)
    approval = server.client.fetch(f"/v1/approvals/{run['approval_id']}")
    [finding] = approval["subject"]["findings"]
    assert finding["message"] == "The attribute `os.popen` deserves a close look."
    server.client.cancel(run)


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ({}, 400, "code"),
        ({"code": "1", "profile": "absent"}, 400, "no profile named"),
        ({"code": "1", "profile": "strict", "language": "bash"}, 403, "does not run bash"),
        ({"code": "#" * (5 * 1024 * 1024 + 1)}, 413, "5 MiB"),
    ],
    ids=["no code", "profile", "language", "size"],
)
def test_a_bad_request_names_its_cause(server, body, status, cause):
    assert_problem(server.client.post("/v1/check", json=body), status, cause)
