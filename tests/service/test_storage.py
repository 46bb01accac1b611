"""The data folder: its format version, its journal, its permissions and its copies."""

import shutil

import pytest

from harness import data_folder

from .snippets import write

pytestmark = data_folder.only_in_a_folder


def snapshot(folder):
    entries = [folder, *folder.rglob("*")]
    return data_folder.contents(folder), {path: path.stat().st_mtime_ns for path in entries}


@pytest.mark.parametrize(
    "command", ["serve --listen 127.0.0.1:0", "run -", "key create", "key list", "audit"]
)
def test_a_newer_data_folder_is_refused_untouched(cli, command):
    cli.create_key()
    version = cli.data_dir / "format-version"
    version.write_text(f"{int(version.read_text()) + 1}\n")
    before = snapshot(cli.data_dir)
    finished = cli.invoke(*command.split(), stdin="1")
    assert (finished.returncode, finished.stdout) == (2, "")
    assert "newer release" in finished.stderr
    assert snapshot(cli.data_dir) == before


def test_the_database_is_versioned_private_and_in_wal_mode(server):
    folder = server.data_dir
    assert data_folder.query(folder, "PRAGMA journal_mode") == [("wal",)]
    version = int((folder / "format-version").read_text())
    assert data_folder.query(folder, "SELECT MAX(version) FROM _sqlx_migrations") == [(version,)]
    for name in ("fumehood.db", "fumehood.db-wal", "files"):
        assert (folder / name).stat().st_mode & 0o077 == 0, name


def test_a_copy_of_a_stopped_servers_folder_is_a_backup(serve):
    original = serve()
    key = original.new_tenant()
    result = key.run(write({"a.txt": "a"}))
    assert original.stop() == 0
    shutil.copytree(original.data_dir, original.home / "copy")
    shutil.rmtree(original.data_dir)

    restored = serve(data_dir=original.home / "copy").connect(key.key)
    assert restored.result(result) == result
    assert restored.download(result["artifacts"][0]["id"]) == b"a"


def test_commands_may_create_the_folder_at_once(cli):
    started = [cli.start("key", "create") for _ in range(6)]
    assert [(process.communicate(), process.returncode)[1] for process in started] == [0] * 6
    assert len(cli.invoke("key", "list").stdout.splitlines()) == 7
