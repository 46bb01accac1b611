"""The operator's bound on where registered tools may be served."""

from harness import assert_problem, expect
from harness.environment import NO_POOL


def test_only_a_listed_origin_can_be_registered(start_server):
    # Neither is ever called.
    server = start_server(NO_POOL | {"tool_origins": "http://127.0.0.1:1/"})

    def register(kind, url):
        return server.client.put("/v1/host-tools/lookup", json={kind: {"url": url}})

    expect(register("http", "http://127.0.0.1:1/lookup"), 201)
    for kind in ("http", "mcp"):
        assert_problem(register(kind, "http://127.0.0.1:10/lookup"), 403, "tool_origins")
