"""One call erases a user's data."""

import json
import random
import signal
import socket
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPResponse
from urllib.parse import urlsplit

import pytest

from harness import assert_problem, data_folder, expect, processes, wait_until
from harness.model import HANG, Model
from harness.session import Session

from .snippets import Gate, png, write

USER = "canary-user/张三"
ADDRESS = "/v1/users/canary-user%2F张三"


def test_nothing_of_an_erased_user_remains_in_the_data_folder(serve):
    server = serve(concurrency={"user": 1}, log={"level": "debug"})
    user, gate = server.connect(server.key, USER), Gate()
    upload = user.upload("canary-name.txt", b"canary-content" * 5000, conversation="canary-talk")
    files = {"canary.csv": "canary-column\n1\n", "canary.sh": "canary", "canary.png": png()}
    result = user.run(
        f"{write(files)}print('canary-output' * 5000)\nraise ValueError('canary-error')",
        input_files=[upload["id"]],
        conversation="canary-talk",
        env={"canary_variable": "1"},
        headers={"Idempotency-Key": "canary-key"},
    )
    user.post(f"/v1/files/{upload['id']}/accept")
    link = expect(user.post(f"/v1/files/{upload['id']}/links"), 201)
    user.submit(write({"canary-late.txt": "canary"}) + gate.code, input_files=[upload["id"]])
    user.submit("'canary-queued'")
    process = gate.reached()
    assert data_folder.files_holding(server.data_dir, "canary")

    erased = expect(server.client.delete(ADDRESS), 200)

    assert data_folder.files_holding(server.data_dir, "canary") == []
    # One entry is the request to release the held file.
    counted = {"files": 5, "runs": 3, "audit_entries": 6}
    assert erased == counted | {"sessions": 0, "volumes": 0, "analyses": 0}
    assert data_folder.blobs(server.data_dir) == set()
    assert "canary" not in server.log
    processes.wait_until_gone([process])
    assert user.every("/v1/files") == user.every("/v1/runs") == user.audit() == []
    assert_problem(user.get(f"/v1/runs/{result['id']}"), 404)
    assert_problem(server.connect().get(link["url"]), 404)
    newest, *stripped = server.client.audit()
    assert (newest["action"], newest["user"]) == ("user_erased", None)
    assert [(e["erased"], e["user"], e["code"]) for e in stripped] == [(True, None, None)] * 6


def leaves_a_stray_copy(path, rng):
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.executescript("""
            PRAGMA secure_delete = ON; BEGIN; DROP TABLE IF EXISTS t;
            CREATE TABLE t (id PRIMARY KEY, user, text); CREATE INDEX i ON t (user, id)
        """)
        for user in rng.choices(["canary", "other"], k=3000):
            row = rng.randbytes(8).hex(), user, user * rng.randint(1, 60)
            database.execute("INSERT INTO t VALUES (?, ?, ?)", row)
        database.execute("UPDATE t SET user = NULL, text = '' WHERE user = 'canary'")
        database.execute("COMMIT")
    return b"canary" in path.read_bytes()


@data_folder.only_in_a_folder
def test_erasure_overwrites_the_copies_that_sqlite_left_of_moved_rows(serve):
    server, rng = serve(), random.Random(5)
    assert server.stop() == 0
    assert any(leaves_a_stray_copy(server.data_dir / "fumehood.db", rng) for _ in range(50))
    rows = data_folder.query(server.data_dir, "SELECT * FROM t")

    expect(server.start().client.delete(ADDRESS), 200)

    assert data_folder.files_holding(server.data_dir, "canary") == []
    assert data_folder.query(server.data_dir, "PRAGMA integrity_check") == [("ok",)]
    assert data_folder.query(server.data_dir, "SELECT * FROM t") == rows


def test_erasure_touches_no_other_owner(server, tenant):
    others = [tenant, server.connect(tenant.key, "bob")]
    others.append(server.connect(server.new_tenant().key, "alice"))
    results = [other.run(write({"a.txt": "a"})) for other in others]
    tenant.run("1", user="alice")

    assert expect(tenant.delete("/v1/users/alice"), 200)["runs"] == 1
    assert set(expect(tenant.delete("/v1/users/alice"), 200).values()) == {0}
    for other, result in zip(others, results, strict=True):
        assert other.result(result) == result
        assert other.download(result["artifacts"][0]["id"]) == b"a"
        assert other.audit_of(result)["code"]


@contextmanager
def under_way(client, method, path, head, tail, **options):
    """Sends `head` before the block and `tail` after it. The future has the reply."""
    may_end = threading.Event()

    def body():
        yield head
        may_end.wait()
        yield tail

    with ThreadPoolExecutor(1) as pool:
        try:
            yield pool.submit(client.request, method, path, content=body(), **options)
        finally:
            may_end.set()


def assert_nothing_remains(server):
    assert data_folder.files_holding(server.data_dir, "canary") == []
    assert data_folder.blobs(server.data_dir) == set()


@pytest.fixture
def pair(serve):
    """Two processes with the same records."""
    with closing(Model()) as model:
        first = serve(model_name="m", model_url=model.url)
        first.model = model
        second = serve(data_dir=first.data_dir, admin_key=first.key)
        yield first, second
        assert second.stop() == 0


