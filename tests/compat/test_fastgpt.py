"""FastGPT's code node: its routes, and how it calls `main`."""

import base64
import hmac
import json
import socket
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import unquote

import httpx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness import expect, wait_until

from .workflow import narrow, nodes  # noqa: F401

BASE = "/compat/fastgpt"


@pytest.fixture
def server(nodes):  # noqa: F811
    return nodes


@pytest.fixture
def asking(narrow):  # noqa: F811
    return narrow


def ask(server, language, code, variables=None, **fields):
    body = {"code": code, "variables": variables or {}, **fields}
    return expect(server.client.post(f"{BASE}/sandbox/{language}", json=body), 200)


def returned(*arguments, **fields):
    reply = ask(*arguments, **fields)
    assert reply["success"] is True, reply
    return reply["data"]["codeReturn"]


def message(reply):
    assert reply.keys() == {"success", "message"}, reply
    assert reply["success"] is False
    return reply["message"]


def test_health_is_open_and_modules_come_from_the_profile(server):
    health = expect(server.connect().get(f"{BASE}/health"), 200)
    assert health["status"] == "ok"
    for pool in (health["pools"]["js"], health["pools"]["python"]):
        assert (pool["ready"], pool["busy"], pool["queued"]) == (True, 0, 0)
        assert pool["idle"] == pool["total"] == pool["poolSize"] > 0
    modules = server.client.fetch(f"{BASE}/sandbox/modules")["data"]
    assert {"lodash", "querystring"} <= set(modules["js"])
    assert {"numpy", "json"} <= set(modules["python"])
    assert modules["builtinGlobals"] == ["SystemHelper.httpRequest"]


def test_a_key_is_needed_and_its_limits_apply(server):
    for client in (server.connect(), server.connect("fh_wrong")):
        for reply in (client.get(f"{BASE}/sandbox/modules"), client.post(f"{BASE}/sandbox/js")):
            assert (reply.status_code, reply.text) == (401, "Unauthorized")
    limited = server.connect(server.create_key("--role", "run", "--profile", "standard")["key"])
    assert "code-node" in message(limited.post(f"{BASE}/sandbox/js", json={"code": "1"}).json())


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ("{", 400, "not valid JSON"),
        ({}, 400, "Invalid request: missing field `code`"),
        ({"code": ""}, 400, "Invalid request: code is empty"),
        ({"code": 1}, 400, "Invalid request: code"),
        ({"code": "1", "variables": []}, 400, "Invalid request: variables"),
        ({"code": "1", "queueId": 1}, 400, "Invalid request: queueId"),
        ({"code": "1", "queueId": "q" * 129}, 400, "128 characters"),
        pytest.param({"code": "#" * (5 * 2**20 + 1)}, 413, "body too large", id="large"),
    ],
)
def test_a_bad_request_is_refused_in_its_own_form(server, body, status, cause):
    content = body if isinstance(body, str) else json.dumps(body)
    reply = server.client.post(f"{BASE}/sandbox/python", content=content)
    assert cause in message(expect(reply, status))


def test_unknown_routes_answer_in_its_own_form(server):
    assert "CODE_SANDBOX_URL" in message(expect(server.client.post(f"{BASE}/sandbox/go"), 404))
    assert "method" in message(expect(server.client.get(f"{BASE}/sandbox/js"), 405))


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("def main(): return [a, variables['json'], json.dumps(math.floor(b))]", [1, 3, "2"]),
        ("def main(b): return b", 2),
        ("def main(everything): return list(everything)", ["b", "a", "json"]),
        ("def main(a, c=7, b=None): return a, b, c", [1, 2, 7]),
        ("def main(a, *, b, c=7): return a, b, c", [1, 2, 7]),
        ("import functools\n@functools.cache\ndef main(a, b): return a - b", -1),
        ("async def main(a): return a", 1),
        ("def main(): pass\nif __name__ == '__main__': 1 / 0", None),
        (
            "import datetime, decimal\ndef main():\n"
            " return datetime.date(2024, 1, 2), decimal.Decimal('1.5'), {1}, 2**70, math.nan",
            ["2024-01-02", "1.5", "{1}", 2**70, None],
        ),
        (
            "from __future__ import annotations\nimport dataclasses\n"
            "@dataclasses.dataclass\nclass A:\n x: int\ndef main(a): return A(a).x, '\\ud800'",
            [1, "\ud800"],
        ),
    ],
)
def test_python_calls_main_by_its_signature(server, code, expected):
    assert returned(server, "python", code, {"b": 2, "a": 1, "json": 3}) == expected


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("async function main({a}, extra) { return [a, variables.a, extra] } // end", [1, 1, None]),
        ("const delay = 1, main = () => { setInterval(() => {}, 9) }", None),
        (
            "function main() { return [this === undefined, new Date(0), NaN] }",
            [True, "1970-01-01T00:00:00.000Z", None],
        ),
    ],
)
def test_javascript_awaits_main_and_nothing_else(server, code, expected):
    assert returned(server, "js", code, {"a": 1}) == expected


