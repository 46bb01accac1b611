"""The proxy to a port in a session."""

import pytest

from harness import assert_problem, scaled
from harness.events import events, read_until
from harness.session import Session

PORT = 8000
SITE = f"""
import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        if self.path == "/garbage":
            self.close_connection = True
            return self.wfile.write(b"not HTTP\\r\\n\\r\\n")
        if self.path == "/shout":
            self.send_response(101)
            self.send_header("Connection", "upgrade")
            self.send_header("Upgrade", "shout")
            self.end_headers()
            for line in self.rfile:
                self.wfile.write(line.upper())
            return
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        headers = {{name.lower(): value for name, value in self.headers.items()}}
        seen = {{"method": self.command, "path": self.path, "headers": headers, "body": body}}
        reply, extra = json.dumps(seen).encode(), json.loads(headers.get("reply-with", "{{}}"))
        self.send_response(302 if "Location" in extra else 200)
        for name, value in (extra | {{"Content-Length": len(reply)}}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply)

    do_POST = do_GET

server = ThreadingHTTPServer(("127.0.0.1", {PORT}), Handler)
print("listening")
server.serve_forever()
"""


@pytest.fixture(scope="module")
def site(server):
    session = Session(server.new_tenant())
    body = {"argv": ["python", "-u", "-c", SITE], "stream": True, "timeout_seconds": 600}
    with session.stream("POST", "/processes", json=body) as response:
        read_until(events(response), "listening\n")
    yield session
    session.delete()


def reply_with(site, headers):
    asked = {"Reply-With": str(headers).replace("'", '"')}
    return site.request("GET", f"/ports/{PORT}/", headers=asked)


def test_a_request_arrives_as_it_was_sent(site):
    seen = site.request("POST", f"/ports/{PORT}/a%2Fb/c?user=x&y=%20", content="正文").json()
    assert (seen["method"], seen["path"], seen["body"]) == ("POST", "/a%2Fb/c?user=x&y=%20", "正文")
    assert site.fetch(f"/ports/{PORT}")["path"] == "/"


def test_only_the_owner_gets_through(site, server, tenant):
    path = f"{site.path}/ports/{PORT}/"
    assert_problem(server.connect().get(path), 401)
    assert_problem(tenant.get(path), 404)
    assert_problem(site.client.get(path, headers={"Fumehood-User": "bob"}), 404)
    assert site.client.get(path).status_code == 200


def test_the_code_sees_no_credential(site):
    private = ["Cookie", "Proxy-Authorization", "X-Api-Key", "Referer"]
    sent = dict.fromkeys(private, "private") | {"X-Plain": "plain"}
    response = site.request("GET", f"/ports/{PORT}/", headers=sent)
    assert response.json()["headers"]["x-plain"] == "plain"
    assert response.json()["headers"]["host"] == f"localhost:{PORT}"
    assert "private" not in response.text
    assert site.client.key not in response.text


def test_the_code_sets_nothing_for_the_servers_origin(site):
    dropped = ["Set-Cookie", "Access-Control-Allow-Origin", "Clear-Site-Data", "X-Accel-Redirect"]
    given = dict.fromkeys([*dropped, "Content-Security-Policy"], "theirs")
    headers = reply_with(site, given | {"Content-Type": "text/html"}).headers
    assert headers["content-type"] == "text/html"
    assert not any("theirs" in value for value in headers.values())
    assert headers["content-security-policy"].startswith("sandbox")
    assert "allow-same-origin" not in headers["content-security-policy"]
    assert headers["x-content-type-options"] == "nosniff"


def test_a_redirect_stays_on_the_port(site):
    """The client follows none of these."""
    for location in ("/next?a=1", f"http://localhost:{PORT}/next?a=1"):
        response = reply_with(site, {"Location": location})
        assert response.status_code == 302
        assert response.headers["location"] == f"{site.path}/ports/{PORT}/next?a=1"
    for location in (
        "https://example.invalid/",
        "//example.invalid/",
        "/\\example.invalid/",
        f"http://localhost:{PORT}@example.invalid/",
        "../../../../files",
        "/../../../../files",
        "/%2e%2e/%2E%2E/runs",
    ):
        assert "location" not in reply_with(site, {"Location": location}).headers, location


def test_an_upgraded_connection_carries_bytes_both_ways(site):
    headers = {"Connection": "upgrade", "Upgrade": "shout"}
    with site.stream("GET", f"/ports/{PORT}/shout", headers=headers) as response:
        assert (response.status_code, response.headers["upgrade"]) == (101, "shout")
        connection = response.extensions["network_stream"]
        for line in (b"one\n", b"two\n"):
            connection.write(line)
            assert connection.read(100, timeout=scaled(20)) == line.upper()


def test_a_port_that_gives_no_http_reply_is_a_bad_gateway(site):
    for route in (f"{PORT + 1}/", f"{PORT}/garbage", f"{PORT}/shout"):
        assert_problem(site.request("GET", f"/ports/{route}"), 502, code="port_unreachable")
    for port in ("0", "65536", "http"):
        assert_problem(site.request("GET", f"/ports/{port}/"), 400, "65535")


def test_neither_the_hosts_ports_nor_another_sessions_are_reached(site, session, server):
    assert site.request("GET", f"/ports/{PORT}/").status_code == 200
    assert_problem(session.request("GET", f"/ports/{PORT}/"), 502)
    own_port = server.url.rsplit(":", 1)[1]
    assert_problem(session.request("GET", f"/ports/{own_port}/readyz"), 502)


def test_a_profile_can_forbid_ports(serve):
    server = serve(profiles={"standard": {"sessions": {"ports": False}}})
    assert_problem(Session(server.client).request("GET", f"/ports/{PORT}/"), 403, "sessions.ports")
