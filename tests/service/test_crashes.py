"""SIGKILL under load loses nothing that was acknowledged, and leaves nothing behind."""

import os
import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import httpx

from harness import cgroups, data_folder, processes, wait_until
from harness.identity import Identity
from harness.leftovers import cgroups_of, scratch_folders

from .snippets import Gate, ids, png, sha256, write

ROUNDS = 6
SETTINGS = {"concurrency": {"server": 4, "user": 1}, "sandbox": {"pool_size": 1}}


def outputs(number):
    return {"dot.png": png(8 + number % 50), "a.txt": f"{number}\n".encode() * 500}


class Load:
    """Keeps a server busy until it dies, and remembers what it acknowledged."""

    def __init__(self, client):
        self.client = client
        self.uploads, self.results, self.submitted = [], [], []

    def upload(self, numbers):
        content = numbers.randbytes(numbers.choice([0, 100, 70_000, 600_000]))
        self.uploads.append((self.client.upload("data.bin", content), sha256(content)))

    def code(self, number):
        return f"{write(outputs(number))}\nprint({number})\n{number}"

    def run(self, numbers):
        number, inputs = numbers.randrange(10**9), [u["id"] for u, _ in self.uploads[-1:]]
        self.results.append((self.client.run(self.code(number), input_files=inputs), number))

    def submit(self, numbers):
        for number in [numbers.randrange(10**9) for _ in range(3)]:
            self.submitted.append((self.client.submit(self.code(number)), number))
        self.client.result(self.submitted[-1][0])

    def repeat(self, action, seed):
        numbers = random.Random(seed)
        with suppress(httpx.TransportError):
            while True:
                action(numbers)
                time.sleep(0.01)

    def stall_an_upload(self, process):
        def body():
            yield b'--x\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n'
            yield bytes(2**20)
            process.wait()

        headers = {"Content-Type": "multipart/form-data; boundary=x"}
        with suppress(httpx.TransportError):
            self.client.post("/v1/files", content=body(), headers=headers)

    def counts(self):
        return len(self.uploads), len(self.results), len(self.submitted)


def assert_result_is_whole(client, result, number):
    assert (result["status"], result["value"]) == ("success", number)
    assert result["stdout"] == f"{number}\n"
    assert {a["path"]: client.download(a["id"]) for a in result["artifacts"]} == outputs(number)
    assert all(a["sha256"] == sha256(outputs(number)[a["path"]]) for a in result["artifacts"])
    assert ids(client.audit_of(result)["outputs"]) == ids(result["artifacts"])


def assert_interrupted(client, run):
    result = client.fetch(f"/v1/runs/{run['id']}")
    assert (result["status"], result["error"]["name"]) == ("interrupted", "Interrupted")
    assert client.audit_of(run)["status"] == "interrupted"
    assert client.every("/v1/files", run_id=run["id"]) == result["artifacts"] == []


def assert_nothing_is_lost(load):
    client = load.client
    for record, digest in load.uploads:
        assert client.fetch(f"/v1/files/{record['id']}") == record
        assert sha256(client.download(record["id"])) == record["sha256"] == digest
    for result, number in load.results:
        assert client.fetch(f"/v1/runs/{result['id']}") == result
        assert_result_is_whole(client, result, number)
    for run, number in load.submitted:
        if client.status(run) == "interrupted":
            assert_interrupted(client, run)
        else:
            assert_result_is_whole(client, client.result(run), number)
    assert {run["status"] for run in client.every("/v1/runs")} <= {"success", "interrupted"}


def assert_no_orphans(server):
    files = server.client.every("/v1/files", limit=500)
    thumbnails = {f"{file['id']}.thumbnail" for file in files if file["has_thumbnail"]}
    assert data_folder.blobs(server.data_dir) == set(ids(files)) | thumbnails
    assert data_folder.scratch_files(server.data_dir) == []

    def query(sql):
        return data_folder.query(server.data_dir, sql)

    assert server.storage or query("PRAGMA integrity_check") == [("ok",)]
    assert query("SELECT COUNT(*) FROM files") == [(len(files),)]
    used = query("SELECT used_bytes FROM storage_usage WHERE user_id = ''")
    assert used == query("SELECT SUM(charged_bytes) FROM files")


def kill_under_load(server, load, seed):
    """Returns the processes that the server had."""
    with ThreadPoolExecutor(8) as threads:
        try:
            actions = [load.upload, load.upload, load.run, load.run, load.submit]
            jobs = [threads.submit(load.repeat, a, f"{seed}-{n}") for n, a in enumerate(actions)]
            jobs.append(threads.submit(load.stall_an_upload, server.process))
            wait_until(lambda: min(load.counts()) >= 4, "every kind of request was answered")
            family = processes.descendants(server.pid)
            time.sleep(random.Random(seed).uniform(0, 0.2))
        finally:
            server.kill()
    for job in jobs:
        job.result()
    return family


def test_sigkill_under_load_loses_nothing_and_leaves_nothing(start_server):
    # In the suite's own cgroup, where each start can find what the last one left.
    server = start_server(SETTINGS, identity=Identity(os.geteuid()))
    patient, loads = server.connect(server.key, "patient"), []
    for seed in range(ROUNDS):
        gate, load = Gate(), Load(server.client)
        unfinished = [patient.submit(gate.code), patient.submit("1")]
        assert [run["status"] for run in unfinished] == ["running", "queued"]
        gate.reached()
        [scratch] = scratch_folders(server)
        assert cgroups_of(scratch) or cgroups.VERSION == 2 or not cgroups.can_create()

        family = kill_under_load(server, load, seed)
        assert data_folder.scratch_files(server.data_dir), "an upload was under way"
        server.start()

        processes.wait_until_gone(family)
        assert (scratch.exists(), cgroups_of(scratch), processes.named(gate.name)) == (
            False,
            [],
            [],
        )
        assert str(server.home) not in Path("/proc/self/mountinfo").read_text()
        assert_no_orphans(server)
        assert_nothing_is_lost(load)
        for run in unfinished:
            assert_interrupted(patient, run)
        loads.append(load)

    # Later crashes did not harm what earlier ones left.
    assert_nothing_is_lost(loads[0])
    totals = [sum(counts) for counts in zip(*(load.counts() for load in loads), strict=True)]
    interrupted = len(server.client.audit(status="interrupted"))
    print(f"uploads, results, background runs: {totals}; interrupted: {interrupted}")
