# Generated from the OpenAPI document by `python3 -m scripts.wire_types`. Do not edit.
"""The server's records. A status or a code is a plain string, since newer servers add some."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Generic, TypeVar

from ._records import Record

A = TypeVar("A")
"""An artifact, with the methods of its client's mode."""


@dataclass(frozen=True)
class Notice(Record):
    """The API's `Warning`."""

    code: str
    """One of `missing_output`, `limit_lowered`, `limit_reached`, `file_left_out`,
    `missing_glyph`, `formulas_escaped`, `formulas_found`, `svg_sanitized`,
    `contract_violated`, `variables_rolled_back`, `variables_reset`, `workspace_restored`,
    `workspace_not_saved`, `threads_lost`, `files_closed`, `network_refused`.
    """
    message: str
    message_ref: dict[str, Any] | None
    path: str | None
    """The file that the warning is about."""


@dataclass(frozen=True)
class AnalysisSummary(Record):
    """The API's `AnalysisSummary`."""

    id: str
    conversation: str
    created_at: datetime
    question: str
    status: str
    """One of `running`, `awaiting_approval`, `answered`, `unanswerable`, `failed`, `rejected`,
    `cancelled`, `interrupted`.
    """


@dataclass(frozen=True)
class Digest(Record):
    """The size and the hash of some bytes."""

    sha256: str
    size_bytes: int


@dataclass(frozen=True)
class ArtifactRecord(Record):
    """The API's `Artifact`."""

    id: str
    expires_at: datetime | None
    handling: str
    """One of `preview`, `download`, `review`."""
    has_thumbnail: bool
    original: Digest | None
    """What the code wrote. Null unless the download differs from it."""
    path: str
    """Relative to `output/`, or to `/workspace` for a file written elsewhere."""
    review_reason: str | None
    """Why the file is held, when `handling` is `review`."""
    review_reason_ref: dict[str, Any] | None
    sha256: str
    size_bytes: int
    """Of the download, as `sha256` is."""
    summary: dict[str, Any] | None
    type: str


@dataclass(frozen=True)
class Claim(Record):
    """A number or a link in the answer."""

    kind: str
    """One of `number`, `link`."""
    end: int
    source: str | None
    """Where it comes from, such as `summary.json#/total`. Null if nothing supports it."""
    start: int
    """Its place in the answer, in characters from 0."""
    text: str


@dataclass(frozen=True)
class Column(Record):
    """The API's `Column`."""

    max: Any
    min: Any
    """This, `max` and `sample_values` are cell values."""
    name: str
    null_rate: float
    sample_values: list[Any]
    type: str
    """One of `integer`, `number`, `boolean`, `date`, `datetime`, `string`."""
    unit: str | None
    """Such as a currency. `%` means that 12% is stored as 0.12."""


@dataclass(frozen=True)
class SetAside(Record):
    """The API's `SetAside`."""

    count: int
    reason: str
    """One of `title`, `units`, `repeated_header`, `total`, `note`."""
    rows: list[int]
    """The first 100, counted from 1."""


@dataclass(frozen=True)
class Sheet(Record):
    """The API's `SheetInfo`."""

    is_empty: bool
    is_hidden: bool
    name: str


@dataclass(frozen=True)
class TableWarning(Record):
    """The API's `TableWarning`."""

    code: str
    column: str | None
    message: str
    message_ref: dict[str, Any] | None


@dataclass(frozen=True)
class Inspection(Record):
    """The API's `Inspection`."""

    clean_file: str | None
    """A Parquet file with the reported types, if one was asked for."""
    columns: list[Column]
    delimiter: str | None
    encoding: str | None
    excluded_columns: list[str]
    """Those of the options' that the table has."""
    file: str
    header_row: int | None
    rows: int
    sample_rows: list[list[Any]]
    """Cell values: the first rows, in the order of `columns`."""
    set_aside: list[SetAside]
    """The rows that are not data."""
    sheet: str | None
    """The one that was read."""
    sheets: list[Sheet]
    unit: str | None
    """What the table says its numbers are in, such as `万元`."""
    warnings: list[TableWarning]
    """No message holds a cell's value."""


@dataclass(frozen=True)
class Dataset(Record):
    """The API's `Dataset`."""

    file_id: str
    path: str
    """Where the code finds the clean copy, and the name that it gives it."""
    schema: Inspection
    variable: str


