"""Dify's code and template nodes, sent as Dify wraps them."""

import base64
import json

import pytest

from harness import expect

from .workflow import narrow, nodes  # noqa: F401

BASE = "/compat/dify"
RUN = f"{BASE}/v1/sandbox/run"
MARK = "<<RESULT>>"


def connect(server, key=None):
    client = server.connect()
    client.headers["X-Api-Key"] = key or server.key
    return client


@pytest.fixture(scope="module")
def server(nodes):  # noqa: F811
    return nodes


@pytest.fixture(scope="module")
def dify(server):
    return connect(server)


@pytest.fixture(scope="module")
def brief(narrow):  # noqa: F811
    return connect(narrow)


def data_of(response):
    reply = expect(response, 200)
    assert (reply["code"], reply["message"]) == (0, "success"), reply
    return reply["data"]


def run(client, code, language="python3", **fields):
    body = {"language": language, "code": code, "preload": "", "enable_network": True} | fields
    return data_of(client.post(RUN, json=body))


def packed(value):
    return base64.b64encode(json.dumps(value, ensure_ascii=False).encode()).decode()


def between_marks(data):
    assert (data["error"], data["exit_code"]) == ("", 0), data
    return data["stdout"].split(MARK)[1]


def python_node(client, code, inputs, encode="json.dumps", **fields):
    call = f"main(**json.loads(base64.b64decode('{packed(inputs)}')))"
    script = f"{code}\nimport base64, json\nprint('{MARK}' + {encode}({call}) + '{MARK}')"
    return run(client, script, **fields)


def javascript_node(client, code, inputs):
    call = f"main(JSON.parse(Buffer.from('{packed(inputs)}', 'base64').toString()))"
    script = f"{code}\nvar json = JSON.stringify({call})\nconsole.log(`{MARK}${{json}}{MARK}`)"
    return run(client, script, "nodejs")


def test_a_python_node_may_use_any_module_and_builtin(server, dify):
    code = """
import os, sys, urllib.parse
class Loud(str):
    def upper(self):
        return super().upper() + self.__class__.__name__
def main(name: str, numbers: list) -> dict:
    return {"text": Loud(name).upper(), "sum": eval("sum(numbers)"), "sep": os.sep}
"""
    data = python_node(dify, code, {"name": "世界 a", "numbers": [1, 2]})
    assert json.loads(between_marks(data)) == {"text": "世界 ALoud", "sum": 3, "sep": "/"}
    assert data["stderr"] == ""
    assert server.client.audit(action="run")[0]["profile"] == "code-node-open"


def test_a_javascript_node_and_its_warnings(dify):
    code = """function main({text}) {
        console.warn('careful');
        return {hash: require('crypto').createHash('md5').update(text).digest('hex').length, text};
    }"""
    data = javascript_node(dify, code, {"text": "é" * 200_000})
    assert json.loads(between_marks(data)) == {"hash": 32, "text": "é" * 200_000}
    assert data["stderr"] == "careful\n"


def test_a_template_node(dify):
    code = """
def main(**values):
    import jinja2
    return jinja2.Template('''{% for row in rows %}{{ row | upper }};{% endfor %}''').render(values)
"""
    data = python_node(dify, code, {"rows": ["a", "é"]}, "str", preload="raise SystemExit(1)")
    assert between_marks(data) == "A;É;"


def test_warnings_never_fail_a_node(dify):
    code = """
import logging, requests, warnings
def main():
    warnings.warn("old")
    logging.error("noted")
    return requests.get("http://inner.test/").status_code
"""
    data = python_node(dify, code, {})
    assert between_marks(data) == "403"
    for text in ("UserWarning: old", "ERROR:root:noted", "network.private_ranges"):
        assert text in data["stderr"]


def test_the_network_is_there_unless_the_request_declines_it(dify, brief):
    code = "import httpx\nprint(httpx.get('https://public.test/').text)"
    assert run(dify, code)["stdout"] == "hello\n"
    probe = "import os\nprint('HTTPS_PROXY' in os.environ)"
    assert run(dify, probe, enable_network=False)["stdout"] == "False\n"
    assert run(brief, probe) == {"stdout": "False\n", "stderr": "", "error": "", "exit_code": 0}


