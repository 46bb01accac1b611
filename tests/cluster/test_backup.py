"""The backup and restore commands of docs/operations.md."""

import os
import shlex
import subprocess
from contextlib import closing

from harness.environment import CHECKOUT, NO_POOL
from harness.session import Session
from harness.shared_storage import SharedStorage

from .replicas import via

MANUAL = (CHECKOUT / "docs/operations.md").read_text()
MAKE_FILES = """
import os
open("报告.txt", "w").write("kept")
os.chmod("报告.txt", 0o770)
os.symlink("报告.txt", "link")
"""
USE_FILES = """
import os
open("link", "a").write(" and changed")
open("报告.txt").read(), os.readlink("link"), oct(os.stat("link").st_mode)[-3:]
"""


def follow(start, folder, programs=None, **placeholders):
    """Runs the manual's one command that starts this way."""
    [line] = [line for line in MANUAL.splitlines() if line.startswith(start)]
    command = [str(placeholders.get(word, word)) for word in shlex.split(line)]
    path = os.pathsep.join(map(str, filter(None, [programs, os.environ["PATH"]])))
    subprocess.run(command, cwd=folder, env={"PATH": path}, check=True)


def fill_and_stop(server):
    """Returns what checks that another server has it all."""
    client = server.new_tenant()
    upload, session = client.upload("a.txt", b"a"), Session(client, env={"NAME": "value"})
    run = session.ok(MAKE_FILES)
    assert server.stop() == 0

    def check(restored):
        again = restored.connect(client.key)
        assert again.download(upload["id"]) == b"a"
        assert again.fetch(f"/v1/runs/{run['id']}") == run
        assert via(again, session).value(USE_FILES) == ["kept and changed", "报告.txt", "770"]
        assert via(again, session).value("os.environ['NAME']") == "value"

    return check


def test_one_machine_is_restored_in_another_folder(start_server, tmp_path):
    first = start_server(NO_POOL)
    check = fill_and_stop(first)
    follow("tar --create", tmp_path, DATA_DIR=first.data_dir)
    key = (first.data_dir / "encryption-key").read_text().strip()
    assert key.encode() not in (tmp_path / "fumehood.tar").read_bytes()
    first.data_dir.rename(first.home / "lost")
    (restored := first.home / "restored").mkdir()
    follow("tar --extract", tmp_path, EMPTY_FOLDER=restored)
    check(start_server(NO_POOL | {"data_dir": restored, "storage": {"encryption_key": key}}))


def test_replicas_are_restored_in_another_database_and_prefix(start_server, tmp_path):
    with closing(SharedStorage()) as new:
        postgres, files = new.postgres, new.bucket.files
        with closing(SharedStorage()) as old:
            check = fill_and_stop(start_server(NO_POOL | old.settings()))
            follow("pg_dump", tmp_path, postgres.programs, DATABASE_URL=postgres.url(old.name))
            folders = ("files", "workspaces")
            names = [f"{folder}/{name}" for folder in folders for name in old.objects(folder)]
            for name in ["installation", *names]:
                content = files.get(f"/{old.name}/{name}").raise_for_status().content
                files.put(f"/{new.name}/{name}", content=content).raise_for_status()
        follow("pg_restore", tmp_path, postgres.programs, NEW_DATABASE_URL=postgres.url(new.name))
        restored = start_server(NO_POOL | new.settings())
        check(restored)
        assert restored.stop() == 0
