"""Following a run: server-sent events, the background, waiting and cancelling."""

from concurrent.futures import ThreadPoolExecutor

from harness import assert_problem, data_folder, expect, processes
from harness.events import events, read_until, text

from .snippets import Gate, artifacts, ids, write


def test_output_arrives_while_the_code_runs(tenant):
    gate = Gate()
    after = "import sys; print('event: result\\n'); print('错', file=sys.stderr); 7"
    request = {"code": f"print('first'){gate.code}{after}", "stream": True}
    with tenant.stream("POST", "/v1/runs", json=request) as response:
        stream = events(response)
        early = read_until(stream, "first\n")
        assert (early[0]["event"], early[0]["data"]["status"]) == ("status", "running")
        gate.open()
        *late, last = stream
    assert (text(late), text(late, "stderr")) == ("event: result\n\n", "错\n")
    assert (last["event"], last["data"]["value"]) == ("result", 7)
    assert last["data"] == tenant.result(early[0]["data"])


def test_a_reader_that_hangs_up_can_resume(tenant):
    gate = Gate()
    request = {"code": f"print('first'){gate.code}print('second')"}
    accept = {"Accept": "text/event-stream"}
    with tenant.stream("POST", "/v1/runs", json=request, headers=accept) as response:
        early = read_until(events(response), "first\n")
    address = f"/v1/runs/{early[0]['data']['id']}/events"
    with tenant.stream("GET", address, headers={"Last-Event-ID": early[-1]["id"]}) as response:
        gate.open()
        late = list(events(response))
    assert (text(late), late[-1]["data"]["stdout"]) == ("second\n", "first\nsecond\n")
    assert_problem(tenant.get(address, headers={"Last-Event-ID": "x"}), 400, "Last-Event-ID")


def test_a_finished_run_is_replayed(tenant):
    result = tenant.run("print('done')")
    received = list(events(tenant.get(f"/v1/runs/{result['id']}/events")))
    assert (received[0]["event"], text(received)) == ("status", "done\n")
    assert received[-1] == {"event": "result", "data": result}


def test_a_background_run_is_fetched_or_awaited(tenant):
    gate = Gate()
    response = tenant.try_run(gate.code + "7", background=True)
    run, address = expect(response, 202), response.headers["location"]
    assert expect(tenant.get(address), 202)["status"] == "running"
    assert ids(tenant.every("/v1/runs", status="running")) == [run["id"]]
    with ThreadPoolExecutor() as threads:
        awaited = threads.submit(tenant.result, run)
        gate.open()
        assert awaited.result()["value"] == 7
    assert tenant.fetch(address) == awaited.result()
    assert tenant.every("/v1/runs", status="running") == []
    assert_problem(tenant.get(address, params={"wait_seconds": 61}), 400, "60")
    assert_problem(tenant.try_run("1", background=True, stream=True), 400, "either")


def test_cancelling_ends_the_code_and_keeps_what_it_made(tenant):
    gate = Gate()
    run = tenant.submit(f"print('so far'){write({'part.txt': 'part'})}{gate.code}")
    process = gate.reached()
    result = tenant.cancel(run)
    assert (result["status"], result["stdout"]) == ("cancelled", "so far\n")
    assert tenant.download(artifacts(result)["part.txt"]["id"]) == b"part"
    assert tenant.audit_of(run)["status"] == "cancelled"
    processes.wait_until_gone([process])


def test_cancelling_a_finished_run_changes_nothing(tenant):
    result = tenant.run("1")
    assert tenant.cancel(result) == result


@data_folder.only_in_a_folder
def test_a_run_of_another_process_can_be_awaited_but_not_cancelled(server, serve):
    gate, second = Gate(), serve(data_dir=server.data_dir).client
    run = server.client.submit(gate.code + "7")
    assert_problem(second.post(f"/v1/runs/{run['id']}/cancel"), 409, code="conflict")
    gate.open()
    assert second.result(run)["value"] == 7
