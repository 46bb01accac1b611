"""Things that exist on a server, so that fuzzed requests get past the first check."""

from harness import expect
from harness.events import events
from harness.session import Session

from .snippets import artifacts, ids, png, write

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
TOOL_CALL = {"type": "tool_use", "id": "1", "name": "run_python", "input": {"code": "1"}}
SESSION = "/v1/sessions/{id}"


def real_sessions(client, operations):
    """Each operation gets a session of its own, so that none spoils another's."""
    extras = {
        f"POST {SESSION}/runs": {"body": {"code": "x = [1]; x"}},
        f"POST {SESSION}/inputs": {"body": {"input_files": [client.upload("a", b"a")["id"]]}},
        f"POST {SESSION}/processes": {"body": {"command": "echo a"}},
        f"POST {SESSION}/workspace/move": {"body": {"from": "a.txt", "to": "b.txt"}},
        f"POST {SESSION}/packages": {"body": {"pip": []}},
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


def real_approvals(client):
    """A call that awaits a decision, and an approved one that awaits its result."""

    def ask(conversation):
        body = {"definition": {}, "profile": "patient", "conversation": conversation}
        call = client.post("/v1/host-tools/own/calls", json=body | {"background": True})
        return client.fetch(f"/v1/approvals/{expect(call, 202)['approval_id']}")

    def decision(request, choice):
        return {"decision": choice, "digest": request["digest"]}

    pending, approved = ask("pending"), ask("approved")
    path = f"/v1/approvals/{approved['id']}/decision"
    expect(client.post(path, json=decision(approved, "always")), 200)
    [remembered] = client.every("/v1/remembered-approvals")
    run = {"id": approved["run_id"]}
    with client.stream("GET", f"/v1/runs/{run['id']}/events") as response:
        call = next(event for event in events(response) if event["event"] == "tool_call")
    result = {"call_id": call["data"]["id"], "value": 1}
    return {
        "GET /v1/approvals/{id}": ids([pending, approved]),
        "POST /v1/approvals/{id}/decision": [
            {"path": {"id": pending["id"]}, "body": decision(pending, "deny")}
        ],
        "DELETE /v1/remembered-approvals/{id}": [remembered["id"]],
        "POST /v1/runs/{id}/tool-results": [{"path": run, "body": result}],
    }


def real_values(client, operations):
    """For each operation that random values would not satisfy, some that do."""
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
    question = {"question": "Why?", "files": [upload["id"]]}
    analyses = [expect(client.post("/v1/analyses", json=question), 200) for _ in range(2)]
    return (
        sessions
        | {
            "needed": ids(files + analyses[:1])
            + [real["path"]["id"] for [real] in sessions.values()]
        }
        | {label: ids(files) for label in operations if "/files/{id}" in label}
        | {label: ids(runs) for label in operations if "/runs/{id}" in label}
        | {label: ids(analyses[:1]) for label in operations if "/analyses/{id}" in label}
        | real_approvals(client)
        | {
            "POST /v1/analyses": [{"query": {}, "body": question}],
            "DELETE /v1/analyses/{id}": ids(analyses[1:]),
            "POST /v1/tool-calls": [{"query": {}, "body": TOOL_CALL}],
            "POST /v1/host-tools/{name}/calls": [{"path": {"name": "kept"}, "body": {}}],
            "GET /v1/profiles/{name}": ["strict"],
            "DELETE /v1/activity/sessions/{id}": [Session(client).id],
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
