"""The places where a probe can run: a sandbox, a sandbox that stays alive, and the host."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from subprocess import PIPE

import psutil

from harness import processes, scaled

from . import isolation
from .probes import outcomes


class Place:
    def attempt(self, one, **options):
        return self.attempt_all([one], **options)[0]

    def value(self, one, **options):
        outcome = self.attempt(one, **options)
        assert "value" in outcome, f"{one} was refused: {outcome}"
        return outcome["value"]


class Sandbox(Place):
    """Each call gets a fresh sandbox from one server."""

    def __init__(self, server, language):
        self.server = server
        self.language = language

    def run(self, probes, **fields):
        fields.setdefault("timeout_seconds", min(scaled(30), 600))
        return self.language.run(self.server, probes, **fields)

    def attempt_all(self, probes, **fields):
        result = self.run(probes, **fields)
        assert result["status"] == "success", result
        return outcomes(result["stdout"])


class Host(Place):
    """Outside any sandbox, with the server's user and variables. Controls run here."""

    def __init__(self, server, language):
        self.server = server
        self.language = language

    def start(self, probes, **options):
        command = self.language.host_command(probes)
        return self.server.spawn(*command, stdout=PIPE, stderr=PIPE, text=True, **options)

    def attempt_all(self, probes, **options):
        process = self.start(probes, **options)
        stdout, stderr = process.communicate(timeout=scaled(60))
        assert process.returncode == 0, stderr
        return outcomes(stdout)


@dataclass
class Neighbour:
    name: str
    # On the host. Under gVisor these are the runtime's.
    processes: list[psutil.Process]
    # Of the probes in `after`. Known once the block has ended.
    outcomes: list | None = None

    @property
    def process(self):
        return self.processes[0]


@contextmanager
def neighbour(sandbox, before=(), after=(), **fields):
    """A sandbox that runs `before`, waits for the block to end, runs `after`, and must succeed."""
    name = processes.unique_name()
    probes = [*before, isolation.pause(name, scaled(25)), *after]
    with ThreadPoolExecutor(1) as threads:
        running = threads.submit(sandbox.attempt_all, probes, **fields)
        waiting = Neighbour(name, isolation.wait_for_named(name))
        try:
            yield waiting
        finally:
            isolation.wake(waiting.process, name)
        woken, *waiting.outcomes = running.result()[len(before) :]
        assert woken == {"value": True}
