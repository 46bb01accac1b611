"""Closes the database connections that a rollback has left out of date.

Failing them is not enough. SQLite and DuckDB keep one state for each file in a process, which a
new connection would join for as long as an old one is open.
"""

import contextlib
import gc
import os
import sys
from typing import Any

from .objects import Found

_CONNECTION, _CURSOR, _BLOB = "sqlite3.Connection", "sqlite3.Cursor", "sqlite3.Blob"
_DUCKDB = ("_duckdb.DuckDBPyConnection", "duckdb.duckdb.DuckDBPyConnection")
CLASSES = (_CONNECTION, _CURSOR, _BLOB, *_DUCKDB)

# Each format's signature and its offset.
_FORMATS = {"SQLite": (b"SQLite format 3\0", 0), "DuckDB": (b"DUCK", 8), "HDF5": (b"\x89HDF", 0)}
_HEADER_BYTES = 16


def format_of(file: int) -> str | None:
    """Names the format of an open file, if its library shares state between connections."""
    try:
        reader = os.open(f"/proc/self/fd/{file}", os.O_RDONLY)
        try:
            header = os.read(reader, _HEADER_BYTES)
        finally:
            os.close(reader)
    except OSError:
        return None
    return next((name for name, mark in _FORMATS.items() if header.startswith(*mark)), None)


def sqlite_on_disk(found: Found) -> list[Any]:
    """Call on the main thread. A connection that refuses it belonged to a lost thread."""
    return [connection for connection in found[_CONNECTION] if not _is_in_memory(connection)]


def close_sqlite(connections: list[Any], found: Found) -> None:
    for connection in connections:
        sqlite = sys.modules["_sqlite3"]
        # Unlike `close`, this lets go of the database from any thread.
        for _ in range(2):  # The first try may only report that it could not roll back.
            with contextlib.suppress(sqlite.Error):
                sqlite.Connection.__init__(connection, ":memory:", check_same_thread=False)
                break
        # SQLite closes it with its last statement.
        for name, kind in ((_CURSOR, sqlite.Cursor), (_BLOB, sqlite.Blob)):
            for item in found[name]:
                if any(part is connection for part in gc.get_referents(item)):
                    with contextlib.suppress(sqlite.Error):
                        kind.close(item)
        with contextlib.suppress(sqlite.Error):
            sqlite.Connection.close(connection)


def close_duckdb(connections: list[Any]) -> None:
    for connection in connections:
        if not _has_only_memory(connection):
            with contextlib.suppress(Exception):
                connection.close()


def duckdb_connections(found: Found) -> list[Any]:
    """Includes the one behind `duckdb.sql`, to which a file can be attached."""
    connections = [connection for name in _DUCKDB for connection in found[name]]
    with contextlib.suppress(Exception):
        connections.append(sys.modules["duckdb"].default_connection())
    return connections


def _is_in_memory(connection: Any) -> bool:
    try:
        attached = sys.modules["_sqlite3"].Cursor(connection).execute("pragma database_list")
        return not any(path for _, _, path in attached.fetchall())
    except Exception:
        return False


def _has_only_memory(connection: Any) -> bool:
    try:
        with connection.cursor() as cursor:  # The connection may be part-way through a result.
            paths = cursor.execute("select path from duckdb_databases()").fetchall()
            return not any(path for (path,) in paths)
    except Exception:
        return False