@pytest.mark.parametrize(
    ("language", "code", "cause"),
    [
        ("python", "main = 4", "No 'main' function defined"),
        ("python", "def main(a, b): pass", "Missing required argument: 'a'"),
        ("python", "def main():\n print('log')\n raise ValueError('bad')", "bad"),
        ("python", "def main(): raise SystemExit", "exited before main returned"),
        ("python", "def main(): delay(10001)", "Delay must be <= 10000ms"),
        ("python", "\nimport os", "Line 2 (import): Importing `os` is not allowed: it is not in"),
        ("python", "def main(): return eval('1')", "not allowed"),
        ("python", "def main(): open(task_tmpdir + '/../a', 'w')", "Read-only"),
        ("python", "import platform\ndef main(): platform.os.fork()", "not permitted"),
        ("python", "def main(): return 'x' * (300 << 20)", "memory limit of 256 MiB"),
        ("js", "const x = 1", "No 'main' function defined"),
        ("js", "async function main() { await delay(10001) }", "Delay must be <= 10000ms"),
        ("js", "function main() { const a = {}; return a.a = a }", "circular"),
        ("js", "function main() { require('fs') }", "not allowed"),
        ("js", "function main() { return import('qs') }", "not allowed"),
    ],
)
def test_failing_code_gives_only_a_message(server, language, code, cause):
    assert cause in message(ask(server, language, code))


def test_each_call_is_one_line_of_the_log(server):
    python = "def main():\n print('a', {'b': 1}, end='')\n print()\n print('é' * 2**20)"
    log = ask(server, "python", python)["data"]["log"]
    assert log.startswith("a {'b': 1}\n\néé")
    assert 2**20 - 2 <= len(log.encode()) <= 2**20
    javascript = """async function main() {
        console.log('%s', {b: [1]}, null, undefined); console.error(2);
        setTimeout(() => { throw new Error('late') }); await delay(20);
    }"""
    assert ask(server, "js", javascript)["data"]["log"] == '%s {"b":[1]} null undefined\n2\nlate'


@pytest.mark.parametrize(
    ("language", "code"),
    [
        (
            "python",
            "def main():\n delay(1)\n return [count_token('12345'), str_to_base64('é', 'p:'),"
            " create_hmac('sha256', 'key')]",
        ),
        (
            "js",
            "const main = () => [countToken('12345'), strToBase64('é', 'p:'),"
            " createHmac('sha256', 'key')]",
        ),
    ],
)
def test_the_injected_functions(server, language, code):
    tokens, encoded, signed = returned(server, language, code)
    assert (tokens, encoded) == (2, "p:w6k=")
    digest = hmac.digest(b"key", f"{signed['timestamp']}\nkey".encode(), "sha256")
    assert unquote(signed["sign"]) == base64.b64encode(digest).decode()
    assert signed["sign"].endswith("%3D")
    assert len(signed["timestamp"]) == 13


