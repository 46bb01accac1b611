"""Runs model-written code in Fumehood's sandboxes.

from fumehood import Fumehood

with Fumehood.local() as hood:
    print(hood.run("6 * 7").value)
"""

from ._analyses import Analysis
from ._approvals import Decision
from ._client import AsyncFumehood, Fumehood
from ._deciding import ApprovalHandler
from ._errors import (
    APIError,
    ApprovalDeniedError,
    AuthenticationError,
    BusyError,
    CodeRefusedError,
    ConflictError,
    ConnectionFailedError,
    ForbiddenError,
    FumehoodError,
    HeldForReviewError,
    InvalidRequestError,
    LocalServerError,
    NotFoundError,
    RunDeniedError,
    RunFailedError,
    ServerError,
    SessionExpiredError,
    TooLargeError,
    ToolError,
)
from ._events import Output
from ._files import Artifact, File
from ._following import Event, Status
from ._modes import Async, Sync
from ._processes import Process
from ._results import RunResult
from ._sessions import Session
from ._toolkit import Reply, Toolkit
from ._tools import Risk, Tool, tool
from ._wire import (
    AnalysisSummary,
    Approval,
    Check,
    Claim,
    CodeError,
    Column,
    Dataset,
    Digest,
    Display,
    Entry,
    Exchange,
    Finding,
    HostTool,
    Input,
    Inspection,
    Notice,
    Package,
    Progress,
    RememberedApproval,
    RunSummary,
    Subject,
    ToolCall,
    Usage,
    Variable,
)
from ._workspace import Workspace

__all__ = [
    "APIError",
    "Analysis",
    "AnalysisSummary",
    "Approval",
    "ApprovalDeniedError",
    "ApprovalHandler",
    "Artifact",
    "Async",
    "AsyncFumehood",
    "AuthenticationError",
    "BusyError",
    "Check",
    "Claim",
    "CodeError",
    "CodeRefusedError",
    "Column",
    "ConflictError",
    "ConnectionFailedError",
    "Dataset",
    "Decision",
    "Digest",
    "Display",
    "Entry",
    "Event",
    "Exchange",
    "File",
    "Finding",
    "ForbiddenError",
    "Fumehood",
    "FumehoodError",
    "HeldForReviewError",
    "HostTool",
    "Input",
    "Inspection",
    "InvalidRequestError",
    "LocalServerError",
    "NotFoundError",
    "Notice",
    "Output",
    "Package",
    "Process",
    "Progress",
    "RememberedApproval",
    "Reply",
    "Risk",
    "RunDeniedError",
    "RunFailedError",
    "RunResult",
    "RunSummary",
    "ServerError",
    "Session",
    "SessionExpiredError",
    "Status",
    "Subject",
    "Sync",
    "TooLargeError",
    "Tool",
    "ToolCall",
    "ToolError",
    "Toolkit",
    "Usage",
    "Variable",
    "Workspace",
    "tool",
]
