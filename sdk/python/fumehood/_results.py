"""What a run returns."""

from pathlib import Path

from ._dual import Bound, operation
from ._errors import CodeRefusedError, RunDeniedError, RunFailedError
from ._files import Artifact
from ._modes import Mode
from ._transfer import LocalPath, beneath
from ._wire import RunRecord

_FAILURES = {
    "CodeRefused": CodeRefusedError,
    "ApprovalDenied": RunDeniedError,
    "ApprovalExpired": RunDeniedError,
}


class RunResult(RunRecord[Artifact[Mode]], Bound[Mode]):
    """Code that fails gives a result too: see `ok`, or call `raise_for_status()`."""

    artifacts: list[Artifact[Mode]]  # For the loader, which resolves no type variable.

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
