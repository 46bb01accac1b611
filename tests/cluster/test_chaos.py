"""Three replicas under load: one is killed, one is paused past its lease, PostgreSQL crashes."""

import random
import secrets
import signal
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import pytest

from harness import expect, processes, scaled, wait_until
from harness.application import Application
from harness.session import Session
from harness.storage_servers import Postgres

from .replicas import Balanced, Cluster, via, warning_codes

# A call of `note` is seen outside, so that a second execution cannot hide.
STEP = """
call_tool('note', mark={mark!r})
open('output/{mark}.txt', 'w').write({mark!r})
"""
# Two sandboxes for one session would each miss the other's lines.
SESSION_STEP = """
with open('journal', 'a') as journal:
    journal.write({mark!r} + ' ')
open('journal').read().split()
"""


class Load:
    """Repeats each request, with its idempotency key, until it is answered."""

    def __init__(self, cluster, key):
        self.cluster, self.key = cluster, key
        self.targets = cluster.alive()
        self.stopping = threading.Event()
        self.uploads, self.results, self.journals = [], [], {}
        self.retries = Counter()

    def client(self):
        return Balanced(lambda: [replica.url for replica in self.targets], self.key)

    def persist(self, client, path, **options):
        def answered():
            try:
                # Sooner than a paused replica answers.
                response = client.post(path, timeout=scaled(15), **options)
            except httpx.TransportError as error:
                self.retries[type(error).__name__] += 1
                return None
            if response.status_code == 503:
                self.retries[503] += 1
                return None
            return response

        return expect(wait_until(answered, f"{path} is answered", 90), 200, 201)

    def run(self, client, path, template):
        mark = secrets.token_hex(8)
        body, key = {"code": template.format(mark=mark)}, {"Idempotency-Key": mark}
        result = self.persist(client, path, json=body, headers=key)
        # A tool is not called while its call cannot be audited.
        was_refused = result["status"] == "error" and result["error"]["name"] == "ToolError"
        assert was_refused or result["status"] in {"success", "interrupted"}, result["error"]
        self.results.append((result, mark))
        return result, mark

    def keep_uploading(self):
        numbers = random.Random(1)
        with self.client() as client:
            while not self.stopping.wait(0.1):
                content = numbers.randbytes(numbers.choice([0, 100, 200_000]))
                record = self.persist(client, "/v1/files", files={"file": ("a.bin", content)})
                self.uploads.append((record, content))

    def keep_running(self):
        with self.client() as client:
            while not self.stopping.wait(0.05):
                self.run(client, "/v1/runs", STEP)

    def keep_working_in(self, session):
        journal = self.journals[session.id] = []
        with self.client() as client:
            while not self.stopping.wait(0.05):
                result, mark = self.run(client, f"{session.path}/runs", STEP + SESSION_STEP)
                if result["status"] == "success":
                    assert "workspace_not_saved" not in warning_codes(result)
                    journal.append(mark)
                    assert [it for it in result["value"] if it in journal] == journal

    def report(self):
        outcomes = Counter(result["status"] for result, _ in self.results)
        print(f"{len(self.uploads)} uploads; runs: {dict(outcomes)}; retries: {dict(self.retries)}")
        for replica in self.cluster.replicas:
            records = [line for line in replica.log.splitlines() if '"INFO"' not in line]
            print(f"exit code {replica.process.poll()}:", *records[-5:], sep="\n")

    def wait_for_progress(self, jobs):
        def counts():
            for job in jobs:
                if job.done():
                    job.result()
            return [len(done) for done in (self.uploads, *self.journals.values())]

        before = wait_until(lambda: len(counts()) == 4 and counts(), "every worker has begun")

        def has_moved_on():
            return all(now >= then + 4 for now, then in zip(counts(), before, strict=True))

        wait_until(has_moved_on, "every worker is answered again", 90)


@pytest.fixture
def postgres():
    with closing(Postgres()) as server:
        yield server


@pytest.fixture
def cluster(built_template, postgres):
    with closing(Cluster(3, postgres)) as replicas:
        yield replicas


def kill_one(cluster, load, victim):
    victim.kill()
    load.targets = cluster.alive()
    cluster.wait_for_leases(2)


def pause_one(cluster, load, victim):
    """It stays among the targets, so requests wait in its sockets until it wakes."""
    victim.process.send_signal(signal.SIGSTOP)
    sandboxes = processes.descendants(victim.pid)
    cluster.wait_for_leases(2)
    others = [replica for replica in cluster.alive() if replica is not victim]
    load.targets = others
    for session in load.journals:
        wait_until(lambda s=session: cluster.holder(s) in others, "its sessions are taken over")
    victim.process.send_signal(signal.SIGCONT)
    assert victim.process.wait(scaled(20)) == 2
    processes.wait_until_gone(sandboxes)


@pytest.mark.long
def test_nothing_acknowledged_is_lost_and_nothing_runs_twice(cluster, postgres):
    clients = cluster.clients()
    sessions, load = [Session(client) for client in clients], Load(cluster, clients[0].key)
    with closing(Application()) as application, ThreadPoolExecutor(8) as threads:
        tool = {"risk": "read_only", "http": {"url": f"{application.url}/echo"}}
        expect(clients[0].put("/v1/host-tools/note", json=tool), 201)
        jobs = [threads.submit(load.keep_working_in, session) for session in sessions]
        jobs += [threads.submit(work) for work in (load.keep_uploading, load.keep_running)]
        try:
            for disaster in (kill_one, pause_one):
                load.wait_for_progress(jobs)
                disaster(cluster, load, cluster.holder(sessions[0].id))
                cluster.add()
                load.targets = cluster.alive()
            load.wait_for_progress(jobs)
            postgres.crash()
            postgres.start()
            load.wait_for_progress(jobs)
        finally:
            load.stopping.set()
            load.report()
        for job in jobs:
            job.result()
        executions = Counter(call["arguments"]["mark"] for call in application.calls)

    assert len(cluster.alive()) == 3
    assert set(executions.values()) == {1}
    with load.client() as client:
        for record, content in load.uploads:
            assert client.download(record["id"]) == content
        for result, mark in load.results:
            if result["status"] == "success":
                assert client.fetch(f"/v1/runs/{result['id']}") == result
                [own] = [it for it in result["artifacts"] if it["path"] == f"{mark}.txt"]
                assert (executions[mark], client.download(own["id"])) == (1, mark.encode())
        for session in sessions:
            lines = via(client, session).value("open('journal').read().split()")
            acknowledged = load.journals[session.id]
            assert [line for line in lines if line in acknowledged] == acknowledged
            assert len(set(lines)) == len(lines)
            copies = f"tmp/*/sessions/{session.id}"
            with_copy = [it for it in cluster.alive() if list(it.data_dir.glob(copies))]
            assert with_copy == [cluster.holder(session.id)]
