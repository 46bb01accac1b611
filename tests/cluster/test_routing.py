"""Any replica takes any request."""

import socket
import ssl

import httpx
import pytest
from e2b_code_interpreter import Sandbox

from compat.e2b import client_variables
from harness import assert_problem, expect, scaled
from harness.events import events, read_until
from harness.session import Session
from mcp_server.messages import INITIALIZE, request
from service.snippets import Gate, ids

from .replicas import via

ECHO_SERVER = """
import socket
listener = socket.create_server(("127.0.0.1", 8000))
print("listening", flush=True)
peer = listener.accept()[0]
line = peer.recv(4096).split(b"\\r\\n")[0]
peer.sendall(b"HTTP/1.1 101 OK\\r\\nConnection: upgrade\\r\\nUpgrade: echo\\r\\n\\r\\n")
peer.sendall(peer.recv(100) + line)
"""


def test_a_session_is_the_same_through_either_replica(cluster):
    first, second = cluster.clients()
    here = Session(first, profile="agent")
    there, content = via(second, here), bytes(range(256)) * 50_000
    here.ok("x = 41")
    assert there.value("x + 1") == 42
    there.write("表/large.bin", content)
    assert here.read("表/large.bin") == there.read("表/large.bin") == content
    assert there.shell("ls 表") == "large.bin\n"
    [listed] = second.fetch("/v1/activity/sessions")["items"]
    assert listed["id"] == here.id
    stranger = cluster.clients()[1]
    assert_problem(stranger.get(here.path), 404)
    assert_problem(cluster.replicas[1].connect().get(here.path), 401)
    assert cluster.holder(here.id) is cluster.replicas[0]
    there.delete()
    assert_problem(first.get(here.path), 404)


def test_output_streams_from_a_run_elsewhere_which_can_be_cancelled(cluster):
    (first, second), gate = cluster.clients(), Gate()
    run = first.submit(f"print('early', flush=True){gate.code}")
    with second.stream("GET", f"/v1/runs/{run['id']}/events") as response:
        stream = events(response)
        read_until(stream, "early\n")
        assert second.cancel(run)["status"] == "cancelled"
        assert list(stream)[-1]["data"]["status"] == "cancelled"


def test_an_upgraded_connection_reaches_a_port_with_its_path_unchanged(cluster):
    first, second = cluster.clients()
    session = via(second, Session(first, profile="agent"))
    process = session.command(None, argv=["python", "-c", ECHO_SERVER], background=True)
    with session.stream("GET", f"/processes/{process['id']}/events") as response:
        read_until(events(response), "listening\n")
    headers = {"Connection": "upgrade", "Upgrade": "echo"}
    with session.stream("GET", "/ports/8000/a/%2e%2e/b?c=%27", headers=headers) as response:
        assert response.status_code == 101
        connection = response.extensions["network_stream"]
        connection.write(b"> ")
        assert connection.read(100, timeout=scaled(20)) == b"> GET /a/%2e%2e/b?c=%27 HTTP/1.1"


def test_an_mcp_session_goes_on_through_another_replica(cluster):
    first, second = cluster.clients()
    headers = {"Accept": "application/json, text/event-stream"}
    opened = first.post("/mcp", json=INITIALIZE, headers=headers)
    headers["Mcp-Session-Id"] = opened.headers["Mcp-Session-Id"]
    assert '"result":{}' in second.post("/mcp", json=request("ping"), headers=headers).text
    assert second.delete("/mcp", headers=headers).is_success


def test_e2b_clients_need_not_reach_the_replica_that_made_their_sandbox(cluster, monkeypatch):
    (first, second), key = cluster.replicas, cluster.clients()[0].key
    for name, value in (client_variables(first, key) | {"E2B_SANDBOX_URL": second.url}).items():
        monkeypatch.setenv(name, value)
    with Sandbox.create() as sandbox:
        sandbox.files.write("a.txt", "written")
        assert sandbox.commands.run("cat a.txt").stdout == "written"
        assert sandbox.run_code("6 * 7").text == "42"
        assert [entry.name for entry in sandbox.files.list(".") if "." in entry.name] == ["a.txt"]
        signed = httpx.URL(sandbox.download_url("a.txt")).raw_path.decode()
        assert second.connect().get(signed).text == "written"
        listed = Sandbox.list(api_url=second.url).next_items()
        assert [info.sandbox_id for info in listed] == [sandbox.sandbox_id]
        assert Sandbox.kill(sandbox.sandbox_id, api_url=second.url)


def test_sessions_follow_their_volume_which_then_moves_with_its_files(cluster):
    first, second = cluster.clients()
    for name in "ab":
        expect(first.put(f"/v1/named-volumes/{name}"), 201)
    a, b = ([{"name": name}] for name in "ab")
    writer = Session(first, volumes=a)
    writer.ok("open('a/note', 'w').write('one')")
    reader, other = Session(second, volumes=a), Session(second, volumes=b)
    assert reader.value("open('a/note').read()") == "one"
    assert [cluster.holder(it.id) for it in (reader, other)] == cluster.replicas
    for client in (first, second):
        assert_problem(client.post("/v1/sessions", json={"volumes": a + b}), 409, "different")
    assert_problem(second.delete("/v1/named-volumes/a"), 409, "uses this volume")
    writer.delete()
    reader.delete()

    both = Session(first, volumes=a + b)
    assert cluster.holder(both.id) is cluster.replicas[1]
    assert both.value("open('a/note').read()") == "one"


def test_a_file_deleted_through_one_replica_leaves_the_sessions_of_all(cluster):
    clients = cluster.clients()
    upload = clients[0].upload("secret.txt", b"secret")
    sessions = [Session(client, input_files=ids([upload])) for client in clients]
    assert [it.value("open('secret.txt').read()") for it in sessions] == ["secret"] * 2
    assert clients[0].delete(f"/v1/files/{upload['id']}").status_code == 204
    assert [it.value("import os; os.listdir('input')") for it in sessions] == [[], []]


@pytest.mark.parametrize("speaks_tls", [False, True])
def test_the_port_between_replicas_answers_nobody_else(cluster, speaks_tls):
    host, port = cluster.storage.query("SELECT address FROM instances")[0][0].split(":")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    with socket.create_connection((host, int(port)), timeout=scaled(20)) as plain:
        if speaks_tls:
            with context.wrap_socket(plain) as peer, pytest.raises(ssl.SSLError, match="REQUIRED"):
                peer.recv(100)
        else:
            plain.sendall(b"GET /readyz HTTP/1.1\r\nHost: a\r\n\r\n")
            assert b"HTTP" not in plain.recv(100)
