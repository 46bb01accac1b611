"""Every route, tried by everyone who should not get through."""

import secrets
from dataclasses import dataclass, field
from types import SimpleNamespace

import httpx
import pytest

from harness import assert_problem, expect
from harness.events import events
from harness.session import Session
from harness.sign_in import cookie_of

from .snippets import artifacts, png, write

ROLES = {"run", "approve", "administer"}
# A stranger's answer is 404, or a success that shows nothing of the owner's.
HIDDEN, SEPARATE = "hidden", "separate"


@dataclass
class Route:
    method: str
    path: str
    # Several are given as a tuple, if any one of them is enough.
    role: str | tuple | None
    stranger: str | None = HIDDEN
    # Which of the owner's things fills the path.
    subject: str = "image"
    request: dict = field(default_factory=dict)

    def __str__(self):
        return f"{self.method} {self.path}"


def in_session(method, route="", **request):
    return Route(method, "/v1/sessions/{id}" + route, "run", subject="session", request=request)


FUNCTION = {"definition": {}, "background": True}
A_FILE = {"path": "a.txt"}
A_MODELS_CALL = {"type": "tool_use", "id": "1", "name": "run_python", "input": {"code": "1"}}
# Never called.
A_TOOL = {"http": {"url": "http://127.0.0.1:1/"}}
# The OpenAPI document leaves these out, since the code decides what they take and give.
PROXIED = [
    in_session("GET", "/ports/8000"),
    in_session("GET", "/ports/8000/"),
    in_session("GET", "/ports/8000/a.txt"),
]
ROUTES = [
    Route("GET", "/livez", None, None),
    Route("GET", "/readyz", None, None),
    Route("GET", "/v1/links/{token}", None, None, "token"),
    Route("GET", "/metrics", "administer", SEPARATE),
    Route("GET", "/v1/doctor", "administer", SEPARATE),
    Route("POST", "/v1/sign-in", tuple(ROLES), SEPARATE),
    Route("GET", "/v1/sign-in", tuple(ROLES), SEPARATE),
    Route("DELETE", "/v1/sign-in", tuple(ROLES), SEPARATE),
    Route("POST", "/v1/sign-in-links", tuple(ROLES), SEPARATE),
    Route("GET", "/v1/activity/runs", ("run", "administer"), SEPARATE),
    Route("GET", "/v1/activity/sessions", ("run", "administer"), SEPARATE, "session"),
    Route("DELETE", "/v1/activity/sessions/{id}", ("run", "administer"), subject="session"),
    Route("POST", "/v1/runs", "run"),
    Route("GET", "/v1/runs", "run", SEPARATE),
    Route("GET", "/v1/runs/{id}", "run", subject="run"),
    Route("GET", "/v1/runs/{id}/events", "run", subject="run"),
    Route("POST", "/v1/runs/{id}/cancel", "run", subject="run"),
    Route("POST", "/v1/check", "run", SEPARATE, request={"json": {"code": "1"}}),
    Route("POST", "/v1/files", "run", SEPARATE, request={"files": {"file": ("a.txt", b"a")}}),
    Route("GET", "/v1/files", "run", SEPARATE),
    Route("GET", "/v1/files/{id}", "run"),
    Route("DELETE", "/v1/files/{id}", "run"),
    Route("GET", "/v1/files/{id}/content", "run"),
    Route("GET", "/v1/files/{id}/original", "run"),
    Route("GET", "/v1/files/{id}/thumbnail", "run"),
    Route("POST", "/v1/files/{id}/accept", "run"),
    Route("POST", "/v1/files/{id}/inspection", "run", subject="table"),
    Route("POST", "/v1/files/{id}/links", "run"),
    Route("GET", "/v1/held-files", "approve", SEPARATE),
    Route("GET", "/v1/files/{id}/review", "approve", subject="held"),
    Route("POST", "/v1/files/{id}/release", "approve", subject="held"),
    Route("GET", "/v1/templates", tuple(ROLES), SEPARATE, "template"),
    Route("GET", "/v1/analyst", "run", SEPARATE),
    Route("POST", "/v1/analyses", "run", subject="analysis"),
    Route("GET", "/v1/analyses", "run", SEPARATE, "analysis"),
    Route("GET", "/v1/analyses/{id}", "run", subject="analysis"),
    Route("DELETE", "/v1/analyses/{id}", "run", subject="analysis"),
    Route("GET", "/v1/analyses/{id}/events", "run", subject="analysis"),
    Route("GET", "/v1/analyses/{id}/transcript", "run", subject="analysis"),
    Route("POST", "/v1/analyses/{id}/cancel", "run", subject="analysis"),
    Route("GET", "/v1/profiles", tuple(ROLES), SEPARATE, "profile"),
    Route("GET", "/v1/profiles/{name}", tuple(ROLES), SEPARATE, "profile"),
    Route("GET", "/v1/approvals", "approve", SEPARATE, "approval"),
    Route("GET", "/v1/approvals/next", "approve", SEPARATE, "approval"),
    Route("GET", "/v1/approvals/{id}", ("approve", "run"), subject="approval"),
    Route("POST", "/v1/approvals/{id}/decision", "approve", subject="approval"),
    Route("GET", "/v1/remembered-approvals", "approve", SEPARATE, "remembered"),
    Route("DELETE", "/v1/remembered-approvals/{id}", "approve", subject="remembered"),
    Route("POST", "/v1/runs/{id}/tool-results", "run", subject="calling"),
    Route("POST", "/v1/host-tools/{name}/calls", "run", SEPARATE, "function", {"json": FUNCTION}),
    Route("GET", "/v1/audit", "administer", SEPARATE),
    Route("GET", "/v1/audit/export", "administer", SEPARATE),
    Route("DELETE", "/v1/users/{user}", "administer", SEPARATE, "user"),
    Route("POST", "/v1/sessions", "run"),
    Route("GET", "/v1/sessions", "run", SEPARATE, "session"),
    in_session("GET"),
    in_session("DELETE"),
    in_session("POST", "/extend", json={"lifetime_seconds": 100_000}),
    in_session("POST", "/pause"),
    in_session("POST", "/resume"),
    in_session("POST", "/reset"),
    in_session("POST", "/runs", json={"code": "true", "language": "bash"}),
    in_session("POST", "/inputs", json={"input_files": []}),
    in_session("POST", "/contexts"),
    in_session("DELETE", "/contexts/{context}"),
    in_session("POST", "/contexts/{context}/reset"),
    in_session("GET", "/variables"),
    in_session("POST", "/packages", json={"pip": ["numpy"]}),
    in_session("GET", "/packages"),
    in_session("POST", "/processes", json={"command": "true"}),
    in_session("GET", "/processes"),
    in_session("GET", "/processes/{process}"),
    in_session("GET", "/processes/{process}/events"),
    in_session("POST", "/processes/{process}/stdin", content=b"a"),
    in_session("POST", "/processes/{process}/signal"),
    in_session("POST", "/processes/{process}/resize", json={"rows": 1, "columns": 1}),
    in_session("GET", "/workspace"),
    in_session("DELETE", "/workspace", params=A_FILE),
    in_session("GET", "/workspace/stat", params=A_FILE),
    in_session("GET", "/workspace/content", params=A_FILE),
    in_session("PUT", "/workspace/content", params=A_FILE, content=b"new"),
    in_session("PUT", "/workspace/folder", params={"path": "new"}),
    in_session("POST", "/workspace/move", json={"from": "a.txt", "to": "b.txt"}),
    in_session("GET", "/workspace/events"),
    Route("GET", "/v1/named-volumes", "run", SEPARATE, "volume"),
    Route("PUT", "/v1/named-volumes/{name}", "run", SEPARATE, "volume"),
    Route("DELETE", "/v1/named-volumes/{name}", "run", subject="volume"),
    Route("GET", "/v1/tools", "run", SEPARATE, "tool"),
    Route("POST", "/v1/tools", "run", SEPARATE),
    Route("POST", "/v1/tool-calls", "run", SEPARATE, request={"json": A_MODELS_CALL}),
    Route("GET", "/v1/host-tools", ("run", "administer"), SEPARATE, "tool"),
    Route("PUT", "/v1/host-tools/{name}", "administer", SEPARATE, "tool", {"json": A_TOOL}),
    Route("GET", "/v1/host-tools/{name}", ("run", "administer"), subject="tool"),
    Route("DELETE", "/v1/host-tools/{name}", "administer", subject="tool"),
]
PARTS_OF_A_SESSION = ["processes", "workspace"]
TAKE_NO_USER = {
    "/v1/profiles",
    "/v1/profiles/{name}",
    "/v1/templates",
    "/livez",
    "/readyz",
    "/metrics",
    "/v1/links/{token}",
    "/v1/users/{user}",
}
TAKE_NO_USER |= {"/v1/host-tools", "/v1/host-tools/{name}"}
SHOW_NOBODYS_THINGS = {"/metrics", "/v1/doctor", "/v1/sign-in", "/v1/analyst"}
TAKE_NO_USER |= SHOW_NOBODYS_THINGS
# A sign-in counts for nothing on the first, and a bound one is refused on the second.
NEED_A_KEY = {"POST /v1/sign-in", *map(str, PROXIED)}
CLOSED_TO_ONE_USER = {
    "GET /metrics",
    "GET /v1/doctor",
    "DELETE /v1/users/{user}",
    "PUT /v1/host-tools/{name}",
    "DELETE /v1/host-tools/{name}",
    "POST /v1/sign-in-links",
    "POST /v1/runs/{id}/tool-results",
}


