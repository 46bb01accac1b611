"""Code gets what code wrote, and a person gets the copy that is safe to open."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness import assert_problem, data_folder
from harness.client import expect
from harness.session import Session

from .snippets import artifacts, sha256, warnings, write

SVG = '<svg xmlns="http://www.w3.org/2000/svg"><script>steal()</script><rect width="9"/></svg>'
CHANGED = {"people.csv": "名字,note\n@zhang,=1+1\n", "tabs.tsv": "a\tb\n=1\t2\n", "a.svg": SVG}
SAFE_CSV = "\ufeff名字,note\n'@zhang,'=1+1\n".encode()
UNCHANGED = {"plain.csv": "a,b\n1,-2\n", "rows.json": '[{"a": "=1", "b": NaN}]', "a.txt": "=名"}
WRITTEN = {path: text.encode() for path, text in (CHANGED | UNCHANGED).items()}
READ = f"[open('input/' + name, newline='').read() for name in {list(WRITTEN)}]"


def digest(content):
    return {"size_bytes": len(content), "sha256": sha256(content)}


@pytest.fixture(scope="module")
def owner(server):
    return server.new_tenant()


@pytest.fixture(scope="module")
def made(owner):
    return artifacts(owner.run(write(WRITTEN)))


def test_later_runs_and_sessions_read_what_was_written(owner, made):
    ids = [file["id"] for file in made.values()]
    session = Session(owner, input_files=ids)
    written = [content.decode() for content in WRITTEN.values()]
    assert owner.run(READ, input_files=ids)["value"] == written
    assert session.value(READ) == written
    code = "import csv; list(csv.DictReader(open('input/people.csv')))"
    assert session.value(code) == [{"名字": "@zhang", "note": "=1+1"}]
    session.delete()


def test_the_table_reader_reads_what_was_written(owner, made):
    file_id = made["people.csv"]["id"]
    table = owner.post(f"/v1/files/{file_id}/inspection", json={}).text
    assert ("@zhang" in table, "'@zhang" in table) == (True, False)


def test_a_line_of_spaces_is_neither_the_header_nor_a_row(owner):
    [file] = owner.run(write({"a.csv": "  \na;b\n 1;2\n \n3;4\n"}))["artifacts"]
    assert (file["summary"]["rows"], file["summary"]["columns"]) == (2, ["a", "b"])


@pytest.mark.parametrize("path", WRITTEN)
def test_each_size_and_hash_is_that_of_the_bytes_served(server, owner, made, path):
    route = f"/v1/files/{made[path]['id']}"
    content, original = (owner.download(made[path]["id"], it) for it in ("content", "original"))

    assert original == WRITTEN[path]
    assert (content != original) == (path in CHANGED)
    for record in (made[path], owner.fetch(route)):
        assert record.items() >= digest(content).items()
        assert record["original"] == (digest(original) if path in CHANGED else None)
    for part, served in (("content", content), ("original", original)):
        assert owner.head(f"{route}/{part}").headers["content-length"] == str(len(served))
        whole = owner.get(f"{route}/{part}", headers={"Range": "bytes=1-2"})
        assert (whole.status_code, whole.content) == (200, served)
    link = expect(owner.post(f"{route}/links"), 201)["url"]
    assert server.connect().get(link).content == content


def test_a_download_is_safe_and_an_original_is_never_shown(owner, made):
    assert owner.download(made["people.csv"]["id"]) == SAFE_CSV
    assert b"steal" not in owner.download(made["a.svg"]["id"])
    headers = owner.get(f"/v1/files/{made['a.svg']['id']}/original").headers
    assert headers["content-type"] == "application/octet-stream"
    assert headers["content-disposition"].startswith("attachment")
    assert "sandbox" in headers["content-security-policy"]


def test_the_audit_log_has_both_hashes(owner, made):
    log = json.dumps(owner.audit())
    assert sha256(SAFE_CSV) in log
    assert sha256(WRITTEN["people.csv"]) in log


def test_a_held_file_has_no_way_out_until_it_is_released(tenant):
    content = b"#!/bin/sh\n=1\n"
    [file] = tenant.run(write({"held.csv": content}))["artifacts"]
    assert_problem(tenant.get(f"/v1/files/{file['id']}/original"), 403, code="held_for_review")
    expect(tenant.post(f"/v1/files/{file['id']}/release"), 200)
    assert tenant.download(file["id"]) == tenant.download(file["id"], "original") == content
    assert file.items() >= digest(content).items()


@settings(max_examples=10)
@given(
    st.text("=@-+,;\t\r\n\"' a1名", min_size=1),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "gb18030"]),
)
def test_any_export_survives_being_passed_on(owner, text, encoding):
    content = f"name,note\n{text}".encode(encoding)
    [first] = owner.run(write({"a.csv": content}))["artifacts"]
    code = "import shutil; shutil.copy('input/a.csv', 'output/b.csv')"
    [second] = owner.run(code, input_files=[first["id"]])["artifacts"]
    assert owner.download(second["id"], "original") == content
    assert sha256(owner.download(second["id"])) == first["sha256"]


def test_both_forms_are_charged_and_both_go(serve):
    server = serve(storage={"user_mib": 1})
    user = server.connect(server.key, "zhang")
    export = "open('a.csv', 'w').write('=1\\n' + 'a\\n' * 200_000)"

    [file] = user.run(export)["artifacts"]
    assert data_folder.blobs(server.data_dir) == {file["id"], f"{file['id']}.original"}
    assert_problem(user.try_upload("a.bin", bytes(400_000)), 413)
    assert "quota" in warnings(user.run(export), "file_left_out")["a.csv"]

    user.delete(f"/v1/files/{file['id']}")
    assert data_folder.blobs(server.data_dir) == set()
    assert len(user.run(export)["artifacts"]) == 1
    server.client.delete("/v1/users/zhang")
    assert data_folder.blobs(server.data_dir) == set()


@pytest.mark.parametrize("flags", [[], ["--original"]], ids=["safe", "original"])
def test_the_command_line_saves_either_form(cli, flags):
    [file] = cli.run(write({"a.csv": WRITTEN["people.csv"]}), "--out", "out", *flags)["artifacts"]
    saved = (cli.home / "out/a.csv").read_bytes()
    assert saved == (WRITTEN["people.csv"] if flags else SAFE_CSV)
    assert (file["original"] if flags else file).items() >= digest(saved).items()
