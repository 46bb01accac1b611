"""A session's files: through the workspace routes, as inputs and as artifacts."""

import hashlib
import random

import pytest

from harness import assert_problem, expect
from harness.events import events


def move(session, source, target, **fields):
    return session.try_post("/workspace/move", **{"from": source, "to": target}, **fields)


def changed(result):
    return sorted(artifact["path"] for artifact in result["artifacts"])


@pytest.mark.parametrize("name", ["plain.txt", "销售 报告（一）.csv", "a%2Fb?c#d&e+f"])
def test_a_file_is_written_described_listed_read_moved_and_deleted(session, name):
    path, content = f"数据/{name}", "内容".encode()
    entry = session.write(path, content)
    assert (entry["path"], entry["kind"], entry["size_bytes"]) == (path, "file", 6)
    assert session.fetch("/workspace/stat", path=f"/workspace/{path}") == entry
    assert session.fetch("/workspace", path="数据") == {"items": [entry], "truncated": False}
    session.shell('printf ! >> "$FILE"', env={"FILE": path})
    assert session.read(path) == content + b"!"

    assert expect(move(session, path, f"新/{name}"), 200)["path"] == f"新/{name}"
    assert_problem(session.try_read(path), 404, name)
    assert session.paths(recursive=True) == ["input", "output", "数据", "新", f"新/{name}"]
    assert session.try_remove("新").status_code == 204
    assert session.paths() == ["input", "output", "数据"]


def test_folders_are_made_and_nothing_is_overwritten_by_accident(session):
    for _ in range(2):
        folder = session.request("PUT", "/workspace/folder", params={"path": "a/b"})
        assert expect(folder, 200)["kind"] == "folder"
    session.write("one", b"1")
    session.write("two", b"2")
    assert_problem(move(session, "one", "two"), 409)
    assert session.read("two") == b"2"
    expect(move(session, "one", "two", overwrite=True), 200)
    assert session.read("two") == b"1"
    assert_problem(move(session, "one", "three"), 404)
    for response in (session.try_read("a"), session.try_write("a", b""), session.try_remove("")):
        assert_problem(response, 400)
    for path in ("a\0b", "x" * 300, "x/" * 2001):
        assert_problem(session.try_write(path, b""), 400)
    assert session.paths() == ["a", "input", "output", "two"]


def test_a_replaced_script_stays_executable(session):
    session.shell("touch tool; chmod 755 tool")
    assert session.write("tool", b"#!/bin/sh\necho new\n")["mode"] == "755"
    assert session.shell("./tool") == "new\n"


def test_a_browser_is_never_told_to_show_a_file(session):
    session.write("page.html", b"<script>1</script>")
    headers = session.try_read("page.html").headers
    assert headers["content-type"] == "application/octet-stream"
    assert headers["content-disposition"].startswith("attachment")
    assert headers["x-content-type-options"] == "nosniff"


def test_a_large_file_streams_in_and_out_and_appears_whole(session):
    block, blocks = random.Random(1).randbytes(1 << 20), 32
    session.write("large", b"old")

    def content():
        yield from [block] * (blocks - 1)
        assert session.read("large") == b"old"
        yield block

    assert session.write("large", content())["size_bytes"] == blocks << 20
    digest = hashlib.sha256()
    with session.stream("GET", "/workspace/content", params={"path": "large"}) as response:
        for chunk in response.iter_bytes():
            digest.update(chunk)
    assert digest.digest() == hashlib.sha256(block * blocks).digest()


def test_a_long_listing_says_that_it_is_cut(session):
    session.shell("mkdir many && cd many && touch {0..10000}")
    listing = session.fetch("/workspace", path="many")
    assert (len(listing["items"]), listing["truncated"]) == (10_000, True)


def test_changes_are_watched_until_the_session_ends(session):
    with session.stream("GET", "/workspace/events", params={"recursive": True}) as response:
        stream = events(response)
        assert next(stream)["event"] == "ready"
        for command, kind, path in [
            ("mkdir 新", "created", "新"),
            ("touch 新/a", "created", "新/a"),
            ("echo x >> 新/a", "modified", "新/a"),
            ("mv 新/a 新/b", "moved_to", "新/b"),
            ("mv 新 旧", "moved_to", "旧"),
            ("rm 旧/b", "deleted", "旧/b"),
        ]:
            session.shell(command)
            session.shell("touch mark; rm mark")
            mark = {"kind": "deleted", "path": "mark"}
            assert {"kind": kind, "path": path} in list(iter(lambda: next(stream)["data"], mark))
        session.delete()
        assert all(event["event"] == "change" for event in stream)


def test_direct_access_is_a_permission_of_the_profile(create):
    session = create(profile="standard")
    assert changed(session.ok("echo a > a.txt", language="bash")) == ["a.txt"]
    for method, route in [
        *(("GET", route) for route in ("", "/stat", "/content", "/events")),
        *(("PUT", "/content"), ("PUT", "/folder"), ("DELETE", "")),
    ]:
        response = session.request(method, f"/workspace{route}", params={"path": "a.txt"})
        assert_problem(response, 403, "workspace_access")
    assert_problem(move(session, "a.txt", "b.txt"), 403, "workspace_access")


def test_uploads_are_attached_at_any_time(session, tenant):
    session.ok("x = 1")
    first = tenant.upload("一.txt", b"one")
    [attached] = session.post("/inputs", input_files=[first["id"]])["items"]
    assert session.value(f"open({attached['path']!r}).read()") == "one"

    second = tenant.upload("two.txt", b"two")
    assert session.value("open('input/two.txt').read()", input_files=[second["id"]]) == "two"
    corrected = tenant.upload("two.txt", b"corrected")
    session.post("/inputs", input_files=[corrected["id"]])
    assert session.value("[x, open('input/two.txt').read()]") == [1, "corrected"]
    assert [each["id"] for each in session.fetch()["inputs"]] == [first["id"], corrected["id"]]
    assert_problem(session.try_post("/inputs", input_files=["absent"]), 404)


def test_only_what_a_run_changes_comes_back(session, tenant):
    def run(code):
        return session.ok(code, language="bash")

    assert changed(run("echo 1 > output/a.txt; echo 1 > b.txt")) == ["a.txt", "b.txt"]
    assert changed(run("cat output/a.txt b.txt")) == []
    session.write("written.txt", b"by the client")
    session.shell("echo 1 > commanded.txt")
    result = run("echo 2 > b.txt")
    assert changed(result) == ["b.txt"]
    session.delete()
    assert tenant.download(result["artifacts"][0]["id"]) == b"2\n"
