"""The audit log: what an entry holds, what it never holds, and the ways to read it."""

import json

import pytest

from harness import assert_problem, data_folder

from .snippets import Gate, ids, sha256, write


def reads(record):
    return {entry["name"]: entry["read"] for entry in record["inputs"]}


def test_the_entry_is_there_while_the_code_runs_and_is_then_completed(server, tenant):
    alice, gate = server.connect(tenant.key, "alice"), Gate()
    inputs = [alice.upload(name, b"x") for name in ("read me.txt", "unread.txt")]
    code = f"{gate.code}open('read me.txt').read()\n{write({'out.txt': 'out'})}"
    run = alice.submit(code, input_files=ids(inputs), conversation="c1")
    gate.reached()
    expected = {
        "tenant": tenant.record["tenant"],
        "user": "alice",
        "key_id": tenant.record["id"],
        "conversation": "c1",
        "code": code,
        "code_sha256": sha256(code.encode()),
        "profile": "standard",
        "status": "running",
    }
    early = tenant.audit_of(run)
    assert {key: early[key] for key in expected} == expected
    assert reads(early) == {"read me.txt": None, "unread.txt": None}

    gate.open()
    result, entry = alice.result(run), tenant.audit_of(run)
    assert {key: entry[key] for key in expected} == expected | {"status": "success"}
    assert reads(entry) == reads(result) == {"read me.txt": True, "unread.txt": False}
    assert [(o["path"], o["sha256"]) for o in entry["outputs"]] == [("out.txt", sha256(b"out"))]
    assert (entry["id"], entry["usage"]) == (early["id"], result["usage"])


def test_two_runs_that_share_an_upload_are_told_apart(tenant):
    inputs = ids([tenant.upload("shared.txt", b"x")])
    idle_gate, reader_gate = Gate(), Gate()
    idle = tenant.submit(idle_gate.code + "import os; os.stat('shared.txt')", input_files=inputs)
    idle_gate.reached()
    reader = tenant.submit("open('shared.txt').read()" + reader_gate.code, input_files=inputs)
    reader_gate.open()
    tenant.download(inputs[0])
    idle_gate.open()
    assert reads(tenant.result(reader)) == {"shared.txt": True}
    assert reads(tenant.result(idle)) == {"shared.txt": False}


@pytest.mark.parametrize(
    "code",
    [
        "import subprocess; subprocess.run(['cat', 'data/a.txt'])",
        "open('input/a.txt').read(); import os; os.abort()",
    ],
    ids=["by a child process", "before a crash"],
)
def test_a_read_is_noticed(tenant, code):
    result = tenant.run(code, input_files=ids([tenant.upload("a.txt", b"x")]))
    assert reads(tenant.audit_of(result)) == {"a.txt": True}


def test_the_log_holds_no_secret_and_no_file_content(tenant):
    upload = tenant.upload("in.csv", b"canary-header\ncanary-cell\n")
    code = f"""
import os
keys = ["canary-variable", {tenant.key!r}]
text = open("in.csv").read()
open("output/" + os.environ["TOKEN"] + ".csv", "w").write(text)
print(text)
raise ValueError(text)
"""
    result = tenant.run(code, input_files=[upload["id"]], env={"TOKEN": "canary-variable"})
    assert "canary-cell" in result["error"]["message"]
    export = tenant.get("/v1/audit/export").text
    assert not any(secret in export for secret in ("canary", tenant.key))
    entry = tenant.audit_of(result)
    assert (entry["env_names"], len(entry["outputs"])) == (["TOKEN"], 1)
    assert "keys = [\"***\", '***']" in entry["code"]


def test_the_value_of_a_variable_is_never_stored(serve):
    server = serve()
    headers = {"Idempotency-Key": "one"}
    server.run("token = 'canary-value'", env={"TOKEN": "canary-value"}, headers=headers)
    assert data_folder.files_holding(server.data_dir, "canary-value") == []