@dataclass(frozen=True)
class CodeError(Record):
    """Why the code did not succeed, short enough to hand to a model."""

    line: int | None
    message: str
    message_ref: dict[str, Any] | None
    name: str
    traceback: str


@dataclass(frozen=True)
class Progress(Record):
    """The API's `Progress`."""

    approval_id: str | None
    stage: str
    """One of `inspecting`, `planning`, `awaiting_approval`, `writing`, `running`, `repairing`,
    `explaining`.
    """
    time: datetime


@dataclass(frozen=True)
class Retry(Record):
    """The API's `Retry`."""

    code: str
    error: CodeError
    run_id: str | None
    """Null if the reply held no script that could be run."""


@dataclass(frozen=True)
class ResultTable(Record):
    """The start of a table that the run wrote."""

    columns: list[str]
    file_id: str
    path: str
    rows: list[list[Any]]
    total_rows: int


@dataclass(frozen=True)
class AnalysisRecord(AnalysisSummary, Generic[A]):
    """The API's `Analysis`."""

    answer: str | None
    """Markdown, from the model. Show its links only where a claim supports them."""
    approval_id: str | None
    """The request that it waits for."""
    approve_plan: bool
    charts: list[A]
    claims: list[Claim]
    """Each number and link in the answer."""
    code: str | None
    """The script that gave the result, and its run."""
    column_descriptions: dict[str, str]
    datasets: list[Dataset]
    downloads: list[A]
    error: CodeError | None
    excluded_columns: list[str]
    files: list[dict[str, Any]]
    instructions: str | None
    model: str | None
    package_requests: list[dict[str, Any]]
    plan: dict[str, list[str]] | None
    privacy: dict[str, Any]
    profile: str
    progress: list[Progress]
    retries: list[Retry]
    """The scripts that were sent back."""
    run_id: str | None
    steps: list[str]
    """The plan's, in plain language."""
    summary: Any
    """The content of `summary.json`."""
    tables: list[ResultTable]
    tenant: str
    tokens: dict[str, int]
    user: str | None
    warnings: list[Notice]


@dataclass(frozen=True)
class Finding(Record):
    """The API's `Finding`."""

    column: int
    """In characters, from 1."""
    fix: str
    """What to do instead."""
    fix_ref: dict[str, Any] | None
    line: int
    """From 1."""
    message: str
    message_ref: dict[str, Any] | None
    rule: str
    """One of `syntax`, `import`, `builtin`, `attribute`, `computed_name`, `async`, `shell`,
    `path`, `too_large`, `too_complex`.
    """


@dataclass(frozen=True)
class Subject(Record):
    """All that an approval allows."""

    kind: str
    """It decides which other fields are set. One of `run`, `tool_call`, `install`, `plan`,
    `artifact`.
    """
    arguments: Any
    code: str | None
    covers_calls: bool | None
    """Approving it also approves its calls of tools that would otherwise ask, unless its session
    holds code that nobody approved.
    """
    definition_sha256: str | None
    """Changes whenever the tool, or where it is served, does."""
    description: str | None
    env_digest: str | None
    """Changes with the variables' values, which are not shown."""
    env_names: list[str]
    file: Any
    files: list[dict[str, Any]]
    findings: list[Finding]
    language: str | None
    """One of `python`, `javascript`, `typescript`, `bash`."""
    mounts: list[dict[str, Any]]
    network: list[str]
    """What it can reach, in sentences."""
    network_refs: list[dict[str, Any]]
    """One for each of those sentences. Absent in older requests."""
    origin: str | None
    """One of `run`, `command`, `startup_script`."""
    packages: dict[str, Any] | None
    plan: Any
    profile: str | None
    reason: str | None
    reason_ref: dict[str, Any] | None
    risk: str | None
    """One of `read_only`, `sensitive`, `side_effect`, `irreversible`."""
    takes_input: bool | None
    """A command that goes on to read input, which nobody will be asked about."""
    template: str | None
    tool: str | None
    tools: list[dict[str, Any]]


@dataclass(frozen=True)
class Approval(Record):
    """The API's `Approval`."""

    id: str
    conversation: str | None
    created_at: datetime
    decided_at: datetime | None
    decided_by: str | None
    """The id of the key that decided."""
    decision: str | None
    """One of `approve`, `always`, `always_with_arguments`, `deny`."""
    digest: str
    """The hash of `subject`. A decision must repeat it."""
    expires_at: datetime
    needs_confirmation: bool
    """An irreversible call has been approved once, and awaits its confirmation."""
    reason: str | None
    reason_ref: dict[str, Any] | None
    run_id: str | None
    session_id: str | None
    status: str
    """One of `pending`, `approved`, `denied`, `expired`, `cancelled`."""
    subject: Subject
    tenant: str
    user: str | None


