"""Loaded by schemathesis. Random ids only ever find 404, so every other request gets a real one."""

import json
import os
from collections import Counter
from pathlib import Path

import schemathesis

FOLDER = Path(os.environ["FUZZING_FOLDER"])
REAL = json.loads((FOLDER / "real.json").read_text())
calls = Counter()


@schemathesis.hook
def before_call(context, case, kwargs):
    label = case.operation.label
    calls[label] += 1
    if label == "PUT /v1/host-tools/{name}" and isinstance(case.body, dict):
        # The server would connect to whatever host a random URL names.
        for backend in (case.body.get("http"), case.body.get("mcp")):
            if isinstance(backend, dict) and isinstance(backend.get("url"), str):
                backend["url"] = REAL["tool_url"]
    if isinstance(case.query, dict) and str(case.query.get("wait_seconds")).strip("0"):
        # With nothing to wait for, each request would take its whole time.
        case.query.pop("wait_seconds", None)
    if label not in REAL:
        return
    # schemathesis learns ids from replies, and must not delete those that other routes need.
    is_needed = (case.path_parameters or {}).get("id") in REAL["needed"]
    is_disruptive = label.startswith("DELETE") or label.endswith(("/pause", "/reset", "/signal"))
    if calls[label] % 2 or (is_needed and is_disruptive):
        real = REAL[label][calls[label] // 2 % len(REAL[label])]
        if isinstance(real, str):
            real = {"path": dict.fromkeys(case.path_parameters or {}, real)}
        case.path_parameters = (case.path_parameters or {}) | real.get("path", {})
        if isinstance(case.query, dict):
            case.query.pop("user", None)
        # Random file names and commands find little either, so some of these are real as well.
        if calls[label] % 8 == 1:
            case.query = real.get("query", case.query)
            if "body" in real:
                case.body, case.media_type = real["body"], "application/json"


@schemathesis.hook
def after_call(context, case, response):
    with (FOLDER / "replies.txt").open("a") as replies:
        print(case.method.upper(), case.operation.path, response.status_code, file=replies)