def test_file_and_key_actions_are_recorded(server, tenant):
    upload = tenant.upload("a.txt", b"a")
    tenant.post(f"/v1/files/{upload['id']}/accept")
    tenant.delete(f"/v1/files/{upload['id']}")
    key = server.create_key("--tenant", tenant.record["tenant"])
    server.invoke("key", "revoke", key["id"])
    entries = tenant.audit()[-2::-1]
    assert [(e["action"], e.get("subject_key_id") or e["file"]["id"]) for e in entries] == [
        ("file_uploaded", upload["id"]),
        ("file_accepted", upload["id"]),
        ("file_deleted", upload["id"]),
        ("key_created", key["id"]),
        ("key_revoked", key["id"]),
    ]


def test_the_api_and_the_command_line_filter_alike(server, tenant):
    name = tenant.record["tenant"]
    second_key = server.new_tenant(name)
    runs = [
        tenant.run("1", user="alice", conversation="c1"),
        tenant.run("1 / 0", user="bob"),
        second_key.run("3", user="alice"),
    ]
    middle = runs[1]["created_at"]
    for filters, positions in [
        ({"action": "run"}, [2, 1, 0]),
        ({"profile": "standard"}, [2, 1, 0]),
        ({"profile": "other"}, []),
        ({"user": "alice"}, [2, 0]),
        ({"user": "alice", "conversation": "c1"}, [0]),
        ({"key_id": second_key.record["id"]}, [2]),
        ({"run_id": runs[1]["id"]}, [1]),
        ({"status": "error"}, [1]),
        ({"since": middle}, [2, 1]),
        ({"until": middle, "action": "run"}, [0]),
    ]:
        entries = tenant.audit(**filters)
        assert [entry["run_id"] for entry in entries] == [runs[n]["id"] for n in positions], filters
        exported = tenant.get("/v1/audit/export", params=filters).text
        assert [json.loads(line) for line in exported.splitlines()] == entries
        flags = [f"--{key.replace('_', '-')}={value}" for key, value in filters.items()]
        assert server.invoke("audit", "export", "--tenant", name, *flags).stdout == exported
    for query in ({"status": "done"}, {"since": "yesterday"}, {"tenant": "default"}):
        assert_problem(tenant.get("/v1/audit", params=query), 400, *query)


def test_pages_neither_skip_nor_repeat_and_an_export_has_them_all(server, tenant):
    uploads = ids([tenant.upload("a.txt", b"") for _ in range(505)])[::-1]
    filters = {"action": "file_uploaded"}
    flags = ["--tenant", tenant.record["tenant"], "--action", "file_uploaded"]
    exported = tenant.get("/v1/audit/export", params=filters)
    assert exported.headers["content-type"] == "application/x-ndjson"
    assert [json.loads(line)["file"]["id"] for line in exported.text.splitlines()] == uploads
    assert server.invoke("audit", "export", *flags).stdout == exported.text

    first = tenant.fetch("/v1/audit", **filters)
    assert json.loads(server.invoke("audit", "--json", *flags).stdout) == first
    tenant.upload("newer.txt", b"")
    second = tenant.fetch("/v1/audit", **filters, cursor=first["next_cursor"], limit=500)
    assert [entry["file"]["id"] for entry in first["items"] + second["items"]] == uploads
    assert second["next_cursor"] is None

    table = server.invoke("audit", *flags, "--limit", "1", "--cursor", first["next_cursor"])
    [_, row] = table.stdout.splitlines()
    assert uploads[50] in row
    assert "--cursor" in table.stderr


def test_a_run_from_the_command_line_is_recorded_too(cli):
    result = cli.run("1 + 1")
    [entry] = json.loads(cli.invoke("audit", "--json").stdout)["items"]
    assert (entry["run_id"], entry["key_id"], entry["code"]) == (result["id"], "cli", "1 + 1")