def test_the_npm_modules_load_and_a_refused_one_can_be_caught(server):
    code = """function main({names}) {
        let refusal;
        try { require('child_process') } catch (error) { refusal = error.message }
        return [
            names.filter((name) => require(name)), refusal, require('qs').stringify({a: [1]}),
            require('lodash').sum([1, 2]), require('moment').utc(0).year(),
        ];
    }"""
    names = server.client.fetch(f"{BASE}/sandbox/modules")["data"]["js"]
    refusal = "Module 'child_process' is not allowed in sandbox"
    assert returned(server, "js", code, {"names": names}) == [names, refusal, "a%5B0%5D=1", 3, 1970]
    native = "import _ from 'lodash'; _.sum([1, 2])"
    assert server.run(native, language="javascript", profile="code-node")["value"] == 3
    [template] = server.client.fetch("/v1/templates")["items"]
    assert template["packages"]["npm"].keys() == set(names) - {"url", "querystring"}


def test_the_kernel_refuses_node_a_process(server):
    code = "[process.binding][0]"
    assert server.run(code, language="javascript", profile="code-node")["status"] == "rejected"
    code = "require('child_process').spawnSync('true').error.code"
    assert server.run(code, language="javascript", profile="code-node-open")["value"] == "EPERM"


def test_the_temporary_folder_is_private_and_bounded(server):
    code = """
def main(mib):
    with open(f"{task_tmpdir}/data", "ab") as file:
        before = file.tell()
        file.write(bytes(mib << 20))
    return before
"""
    assert [returned(server, "python", code, {"mib": 1}) for _ in range(2)] == [0, 0]
    assert "disk limit of 16 MiB" in message(ask(server, "python", code, {"mib": 17}))


def test_variables_arrive_as_data(server):
    leaves = st.none() | st.booleans() | st.integers() | st.text() | st.floats(-1e300, 1e300)
    values = st.recursive(leaves, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner))

    @settings(max_examples=8)
    @given(st.dictionaries(st.sampled_from(["main", "print", "__name__", "'\"\n"]), values))
    def check(variables):
        assert returned(server, "python", "def main(v): return v", variables) == variables

    check()
    large = {"text": '文"' * 200_000}
    assert returned(server, "js", "const main = (v) => v", large) == large


def test_the_audit_holds_the_code_as_written_under_its_queue_and_no_variable(server):
    code = "def main(secret):\n    return 1 / 0"
    ask(server, "python", code, {"secret": "hidden-value"}, queueId=" team-1 ")
    [entry] = server.client.audit(user="team-1", action="run")
    assert (entry["code"], entry["profile"], entry["status"]) == (code, "code-node", "error")
    assert "hidden-value" not in json.dumps(entry)
    result = server.client.fetch(f"/v1/runs/{entry['run_id']}", user="team-1")
    assert result["error"]["line"] == 2


def pending(server):
    def waiting():
        return server.client.every("/v1/approvals", status="pending")

    [request] = wait_until(waiting, "a node awaits approval")
    return request


def approved(server, language, code, variables=None):
    """The request for approval, and the reply."""
    with ThreadPoolExecutor(1) as executor:
        reply = executor.submit(ask, server, language, code, variables)
        request = pending(server)
        decision = {"decision": "approve", "digest": request["digest"]}
        expect(server.client.post(f"/v1/approvals/{request['id']}/decision", json=decision), 200)
        return request, reply.result()


def test_an_approval_shows_the_code_and_is_for_its_variables(asking):
    code = "def main(n): return n"
    (first, one), (second, two) = (approved(asking, "python", code, {"n": n}) for n in (1, 2))
    assert (one["data"]["codeReturn"], two["data"]["codeReturn"]) == (1, 2)
    assert first["subject"]["code"] == code
    assert first["digest"] != second["digest"]


def test_a_client_that_hangs_up_cancels_its_run(asking):
    address = httpx.URL(asking.url)
    body = json.dumps({"code": "def main(): pass"})
    head = f"Host: x\r\nAuthorization: Bearer {asking.key}\r\nContent-Length: {len(body)}"
    with socket.create_connection((address.host, address.port)) as connection:
        connection.sendall(f"POST {BASE}/sandbox/python HTTP/1.1\r\n{head}\r\n\r\n{body}".encode())
        request = pending(asking)
    asking.client.wait_for_status({"id": request["run_id"]}, "cancelled")


