"""Callers who cancel, delete or hang up at any moment leave nothing half done."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx

from harness import expect, wait_until
from harness.session import Session

from .snippets import write

CALLERS, ROUNDS = 4, 6
PROFILES = {"always": {"extends": "agent", "approvals": {"runs": "always"}}}
UNDER_WAY = {"queued", "running", "awaiting_approval"}
CODE = write({"a.txt": "a"})


def cancel_a_run(client, moment):
    run = client.submit(CODE)
    time.sleep(moment)
    client.cancel(run)


def cancel_while_an_install_asks(client, moment):
    run = client.submit("1", profile="analyst", packages={"pip": ["never-approved"]})
    time.sleep(moment)
    assert client.cancel(run)["status"] == "cancelled"


def cancel_as_an_install_is_shown(client, _):
    run = client.try_run("1", profile="analyst", packages={"pip": ["never-approved"]})
    assert client.cancel(expect(run, 202))["status"] == "cancelled"


def cancel_what_was_just_approved(client, moment):
    run = client.submit(CODE, profile="always")
    path = f"/v1/approvals/{run['approval_id']}"
    decision = {"decision": "approve", "digest": client.fetch(path)["digest"]}
    expect(client.post(f"{path}/decision", json=decision), 200)
    time.sleep(moment)
    client.cancel(run)


def delete_a_busy_session(client, moment):
    session = Session(client)
    run = session.run(CODE, background=True)
    time.sleep(moment)
    session.delete()
    client.result(run)


def hang_up(client, moment):
    for path, body in [
        ("/v1/runs", {"json": {"code": CODE}}),
        ("/v1/files", {"files": {"file": ("a.csv", "a,b\n" * 10_000)}}),
    ]:
        with suppress(httpx.TimeoutException):
            assert client.post(path, **body, timeout=moment).is_success


HABITS = [
    cancel_a_run,
    cancel_while_an_install_asks,
    cancel_as_an_install_is_shown,
    cancel_what_was_just_approved,
    delete_a_busy_session,
    hang_up,
]


def test_every_record_ends_and_agrees_with_its_audit_entry(serve):
    server = serve(profiles=PROFILES)
    clients = [server.new_tenant() for _ in range(CALLERS)]

    def call(seed, client):
        chance = random.Random(seed)
        for habit in chance.sample(HABITS * ROUNDS, len(HABITS) * ROUNDS):
            habit(client, 10 ** chance.uniform(-3.5, -1))

    with ThreadPoolExecutor(CALLERS) as threads:
        list(threads.map(call, range(CALLERS), clients))

    def statuses(client):
        return {run["id"]: run["status"] for run in client.every("/v1/runs")}

    for client in clients:
        wait_until(lambda it=client: not UNDER_WAY & set(statuses(it).values()), "all runs end")
        wait_until(lambda it=client: not it.every("/v1/approvals", status="pending"), "none asks")
        stored = statuses(client)
        assert "interrupted" not in stored.values()
        assert {entry["run_id"]: entry["status"] for entry in client.audit(action="run")} == stored
    assert [record for record in server.log_records if record["level"] == "ERROR"] == []
