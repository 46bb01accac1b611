"""The console's files, and the routes that search for it."""

import pytest

from harness import assert_problem, expect
from harness.session import Session


@pytest.fixture(scope="module")
def tenant(server):
    return server.new_tenant()


def test_the_console_is_served_to_anyone_under_a_strict_policy(server):
    anyone = server.connect()
    for start in ("/", "/console"):
        page = anyone.get(start, headers={"Accept": "text/html"}, follow_redirects=True)
        assert (page.status_code, page.url.path) == (200, "/console/")
    policy = dict(
        part.split(" ", 1) for part in page.headers["content-security-policy"].split("; ")
    )
    assert set(policy.values()) == {"'none'", "'self'", "'script'"}
    assert policy["default-src"] == policy["frame-ancestors"] == policy["trusted-types"] == "'none'"
    assert policy["require-trusted-types-for"] == "'script'"
    script = anyone.get("/console/main.js")
    assert script.headers["content-type"].startswith("text/javascript")
    known = {"If-None-Match": script.headers["etag"]}
    assert anyone.get("/console/main.js", headers=known).status_code == 304
    for path in (
        "/",
        "/console/tsconfig.json",
        "/console/%2e%2e/eslint.config.js",
        "/console//x.js",
    ):
        assert_problem(anyone.get(path), 404)


def test_runs_are_searched_within_what_the_caller_may_see(server, tenant):
    runner = server.new_tenant(tenant.record["tenant"], "run")
    ids = {
        user: runner.run(f"'100% {user} 销售'", **({"user": user} if user else {}))["id"]
        for user in ("ada", "erased", None)
    }
    expect(tenant.delete("/v1/users/erased"), 200)

    def found(client, **query):
        return [entry["run_id"] for entry in client.every("/v1/activity/runs", **query)]

    assert found(runner) == [ids[None]]
    assert found(runner, user="ada") == [ids["ada"]]
    assert found(tenant, search="销售") == [ids[None], ids["ada"]]
    assert found(tenant, search="0% ADA") == found(tenant, search=ids["ada"]) == [ids["ada"]]
    assert found(tenant, search="1%ada") == found(tenant, search="1_0") == []
    assert [entry["run_id"] for entry in tenant.audit(search="0% ada")] == [ids["ada"]]
    assert ids["ada"] in server.invoke("audit", "--json", "--search", "0% ada 销售").stdout
    assert_problem(tenant.get("/v1/audit", params={"search": "a" * 257}), 400, "search must be")


def test_an_administrator_sees_what_a_session_uses_and_stops_it(server, tenant):
    ada = server.connect(tenant.key, "ada")
    session = Session(ada)
    session.ok("held = b'x' * (64 << 20)")
    administrator = server.new_tenant(tenant.record["tenant"], "administer")
    [shown] = administrator.fetch("/v1/activity/sessions")["items"]
    assert (shown["id"], shown["user"], shown["runs_under_way"]) == (session.id, "ada", 0)
    assert shown["usage"]["memory_bytes"] > 64 << 20
    assert shown["usage"]["cpu_ms"] > 0
    assert shown["usage"]["processes"] >= 1
    assert administrator.delete(f"/v1/activity/sessions/{session.id}").status_code == 204
    assert_problem(ada.get(f"/v1/sessions/{session.id}"), 404)
