"""What a data folder holds, read without Fumehood's help."""

import sqlite3
from contextlib import closing, suppress


def query(data_dir, sql):
    address = f"file:{data_dir / 'fumehood.db'}?mode=ro"
    with closing(sqlite3.connect(address, uri=True)) as database:
        return database.execute(sql).fetchall()


def blobs(data_dir):
    return {path.name for path in (data_dir / "files").iterdir()}


def is_guest_code(path):
    return any(folder.match("fumehood-*/guest-*") for folder in path.parents)


def scratch_files(data_dir):
    """Uploads and artifacts on their way in, and the inputs of runs."""
    paths = data_dir.glob("tmp/fumehood-*/**/*")
    return [path for path in paths if path.is_file() and not is_guest_code(path)]


def contents(data_dir):
    found = {}
    for path in data_dir.rglob("*"):
        with suppress(FileNotFoundError):
            if path.is_file():
                found[path] = path.read_bytes()
    return found


def files_holding(data_dir, text):
    return [path.name for path, content in contents(data_dir).items() if text.encode() in content]


def change(data_dir, sql, rows):
    with closing(sqlite3.connect(data_dir / "fumehood.db", timeout=30)) as database, database:
        database.executemany(sql, rows)