@pytest.fixture(scope="module")
def keys(server):
    def create(roles, tenant="access"):
        return server.create_key("--tenant", tenant, "--role", ",".join(roles))

    revoked = create(ROLES)
    assert server.connect(revoked["key"]).get("/v1/runs").status_code == 200
    assert server.invoke("key", "revoke", revoked["id"]).returncode == 0
    return SimpleNamespace(
        owner=create(ROLES)["key"],
        revoked=revoked["key"],
        foreign=create(ROLES, "access-other")["key"],
        only={role: create([role])["key"] for role in ROLES},
        lacking={role: create(ROLES - {role})["key"] for role in ROLES},
    )


@pytest.fixture(scope="module")
def alice(server, keys):
    return server.connect(keys.owner, "alice")


@pytest.fixture(scope="module")
def anyone(server):
    return server.connect()


def make_things(owner):
    result = owner.run(write({"dot.png": png(), "tool.sh": "ls"}))
    image, held = (artifacts(result)[name]["id"] for name in ("dot.png", "tool.sh"))
    token = expect(owner.post(f"/v1/files/{image}/links"), 201)["url"].rsplit("/", 1)[1]
    return {"run": result["id"], "image": image, "held": held, "token": token, "user": "alice"}


def make_session(owner, has_port):
    session = Session(owner, profile="agent")
    session.write("a.txt", b"a")
    if has_port:
        body = {"command": "python -u -m http.server -b 127.0.0.1 8000", "stream": True}
        with session.stream("POST", "/processes", json=body) as response:
            next(event for event in events(response) if event["event"] == "stdout")
    return session


