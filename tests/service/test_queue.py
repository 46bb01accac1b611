"""Concurrency limits, and a bounded queue in which a flood delays only those who cause it."""

import time

import pytest

from harness import assert_problem

from .snippets import SLEEP

FLOOD = 30
# Every process shares the monotonic clock. It serves here only to put events in order.
ONE_SECOND = "import time\nstart = time.monotonic()\ntime.sleep(1)\n[start, time.monotonic()]"
TRIVIAL = "import time\ntime.monotonic()"


def assert_waits_for_at_most_one(flooders, other, slots):
    flood = [(client, client.submit(ONE_SECOND)) for client in flooders * (FLOOD // len(flooders))]
    windows = []
    for _ in range(2):
        run = other.submit(TRIVIAL)
        windows.append((time.monotonic(), other.result(run)["value"]))
    assert sum(client.status(run) == "queued" for client, run in flood) > slots

    results = [client.cancel(run) for client, run in reversed(flood)]
    spans = [result["value"] for result in results if result["status"] == "success"]
    assert spans
    for submitted, started in windows:
        awaited = [(start, end) for start, end in spans if submitted < end < started]
        print(f"waited {started - submitted:.2f} s, during which {len(awaited)} ended")
        assert len(awaited) <= slots
        # Those that ended ran side by side, so the wait was never for one and then another.
        assert all(start < end for start, _ in awaited for _, end in awaited)


@pytest.mark.parametrize("slots", [1, 4])
def test_while_a_tenant_floods_the_queue_another_waits_for_at_most_one_run(serve, slots):
    server = serve(concurrency={"server": slots})
    # Spreading the flood over many users gains the tenant nothing.
    key = server.new_tenant().key
    flooders = [server.connect(key, f"user-{number}") for number in range(6)]
    assert_waits_for_at_most_one(flooders, server.new_tenant(), slots)


def test_while_a_user_floods_the_queue_another_waits_for_at_most_one_run(serve):
    server = serve(concurrency={"server": 1})
    flooder, other = (server.connect(server.key, user) for user in ("flooder", "other"))
    assert_waits_for_at_most_one([flooder], other, 1)


def statuses(client, count):
    return [client.submit(SLEEP)["status"] for _ in range(count)]


def test_each_concurrency_limit(serve):
    server = serve(concurrency={"server": 4, "tenant": 3, "user": 2}, shutdown_grace_seconds=0)
    alice, bob = (server.connect(server.key, user) for user in ("alice", "bob"))
    other = server.new_tenant()
    first = alice.submit(SLEEP)
    assert statuses(alice, 2) == ["running", "queued"]
    assert statuses(bob, 2) == ["running", "queued"]
    assert statuses(other, 2) == ["running", "queued"]

    alice.cancel(first)
    other.wait_for_status(other.every("/v1/runs")[0], "running")
    assert len(server.client.audit(status="queued")) == 2


def test_a_full_queue_answers_429_with_retry_after(serve):
    server = serve(
        concurrency={"server": 1},
        queue={"server": 4, "tenant": 3, "user": 2},
        shutdown_grace_seconds=0,
    )
    alice, bob = (server.connect(server.key, user) for user in ("alice", "bob"))
    other = server.new_tenant()
    assert statuses(alice, 1) == ["running"]
    for client, places, scope in [(alice, 2, "user"), (bob, 1, "tenant"), (other, 1, "server")]:
        assert statuses(client, places) == ["queued"] * places
        refusal = client.try_run("1")
        assert_problem(refusal, 429, scope, "busy")
        assert int(refusal.headers["retry-after"]) >= 1

    [waiting] = other.every("/v1/runs")
    assert other.cancel(waiting)["status"] == "cancelled"
    assert statuses(other, 1) == ["queued"]


def test_large_code_takes_more_places(serve):
    server = serve(concurrency={"server": 1}, queue={"tenant": 2}, shutdown_grace_seconds=0)
    server.client.submit(SLEEP)
    assert_problem(server.client.try_run("#" * 2**19), 429)
    assert server.client.submit("#" * 2**18)["status"] == "queued"


def test_a_run_that_waits_too_long_is_rejected(serve):
    client = serve(concurrency={"server": 1}, queue={"max_wait_seconds": 0.2}).client
    blocker = client.submit(SLEEP)
    result = client.run("print('ran')")
    assert (result["status"], result["error"]["name"]) == ("rejected", "QueueTimeout")
    assert (result["stdout"], client.audit_of(result)["status"]) == ("", "rejected")
    client.cancel(blocker)
    assert client.run("1")["value"] == 1


def test_waiting_does_not_count_against_the_time_limit(serve):
    client = serve(concurrency={"server": 1}).client
    client.submit("import time; time.sleep(1.2)")
    assert client.run("1", timeout_seconds=1)["status"] == "success"


def test_a_queued_run_whose_input_is_deleted_is_rejected(serve):
    client = serve(concurrency={"server": 1}).client
    blocker, upload = client.submit(SLEEP), client.upload("a.txt", b"a")
    waiting = client.submit("1", input_files=[upload["id"]])
    assert client.delete(f"/v1/files/{upload['id']}").status_code == 204
    client.cancel(blocker)
    result = client.result(waiting)
    assert (result["status"], result["error"]["name"]) == ("rejected", "NotStarted")
