"""Cookies, links and users, over plain HTTP."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import assert_problem, expect, wait_until
from harness.agent import configured_server
from harness.events import events
from harness.session import Session
from harness.sign_in import cookie_of, signed_in, token_of, try_sign_in

RUN = {"code": "1"}


@pytest.fixture(scope="module")
def tenant(server):
    return server.new_tenant()


@pytest.fixture(scope="module")
def anyone(server):
    return server.connect()


def link(client, **fields):
    return token_of(expect(client.post("/v1/sign-in-links", json=fields), 201)["url"])


def test_a_key_is_exchanged_for_a_cookie_that_scripts_and_other_sites_do_not_get(tenant, anyone):
    response = try_sign_in(anyone, tenant.key)
    cookie, *attributes = response.headers["set-cookie"].split("; ")
    assert {"HttpOnly", "SameSite=Strict"} < set(attributes)
    assert tenant.key not in cookie + response.text
    assert cookie.split("=")[1] not in response.text
    reply = anyone.get("/v1/sign-in", headers={"Cookie": cookie})
    assert reply.json() == response.json()
    assert reply.json()["key_id"] == tenant.record["id"]
    assert reply.headers["cache-control"] == "private, no-store"
    assert reply.headers["cross-origin-resource-policy"] == "same-origin"
    over_tls = try_sign_in(anyone, tenant.key, Origin="https://box.test")
    assert over_tls.headers["set-cookie"].endswith("; Secure")


def test_each_token_works_only_in_its_own_place(tenant, anyone):
    name, token = cookie_of(anyone, tenant.key).split("=")
    unused = link(tenant)
    for secret in (token, unused):
        assert_problem(anyone.get("/v1/runs", headers={"Authorization": f"Bearer {secret}"}), 401)
    for value in (tenant.key, unused, f"{token}; {name}=planted", ""):
        assert_problem(anyone.get("/v1/runs", headers={"Cookie": f"{name}={value}"}), 401)
    assert_problem(try_sign_in(anyone, token), 401)
    assert_problem(anyone.post("/mcp", headers={"Cookie": f"{name}={token}"}, json={}), 401)


@pytest.mark.parametrize(
    "headers",
    [
        {},
        {"Origin": "{url}", "Sec-Fetch-Site": "same-origin"},
        {"Fumehood-Console": "1", "Origin": "http://127.0.0.1:1"},
        {"Fumehood-Console": "1", "Origin": "null"},
        {"Fumehood-Console": "1", "Sec-Fetch-Site": "same-site"},
        {"Fumehood-Console": "1", "Sec-Fetch-Site": "cross-site"},
        {"Fumehood-Console": "1", "Sec-Fetch-Site": "none"},
    ],
    ids=str,
)
def test_a_change_from_another_page_is_refused(server, tenant, anyone, headers):
    sent = {name: value.format(url=server.url) for name, value in headers.items()}
    sent["Cookie"] = cookie_of(anyone, tenant.key, "target")
    assert_problem(anyone.post("/v1/runs", json=RUN, headers=sent), 403, code="cross_site_request")
    assert tenant.every("/v1/runs", user="target") == []


def test_no_other_origin_is_given_leave_to_send_the_header(server, tenant, anyone):
    asking = {"Origin": "http://127.0.0.1:1", "Access-Control-Request-Method": "POST"}
    assert "access-control-allow-origin" not in anyone.options("/v1/runs", headers=asking).headers
    assert signed_in(server, tenant.key).try_run("1", headers={"Origin": server.url}).is_success


def test_a_link_signs_in_one_user_once(server, tenant, anyone):
    token = link(tenant, user="ada")
    assert_problem(try_sign_in(anyone, token, "bob"), 403, "bound to one user")
    with ThreadPoolExecutor(6) as pool:
        replies = list(pool.map(lambda _: try_sign_in(server.connect(), token), range(6)))
    assert sorted(reply.status_code for reply in replies) == [200] + [401] * 5
    [who] = [reply.json() for reply in replies if reply.is_success]
    assert (who["user"], who["roles"]) == ("ada", ["run"])
    entries = tenant.audit(user="ada")
    assert [entry["action"] for entry in entries] == ["signed_in", "sign_in_link_created"]
    stored = b"".join(path.read_bytes() for path in server.data_dir.glob("fumehood.db*"))
    assert token.encode() not in stored
    assert token not in server.log + str(entries)


def test_a_link_has_no_more_than_its_key(server, tenant):
    runner = server.new_tenant(roles="run")
    for fields, status, cause in [
        ({"roles": ["approve"]}, 403, "lacks the approve role"),
        ({"roles": []}, 400, "at least one"),
        ({"profiles": []}, 400, "at least one"),
        ({"profiles": ["absent"]}, 400, "absent"),
        ({"user": "a\nb"}, 400, "user must be"),
        ({"expires_in_seconds": 3601}, 400, "from 1 to 3600"),
    ]:
        assert_problem(runner.post("/v1/sign-in-links", json=fields), status, cause)
    approver = signed_in(server, link(tenant, roles=["approve"]))
    assert_problem(approver.try_run("1"), 403, "lacks the run role")
    assert_problem(approver.post("/v1/sign-in-links"), 403, "Use a key")
    limited = signed_in(server, server.create_key("--profile", "strict")["key"])
    assert_problem(limited.try_run("1"), 403, "may not use the profile")


def test_a_link_is_narrowed_to_some_of_its_keys_profiles(server):
    key = server.connect(server.create_key("--profile", "strict,standard")["key"])
    assert_problem(key.post("/v1/sign-in-links", json={"profiles": ["agent"]}), 403, "may not use")
    narrow = signed_in(server, link(key, user="flo", profiles=["strict"]))
    assert narrow.fetch("/v1/sign-in")["profiles"] == ["strict"]
    assert [profile["name"] for profile in narrow.fetch("/v1/profiles")["items"]] == ["strict"]
    assert narrow.run("1", profile="strict")["value"] == 1
    for refused in (narrow.try_run("1"), narrow.post("/v1/sessions", json={})):
        assert_problem(refused, 403, "this sign-in may not use the profile")


def test_a_user_cannot_answer_for_the_applications_function(server, tenant):
    application = server.connect(tenant.key, "gil")
    tool = {"name": "is_allowed", "risk": "read_only"}
    run = application.submit("call_tool('is_allowed')", tools=[tool], profile="agent")
    with application.stream("GET", f"/v1/runs/{run['id']}/events") as stream:
        call = next(event for event in events(stream) if event["event"] == "tool_call")["data"]
    route, answer = f"/v1/runs/{run['id']}/tool-results", {"call_id": call["id"]}
    forged = signed_in(server, tenant.key, "gil").post(route, json=answer | {"value": True})
    assert_problem(forged, 403, "only the application")
    assert application.post(route, json=answer | {"value": False}).status_code == 204
    assert application.result(run)["value"] is False


def test_a_user_enters_no_session_that_the_application_made(server, tenant):
    application, hal = server.connect(tenant.key, "hal"), signed_in(server, tenant.key, "hal")
    theirs, own = Session(application, env={"TOKEN": "a-secret"}), Session(hal)
    for method, route, options in [
        ("POST", "/runs", {"json": RUN}),
        ("POST", "/processes", {"json": {"command": "env"}}),
        ("POST", "/reset", {}),
        ("GET", "/variables", {}),
        ("GET", "/workspace/content?path=a", {}),
        ("PUT", "/workspace/content?path=a", {}),
    ]:
        refused = hal.request(method, theirs.path + route, **options)
        assert_problem(refused, 403, "the application made this session")
    assert [each.created["created_by_user"] for each in (theirs, own)] == [False, True]
    own.ok("1")
    for session in (theirs, own):
        assert session.request("DELETE").status_code == 204


def test_a_user_and_the_application_never_share_a_default_session(server, tenant):
    application, ivy = server.connect(tenant.key, "ivy"), signed_in(server, tenant.key, "ivy")

    def call(client, code):
        function = {"name": "run_python", "arguments": json.dumps({"code": code})}
        where = {"conversation": "c", "profile": "agent"}
        sent = client.post("/v1/tool-calls", params=where, json={"id": "1", "function": function})
        return expect(sent, 200)["content"]

    call(application, "kept = 6 * 7")
    [default] = application.every("/v1/sessions")
    assert "NameError" in call(ivy, "kept")
    assert "42" in call(application, "kept")
    decoy = Session(ivy, profile="agent", conversation="c", labels=default["labels"])
    decoy.ok("planted = 1")
    assert "NameError" in call(application, "planted")
    for session in application.every("/v1/sessions"):
        application.delete(f"/v1/sessions/{session['id']}")


def test_a_bound_sign_in_acts_for_its_user_without_naming_them(server, tenant):
    cy = signed_in(server, tenant.key, "cy")
    upload, run = cy.upload("a.txt", b"a"), cy.run("1")
    assert tenant.fetch(f"/v1/files/{upload['id']}", user="cy") == upload
    assert tenant.fetch(f"/v1/runs/{run['id']}", user="cy") == run
    assert {entry["user"] for entry in cy.audit()} == {"cy"}
    for response in (cy.try_run("1", user="di"), cy.try_upload("a.txt", b"a", user="di")):
        assert_problem(response, 403, "bound to one user")


def test_a_sign_in_ends_when_it_is_left_or_replaced_or_its_user_or_key_is_gone(server, anyone):
    owner = server.new_tenant()
    left, replaced, erased, revoked = (signed_in(server, owner.key, user) for user in "abcd")
    unused = link(owner)
    assert "Max-Age=0" in left.delete("/v1/sign-in").headers["set-cookie"]
    expect(try_sign_in(replaced, owner.key), 200)
    expect(owner.delete("/v1/users/c"), 200)
    for client in (left, replaced, erased):
        assert_problem(client.get("/v1/runs"), 401, "Sign in again")
    assert revoked.get("/v1/runs").is_success
    assert server.invoke("key", "revoke", owner.record["id"]).returncode == 0
    assert_problem(revoked.get("/v1/runs"), 401, "Sign in again")
    assert_problem(try_sign_in(anyone, unused), 401)


def test_the_cookie_neither_opens_a_port_nor_reaches_one(server, tenant):
    session = Session(tenant, profile="agent")
    echo = """
