"""What each client takes from the document, and where its public types differ from it."""

import subprocess
from typing import Any

from . import python, typescript
from .schemas import CHECKOUT, Schemas

# A schema's class. Any other object stays a dict. `...Record` gains its methods in a subclass.
PYTHON_CLASSES = {
    "Warning": "Notice",  # First, because PYTHON_FIELDS uses it.
    "AnalysisSummary": "AnalysisSummary",
    "Analysis": "AnalysisRecord",
    "Approval": "Approval",
    "Artifact": "ArtifactRecord",
    "CheckResult": "Check",
    "Claim": "Claim",
    "CodeError": "CodeError",
    "Column": "Column",
    "Dataset": "Dataset",
    "Digest": "Digest",
    "Display": "Display",
    "Exchange": "Exchange",
    "Finding": "Finding",
    "HostToolInfo": "HostTool",
    "Image": "Image",
    "Input": "Input",
    "Inspection": "Inspection",
    "InstalledPackage": "Package",
    "ProcessInfo": "ProcessRecord",
    "Progress": "Progress",
    "Remembered": "RememberedApproval",
    "ResultTable": "ResultTable",
    "Retry": "Retry",
    "RunResult": "RunRecord",
    "RunSummary": "RunSummary",
    "SessionWithWarnings": "SessionRecord",
    "SetAside": "SetAside",
    "SheetInfo": "Sheet",
    "StoredFile": "FileRecord",
    "Subject": "Subject",
    "TableWarning": "TableWarning",
    "ToolCall": "ToolCall",
    "Usage": "Usage",
    "Variable": "Variable",
    "WorkspaceEntry": "Entry",
}
PYTHON_BASES = {"Analysis": "AnalysisSummary"}
PYTHON_FIELDS = {
    "Analysis": {
        "charts": "list[A]",
        "downloads": "list[A]",
        "plan": "dict[str, list[str]] | None",
        "tokens": "dict[str, int]",
        "warnings": "list[Notice]",
    },
    "Display": {"chart": "dict[str, Any] | None", "table": "dict[str, Any] | None"},
    # The SDK adds it.
    "ProcessInfo": {"session_id": "str"},
    "RunResult": {"artifacts": "list[A]", "limits": "dict[str, float]"},
    "SessionWithWarnings": {"limits": "dict[str, float]"},
    "Subject": {"arguments": "Any", "file": "Any", "plan": "Any"},
    # A call that reaches an SDK always belongs to a run.
    "ToolCall": {"run_id": "str"},
}

TYPESCRIPT = typescript.Dialect(
    roots=[*PYTHON_CLASSES, "SessionInfo", "Link", "OutputContract"],
    header='import type { Json, JsonSchema, Word } from "./json.js";',
    anything="Json",
    is_camel_case=True,
    names={
        "Analysis": "AnalysisRecord",
        "Artifact": "ArtifactRecord",
        "AuditedFile": "ShownFile",
        "ContextInfo": "Context",
        "HostToolInfo": "HostTool",
        "PackageRequest": "Packages",
        "ProcessInfo": "ProcessRecord",
        "Remembered": "RememberedApproval",
        "StoredFile": "FileRecord",
        "Summary": "FileSummary",
    },
    fields={
        "Analysis": {"warnings": "Warning[]"},
        "HostToolInfo": {"parameters": "JsonSchema"},
        "OutputContract": {
            "blocked_extensions": "readonly string[]",
            "optional": "readonly string[] | null",
            "required": "readonly string[]",
            "schemas": "Record<string, JsonSchema>",
        },
        "PackageRequest": {"npm": "readonly string[]", "pip": "readonly string[]"},
        # Its names stay in snake case.
        "Subject": {"plan": "Json"},
        "ToolCall": {"run_id": "string"},
    },
    closed_enums=["Decision", "Risk"],
)

CONSOLE = typescript.Dialect(
    roots=[
        "ActiveSession",
        "Analysis",
        "AnalysisSummary",
        "Approval",
        "AuditEntry",
        "Identity",
        "ProfileReport",
        "RunResult",
        "TemplateInfo",
    ]
)


def generate(document: Any) -> dict[str, str]:
    """The text of each file, by its path in the checkout."""
    subprocess.run([CHECKOUT / "scripts/test-env", "node"], check=True)
    schemas = Schemas(document)
    module = python.Module(schemas, PYTHON_CLASSES, PYTHON_BASES, PYTHON_FIELDS)
    return {
        "sdk/python/fumehood/_wire.py": module.text(),
        "sdk/typescript/src/wire.ts": typescript.Module(schemas, TYPESCRIPT).text(),
        "console/wire.d.ts": typescript.Module(schemas, CONSOLE).text(),
    }
