"""schemathesis finds no 5xx, and no reply outside the OpenAPI document."""

import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

from harness import expect, scaled
from harness.environment import limits

from .snippets import artifacts, ids, png, write

CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
]
OUTPUTS = {
    "dot.png": png(),
    "shape.svg": '<svg xmlns="http://www.w3.org/2000/svg"><script>1</script></svg>',
    "table.csv": "a,b\n=1,2\n",
    "value.json": '{"a": 1}',
    "notes.txt": "notes",
    "tool.sh": "ls",
    "page.html": "<p>",
    ".hidden": "",
}
RICH = """
import zipfile
zipfile.ZipFile("output/all.zip", "w").write("output/notes.txt")

[10**30, None]
"""


def real_values(client, operations):
    """For each operation with a parameter in its path, values that exist."""
    upload = client.upload("in.csv", b"a\n1\n", conversation="c")
    rich = client.run(write(OUTPUTS) + RICH, input_files=[upload["id"]])
    assert rich["status"] == "success", rich["error"]
    runs = [rich, client.run("1 / 0"), client.run("while True: pass", timeout_seconds=0.05)]
    files = [upload, *rich["artifacts"]]
    shown = [file for file in files if file["handling"] != "review"]
    links = [expect(client.post(f"/v1/files/{file['id']}/links"), 201) for file in shown]
    held = ids(artifacts(rich)[name] for name in ("tool.sh", "page.html"))
    return (
        {label: ids(files) for label in operations if "/files/{id}" in label}
        | {label: ids(runs) for label in operations if "/runs/{id}" in label}
        | {
            "GET /v1/links/{token}": [link["url"].rsplit("/", 1)[1] for link in links],
            "GET /v1/files/{id}/review": held,
            "POST /v1/files/{id}/release": held[:1],
            "DELETE /v1/files/{id}": [client.upload("spare", b"")["id"] for _ in range(20)],
        }
    )


def test_schemathesis_finds_no_server_error_and_no_undocumented_reply(serve, tmp_path):
    # schemathesis reuses the code that it finds in the audit log, an endless loop included.
    server = serve(**limits(timeout_seconds=scaled(1), max_timeout_seconds=scaled(1)))
    paths = server.client.fetch("/openapi.json")["paths"]
    operations = {f"{method.upper()} {path}" for path in paths for method in paths[path]}
    (tmp_path / "real.json").write_text(json.dumps(real_values(server.client, operations)))

    finished = subprocess.run(
        [
            Path(sys.executable).with_name("schemathesis"),
            *("run", f"{server.url}/openapi.json", "--no-color", "--seed=1", "--max-examples=40"),
            *("--generation-database=none", "--suppress-health-check=all", "--max-redirects=0"),
            *("--phases=examples,coverage,fuzzing", f"--checks={','.join(CHECKS)}"),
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
