"""Quotas, approvals, idempotency and erasure hold across replicas."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from harness import assert_problem, data_folder, expect, processes, wait_until
from harness.session import Session
from service.snippets import Gate, write


def race(clients, action, times=4):
    with ThreadPoolExecutor(len(clients) * times) as threads:
        return list(threads.map(action, clients * times))


def statuses(responses):
    return Counter(response.status_code for response in responses)


def test_racing_uploads_stop_at_the_quota(cluster):
    responses = race(cluster.clients("ann"), lambda it: it.try_upload("a.bin", bytes(300_000)))
    assert statuses(responses) == {201: 3, 413: 5}


def test_racing_sessions_stop_at_the_limit(cluster):
    responses = race(cluster.clients("ann"), lambda client: client.post("/v1/sessions"))
    assert statuses(responses) == {201: 3, 429: 5}


def test_one_idempotency_key_is_one_run(cluster):
    clients, key = cluster.clients(), {"Idempotency-Key": "once"}
    results = race(
        clients, lambda client: client.run("import os; os.urandom(8).hex()", headers=key)
    )
    assert len({(result["id"], result["value"]) for result in results}) == 1
    assert len(clients[0].audit(action="run")) == 1
    assert_problem(clients[1].try_run("2", headers=key), 422, code="idempotency_key_reused")


def test_of_racing_decisions_one_counts(cluster):
    clients = cluster.clients()
    run = clients[0].submit("6 * 7", profile="always")
    path = f"/v1/approvals/{run['approval_id']}"
    decision = {"decision": "approve", "digest": clients[1].fetch(path)["digest"]}
    responses = race(clients, lambda client: client.post(f"{path}/decision", json=decision))
    assert statuses(responses) == {200: 1, 409: 7}
    clients[1].wait_for_status(run, "success")
    assert clients[1].result(run)["value"] == 42


def test_a_revoked_key_and_a_link_are_the_same_everywhere(cluster):
    first, second = cluster.replicas
    client = first.new_tenant()
    link = expect(client.post(f"/v1/files/{client.upload('a.txt', b'a')['id']}/links"), 201)
    assert second.connect().get(link["url"].removeprefix(first.url)).content == b"a"
    assert first.invoke("key", "revoke", client.record["id"]).returncode == 0
    assert_problem(second.connect(client.key).get("/v1/runs"), 401)


def test_erasure_ends_a_users_work_on_every_replica(cluster):
    clients, running = cluster.clients("canary-user"), []
    upload = clients[0].upload("canary.txt", b"canary-content")
    for client in clients:
        session, gate = Session(client, input_files=[upload["id"]]), Gate()
        session.ok(write({"canary.csv": "canary\n"}))
        client.submit(gate.code)
        running.append(gate.reached())
    assert any(b"canary" in saved for saved in cluster.storage.contents().values())

    administrator = cluster.replicas[0].connect(clients[0].key)
    erased = expect(administrator.delete("/v1/users/canary-user"), 200)

    assert (erased["sessions"], erased["runs"]) == (2, 4)
    processes.wait_until_gone(running)
    assert [name for name, it in cluster.storage.contents().items() if b"canary" in it] == []
    for folder in (replica.data_dir for replica in cluster.replicas):
        wait_until(
            lambda f=folder: not data_folder.files_holding(f, "canary"), "the cache is swept"
        )