@dataclass(frozen=True)
class Check(Record):
    """The API's `CheckResult`."""

    findings: list[Finding]
    """The first 50, in the order of the source."""
    ok: bool
    """Whether the profile's review accepts the code."""


@dataclass(frozen=True)
class Image(Record):
    """The artifact that holds a displayed image."""

    id: str
    path: str
    type: str


@dataclass(frozen=True)
class Display(Record):
    """One thing that the code displayed, in each form that it has."""

    chart: dict[str, Any] | None
    """A chart's kind, title, axes and series."""
    html: str | None
    image: Image | None
    is_value: bool | None
    """Whether this is the last expression."""
    json: Any
    latex: str | None
    markdown: str | None
    table: dict[str, Any] | None
    """The first rows and columns of a table, and its full size."""
    text: str


@dataclass(frozen=True)
class Exchange(Record):
    """One request to the model, recorded before it is sent."""

    reply: str | None
    """Null if none came."""
    request: Any
    """The body, exactly as it was sent."""
    stage: str
    """One of `inspecting`, `planning`, `awaiting_approval`, `writing`, `running`, `repairing`,
    `explaining`.
    """
    time: datetime


@dataclass(frozen=True)
class HostTool(Record):
    """A registered tool, without its credentials."""

    description: str
    header_names: list[str]
    name: str
    origin: str | None
    """The URL's scheme, host and port. Null for a command."""
    parameters: dict[str, Any]
    risk: str | None
    """One of `read_only`, `sensitive`, `side_effect`, `irreversible`."""
    served_by: str
    """One of `http`, `mcp`."""
    source: str
    """One of `api`, `settings`."""
    timeout_seconds: float | None


@dataclass(frozen=True)
class Input(Record):
    """The API's `Input`."""

    id: str
    name: str
    """The name it was uploaded under."""
    path: str
    """Where the code finds it, relative to `/workspace`."""
    read: bool | None
    """Whether the code opened it. Null until the run ends, or if that could not be observed."""


@dataclass(frozen=True)
class Package(Record):
    """The API's `InstalledPackage`."""

    manager: str
    """One of `pip`, `npm`."""
    name: str
    source: str
    """A registry's origin, `wheel folder` or `default index`."""
    version: str


@dataclass(frozen=True)
class Usage(Record):
    """The API's `Usage`."""

    cpu_ms: int
    peak_memory_bytes: int


@dataclass(frozen=True)
class ProcessRecord(Record):
    """The API's `ProcessInfo`."""

    id: str
    command: str
    exit_code: int | None
    limit: str | None
    """One of `timeout_seconds`, `memory_mib`, `cpu_seconds`, `processes`, `open_files`,
    `disk_mib`, `workspace_mib`.
    """
    pid: int
    """Inside the sandbox."""
    started_at: datetime
    status: str
    """One of `queued`, `awaiting_approval`, `running`, `success`, `error`, `timeout`,
    `out_of_memory`, `limit_exceeded`, `crashed`, `rejected`, `cancelled`, `interrupted`.
    """
    stderr: str
    stdout: str
    """This and `stderr` are filled in once it has ended, and never in a list."""
    truncated: list[str]
    usage: Usage
    warnings: list[Notice]
    session_id: str


@dataclass(frozen=True)
class RememberedApproval(Record):
    """A decision that holds for the rest of a conversation."""

    id: str
    approval_id: str
    """The request that it was made on, which shows the arguments."""
    conversation: str
    created_at: datetime
    decided_by: str
    scope: str
    """One of `tool`, `arguments`."""
    tenant: str
    tool: str
    """A tool's name, or `run`, `install` or `plan`."""
    user: str | None


