"""What a data folder holds, or the storage that stands for it, read without Fumehood's help."""

import sqlite3
from contextlib import closing, suppress

import pytest

from .environment import IS_SHARED
from .shared_storage import BY_DATA_DIR

only_in_a_folder = pytest.mark.skipif(IS_SHARED, reason="it is about SQLite and the data folder")


def query(data_dir, sql):
    if storage := BY_DATA_DIR.get(data_dir):
        return storage.query(sql)
    address = f"file:{data_dir / 'fumehood.db'}?mode=ro"
    with closing(sqlite3.connect(address, uri=True)) as database:
        return database.execute(sql).fetchall()


def blobs(data_dir):
    if storage := BY_DATA_DIR.get(data_dir):
        return storage.objects("files")
    return {path.name for path in (data_dir / "files").iterdir()}


def is_guest_code(path):
    return any(folder.match("fumehood-*/guest-*") for folder in path.parents)


def scratch_files(data_dir):
    """Uploads and artifacts on their way in, and the inputs of runs. Not a bucket's cache."""
    paths = data_dir.glob("tmp/fumehood-*/**/*")
    paths = (path for path in paths if not path.match("fumehood-*/file_*"))
    return [path for path in paths if path.is_file() and not is_guest_code(path)]


def contents(data_dir):
    found = {}
    for path in data_dir.rglob("*"):
        with suppress(FileNotFoundError):
            if path.is_file():
                found[path] = path.read_bytes()
    return found


def files_holding(data_dir, text):
    found = [(path.name, content) for path, content in contents(data_dir).items()]
    if storage := BY_DATA_DIR.get(data_dir):
        found += storage.contents().items()
    return [name for name, content in found if text.encode() in content]
