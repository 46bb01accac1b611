"""Tools that an HTTP endpoint serves."""

import ssl
import subprocess
from contextlib import closing

import pytest

from harness import wait_until
from harness.agent import Agent
from harness.application import Application
from harness.environment import NO_POOL
from harness.session import Session

TOKEN, QUERY, PATH = "token-in-a-header", "token-in-the-query", "a-token-in-the-path"


@pytest.fixture(scope="module", autouse=True)
def tools(host, application, tenant_key):
    owner = Agent(host, application, tenant_key["key"])
    for name in ("reply", "hang", "drop", "flood"):
        owner.register(name, name, risk="read_only")
    headers = {"Authorization": f"Bearer {TOKEN}"}
    owner.register("refuse", f"refuse/{PATH}?key={QUERY}", headers, risk="read_only")


def failure(result):
    assert result["error"]["name"] == "ToolError", result
    return result["error"]["message"]


def test_the_tool_is_told_who_calls(agent, tenant_key):
    session = Session(agent.client, conversation="chat")
    result = session.ok("call_tool('echo', user='someone else')")
    [call] = agent.calls()
    assert (call["name"], call["arguments"]) == ("echo", {"user": "someone else"})
    assert call["caller"] == {
        "tenant": tenant_key["tenant"],
        "user": agent.user,
        "conversation": "chat",
        "run_id": result["id"],
        "session_id": session.id,
        "key_id": tenant_key["id"],
    }
    assert call["headers"]["Fumehood-Via"]
    [entry] = agent.client.audit(run_id=result["id"], action="tool_call")
    assert entry["call"] == {"id": call["call_id"], "tool": "echo", "risk": "read_only"}
    assert (entry["status"], entry["code"]) == ("success", '{"user":"someone else"}')


@pytest.mark.parametrize(
    ("reply", "value"),
    [
        ({"body": '{\n  "n": 1180591620717411303424\n}'}, {"n": 2**70}),
        ({"body": "[1]", "media_type": "application/vnd.api+JSON; charset=utf-8"}, [1]),
        ({"body": "\ufeff[1]"}, [1]),
        ({"body": "[1]", "media_type": None}, [1]),
        ({"body": "007 销售", "media_type": None}, "007 销售"),
        ({"body": "12", "media_type": "text/plain"}, "12"),
        ({"status": 204}, None),
    ],
)
def test_a_reply_becomes_a_value(agent, reply, value):
    direct = agent.call("reply", reply)
    assert (direct["status"], direct["value"], direct["tool"]) == ("success", value, "reply")
    assert agent.value(f"call_tool('reply', {reply!r})") == value


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ({"status": 404, "body": "no such order"}, "HTTP 404 Not Found. no such order"),
        ({"status": 503, "body": "x" * 200_000}, "HTTP 503"),
        ({"status": 307, "location": "/echo"}, "Redirects are not followed"),
        ({"body": '{"cut'}, "not valid JSON"),
    ],
    ids=["404", "503", "redirect", "malformed"],
)
def test_a_failure_is_reported_and_never_retried(agent, reply, cause):
    message = failure(agent.call("reply", reply))
    assert cause in message
    assert len(message) < 2100
    assert len(agent.calls()) == 1


def test_a_call_on_a_kept_connection_that_breaks_is_not_repeated(agent):
    result = agent.run("call_tool('echo'); call_tool('drop')")
    assert "may still have had its effect" in failure(result)
    assert [call["name"] for call in agent.calls()] == ["echo", "drop"]


def test_an_error_shows_no_credential(host, agent):
    message = failure(agent.run("call_tool('refuse')"))
    assert message.endswith("no access to /refuse/***?key=*** with ***")
    assert not any(secret in host.log for secret in (TOKEN, QUERY, PATH))


def test_an_endpoint_that_is_down_is_named_without_its_url(agent):
    with closing(Application()) as stopped:
        http = {"url": f"{stopped.url}/echo?key={QUERY}"}
    agent.try_register("down", http=http, risk="read_only")
    message = failure(agent.call("down"))
    assert "down failed: it could not be reached" in message
    assert "127.0.0.1" not in message


def test_a_reply_is_cut_off_while_it_streams(agent, application):
    result = agent.call("flood", profile="tight")
    assert result["status"] == "limit_exceeded"
    assert "2 KiB (tools.max_result_kib)" in failure(result)
    assert wait_until(lambda: application.floods, "the application is hung up on") == [False]


def test_a_tool_that_does_not_answer_times_out(agent):
    assert "within 0.2 s" in failure(agent.call("hang", profile="hasty"))
    agent.register("brief", "hang", risk="read_only", timeout_seconds=0.1)
    code = "try: call_tool('brief')\nexcept ToolError as error: kind = error.kind\nkind"
    assert agent.value(code) == "timeout"
    agent.register("patient", "hang", risk="read_only", timeout_seconds=3000)
    assert "within 0.2 s" in failure(agent.call("patient", profile="hasty"))


def test_a_tool_cannot_lead_back_to_fumehood(host, agent):
    request = agent.ask("call_tool('delete', id=1)")
    http = {
        "url": f"{host.url}/v1/approvals/{request['id']}/decision",
        "headers": {"Authorization": f"Bearer {agent.client.key}"},
    }
    agent.try_register("approve", http=http, risk="read_only")
    assert "HTTP 403" in failure(agent.run("call_tool('approve')"))
    assert agent.settle(request, "deny")["error"]["name"] == "ToolDenied"


def test_https_needs_a_trusted_certificate(agent, start_server, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    extensions = "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
    subprocess.run(
        [*command.split(), *extensions.split(), "-keyout", key, "-out", certificate],
        check=True,
        capture_output=True,
    )
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    trusting = start_server(NO_POOL, {"SSL_CERT_FILE": str(certificate), "NO_PROXY": "127.0.0.1"})
    with closing(Application(tls)) as secure:
        agent.try_register("secure", http={"url": f"{secure.url}/echo"}, risk="read_only")
        assert "certificate" in failure(agent.call("secure"))
        assert secure.calls == []
        other = Agent(trusting, secure, trusting.key)
        other.register("secure", risk="read_only")
        assert other.call("secure", {"a": 1})["value"] == {"a": 1}


def test_a_result_that_repeats_a_credential_has_it_masked(newcomer):
    headers = {"Authorization": f"Bearer {TOKEN}", "X-Region": "east-china"}
    newcomer.register("leak", f"echo?api_key={QUERY}&format=markdown", headers, risk="read_only")
    words = [TOKEN, QUERY, "east-china", "markdown"]
    token, query, *others = newcomer.value(f"call_tool('leak', words={words})")["words"]
    assert (token == query, token in words, others) == (True, False, words[2:])
