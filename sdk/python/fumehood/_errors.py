"""What the package raises."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._processes import Process
    from ._results import RunResult


class FumehoodError(Exception):
    """The base of every error here."""


class ConnectionFailedError(FumehoodError):
    """The server could not be reached, or the connection was lost for good."""


class LocalServerError(FumehoodError):
    """`local()` could not start a server."""


class ToolError(FumehoodError):
    """Raise this in a tool to fail the call with a message that the code may read."""


class RunFailedError(FumehoodError):
    """A run or a command did not succeed. Only `raise_for_status()` raises this."""

    def __init__(self, message: str, result: "RunResult[Any] | Process[Any]") -> None:
        super().__init__(message, result)
        self.result = result

    def __str__(self) -> str:
        return str(self.args[0])


class CodeRefusedError(RunFailedError):
    """The profile's code rules refused the code. The result has the `findings`."""


class RunDeniedError(RunFailedError):
    """The run's approval was denied, or expired."""


class APIError(FumehoodError):
    """A problem document. `code` is stable, and `detail` names the cause and the fix."""

    def __init__(
        self, status: int, code: str, detail: str, retry_after: float | None = None
    ) -> None:
        super().__init__(status, code, detail, retry_after)
        self.status, self.code, self.detail, self.retry_after = status, code, detail, retry_after

    def __str__(self) -> str:
        return f"{self.detail} ({self.status} {self.code})"


class InvalidRequestError(APIError):
    """400, 415 or 422."""


class AuthenticationError(APIError):
    """401: the key is missing, unknown or revoked."""


class ForbiddenError(APIError):
    """403: the key or the profile does not allow this."""


class HeldForReviewError(ForbiddenError):
    """The file is held until someone releases it."""


class ApprovalDeniedError(ForbiddenError):
    """A command, a start-up script or an install was denied, or nobody decided in time."""


class NotFoundError(APIError):
    """404: it does not exist, has expired, or is another user's."""


class SessionExpiredError(NotFoundError):
    """410: the session passed its idle time or lifetime."""


class ConflictError(APIError):
    """409: its state does not allow this."""


class TooLargeError(APIError):
    """413: a size limit or a quota."""


class BusyError(APIError):
    """The server is full or stopping, and has not acted. Try again after `retry_after` seconds."""


class ServerError(APIError):
    """Any other 5xx. The request may have taken effect."""


_BY_CODE = {
    "approval_denied": ApprovalDeniedError,
    "approval_expired": ApprovalDeniedError,
    "held_for_review": HeldForReviewError,
    "shutting_down": BusyError,
}
_BY_STATUS = {
    400: InvalidRequestError,
    401: AuthenticationError,
    403: ForbiddenError,
    404: NotFoundError,
    409: ConflictError,
    410: SessionExpiredError,
    413: TooLargeError,
    415: InvalidRequestError,
    422: InvalidRequestError,
    429: BusyError,
}


def api_error(status: int, code: str, detail: str, retry_after: float | None = None) -> APIError:
    """A code that is newer than this client still gets the class of its status."""
    general = _BY_STATUS.get(status, ServerError if status >= 500 else APIError)
    return _BY_CODE.get(code, general)(status, code, detail, retry_after)
