"""Who may use `/mcp`, and what its sessions hold."""

import pytest

from harness import assert_problem, wait_until

from .clients import MODES, call, over_http, until
from .messages import INITIALIZE, request

ACCEPT = {"Accept": "application/json, text/event-stream"}


def post(client, message=INITIALIZE, headers=None, **query):
    return client.post("/mcp", json=message, headers=ACCEPT | (headers or {}), params=query)


def test_it_takes_a_key_with_the_run_role_and_the_profile(server):
    assert_problem(post(server.connect()), 401)
    assert_problem(post(server.new_tenant(roles="approve")), 403, "run")
    narrow = server.connect(server.create_key("--profile", "strict")["key"])
    assert_problem(post(narrow), 403, "strict")
    assert post(narrow, profile="strict").status_code == 200
    assert_problem(post(server.client, profile="absent"), 400, "absent")
    assert_problem(post(server.client, profil="agent"), 400, "profil")
    assert_problem(post(server.client, headers={"Fumehood-Via": "1"}), 403)


def test_a_session_belongs_to_the_key_and_the_query_that_opened_it(server):
    record = server.create_key()
    owner = server.connect(record["key"])
    session = {"Mcp-Session-Id": post(owner, user="alice").headers["Mcp-Session-Id"]}
    ping = request("ping")
    assert_problem(post(server.client, ping, session, user="alice"), 404)
    assert_problem(server.client.delete("/mcp?user=alice", headers=session), 404)
    assert_problem(post(owner, ping, session, user="bob"), 404)
    assert '"result":{}' in post(owner, ping, session, user="alice").text
    assert server.invoke("key", "revoke", record["id"]).returncode == 0
    assert_problem(post(owner, ping, session, user="alice"), 401)


def test_a_session_goes_on_after_its_user_was_erased(server):
    tenant = server.new_tenant()
    session = {"Mcp-Session-Id": post(tenant, user="alice").headers["Mcp-Session-Id"]}
    assert tenant.delete("/v1/users/alice").status_code == 200
    run = request("tools/call", name="run_code", arguments={"code": "1234 * 2"})
    assert "2468" in post(tenant, run, session, user="alice").text
    assert len(tenant.every("/v1/sessions", user="alice")) == 1
    assert tenant.delete("/mcp", headers=session, params={"user": "alice"}).is_success
    wait_until(lambda: not tenant.every("/v1/sessions", user="alice"), "its sandbox is deleted")


def test_other_sites_are_refused_and_the_public_address_is_not(server):
    for name, value in [("Origin", "https://other.test"), ("Host", "rebound.test")]:
        assert_problem(post(server.client, headers={name: value}), 403, name)
    public = {"Origin": "https://fumehood.test", "Host": "fumehood.test"}
    assert post(server.client, headers=public).status_code == 200


def test_bodies_and_sessions_are_bounded(server):
    tenant = server.new_tenant()
    assert_problem(post(tenant, request("ping", padding="a" * 2**23)), 413, "8 MiB")
    assert_problem(tenant.post("/mcp", content=b"{", headers=ACCEPT), 400, "JSON")
    opened = [post(tenant).headers["Mcp-Session-Id"] for _ in range(128)]
    assert_problem(post(tenant), 429, "128 MCP sessions")
    assert post(server.client).status_code == 200
    assert tenant.delete("/mcp", headers={"Mcp-Session-Id": opened[0]}).is_success
    wait_until(lambda: post(tenant).status_code == 200, "there is room again")


@pytest.mark.anyio
async def test_each_client_has_a_sandbox_that_ends_with_it(server):
    tenant = server.new_tenant()
    async with over_http(server, tenant.key) as first, over_http(server, tenant.key) as second:
        await call(first, "run_code", code="x = 1")
        assert "NameError" in await call(second, "run_code", True, code="x")
        assert len(tenant.every("/v1/sessions")) == 2
    await until(lambda: tenant.every("/v1/sessions") == [])


@pytest.mark.anyio
async def test_a_named_conversation_outlasts_its_clients_and_has_its_uploads(server):
    tenant = server.new_tenant()
    tenant.upload("n.txt", b"21", conversation="kept", user="alice")
    query = {"conversation": "kept", "user": "alice"}
    async with over_http(server, tenant.key, query, mode="legacy") as client:
        await call(client, "run_code", code="n = int(open('n.txt').read())", input_files=["n.txt"])
    async with over_http(server, tenant.key, query) as client:
        assert client.protocol_version == MODES[1]
        assert "value: 42" in await call(client, "run_code", code="n * 2")
    async with over_http(server, tenant.key, query | {"user": "bob"}) as client:
        assert "NameError" in await call(client, "run_code", True, code="n")
