"""An Idempotency-Key stops a retry from running twice."""

from concurrent.futures import ThreadPoolExecutor

from harness import assert_problem

from .snippets import SLEEP, Gate

KEY = {"Idempotency-Key": "order-1"}
RANDOM = "import os; os.urandom(8).hex()"


def test_a_retry_gets_the_same_run_however_it_is_delivered(tenant):
    gate = Gate()
    started = tenant.submit(gate.code + RANDOM, headers=KEY)
    assert tenant.submit(gate.code + RANDOM, headers=KEY) == started
    gate.open()
    assert tenant.run(gate.code + RANDOM, headers=KEY) == tenant.result(started)
    assert len(tenant.audit(action="run")) == 1


def test_racing_retries_run_once(tenant):
    for attempt in range(5):
        headers = {"Idempotency-Key": f"race-{attempt}"}
        with ThreadPoolExecutor(12) as threads:
            jobs = [threads.submit(tenant.run, RANDOM, headers=headers) for _ in range(12)]
        assert all(job.result() == jobs[0].result() for job in jobs)
    assert len(tenant.audit(action="run")) == 5


def test_a_key_cannot_be_used_for_another_request(tenant):
    tenant.run("1", headers=KEY, env={"A": "a"})
    for code, fields in [("2", {"env": {"A": "a"}}), ("1", {"env": {"A": "b"}}), ("1", {})]:
        refusal = tenant.try_run(code, headers=KEY, **fields)
        assert_problem(refusal, 422, "different request", "idempotency_key_reused")


def test_each_owner_has_keys_of_their_own(server, tenant):
    owners = [tenant, server.connect(tenant.key, "alice"), server.new_tenant()]
    assert len({owner.run(RANDOM, headers=KEY)["value"] for owner in owners}) == 3


def test_a_refused_request_does_not_use_up_its_key(tenant):
    assert_problem(tenant.try_run("1", headers=KEY, profile="absent"), 400)
    assert tenant.run("1", headers=KEY)["value"] == 1
    assert_problem(tenant.try_run("1", headers={"Idempotency-Key": "k" * 257}), 400, "256")


def test_a_key_outlives_a_crash(serve):
    server, other = serve(), {"Idempotency-Key": "order-2"}
    finished, unfinished = (
        server.run(RANDOM, headers=KEY),
        server.client.submit(SLEEP, headers=other),
    )
    server.kill()
    server.start()
    assert server.run(RANDOM, headers=KEY) == finished
    retried = server.run(SLEEP, headers=other)
    assert (retried["id"], retried["status"]) == (unfinished["id"], "interrupted")
