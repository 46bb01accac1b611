"""E2B's files, watches and signed URLs, through its Python client."""

import asyncio
import gzip
import io
import random

import httpx
import pytest
from e2b import (
    AsyncSandbox,
    FileNotFoundException,
    FileType,
    InvalidArgumentException,
    SandboxException,
)

from harness import scaled

from .e2b import access, sandbox, tenant  # noqa: F401

# ruff: noqa: F811


@pytest.mark.parametrize("options", [{}, {"use_octet_stream": True}, {"gzip": True}], ids=str)
def test_a_file_comes_back_as_it_was_written(sandbox, options):
    content = random.Random(1).randbytes(100_000) + bytes(1_000_000)
    written = sandbox.files.write('in/销售 "1".bin', io.BytesIO(content), **options)
    assert (written.name, written.path) == ('销售 "1".bin', '/home/user/in/销售 "1".bin')
    assert sandbox.files.read(written.path, format="bytes") == content


def test_the_home_is_the_workspace_and_tmp_is_reached_too(sandbox):
    files = [{"path": path, "data": path} for path in ("~/one", "deep/two", "/tmp/three")]
    assert len(sandbox.files.write_files(files)) == 3
    listed = sandbox.commands.run("cat /workspace/one ~/deep/two /tmp/three")
    assert listed.stdout == "~/onedeep/two/tmp/three"


def test_entries_describe_files_folders_and_links(sandbox):
    assert [sandbox.files.make_dir("tree/sub") for _ in range(2)] == [True, False]
    sandbox.files.write("tree/sub/old", "four", metadata={"author": "someone"})
    moved = sandbox.files.rename("tree/sub/old", "tree/sub/new")
    assert (moved.size, moved.mode, moved.permissions) == (4, 0o644, "-rw-r--r--")
    sandbox.commands.run("ln -s sub/new link; ln -s /etc/passwd out", cwd="tree")
    link, out, folder, file = sandbox.files.list("tree", depth=2)
    assert (link.type, link.symlink_target_type) == (FileType.SYMLINK, FileType.FILE)
    assert (link.symlink_target, out.symlink_target) == (file.path, "/etc/passwd")
    assert (folder.type, file.metadata) == (FileType.DIR, {"author": "someone"})
    sandbox.files.write(file.path, "again")
    assert sandbox.files.get_info(file.path).metadata is None
    for _ in range(2):
        sandbox.files.remove("tree")
    assert not sandbox.files.exists("tree")


def test_what_cannot_be_done_says_why(sandbox):
    with pytest.raises(FileNotFoundException):
        sandbox.files.read("missing")
    with pytest.raises(SandboxException, match="only files in /home/user"):
        sandbox.files.read("/etc/passwd")
    with pytest.raises(SandboxException, match="root or another user"):
        sandbox.files.write("refused", "", user="root")
    with pytest.raises(InvalidArgumentException, match="metadata is at most"):
        sandbox.files.write("refused", "", metadata={"long": "x" * 3000})
    assert not sandbox.files.exists("refused")


@pytest.mark.parametrize(
    "body",
    [b"plain", gzip.compress(b"a")[:-3], gzip.compress(b"a") + b"b"],
    ids=["plain", "cut short", "followed by more"],
)
def test_a_broken_gzip_writes_nothing(server, sandbox, body):
    headers = access(sandbox) | {"Content-Encoding": "gzip"}
    reply = server.client.post("/files", params={"path": "broken"}, content=body, headers=headers)
    assert (reply.json()["code"], sandbox.files.exists("broken")) == (400, False)


def test_a_poll_reports_each_change_under_its_real_name(sandbox):
    sandbox.files.make_dir("polled/sub")
    watch = sandbox.files.watch_dir("polled", recursive=True, include_entry=True)
    sandbox.files.write("polled/sub/a", "1")
    events = watch.get_new_events()
    assert [event.type.value for event in events] == ["create", "chmod", "write"]
    assert {(event.name, event.entry.size) for event in events} == {("sub/a", 1)}
    sandbox.commands.run("mv sub/a b; rm b", cwd="polled")
    changes = [(event.type.value, event.name) for event in watch.get_new_events()]
    assert changes == [("rename", "sub/a"), ("create", "b"), ("remove", "b")]
    watch.stop()


def test_the_async_client_gets_changes_as_a_stream(sandbox):
    async def first_change():
        connected, changes = await AsyncSandbox.connect(sandbox.sandbox_id), asyncio.Queue()
        watch = await connected.files.watch_dir("/tmp", changes.put_nowait)
        await connected.files.make_dir("/tmp/made")
        change = await asyncio.wait_for(changes.get(), scaled(20))
        await watch.stop()
        return change.type.value, change.name

    assert asyncio.run(first_change()) == ("create", "made")


def test_a_signed_url_allows_one_operation_on_one_path_for_a_while(server, sandbox):
    upload, download = sandbox.upload_url("a b.html"), sandbox.download_url("a b.html", "user", 600)
    assert download.startswith(server.url)
    assert httpx.post(upload, files={"file": ("other", b"<script>")}).status_code == 200
    reply = httpx.get(download)
    assert reply.content == b"<script>"
    assert reply.headers["content-security-policy"].startswith("sandbox;")
    expired = sandbox.download_url("a b.html", use_signature_expiration=-5)
    for url in (upload, expired, download.replace(".html", ".txt"), download + "0"):
        assert httpx.get(url).json()["code"] == 401
