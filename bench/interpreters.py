"""What a Fumehood session and a Jupyter kernel have in common, so that one code measures both."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Protocol

from .client import Client
from .errors import BenchError
from .jobs import Job


class Interpreter(Protocol):
    def run(self, code: str) -> object:
        """The value of the last expression."""


@dataclass(frozen=True)
class Side:
    name: str
    start: Callable[[], AbstractContextManager[Interpreter]]

    def run(self, interpreter: Interpreter, job: Job) -> None:
        job.check(self.name, interpreter.run(job.cell))


@dataclass(frozen=True)
class _Session:
    client: Client
    path: str

    def run(self, code: str) -> object:
        result = self.client.post(f"{self.path}/runs", json.dumps({"code": code}).encode())
        has_drawn, has_chart = "savefig" in code, bool(result["artifacts"])
        if (result["status"], result["variables"], has_chart) != ("success", "kept", has_drawn):
            raise BenchError(f"a run in a session failed: {result}")
        return result["value"]


@contextmanager
def session(client: Client, file_ids: Sequence[str], recovery: bool) -> Iterator[Interpreter]:
    request = {"input_files": file_ids, "recovery": recovery}
    created = client.post("/v1/sessions", json.dumps(request).encode())
    path = f"/v1/sessions/{created['id']}"
    try:
        if created["recovery"] != recovery:
            raise BenchError("the profile does not allow recovery")
        yield _Session(client, path)
    finally:
        status, reply = client.request("DELETE", path)
    if status != 204:
        raise BenchError(f"DELETE {path} answered {status}: {reply[:500]!r}")