from http.server import *
import threading
class Echo(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200); self.end_headers(); self.wfile.write(bytes(self.headers))
threading.Thread(target=HTTPServer(("127.0.0.1", 8000), Echo).serve_forever).start()
"""
    session.ok(echo)
    browser, path = signed_in(server, tenant.key), f"/v1/sessions/{session.id}/ports/8000/"
    assert_problem(browser.get(path), 401)
    heard = browser.get(path, headers={"Authorization": f"Bearer {tenant.key}"}).text
    assert "localhost:8000" in heard
    assert browser.headers["Cookie"].split("=")[1] not in heard
    tenant.delete(f"/v1/sessions/{session.id}")


def test_the_command_line_makes_a_link(server, tenant):
    narrowed = ["--user", "ed", "--profile", "strict"]
    made = server.invoke("sign-in", "--key", tenant.record["id"], *narrowed)
    assert made.stdout.startswith("http://127.0.0.1:7878/console/#sign-in=")
    who = signed_in(server, token_of(made.stdout.strip())).fetch("/v1/sign-in")
    assert (who["tenant"], who["user"]) == (tenant.record["tenant"], "ed")
    assert who["profiles"] == ["strict"]
    assert "absent" in server.invoke("sign-in", "--profile", "absent").stderr
    assert "fumehood key list" in server.invoke("sign-in", "--key", "cli").stderr


def test_what_a_restart_keeps_and_ends(built_template):
    server = configured_server(
        'profiles.standard.approvals.runs = "always"\nconsole.print_link = true'
    )
    try:
        server.start()
        [url] = re.findall(r"\S+#sign-in=\S+", server.stdout)
        assert url.startswith(server.url)
        assert token_of(url) not in server.log
        tenant = server.new_tenant()
        # The cookie's name has the port, which a restart changes.
        host = {"Host": "box.test"}
        cookies = [
            try_sign_in(server.client, *who, **host).headers["set-cookie"].split(";")[0]
            for who in ([token_of(url)], [tenant.key, "ada"])
        ]
        admin, ada = server.connect(), server.connect()
        for client, cookie in zip((admin, ada), cookies, strict=True):
            client.headers.update(host | {"Cookie": cookie, "Fumehood-Console": "1"})
        assert admin.fetch("/v1/sign-in")["roles"] == ["run", "approve", "administer"]
        waiting = ada.submit("open('output/a.txt', 'w').write('a')")

        server.env |= {
            "FUMEHOOD_ADMIN_KEY": "another-administrators-key",
            "FUMEHOOD_CONSOLE__PRINT_LINK": "false",
            "FUMEHOOD_CONSOLE__SIGN_IN_HOURS": "0.0001",
        }
        server.restart()
        assert server.stdout == f"Listening on {server.url}\n"
        assert_problem(admin.get("/v1/sign-in"), 401)
        request = ada.fetch("/v1/approvals/next")
        decision = {"decision": "approve", "digest": request["digest"]}
        expect(ada.post(f"/v1/approvals/{request['id']}/decision", json=decision), 200)
        [made] = ada.result(waiting)["artifacts"]
        assert ada.fetch(f"/v1/files/{made['id']}")["user"] == "ada"

        brief = signed_in(server, tenant.key)
        wait_until(lambda: brief.get("/v1/sign-in").status_code == 401, "the sign-in expires")
    finally:
        server.close()
