"""What is acknowledged is on the disk, and what need not be does not wait for it."""

import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from subprocess import DEVNULL

import pytest

from harness import assert_problem, data_folder, disk_image, expect, wait_until
from harness.agent import Agent
from harness.environment import BINARY, NO_POOL
from harness.session import Session
from harness.syncs import Trace, synced, traced

from .snippets import Gate, write

pytestmark = data_folder.only_in_a_folder

SETTINGS = NO_POOL | {"profiles": {"always": {"approvals": {"runs": "always"}}}}
LOG_WRITTEN, LOG_SYNCED = r"^pwrite64\(\d+<[^>]*db-wal>", synced("db-wal")
ANY_SYNC = r"^(fsync|fdatasync|syncfs)\(.* = 0"
REPLY = '"HTTP/1.1 20'


@pytest.fixture
def own(start_server):
    return start_server(SETTINGS)


@pytest.fixture
def machine(start_server, tmp_path):
    """`machine(**storage)` gives a server on a disk of its own, and what cuts its power.

    The disk's image has only what the file system has sent to the device, and not its cache. So a
    copy is what a power cut would leave. The first server goes on, for the next cut.
    """

    def start(**storage):
        image = disk_image.create(tmp_path, "24M")
        settings = SETTINGS | {"admin_key": "the-same-key-after-a-cut", "storage": storage}
        server, cuts = start_server(settings, disk_image=image), []

        def cut():
            server.process.send_signal(signal.SIGSTOP)
            cuts.append(shutil.copy(image["file"], tmp_path / f"cut-{len(cuts)}.img"))
            server.process.send_signal(signal.SIGCONT)
            return start_server(settings, disk_image=image | {"file": cuts[-1]})

        return server, cut

    return start


def test_files_survive_a_power_cut(machine):
    server, cut = machine()
    upload = server.upload("a.txt", b"uploaded")
    assert cut().download(upload["id"]) == b"uploaded"

    result = server.run(write({"b.csv": "name\n@made\n"}))
    after = cut()
    assert after.client.result(result) == result
    [export] = result["artifacts"]
    assert after.download(export["id"]) == server.download(export["id"])
    assert after.download(export["id"], "original") == b"name\n@made\n"

    session = Session(server.client, profile="agent", env={"NAME": "value"})
    session.write("deep/c.txt", b"written")
    session.client = cut().client
    code = "import os; open('deep/c.txt').read(), os.environ['NAME']"
    assert session.value(code) == ["written", "value"]


def test_a_used_approval_and_an_erasure_survive_a_power_cut(machine):
    server, cut = machine()
    agent, gate = Agent(server, None, server.key, "ada"), Gate()
    request = agent.ask(gate.code, profile="always")
    agent.decide(request)
    gate.reached()
    after = Agent(cut(), None, server.key, "ada")
    assert after.approval(request)["status"] == "approved"
    assert after.outcome(request)["status"] == "interrupted"

    agent.client.upload("a.txt", b"a")
    expect(server.client.delete("/v1/users/ada"), 200)
    after = cut().connect(server.key, "ada")
    assert after.every("/v1/files") == after.every("/v1/runs") == []


def test_without_syncs_a_power_cut_loses_an_upload(machine):
    server, cut = machine(fsync=False)
    upload = server.upload("a.txt", b"a")
    assert_problem(cut().client.get(f"/v1/files/{upload['id']}"), 404)


def test_a_file_is_synced_in_an_order_that_any_cut_leaves_whole(own):
    content, moved, folder = synced(r"/tmp/fumehood-\w+/\w+"), "^rename.*/files/", synced("/files")
    for store in (lambda: own.run(write({"a.txt": "a"})), lambda: own.upload("a.txt", b"a")):
        with traced(own) as trace:
            stored = store()
        trace.assert_order(content, moved)
        trace.assert_order(LOG_WRITTEN, LOG_SYNCED, moved, folder, LOG_WRITTEN, LOG_SYNCED, REPLY)
    with traced(own) as trace:
        assert own.client.delete(f"/v1/files/{stored['id']}").status_code == 204
    trace.assert_order(LOG_WRITTEN, LOG_SYNCED, "^unlink.*/files/", folder, LOG_WRITTEN, REPLY)


def test_decisions_sign_ins_tools_and_sessions_are_synced_before_the_reply(own):
    agent = Agent(own, None, own.key)
    request, session = agent.ask("1", profile="always"), Session(own.client, profile="agent")
    tool = {"http": {"url": "http://127.0.0.1:1/"}}
    for change in (
        lambda: agent.try_decide(request, "deny"),
        lambda: own.client.post("/v1/sign-in-links", json={}),
        lambda: agent.try_register("tool", **tool),
        lambda: own.client.put("/v1/named-volumes/kept"),
        lambda: own.client.post("/v1/sessions", json={}),
        lambda: session.request("DELETE"),
    ):
        with traced(own) as trace:
            assert change().is_success
        trace.assert_order(LOG_WRITTEN, LOG_SYNCED, REPLY)


def test_a_key_and_its_revocation_are_synced_before_they_are_reported(own):
    if not shutil.which("strace"):
        pytest.skip("strace is not installed")
    # The server keeps the log in use, so the command's end does not sync it by the way.
    record, trace = own.create_key(), Trace(own.home / "command.txt")
    for arguments, last in [(["create"], r"^write\(1<"), (["revoke", record["id"]], r"^\+\+\+")]:
        command = ["strace", "-f", "-y", "-o", trace.path, BINARY, "key", *arguments]
        assert own.spawn(*command, stdout=DEVNULL).wait() == 0
        trace.assert_order(r"^pwrite64.*db-wal>, .*, 4096, ", LOG_SYNCED, last)


def test_a_run_without_files_waits_for_no_sync(own):
    session = Session(own.client)
    session.ok("1")
    with traced(own, "delay_enter=600s") as trace:
        assert own.run("1 + 1", user="ada")["value"] == session.value("1 + 1") == 2
        assert trace.matching(ANY_SYNC) == []


def test_its_record_and_what_code_wrote_in_a_session_are_synced_unasked(own):
    own.client.put("/v1/named-volumes/kept")
    session = Session(own.client, profile="agent", volumes=[{"name": "kept"}])
    with traced(own) as trace:
        own.run("1")
        wait_until(lambda: trace.matching(LOG_SYNCED), "the log is synced")
        session.shell("mkdir new; echo a > new/a; echo b > kept/b")
        for ending in ("/workspace/new/a", "/workspace/new", "/workspace", r"/volume_\w+/b"):
            wait_until(lambda e=ending: trace.matching(synced(e)), f"{ending} is synced")


def test_writes_that_wait_together_share_a_sync(own):
    def create(number):
        return own.client.put(f"/v1/named-volumes/v{number}").status_code

    with traced(own, "delay_enter=500ms") as trace, ThreadPoolExecutor(24) as pool:
        assert set(pool.map(create, range(24))) == {201}
    assert 1 <= len(trace.matching(LOG_SYNCED)) <= 12


def test_nothing_is_acknowledged_once_the_disk_has_lost_a_write(own):
    with traced(own, "error=EIO"):
        assert_problem(own.client.put("/v1/named-volumes/first"), 500)
    assert_problem(own.client.try_upload("a.txt", b"a"), 500)
    assert "did not reach the disk" in own.log
    assert own.restart().upload("a.txt", b"a")