@pytest.mark.parametrize(
    ("language", "code", "cause"),
    [
        ("python", "def main(): delay(9000)", "Script execution timed out after 3000ms"),
        ("python", "def main(): return 'x' * 1024", "Output too large"),
        ("js", "const main = () => 'x'.repeat(1024)", "Output too large"),
        ("python", "def main(): http_request('http://public.test')", "has no network"),
    ],
)
def test_the_profile_s_limits_hold(asking, language, code, cause):
    assert cause in message(approved(asking, language, code)[1])


def test_what_is_blocked_by_name_stays_refused_through_another_module(asking):
    code = "import platform\nplatform.os.getcwd()\nplatform.sys\nplatform.os.popen"
    refusal = message(ask(asking, "python", code))
    assert [line[:6] for line in refusal.splitlines()[1:]] == ["Line 3", "Line 4"]


def test_require_follows_the_lists_as_the_review_does(asking):
    names = ["path", "node:path/posix", "string_decoder", "stream", "lodash/fp", "lodash/map", "os"]
    code = """const main = ({names}) =>
        names.filter((name) => { try { return require.resolve(name) } catch {} })"""
    loaded = approved(asking, "js", code, {"names": names})[1]["data"]["codeReturn"]

    def passes_review(name):
        body = {"code": f"require('{name}')", "language": "javascript", "profile": "asking"}
        return not expect(asking.client.post("/v1/check", json=body), 200)["findings"]

    assert loaded == list(filter(passes_review, names))
    assert loaded == ["path", "node:path/posix", "string_decoder", "lodash/map"]


# Each makes every call in `calls`, and gives its response or its error's message.
CALLERS = {
    "python": """
def attempt(url, options):
    try:
        return SystemHelper.httpRequest(url, **options)
    except RuntimeError as error:
        return str(error)
def main(calls):
    return [attempt(*call) for call in calls]
""",
    "js": """async function main({calls}) {
        const answers = [];
        for (const call of calls) answers.push(await httpRequest(...call).catch((e) => e.message));
        return answers;
    }""",
}


@pytest.mark.parametrize("language", CALLERS)
def test_http_goes_through_the_proxy(server, language):
    server.seen.clear()
    own_type = {"Content-Type": "text/plain", "X-Count": 1}
    calls = [
        ["https://public.test/é?q=a b#c", {"method": "post", "body": {"a": "é"}}],
        ["http://public.test", {"method": "DELETE", "body": "text", "headers": own_type}],
        ["https://public.test/redirect?/hello", {}],
        ["https://public.test/stream?100", {"timeout": 30}],
    ]
    posted, deleted, moved, long = returned(server, language, CALLERS[language], {"calls": calls})
    assert (posted["status"], posted["statusText"]) == (200, "OK")
    assert (posted["data"], deleted["data"]) == ('hello{"a":"é"}', "hellotext")
    assert (moved["status"], moved["headers"]["location"]) == (302, "/hello")
    assert long["data"] == "x" * 102400
    first, second, *_ = server.seen
    assert (first.method, first.target) == ("POST", "/%C3%A9?q=a%20b")
    assert first.headers["content-type"] == "application/json"
    assert (second.headers["content-type"], second.headers["x-count"]) == ("text/plain", "1")


@pytest.mark.parametrize("language", CALLERS)
def test_http_limits_raise_errors(server, language):
    refused = [
        ("ftp://public.test/", {}, "Protocol not allowed"),
        ("http://inner.test/", {}, "Request to private network not allowed"),
        (f"{server.url}/readyz", {}, "Request not allowed"),
        ("http://public.test/bytes?2097153", {}, "Response too large"),
        ("http://public.test/stream?2100", {}, "Response too large"),
        ("http://public.test/", {"method": "PUT", "body": "x" * (5 * 2**20 + 1)}, "Request body"),
        ("http://public.test/hang", {"timeout": 0.05}, "Request timeout"),
        ("http://public.test/hang?later", {"timeout": 0.05}, "Request timeout"),
    ]
    calls = [[url, options] for url, options, _ in refused] + [["http://public.test/", {}]] * 31
    answers = returned(server, language, CALLERS[language], {"calls": calls})
    for answer, (*_, cause) in zip(answers, refused, strict=False):
        assert str(answer).startswith(cause), answer
    assert answers[len(refused)]["data"] == "hello"
    assert answers[-1].startswith("Request limit exceeded")
