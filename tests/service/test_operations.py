"""Metrics, logs and shutdown."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import assert_problem, expect, wait_until

from .snippets import SLEEP, Gate


def test_metrics_count_what_happened_and_name_nobody(serve):
    server = serve(concurrency={"server": 1}, shutdown_grace_seconds=0)
    client = server.connect(server.new_tenant("canary-tenant").key, "canary-user")
    client.upload("a.txt", b"12345")
    for code in ("1", "2", "1 / 0"):
        client.run(code)
    client.get("/v1/files/canary-id")
    client.get("/canary-path")
    for _ in range(3):
        client.submit(SLEEP)

    response = server.client.get("/metrics")
    assert response.headers["content-type"].startswith("application/openmetrics-text")
    assert "canary" not in response.text
    assert {
        'fumehood_runs_total{status="success",profile="standard"} 2',
        'fumehood_runs_total{status="error",profile="standard"} 1',
        'fumehood_http_requests_total{route="/v1/files/{id}",status="404"} 1',
        "fumehood_run_duration_seconds_count 3",
        "fumehood_queue_wait_seconds_count 4",
        "fumehood_uploaded_bytes_total 5",
        "fumehood_runs_running 1",
        "fumehood_runs_queued 2",
        "# EOF",
    } <= set(response.text.splitlines())


def test_the_log_is_json_and_holds_no_secret_code_or_output(serve):
    server = serve(log={"level": "debug"})
    tenant = server.new_tenant("acme")
    upload = tenant.upload("canary.txt", b"canary")
    result = tenant.run("print('canary')", env={"A": "canary"}, user="canary")
    link = expect(tenant.post(f"/v1/files/{upload['id']}/links"), 201)["url"]
    server.connect("canary-wrong-key").get("/v1/runs")
    tenant.get(link)
    assert server.stop() == 0

    records = server.log_records
    assert all({"timestamp", "level", "message"} <= set(record) for record in records)
    [run] = [record for record in records if record.get("run") == result["id"]]
    assert (run["tenant"], run["key"], run["status"]) == ("acme", tenant.record["id"], "success")
    assert "/v1/links/{token}" in {record.get("route") for record in records}
    assert not any(secret in server.log for secret in ("canary", tenant.key, link[-64:]))


def test_the_log_can_be_text(serve):
    server = serve(log={"format": "text"})
    result = server.run("1")
    [line] = [line for line in server.log.splitlines() if result["id"] in line]
    assert "INFO run finished" in line


def begin_shutdown(server):
    server.process.terminate()
    wait_until(lambda: server.client.get("/readyz").status_code == 503, "it is draining")


def test_shutdown_lets_runs_finish_and_refuses_new_ones(serve):
    server, gate = serve(concurrency={"server": 1}), Gate()
    client = server.client
    with ThreadPoolExecutor() as threads:
        under_way = threads.submit(client.run, gate.code + "open('a.txt', 'w').write('kept')")
        gate.reached()
        queued = client.submit("1")
        begin_shutdown(server)
        refusal = client.try_run("1")
        assert_problem(refusal, 503, "shutting down", "shutting_down")
        assert int(refusal.headers["retry-after"]) >= 1
        assert client.result(queued)["status"] == "interrupted"
        gate.open()
    result = under_way.result()
    assert (result["status"], server.process.wait()) == ("success", 0)
    assert not (server.data_dir / "fumehood.db-wal").exists()
    server.start()
    assert client.result(result) == result
    assert client.download(result["artifacts"][0]["id"]) == b"kept"


@pytest.mark.parametrize("grace", [0.2, 600], ids=["the grace period ends", "a second signal"])
def test_a_run_that_outlasts_the_shutdown_is_interrupted(serve, grace):
    server, gate = serve(shutdown_grace_seconds=grace), Gate()
    with ThreadPoolExecutor() as threads:
        under_way = threads.submit(server.run, f"print('so far'){gate.code}")
        gate.reached()
        if grace == 600:
            begin_shutdown(server)
        assert server.stop() == 0
    result = under_way.result()
    assert (result["status"], result["stdout"]) == ("interrupted", "so far\n")
    assert json.loads(server.invoke("audit", "export").stdout)["status"] == "interrupted"