def make_call(owner, is_approved):
    """A call that awaits a decision or else, with that remembered, its answer."""
    body = FUNCTION | {"conversation": secrets.token_hex(6)}
    run = expect(owner.post("/v1/host-tools/send/calls", json=body), 202)
    approval = owner.fetch(f"/v1/approvals/{run['approval_id']}")
    made = {"calling": run["id"], "approval": approval["id"], "digest": approval["digest"]}
    if is_approved:
        decision = {"decision": "always", "digest": approval["digest"]}
        expect(owner.post(f"/v1/approvals/{approval['id']}/decision", json=decision), 200)
        made["remembered"] = owner.fetch("/v1/remembered-approvals")["items"][0]["id"]
        with owner.stream("GET", f"/v1/runs/{run['id']}/events") as response:
            call = next(event for event in events(response) if event["event"] == "tool_call")
        made["call"] = call["data"]["id"]
    return made


@pytest.fixture
def things(route, alice):
    """What the owner has, by the names that the table uses."""
    made = make_things(alice)
    if route.subject == "volume":
        made["name"] = secrets.token_hex(6)
        made["volume"] = expect(alice.put(f"/v1/named-volumes/{made['name']}"), 201)["id"]
    if route.subject == "tool":
        made["tool"] = made["name"] = secrets.token_hex(6)
        expect(alice.put(f"/v1/host-tools/{made['name']}", json=A_TOOL), 201)
    if route.subject == "session":
        session = make_session(alice, route in PROXIED)
        made["session"] = session.id
        made["context"] = session.post("/contexts")["id"]
        made["process"] = session.command("cat", pty={"rows": 24, "columns": 80})["id"]
    if route.subject in ("approval", "remembered", "calling"):
        made |= make_call(alice, route.subject != "approval")
    if route.subject == "table":
        made["table"] = alice.upload("a.csv", b"a\n1\n")["id"]
    if route.subject == "template":
        made["template"] = "default"
    if route.subject == "analysis":
        question = {"question": "Why?", "files": [made["image"]]}
        made["analysis"] = expect(alice.post("/v1/analyses", json=question), 200)["id"]
    if route.subject in ("profile", "function"):
        made["name"] = made[route.subject] = "strict"
    yield made
    for status in ("awaiting_approval", "running"):
        for run in alice.every("/v1/runs", status=status):
            alice.cancel(run)
    for info in alice.every("/v1/sessions"):
        alice.delete(f"/v1/sessions/{info['id']}")


