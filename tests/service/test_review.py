"""A held file stays held until someone with the approve role releases it."""

from harness import assert_problem, expect

from .snippets import ids, write

FILES = write({"tool.sh": "ls", "notes.txt": "notes"})


def test_a_held_file_is_reviewed_released_and_only_then_usable(server, tenant):
    name = tenant.record["tenant"]
    alice = server.connect(server.new_tenant(name, "run").key, "alice")
    reviewer = server.new_tenant(name, "approve")
    notes, tool = alice.run(FILES)["artifacts"]
    address = f"/v1/files/{tool['id']}"

    def uses():
        return [
            alice.get(f"{address}/content"),
            alice.post(f"{address}/links"),
            alice.try_run("1", input_files=[tool["id"]]),
        ]

    assert expect(alice.post(f"{address}/accept"), 200)["handling"] == "review"
    for response in uses():
        assert_problem(response, 403, "approve role", "held_for_review")
    assert_problem(alice.post(f"{address}/release"), 403, code="forbidden")

    assert ids(reviewer.every("/v1/held-files")) == [tool["id"]]
    seen = reviewer.get(f"{address}/review")
    assert (seen.content, seen.headers["content-type"]) == (b"ls", "application/octet-stream")
    assert_problem(reviewer.get(f"/v1/files/{notes['id']}/review"), 404)
    for _ in range(2):
        assert expect(reviewer.post(f"{address}/release"), 200)["handling"] == "download"

    assert [response.status_code for response in uses()] == [200, 201, 200]
    assert reviewer.every("/v1/held-files") == []
    entries = tenant.audit(key_id=reviewer.record["id"])
    [decided] = [e for e in entries if e["action"] == "approval_decided"]
    entries.remove(decided)
    assert [(e["action"], e["user"], e["file"]["id"]) for e in entries] == [
        ("file_released", "alice", tool["id"]),
        ("file_reviewed", "alice", tool["id"]),
    ]


def test_the_command_line_saves_held_files_only_with_release(cli):
    finished = cli.invoke("run", "-", "--out", "first", stdin=FILES)
    assert (finished.returncode, "--release" in finished.stderr) == (0, True)
    assert [path.name for path in (cli.home / "first").iterdir()] == ["notes.txt"]

    result = cli.run(FILES, "--out", "second", "--release")
    assert [artifact["handling"] for artifact in result["artifacts"]] == ["preview", "download"]
    assert (cli.home / "second/tool.sh").read_text() == "ls"
    assert result["artifacts"][1]["id"] in cli.invoke("audit", "--action", "file_released").stdout
