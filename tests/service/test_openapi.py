"""schemathesis finds no 5xx, and no reply outside the OpenAPI document."""

import json
import subprocess
import sys
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

from harness import scaled
from harness.model import Model

from .real_values import real_values

CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
]
PROFILES = ["standard", "analyst", "strict", "code-node", "agent"]
PATIENT = {"tools": {"timeout_seconds": 600}}
# These never end, so schemathesis would wait for ever.
ENDLESS = [
    "/v1/sessions/{id}/workspace/events",
    "/v1/sessions/{id}/processes/{process}/events",
]


@pytest.fixture
def model():
    """It refuses every request."""
    with closing(Model()) as running:
        yield running


@pytest.mark.long
def test_schemathesis_finds_no_server_error_and_no_undocumented_reply(serve, model, tmp_path):
    # schemathesis reuses the code that it finds in the audit log, an endless loop included.
    brief = {"limits": {"timeout_seconds": scaled(1), "max_timeout_seconds": scaled(1)}}
    profiles = dict.fromkeys(PROFILES, brief) | {"patient": brief | PATIENT}
    server = serve(profiles=profiles, model_name="m", model_url=model.url)
    paths = server.client.fetch("/openapi.json")["paths"]
    for path in ENDLESS:
        del paths[path]
    operations = {f"{method.upper()} {path}" for path in paths for method in paths[path]}
    (tmp_path / "real.json").write_text(json.dumps(real_values(server.client, operations)))

    finished = subprocess.run(
        [
            Path(sys.executable).with_name("schemathesis"),
            *("run", f"{server.url}/openapi.json", "--no-color", "--seed=1", "--max-examples=40"),
            *("--generation-database=none", "--suppress-health-check=all", "--max-redirects=0"),
            *("--phases=examples,coverage,fuzzing", f"--checks={','.join(CHECKS)}"),
            *(f"--exclude-path={path}" for path in ENDLESS),
            f"--header=Authorization: Bearer {server.key}",
        ],
        # Nothing is inherited, so no proxy setting can send a request elsewhere.
        env={
            "SCHEMATHESIS_HOOKS": "service.fuzzing_hooks",
            "PYTHONPATH": str(Path(__file__).parents[1]),
            "FUZZING_FOLDER": str(tmp_path),
        },
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=scaled(280),
    )
    assert finished.returncode == 0, finished.stdout[-8000:] + finished.stderr[-2000:]

    replies = [line.rsplit(" ", 1) for line in (tmp_path / "replies.txt").read_text().splitlines()]
    assert {label for label, status in replies if status.startswith("2")} == operations
    assert [record for record in server.log_records if record["level"] == "ERROR"] == []
    print(len(operations), "operations:", sorted(Counter(status for _, status in replies).items()))
