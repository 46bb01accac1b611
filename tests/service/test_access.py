"""Every route, tried by everyone who should not get through."""

from dataclasses import dataclass, field
from types import SimpleNamespace

import pytest

from harness import assert_problem, expect

from .snippets import artifacts, png, write

ROLES = {"run", "approve", "administer"}
# A stranger's answer is 404, or a success that shows nothing of the owner's.
HIDDEN, SEPARATE = "hidden", "separate"


@dataclass
class Route:
    method: str
    path: str
    role: str | None
    stranger: str | None = HIDDEN
    # Which of the owner's things fills the path.
    subject: str = "image"
    request: dict = field(default_factory=dict)

    def __str__(self):
        return f"{self.method} {self.path}"


ROUTES = [
    Route("GET", "/readyz", None, None),
    Route("GET", "/v1/links/{token}", None, None, "token"),
    Route("GET", "/metrics", "administer", SEPARATE),
    Route("POST", "/v1/runs", "run"),
    Route("GET", "/v1/runs", "run", SEPARATE),
    Route("GET", "/v1/runs/{id}", "run", subject="run"),
    Route("GET", "/v1/runs/{id}/events", "run", subject="run"),
    Route("POST", "/v1/runs/{id}/cancel", "run", subject="run"),
    Route("POST", "/v1/files", "run", SEPARATE, request={"files": {"file": ("a.txt", b"a")}}),
    Route("GET", "/v1/files", "run", SEPARATE),
    Route("GET", "/v1/files/{id}", "run"),
    Route("DELETE", "/v1/files/{id}", "run"),
    Route("GET", "/v1/files/{id}/content", "run"),
    Route("GET", "/v1/files/{id}/thumbnail", "run"),
    Route("POST", "/v1/files/{id}/accept", "run"),
    Route("POST", "/v1/files/{id}/links", "run"),
    Route("GET", "/v1/held-files", "approve", SEPARATE),
    Route("GET", "/v1/files/{id}/review", "approve", subject="held"),
    Route("POST", "/v1/files/{id}/release", "approve", subject="held"),
    Route("GET", "/v1/audit", "administer", SEPARATE),
    Route("GET", "/v1/audit/export", "administer", SEPARATE),
    Route("DELETE", "/v1/users/{user}", "administer", SEPARATE, "user"),
]
TAKE_NO_USER = {"/readyz", "/metrics", "/v1/links/{token}", "/v1/users/{user}"}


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


def test_the_table_has_every_route(anyone):
    paths = anyone.fetch("/openapi.json")["paths"]
    documented = {
        (method.upper(), path, "security" not in operation)
        for path, operations in paths.items()
        for method, operation in operations.items()
    }
    assert {(route.method, route.path, bool(route.role)) for route in ROUTES} == documented


@pytest.mark.parametrize("route", ROUTES, ids=str)
def test_every_route_with_every_wrong_caller(route, keys, alice, anyone):
    things = make_things(alice)

    def attempt(key, user="alice"):
        path = route.path.format(**dict.fromkeys(["id", "token", "user"], things[route.subject]))
        request = dict(route.request)
        if str(route) == "POST /v1/runs":
            request["json"] = {"code": "1", "input_files": [things["image"]]}
        if user and route.path not in TAKE_NO_USER:
            request["params"] = {"user": user}
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        return anyone.request(route.method, path, headers=headers, **request)

    if route.role is None:
        callers = (None, keys.revoked, keys.foreign)
        assert [attempt(key).status_code for key in callers] == [200] * 3
        return

    def state():
        return [alice.every(path) for path in ("/v1/files", "/v1/runs", "/v1/audit")]

    before = state()
    for key in (None, keys.revoked):
        assert_problem(attempt(key), 401, code="unauthorized")
        assert attempt(key).headers["www-authenticate"] == "Bearer"
    assert_problem(attempt(keys.lacking[route.role]), 403, route.role, "forbidden")

    strangers = [(keys.foreign, "alice"), (keys.foreign, None)]
    if route.path not in TAKE_NO_USER:
        strangers.append((keys.owner, "bob"))
    if route.role == "run":
        strangers.append((keys.owner, None))
    for key, user in strangers:
        response = attempt(key, user)
        if route.stranger == HIDDEN:
            assert_problem(response, 404, code="not_found")
        else:
            assert response.is_success, response.text
            assert not any(things[name] in response.text for name in ("run", "image", "held"))
    assert state() == before

    # The refusals were about the caller, since the same request works for the right one.
    # The other roles act for the whole tenant, so they need name no user.
    response = attempt(keys.only[route.role], "alice" if route.role == "run" else None)
    assert response.is_success, response.text
    if route.method == "GET" and route.stranger == SEPARATE and route.path != "/metrics":
        assert things["run"] in response.text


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
