"""What a run returns. A status or a code is a plain string, since newer servers add some."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from ._dual import Bound, operation
from ._errors import CodeRefusedError, RunDeniedError, RunFailedError
from ._files import Artifact
from ._modes import Mode
from ._records import Record
from ._transfer import LocalPath, beneath


@dataclass(frozen=True)
class CodeError(Record):
    """Why the code did not succeed, short enough to hand to a model."""

    name: str
    message: str
    line: int | None
    traceback: str


@dataclass(frozen=True)
class Finding(Record):
    """Code that a profile's rules refuse, and the way forward."""

    rule: str
    line: int
    column: int
    message: str
    fix: str


@dataclass(frozen=True)
class Check(Record):
    ok: bool
    findings: list[Finding]


@dataclass(frozen=True)
class Notice(Record):
    """A warning."""

    code: str
    message: str
    path: str | None


@dataclass(frozen=True)
class Input(Record):
    id: str
    name: str
    path: str
    """Where the code finds it."""
    read: bool | None


@dataclass(frozen=True)
class Image(Record):
    """The artifact that holds a displayed image."""

    id: str
    path: str
    type: str


@dataclass(frozen=True)
class Display(Record):
    """One thing that the code displayed. Show `html` only in a sandboxed frame."""

    text: str
    html: str | None
    markdown: str | None
    latex: str | None
    json: Any
    table: dict[str, Any] | None
    chart: dict[str, Any] | None
    image: Image | None


@dataclass(frozen=True)
class Usage(Record):
    cpu_ms: int
    peak_memory_bytes: int


@dataclass(frozen=True)
class Package(Record):
    manager: str
    name: str
    version: str
    source: str


@dataclass(frozen=True)
class RunSummary(Record):
    id: str
    status: str
    conversation: str | None
    created_at: datetime


_FAILURES = {
    "CodeRefused": CodeRefusedError,
    "ApprovalDenied": RunDeniedError,
    "ApprovalExpired": RunDeniedError,
}


@dataclass(frozen=True)
class RunResult(Record, Bound[Mode]):
    """Code that fails gives a result too: see `ok`, or call `raise_for_status()`."""

    id: str
    status: str
    value: Any
    """The last expression."""
    stdout: str
    stderr: str
    error: CodeError | None
    exit_code: int | None
    limit: str | None
    truncated: list[str]
    inputs: list[Input]
    displays: list[Display]
    artifacts: list[Artifact[Mode]]
    warnings: list[Notice]
    findings: list[Finding]
    packages: list[Package]
    limits: dict[str, float]
    usage: Usage
    duration_ms: int
    created_at: datetime
    approval_id: str | None
    session_id: str | None
    context: str | None
    variables: str | None
    """In a session: `kept`, `rolled_back` or `reset`."""

    @property
    def ok(self) -> bool:
        return self.status == "success"

    def raise_for_status(self) -> "RunResult[Mode]":
        if self.ok:
            return self
        message = f"the run's status is {self.status}"
        if not self.error:
            raise RunFailedError(message, self)
        # The code may raise an exception of any name, but cannot make itself `rejected`.
        kind = _FAILURES.get(self.error.name) if self.status == "rejected" else None
        cause = self.error.traceback or f"{self.error.name}: {self.error.message}"
        raise (kind or RunFailedError)(f"{message}\n{cause}", self)

    @operation
    async def save(self, folder: LocalPath) -> list[Path]:
        """Saves in `folder` every artifact that is not held for review."""
        return [
            await artifact._save(beneath(folder, artifact.path))
            for artifact in self.artifacts
            if artifact.handling != "review"
        ]
