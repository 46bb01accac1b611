"""The keyword arguments of runs, sessions and commands.

One that is not listed goes to the server as it is, so a newer server's fields can be used.
"""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict

from ._deciding import ApprovalHandler
from ._files import InputFiles
from ._tools import Tools

Language = Literal["python", "javascript", "typescript", "bash"]


class Packages(TypedDict, total=False):
    pip: Sequence[str]
    npm: Sequence[str]
    reason: str


class _Code(TypedDict, total=False):
    files: InputFiles
    input_files: Sequence[str]
    env: Mapping[str, str]
    packages: Packages
    allow_network: bool | None
    on_approval: ApprovalHandler | None


class _Sandbox(TypedDict, total=False):
    profile: str | None
    template: str | None
    memory_mib: int | None
    user: str | None
    conversation: str | None


class _Run(_Code, total=False):
    language: Language | None
    tools: Tools | None
    expected_outputs: Sequence[str]
    output_contract: Mapping[str, Any]
    timeout_seconds: float | None
    idempotency_key: str | None


class RunOptions(_Run, _Sandbox):
    pass


class SessionRunOptions(_Run, total=False):
    context: str | None


class SessionOptions(_Code, _Sandbox, total=False):
    labels: Mapping[str, str]
    idle_timeout_seconds: float | None
    lifetime_seconds: float | None
    recovery: bool | None
    startup: Mapping[str, Any]
    volumes: Sequence[Mapping[str, Any]]


class CommandOptions(TypedDict, total=False):
    cwd: str | None
    env: Mapping[str, str]
    timeout_seconds: float | None
    on_approval: ApprovalHandler | None


class ProcessOptions(CommandOptions, total=False):
    stdin: bool
    pty: Mapping[str, int]


class CallOptions(TypedDict, total=False):
    profile: str | None
    user: str | None
    conversation: str | None
    on_approval: ApprovalHandler | None
    idempotency_key: str | None