@pytest.mark.parametrize(
    ("language", "code", "exit_code", "cause"),
    [
        ("python3", "print('out')\nraise ValueError('bad')", 1, "line 2, in <module>"),
        ("python3", "print('out')\nimport sys\nsys.exit(3)", 3, ""),
        ("python3", "print('out')\nimport subprocess\nsubprocess.run('ls')", 1, "not permitted"),
        ("python3", "print('out')\nimport os\nos.execl('/bin/ls', 'ls')", 1, "not permitted"),
        ("nodejs", "console.log('out'); throw new Error('bad')", 1, "Error: bad"),
    ],
)
def test_failing_code_fills_error(dify, language, code, exit_code, cause):
    data = run(dify, code, language)
    assert (data["stdout"], data["exit_code"]) == ("out\n", exit_code)
    assert data["error"] == f"process exited with code {exit_code}\n{data['stderr']}"
    assert cause in data["stderr"]


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("import time\ntime.sleep(9)", "error: timeout\n"),
        ("print('x' * 2000)", "limit of 1 KiB"),
        ("import sqlite3", "Line 1 (import)"),
    ],
)
def test_the_profile_s_limits_fail_a_node(brief, code, cause):
    data = run(brief, code)
    assert data["error"].startswith("process exited with code -1\n")
    assert cause in data["error"]


def test_fields_may_come_as_a_form(dify):
    fields = {"language": "python3", "code": "print('a&b=é')", "enable_network": "true"}
    parts = {name: (None, value) for name, value in fields.items()}
    for response in (dify.post(RUN, data=fields), dify.post(RUN, files=parts)):
        assert data_of(response)["stdout"] == "a&b=é\n"


@pytest.mark.parametrize(
    ("path", "options", "status", "code", "cause"),
    [
        ("run", {"json": {"language": "go", "code": "1"}}, 400, -400, "unsupported language"),
        ("run", {"json": {"language": "nodejs"}}, 400, -400, "code"),
        ("run", {"json": {"language": "nodejs", "code": ""}}, 400, -400, "code is empty"),
        ("run", {"data": {"code": "1"}}, 200, -400, "language"),
        ("run", {"json": {"language": "nodejs", "code": " " * (6 << 20)}}, 200, -413, "5 MiB"),
        ("dependencies/update", {"json": {"language": "nodejs"}}, 400, -400, "unsupported"),
        ("dependencies", {}, 405, -405, "method"),
        ("other", {}, 404, -404, "CODE_EXECUTION_ENDPOINT"),
    ],
)
def test_service_errors(dify, path, options, status, code, cause):
    reply = expect(dify.post(f"{BASE}/v1/sandbox/{path}", **options), status)
    assert (reply["code"], reply["data"]) == (code, None)
    assert cause in reply["message"]


def test_only_health_is_open(server):
    assert server.connect().fetch(f"{BASE}/health") == "ok"
    for client in (server.connect(), connect(server, "dify-sandbox")):
        for response in (client.post(RUN), client.get(f"{BASE}/v1/sandbox/dependencies")):
            assert (response.status_code, response.content) == (401, b"")
    approver = connect(server, server.create_key("--role", "approve")["key"])
    assert approver.post(RUN, json={"language": "python3", "code": "1"}).json()["code"] == -403


def test_the_dependencies_are_the_template_s(dify):
    path, query = f"{BASE}/v1/sandbox/dependencies", {"language": "python3"}
    listed = data_of(dify.get(path, params=query))
    versions = {each["name"]: each["version"] for each in listed["dependencies"]}
    assert {"requests", "httpx"} <= versions.keys()
    assert (
        run(dify, "import jinja2\nprint(jinja2.__version__)")["stdout"].strip()
        == versions["jinja2"]
    )
    assert data_of(dify.get(f"{path}/refresh", params=query)) == listed
    assert data_of(dify.post(f"{path}/update", json=query)) == {}