def test_the_table_has_every_route(anyone):
    paths = anyone.fetch("/openapi.json")["paths"]
    documented = {
        (method.upper(), path, "security" not in operation)
        for path, operations in paths.items()
        for method, operation in operations.items()
    }
    assert {(route.method, route.path, bool(route.role)) for route in ROUTES} == documented


@pytest.mark.parametrize("route", ROUTES + PROXIED, ids=str)
def test_every_route_with_every_wrong_caller(route, things, keys, alice, anyone):
    def attempt(key, user="alice", headers=None):
        path = route.path.format(**things, id=things[route.subject])
        request = dict(route.request)
        if str(route) == "POST /v1/runs":
            request["json"] = {"code": "1", "input_files": [things["image"]]}
        if str(route) == "POST /v1/sessions":
            request["json"] = {"input_files": [things["image"]]}
        if route.path.endswith("/decision"):
            request["json"] = {"decision": "deny", "digest": things["digest"]}
        if str(route) == "POST /v1/analyses":
            request["json"] = {"question": "Why?", "files": [things["image"]]}
        if route.subject == "calling":
            request["json"] = {"call_id": things["call"], "value": 1}
        headers = {"Authorization": f"Bearer {key}"} if key else dict(headers or {})
        anyone.cookies.clear()
        if user and route in PROXIED:
            headers["Fumehood-User"] = user
        elif user and route.path not in TAKE_NO_USER:
            request["params"] = request.get("params", {}) | {"user": user}
        with anyone.stream(route.method, path, headers=headers, **request) as response:
            # Some streams never end.
            if response.headers.get("content-type") == "text/event-stream":
                return httpx.Response(response.status_code)
            response.read()
            return response

    if route.role is None:
        callers = (None, keys.revoked, keys.foreign)
        assert [attempt(key).status_code for key in callers] == [200] * 3
        return

    def state():
        paged = ["/v1/files", "/v1/runs", "/v1/sessions", "/v1/audit", "/v1/approvals"]
        paged += ["/v1/analyses"]
        whole = ["/v1/named-volumes", "/v1/host-tools"]
        if "session" in things:
            whole += [f"/v1/sessions/{things['session']}/{part}" for part in PARTS_OF_A_SESSION]
        return [*map(alice.every, paged), *map(alice.fetch, whole)]

    before = state()
    for key in (None, keys.revoked):
        assert_problem(attempt(key), 401, code="unauthorized")
        assert attempt(key).headers["www-authenticate"] == "Bearer"
    roles = route.role if isinstance(route.role, tuple) else (route.role,)
    if len(roles) == 1:
        assert_problem(attempt(keys.lacking[route.role]), 403, route.role, "forbidden")
    elif neither := ROLES.difference(roles):
        assert_problem(attempt(keys.only[neither.pop()]), 403, "role", "forbidden")

    strangers = [(keys.foreign, "alice"), (keys.foreign, None)]
    if route.path not in TAKE_NO_USER:
        strangers.append((keys.owner, "bob"))
    if route.role == "run" and route.path not in TAKE_NO_USER:
        strangers.append((keys.owner, None))

    def assert_kept_out(response):
        if route.stranger == HIDDEN:
            assert_problem(response, 404, code="not_found")
        else:
            assert response.is_success, response.text
            private = things.keys() & {
                "run",
                "image",
                "held",
                "session",
                "volume",
                "approval",
                "analysis",
            }
            assert not any(things[name] in response.text for name in private)

    for key, user in strangers:
        assert_kept_out(attempt(key, user))

    # A browser that is signed in with every role, but bound to another user.
    bob = {"Cookie": cookie_of(anyone, keys.owner, "bob"), "Fumehood-Console": "1"}
    if str(route) in NEED_A_KEY:
        assert_problem(attempt(None, headers=bob), 401)
    elif str(route) in CLOSED_TO_ONE_USER:
        assert_problem(attempt(None, None, bob), 403, "sign-in", "forbidden")
    else:
        foreign_page = bob | {"Sec-Fetch-Site": "same-site"}
        assert_problem(attempt(None, None, foreign_page), 403, code="cross_site_request")
        if route.path not in TAKE_NO_USER:
            assert_problem(attempt(None, "alice", bob), 403, "bound to one user")
        if str(route) != "GET /v1/host-tools/{name}":
            assert_kept_out(attempt(None, None, bob))
    assert state() == before

    # The refusals were about the caller, since the same request works for the right one.
    # The other roles act for the whole tenant, so they need name no user.
    for role in roles[:1] if route.method == "DELETE" else roles:
        response = attempt(keys.only[role], "alice" if role == "run" else None)
        assert response.is_success, response.text
    if (
        route.method == "GET"
        and route.stranger == SEPARATE
        and route.path not in SHOW_NOBODYS_THINGS
    ):
        assert things["run" if route.subject == "image" else route.subject] in response.text


def test_another_owners_id_looks_like_one_that_never_was(server, keys, alice):
    real, absent = alice.upload("a.txt", b"a")["id"], "file_" + "0" * 24
    bob = server.connect(keys.owner, "bob")
    assert bob.get(f"/v1/files/{real}").text.replace(real, absent) == (
        bob.get(f"/v1/files/{absent}").text
    )


def test_a_user_cannot_see_what_was_made_without_one(server, keys, alice):
    upload = server.connect(keys.owner).upload("a.txt", b"a")
    assert_problem(alice.get(f"/v1/files/{upload['id']}"), 404)


def test_a_user_may_be_named_in_the_body_but_not_twice(server, keys, alice):
    plain = server.connect(keys.owner)
    upload = plain.upload("a.txt", b"a", user="alice")
    result = plain.run("1", user="alice", input_files=[upload["id"]])
    assert alice.result(result) == result
    assert_problem(alice.try_run("1", user="bob"), 400, "different users")
    assert_problem(alice.try_upload("a.txt", b"a", user="bob"), 400, "different users")
    for user in ("", "a" * 257, "line\nbreak"):
        assert_problem(plain.try_run("1", user=user), 400, "user must be")
