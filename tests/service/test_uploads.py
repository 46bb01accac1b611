"""Uploads: their records, their names, and the operator's rules."""

import hashlib
import re
import socket
from datetime import datetime, timedelta
from pathlib import Path
from urllib.parse import unquote

import pytest

from harness import assert_problem, data_folder, expect, wait_until

from .snippets import artifacts, ids, png, sha256, write

MIB = 2**20
FORM = {"Content-Type": "multipart/form-data; boundary=boundary"}
HEAD = b'--boundary\r\nContent-Disposition: form-data; name="file"; filename="big.bin"\r\n\r\n'


def test_an_upload_has_an_owner_type_size_hash_and_expiry(server, tenant):
    alice, content = server.connect(tenant.key, "alice"), png()
    record = alice.upload("dot.png", content, conversation="c1")
    expected = {
        "kind": "upload",
        "name": "dot.png",
        "tenant": tenant.record["tenant"],
        "user": "alice",
        "conversation": "c1",
        "type": "image/png",
        "size_bytes": len(content),
        "sha256": sha256(content),
    }
    assert {key: record[key] for key in expected} == expected
    created, expires = (datetime.fromisoformat(record[key]) for key in ("created_at", "expires_at"))
    assert expires - created == timedelta(days=7)
    assert alice.fetch(f"/v1/files/{record['id']}") == record

    assert alice.delete(f"/v1/files/{record['id']}").status_code == 204
    assert_problem(alice.get(f"/v1/files/{record['id']}/content"), 404)
    assert record["id"] not in data_folder.blobs(server.data_dir)


@pytest.mark.long
def test_a_gibibyte_does_not_grow_the_servers_memory(serve):
    server, block = serve(), bytes(range(256)) * 4096

    def peak_mib():
        status = Path(f"/proc/{server.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1024

    def round_trip(mib):
        body = iter([HEAD, *[block] * mib, b"\r\n--boundary--\r\n"])
        record = expect(server.client.post("/v1/files", content=body, headers=FORM), 201)
        digest = hashlib.sha256()
        with server.client.stream("GET", f"/v1/files/{record['id']}/content") as download:
            for chunk in download.iter_raw():
                digest.update(chunk)
        assert (record["size_bytes"], record["sha256"]) == (mib * MIB, digest.hexdigest())

    round_trip(16)
    before = peak_mib()
    round_trip(1024)
    print(f"peak memory went from {before:.1f} to {peak_mib():.1f} MiB")
    assert peak_mib() - before < 16


def test_an_abandoned_upload_leaves_nothing(serve):
    server = serve()
    with socket.create_connection((server.client.base_url.host, server.client.base_url.port)) as s:
        s.sendall(
            f"POST /v1/files HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer {server.key}\r\n"
            f"Content-Type: {FORM['Content-Type']}\r\nContent-Length: {9 * MIB}\r\n\r\n".encode()
        )
        s.sendall(HEAD + bytes(MIB))
        wait_until(lambda: data_folder.scratch_files(server.data_dir), "the upload has begun")
    wait_until(lambda: not data_folder.scratch_files(server.data_dir), "it is removed")
    assert server.client.every("/v1/files") == []


def test_the_operator_can_restrict_sizes_and_allow_types(serve):
    server = serve(uploads={"max_mib": 1, "allowed_extensions": "csv,.PNG"})
    client = server.client
    kept = [client.upload("a.CSV", b"a" * MIB), client.upload("dot.png", png())]
    assert_problem(client.try_upload("a.csv", b"a" * (MIB + 1)), 413, "1 MiB", "too_large")
    for name in ("a.txt", "csv", "a.csv.exe"):
        assert_problem(client.try_upload(name, b"a"), 415, "csv, png", "type_refused")
    assert_problem(client.try_upload("disguised.csv", png()), 415, "image/png", "type_refused")
    assert data_folder.blobs(server.data_dir) == set(ids(kept))
    assert data_folder.scratch_files(server.data_dir) == []


def test_the_operator_can_block_types(serve):
    client = serve(uploads={"blocked_extensions": "exe"}).client
    client.upload("a.anything", b"a")
    for name in ("a.exe", "a.EXE", "a.exe."):
        assert_problem(client.try_upload(name, b"a"), 415, "exe", "type_refused")


@pytest.mark.parametrize(
    "name", ["销售 报表（终）.csv", 'say "hi".txt', "it's 100%; a=b.txt", "résumé 😀.txt"]
)
def test_the_display_name_comes_back_on_download(server, name):
    for record in (server.upload(name, b"a"), server.upload("other", b"a", name=name)):
        assert record["name"] == name
        header = server.client.get(f"/v1/files/{record['id']}/content").headers
        pattern = r"""attachment; filename="[ !#-\[\]-~]+"; filename\*=UTF-8''([\w%.-]+)"""
        assert unquote(re.fullmatch(pattern, header["content-disposition"], re.ASCII)[1]) == name


def test_names_work_within_a_conversation(server, tenant):
    def read(name, client=tenant, **fields):
        return client.try_run(f"open({name!r}).read()", input_files=[name], **fields)

    tenant.upload("销售.csv", b"old", conversation="one")
    tenant.upload("销售.csv", b"new", conversation="one")
    tenant.upload("销售.csv", b"elsewhere", conversation="two")
    assert read("销售.csv", conversation="one").json()["value"] == "new"
    assert read("销售.csv", conversation="two").json()["value"] == "elsewhere"
    assert_problem(read("销售.csv", conversation="three"), 404, "销售.csv")
    assert_problem(read("销售.csv"), 404, "conversation")
    assert_problem(read("销售.csv", server.connect(tenant.key, "bob"), conversation="one"), 404)

    tenant.run(write({"step.txt": "made"}), conversation="one")
    assert read("step.txt", conversation="one").json()["value"] == "made"


def test_files_are_listed_newest_first_in_pages(tenant):
    uploads = [tenant.upload(f"{n}.txt", b"", conversation=f"c{n % 2}") for n in range(5)][::-1]
    assert tenant.fetch("/v1/files", limit=2)["items"] == uploads[:2]
    assert tenant.every("/v1/files", limit=2) == uploads
    assert tenant.every("/v1/files", conversation="c0") == uploads[::2]
    result = tenant.run(write({"a.txt": "a"}))
    assert ids(tenant.every("/v1/files", run_id=result["id"])) == [artifacts(result)["a.txt"]["id"]]
    for query in ({"limit": 0}, {"limit": 501}, {"cursor": "made-up"}, {"colour": "red"}):
        assert_problem(tenant.get("/v1/files", params=query), 400, *query)
