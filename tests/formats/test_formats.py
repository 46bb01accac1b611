"""What each earlier format holds opens whole, and is encrypted on the way."""

import json
import subprocess
from contextlib import ExitStack, closing
from hashlib import sha256
from types import SimpleNamespace

import pytest

from analyst.desk import ANSWER, TOTALS, Desk
from harness import Server, assert_problem, data_folder, expect, sign_in
from harness.agent import Agent
from harness.application import Application
from harness.model import Model
from harness.shared_storage import SharedStorage
from service.snippets import ids

from .layout import CHAT, FIXTURES, SECRET, TOOL_ADDRESSES, USER, with_packages

pytestmark = data_folder.only_in_a_folder

ARCHIVES = sorted(str(path.relative_to(FIXTURES)) for path in FIXTURES.glob("*/*.tar.xz"))
# An earlier link names no key, so it could not end when its key is revoked.
FIRST_WITH_KEYED_LINKS = 7
USE_SESSION = """
import os, alpha
files = [open(name).read() for name in ("link", "kept/a.txt", "表.csv")]
[started, os.environ["SECRET"][::-1], *files]
"""


def load_shared(folder, storage):
    storage.postgres.client(
        "psql", storage.name, "-Xq", "-v", "ON_ERROR_STOP=1", "-f", folder / "database.sql"
    )
    for path, content in data_folder.contents(folder / "objects").items():
        name = path.relative_to(folder / "objects")
        storage.bucket.files.put(f"/{storage.name}/{name}", content=content).raise_for_status()


@pytest.fixture(scope="module", params=ARCHIVES)
def old(request, built_template, tmp_path_factory):
    """A server of this release on the fixture. `stored` is what the old release said of it."""
    number, kind = request.param.removesuffix(".tar.xz").split("/")
    folder = tmp_path_factory.mktemp("format")
    subprocess.run(["tar", "-xpf", FIXTURES / request.param], cwd=folder, check=True)
    stored = json.loads((folder / "expected.json").read_text())
    with ExitStack() as stack:
        application = stack.enter_context(closing(Application(address=TOOL_ADDRESSES[kind])))
        model = stack.enter_context(closing(Model()))
        settings = with_packages(tmp_path_factory.mktemp("wheels"))
        settings |= {"model_name": "scripted", "model_url": model.url}
        if kind == "shared":
            storage = stack.enter_context(closing(SharedStorage()))
            load_shared(folder, storage)
            settings |= storage.settings()
            settings["storage"]["encryption_key"] = stored["encryption_key"]
        else:
            storage, settings["data_dir"] = None, folder / "data"
        server = stack.enter_context(closing(Server(settings))).start()
        agent = Agent(server, application, stored["key"], USER)
        yield SimpleNamespace(
            format=int(number),
            server=server,
            agent=agent,
            client=agent.client,
            model=model,
            stored=stored,
            # Before any test changes something.
            replies={path: agent.client.fetch(path) for path in stored["replies"]},
            records=records_on_disk(folder / "data", storage),
        )


def records_on_disk(data_dir, storage):
    if storage:
        storage.execute("CHECKPOINT")
        [(oid,)] = storage.query("SELECT oid FROM pg_database WHERE datname = current_database()")
        data_dir = storage.postgres.home / f"data/base/{oid}"
    return b"".join(data_folder.contents(data_dir).values())


def known_part(new, old):
    """`new` without the fields that later releases have added."""
    if isinstance(new, dict) and isinstance(old, dict):
        return {name: known_part(new[name], old[name]) for name in new if name in old}
    if isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
        return list(map(known_part, new, old))
    return new


def test_every_record_reads_as_it_did(old):
    for path, reply in old.stored["replies"].items():
        assert reply.get("items", True), path
        assert known_part(old.replies[path], reply) == reply, path


def test_no_secret_is_left_in_plain_text(old):
    assert USER.encode() in old.records
    assert SECRET.encode() not in old.records
    assert b"PRIVATE KEY" not in old.records


def test_every_file_and_the_signed_link_give_the_same_bytes(old):
    link, downloads = old.stored["link"], old.stored["downloads"]
    for path, digest in downloads.items():
        assert sha256(old.client.get(path).content).hexdigest() == digest, path
    linked = old.server.connect().get(link["path"])
    if old.format < FIRST_WITH_KEYED_LINKS:
        assert_problem(linked, 404, "Ask the application for a new one")
        renewed = expect(old.client.post(f"/v1/files/{link['file']}/links"), 201)
        linked = old.server.connect().get(renewed["url"])
    assert linked.content == old.client.download(link["file"])
    assert linked.content.decode() == "\ufeffname,note\n'@zhang,'=1+1\n张三,ok\n"


def test_keys_and_sign_ins_hold(old):
    stranger = old.server.connect()
    assert_problem(old.server.connect(old.stored["revoked_key"]).get("/v1/files"), 401)
    # A cookie's name depends on the server's port.
    name = sign_in.cookie_of(stranger, old.stored["key"]).partition("=")[0]
    cookie = {"Cookie": f"{name}={old.stored['cookie']}", "Fumehood-Console": "1"}
    expect(stranger.get("/v1/files", headers=cookie), 200)
    expect(sign_in.try_sign_in(stranger, old.stored["sign_in_link"]), 200)
    key = {"X-API-Key": old.stored["key"]}
    expect(stranger.get(f"/sandboxes/{old.stored['sandbox']}", headers=key), 200)


def test_an_idempotency_key_a_tool_and_a_remembered_decision_hold(old):
    repeated = old.stored["repeated"]
    again = old.client.run(**repeated["request"], headers={"Idempotency-Key": "once"})
    assert again["id"] == repeated["id"]
    assert old.agent.call("salary", **CHAT)["status"] == "success"
    assert old.agent.calls()[0]["headers"]["Authorization"] == f"{SECRET}header"


def test_a_session_resumes_with_all_that_it_had(old):
    assert ids(old.client.every("/v1/sessions", label="team=a")) == [old.stored["session"]]
    path = f"/v1/sessions/{old.stored['session']}/runs"
    result = expect(old.client.post(path, json={"code": USE_SESSION}), 200)
    files = ["in the workspace", "in the volume", "a,b\n1,2\n"]
    assert result["value"] == [True, f"{SECRET}session"[::-1], *files], result


def test_what_awaited_approval_goes_on(old):
    assert old.agent.settle(old.stored["waiting_run"])["value"] == f"{SECRET}run"[::-1]
    old.model.will_say(TOTALS, ANSWER)
    _, analysis = Desk(old.client, old.model).decide(old.stored["waiting_plan"])
    assert analysis["answer"] == ANSWER