@dataclass(frozen=True)
class RunRecord(Record, Generic[A]):
    """The API's `RunResult`."""

    id: str
    approval_id: str | None
    """The request that the run waits for."""
    artifacts: list[A]
    context: str | None
    created_at: datetime
    displays: list[Display]
    duration_ms: int
    error: CodeError | None
    exit_code: int | None
    findings: list[Finding]
    """Why the code was refused."""
    inputs: list[Input]
    limit: str | None
    """The limit that ended the run, if one did. One of `timeout_seconds`, `memory_mib`,
    `cpu_seconds`, `processes`, `open_files`, `disk_mib`, `workspace_mib`.
    """
    limits: dict[str, float]
    packages: list[Package]
    """What was installed for the run, or by it."""
    session_id: str | None
    """This, `context` and `variables` are present for a run in a session."""
    status: str
    """One of `queued`, `awaiting_approval`, `running`, `success`, `error`, `timeout`,
    `out_of_memory`, `limit_exceeded`, `crashed`, `rejected`, `cancelled`, `interrupted`.
    """
    stderr: str
    stdout: str
    tool: str | None
    """Present for a direct call of a host tool."""
    truncated: list[str]
    """The parts of this result that were shortened to fit `output_kib`."""
    usage: Usage
    value: Any
    """The last expression, or what a directly called tool returned. Integers of any size are
    exact.
    """
    variables: str | None
    """One of `kept`, `rolled_back`, `reset`."""
    warnings: list[Notice]


@dataclass(frozen=True)
class RunSummary(Record):
    """The API's `RunSummary`."""

    id: str
    conversation: str | None
    created_at: datetime
    status: str
    """One of `queued`, `awaiting_approval`, `running`, `success`, `error`, `timeout`,
    `out_of_memory`, `limit_exceeded`, `crashed`, `rejected`, `cancelled`, `interrupted`.
    """


@dataclass(frozen=True)
class SessionRecord(Record):
    """The API's `SessionWithWarnings`."""

    id: str
    adapter: dict[str, Any] | None
    """Present if it was made in another system's protocol."""
    allow_network: bool | None
    """What its runs and commands get, unless a run says otherwise."""
    contexts: list[dict[str, Any]]
    conversation: str | None
    created_at: datetime
    created_by_user: bool
    """Whether a sign-in that is bound to its user made it. Such a sign-in can enter no other."""
    expires_at: datetime
    """When it ends even if it is in use."""
    idle_timeout_seconds: float
    inputs: list[Input]
    labels: dict[str, str]
    limits: dict[str, float]
    network_filter: dict[str, Any] | None
    """Present if an adapter has narrowed its network."""
    profile: str
    recovery: bool
    """Whether Python contexts keep a standby to recover from."""
    restored_from: datetime | None
    """Present if the replica that held it was lost: the time of the saved files that it went on
    with.
    """
    state: str
    """One of `active`, `paused`, `expired`."""
    template: str
    tenant: str
    user: str | None
    volumes: list[dict[str, Any]]
    warnings: list[Notice]


@dataclass(frozen=True)
class FileRecord(Record):
    """The API's `StoredFile`."""

    id: str
    kind: str
    """One of `upload`, `artifact`."""
    conversation: str | None
    created_at: datetime
    expires_at: datetime | None
    """Null once the file is accepted."""
    handling: str
    """`review` until the file is released, and `download` from then on. One of `preview`,
    `download`, `review`.
    """
    has_thumbnail: bool
    name: str
    original: Digest | None
    """What the code wrote, and what code is given. Null unless the download differs from it."""
    path: str | None
    """An artifact's path in that run's result."""
    review_reason: str | None
    review_reason_ref: dict[str, Any] | None
    run_id: str | None
    """The run that produced an artifact."""
    sha256: str
    size_bytes: int
    """Of the download, as `sha256` is."""
    summary: dict[str, Any] | None
    tenant: str
    type: str
    user: str | None


@dataclass(frozen=True)
class ToolCall(Record):
    """One call, as its tool is told of it."""

    id: str
    arguments: dict[str, Any]
    conversation: str | None
    key_id: str
    name: str
    run_id: str
    session_id: str | None
    tenant: str
    user: str | None


@dataclass(frozen=True)
class Variable(Record):
    """The API's `Variable`."""

    name: str
    shape: list[int]
    """An array's dimensions, or a collection's length."""
    type: str


@dataclass(frozen=True)
class Entry(Record):
    """The API's `WorkspaceEntry`."""

    kind: str
    """One of `file`, `folder`, `link`, `special`."""
    link_target: str | None
    mode: str
    """In octal, such as `644`."""
    modified_at: datetime
    path: str
    """Relative to `/workspace`."""
    size_bytes: int
