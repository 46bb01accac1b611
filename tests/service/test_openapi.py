"""schemathesis finds no 5xx, and no reply outside the OpenAPI document."""

import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

from harness import expect, scaled
from harness.session import Session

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


# These never end, so schemathesis would wait for ever.
ENDLESS = [
    "/v1/sessions/{id}/workspace/events",
    "/v1/sessions/{id}/processes/{process}/events",
]
SESSION = "/v1/sessions/{id}"


def real_sessions(client, operations):
    """Each operation gets a session of its own, so that none spoils another's."""
    extras = {
        f"POST {SESSION}/runs": {"body": {"code": "x = [1]; x"}},
        f"POST {SESSION}/inputs": {"body": {"input_files": [client.upload("a", b"a")["id"]]}},
        f"POST {SESSION}/processes": {"body": {"command": "echo a"}},
        f"POST {SESSION}/workspace/move": {"body": {"from": "a.txt", "to": "b.txt"}},
        f"GET {SESSION}/variables": {"query": {}},
        f"GET {SESSION}/workspace/stat": {"query": {"path": "a.txt"}},
        f"GET {SESSION}/workspace/content": {"query": {"path": "a.txt"}},
        f"DELETE {SESSION}/workspace": {"query": {"path": "a.txt"}},
    }
    real = {}
    for label in sorted(label for label in operations if SESSION in label):
        session = Session(client, profile="agent")
        session.write("a.txt", b"a")
        path = {"id": session.id}
        if "{context}" in label:
            path["context"] = session.post("/contexts")["id"]
        if "{process}" in label:
            path["process"] = session.command("cat", pty={"rows": 24, "columns": 80})["id"]
        if label.endswith("/variables"):
            session.ok("x, y = [1], 2")
        real[label] = [{"path": path} | extras.get(label, {})]
    return real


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
    expect(client.put("/v1/named-volumes/spare"), 201)
    # Fumehood refuses whatever it is sent as a tool, so its own address is a safe one.
    tool = {"http": {"url": str(client.base_url)}, "risk": "read_only"}
    for name in ("kept", "spare"):
        expect(client.put(f"/v1/host-tools/{name}", json=tool), 201)
    sessions = real_sessions(client, operations)
    return (
        sessions
        | {"needed": ids(files) + [real["path"]["id"] for [real] in sessions.values()]}
        | {label: ids(files) for label in operations if "/files/{id}" in label}
        | {label: ids(runs) for label in operations if "/runs/{id}" in label}
        | {
            "tool_url": tool["http"]["url"],
            "PUT /v1/host-tools/{name}": [{"path": {"name": "new"}, "body": tool}],
            "GET /v1/host-tools/{name}": ["kept"],
            "DELETE /v1/host-tools/{name}": ["spare"],
            "PUT /v1/named-volumes/{name}": ["kept"],
            "DELETE /v1/named-volumes/{name}": ["spare"],
            "GET /v1/links/{token}": [link["url"].rsplit("/", 1)[1] for link in links],
            "GET /v1/files/{id}/review": held,
            "POST /v1/files/{id}/release": held[:1],
            "DELETE /v1/files/{id}": [client.upload("spare", b"")["id"] for _ in range(20)],
        }
    )


def test_schemathesis_finds_no_server_error_and_no_undocumented_reply(serve, tmp_path):
    # schemathesis reuses the code that it finds in the audit log, an endless loop included.
    brief = {"limits": {"timeout_seconds": scaled(1), "max_timeout_seconds": scaled(1)}}
    server = serve(profiles={"standard": brief, "agent": brief})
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