def test_uploads_under_way_are_refused_whichever_process_erases(pair):
    server = pair[0]
    part = '--b\r\nContent-Disposition: form-data; name="{}\r\n\r\n'
    head = part.format('file"; filename="canary.txt"').encode() + b"canary" * 100_000
    # The user is named only after the erasure.
    tail = ("\r\n" + part.format('user"') + f"{USER}\r\n--b--\r\n").encode()
    form = {"Content-Type": "multipart/form-data; boundary=b"}
    for eraser in pair:
        with under_way(
            server.connect(server.key), "POST", "/v1/files", head, tail, headers=form
        ) as upload:
            wait_until(lambda: data_folder.scratch_files(server.data_dir), "it has begun")
            expect(eraser.client.delete(ADDRESS), 200)
        assert_problem(upload.result(), 409, "was erased")
        assert_nothing_remains(server)
    user = server.connect(server.key, USER)
    assert user.download(user.upload("later.txt", b"later")["id"]) == b"later"


def test_no_request_that_began_before_an_erasure_stores_anything_after_it(pair):
    server, eraser = pair
    bodies = {
        "/v1/runs": {"code": "'canary'"},
        "/v1/sessions": {"conversation": "canary"},
        "/v1/sign-in-links": {},
    }
    with ExitStack() as stack:
        replies = [
            stack.enter_context(begun(server, path, body | {"user": USER}))
            for path, body in bodies.items()
        ]
        expect(eraser.client.delete(ADDRESS), 200)
    assert [reply.status for reply in replies] == [409] * len(bodies)
    assert_nothing_remains(server)
    assert server.run("1", user=USER)["status"] == "success"


@contextmanager
def begun(server, path, body):
    """Sends the body after the block. The server asks for it once it has checked the key."""
    content, address = json.dumps(body).encode(), urlsplit(server.url)
    with socket.create_connection((address.hostname, address.port)) as connection:
        connection.sendall(
            f"POST {path} HTTP/1.1\r\nHost: {address.netloc}\r\nExpect: 100-continue\r\n"
            f"Authorization: Bearer {server.key}\r\nContent-Type: application/json\r\n"
            f"Content-Length: {len(content)}\r\n\r\n".encode()
        )
        assert connection.recv(100).startswith(b"HTTP/1.1 100")
        with HTTPResponse(connection) as reply:
            yield reply
            connection.sendall(content)
            reply.begin()


def test_what_another_process_has_under_way_has_ended_when_the_erasure_returns(pair):
    server, eraser = pair
    user, gates = server.connect(server.key, USER), [Gate(), Gate()]
    expect(user.put("/v1/named-volumes/canary"), 201)
    session = Session(user, profile="agent", volumes=[{"name": "canary"}])
    session.shell("echo canary > canary/a")
    session.post("/runs", code=gates[0].code, background=True)
    run = user.submit(write({"canary.txt": "canary"}) + gates[1].code)
    server.model.will_say(HANG)
    table = user.upload("canary.csv", b"canary,n\na,1\n")
    question = {"question": "canary?", "files": [table["id"]], "background": True}
    analysis = expect(user.post("/v1/analyses", json=question), 202)
    wait_until(lambda: server.model.requests, "the model is asked")
    running = [gate.reached() for gate in gates]
    other = Session(server.connect(server.key, "bob"))
    other.ok("kept = 1")

    path, content = f"{session.path}/workspace/content", b"canary" * 100_000
    with under_way(user, "PUT", path, content, b"canary", params={"path": "b"}) as written:
        wait_until(lambda: list(server.data_dir.rglob(".upload-*")), "the write has begun")
        erased = expect(eraser.client.delete(ADDRESS), 200)
        assert not any(map(processes.is_alive, running))

    assert (erased["sessions"], erased["volumes"], erased["analyses"]) == (1, 1, 1)
    assert_problem(written.result(), 409, "was erased")
    for gone in (session.path, f"/v1/runs/{run['id']}", f"/v1/analyses/{analysis['id']}"):
        assert_problem(user.get(gone), 404)
    assert_nothing_remains(server)
    assert other.value("kept") == 1


def test_an_erasure_waits_for_a_process_that_is_stalled(pair):
    server, eraser = pair
    session = Session(server.connect(server.key, USER))
    server.process.send_signal(signal.SIGSTOP)
    with ThreadPoolExecutor(1) as pool:
        try:
            erasure = pool.submit(eraser.client.delete, ADDRESS)
            sessions = "SELECT id FROM sessions"
            wait_until(lambda: not data_folder.query(server.data_dir, sessions), "its record goes")
            assert not erasure.done()
        finally:
            server.process.send_signal(signal.SIGCONT)
    assert expect(erasure.result(), 200)["sessions"] == 1
    assert_problem(session.request("GET"), 404)


def test_erasures_that_race_with_a_busy_user_leave_nothing_half_stored(pair):
    server, eraser = pair
    user, is_over = server.connect(server.key, USER), threading.Event()
    requests = [
        lambda: user.try_upload("canary.txt", b"canary"),
        lambda: user.try_run(write({"canary.txt": "canary"})),
        lambda: user.put("/v1/named-volumes/canary"),
        lambda: user.post("/v1/sessions", json={"conversation": "canary"}),
    ]

    def repeat(request):
        statuses = set()
        while not is_over.is_set():
            statuses.add(request().status_code)
        return statuses

    with ThreadPoolExecutor(len(requests)) as pool:
        seen = pool.map(repeat, requests)
        try:
            for _ in range(4):
                wait_until(lambda: user.every("/v1/runs"), "the user has a run")
                expect(eraser.client.delete(ADDRESS), 200)
        finally:
            is_over.set()
    assert 500 not in set().union(*seen), server.log
    expect(eraser.client.delete(ADDRESS), 200)
    assert_nothing_remains(server)
