"""Closes the files that a woken standby could damage, without writing to them.

Its offsets, buffers and cached pages describe each file as it was before the failed run, and it
has none of the locks. So first the kernel's descriptors and mappings are taken away, which alone
keeps the files safe. Then the objects above them are closed, so that using one fails at once and
the file can be opened again.
"""

import contextlib
import errno
import os
import re
import sys
import weakref
from typing import Any

from . import databases, descriptors, mappings, objects, read_only_thread, shutdown, threads
from .environment import WORKSPACE
from .text import shorten

_MAX_NAMES = 20
_MAX_NAME = 200
_MAX_NAMES_IN_ERROR = 5

_RAW_FILE, _LOG_HANDLER = "_io.FileIO", "logging.FileHandler"
# It holds no descriptor, but writes its whole index by name when it closes.
_DUMB_DBM = "dbm.dumb._Database"
_NATIVE_DBM = ("_gdbm.gdbm", "_dbm.dbm")
# What holds data back before it reaches a file, outermost first.
_WRAPPERS = (
    *(f"{module}.{name}" for module, name in shutdown.WRITERS),
    "dbm.sqlite3._Database",
    "_io.TextIOWrapper",
    "_io.BufferedWriter",
    "_io.BufferedRandom",
)
_CLASSES = (_RAW_FILE, _LOG_HANDLER, _DUMB_DBM, *_NATIVE_DBM, *_WRAPPERS, *databases.CLASSES)
_COMPANION = re.compile(r"(?:-wal|-shm|-journal|\.wal)\Z")
# How Python and the libraries word the use of something that was closed here.
_SYMPTOM = (
    r"(?i)\bclosed\b|read-only|released memoryview|bad file descriptor|disk I/O error|lseek failed"
)

# The latest first.
_closed: list[str] = []


class StillOpenError(Exception):
    """The standby must not take over. The message is a clause that says why."""


def close(files: dict[int, os.stat_result], lost_threads: int) -> dict[str, Any]:
    """`files` are the regular files as they were at the fork. Gives the names of those closed."""
    formats = {file: databases.format_of(file) for file in files}
    paths = {
        file: os.readlink(f"/proc/self/fd/{file}")
        for file, before in files.items()
        if _is_stale(file, before, formats[file])
    }
    mapped = mappings.list_writable()
    names = [*paths.values(), *(mapping.path for mapping in mapped)]
    if "duckdb" in sys.modules:
        threads.stand_in_for(lost_threads)
    if names or "dbm.dumb" in sys.modules:
        try:
            names += _close(paths, mapped, formats)
        except (OSError, RuntimeError, MemoryError) as error:
            listed = ", ".join(_for_display(names)[:_MAX_NAMES_IN_ERROR])
            raise StillOpenError(
                f"its open files could not be closed ({error}): {listed}"
            ) from None
    shown = _for_display(names)
    _closed[:] = list(dict.fromkeys(shown + _closed))[:_MAX_NAMES]
    return {"closed_files": shown[:_MAX_NAMES], "closed_count": len(shown)}


def advice(exception: BaseException, message: str) -> str:
    """Gives what to add to the message of an error that a closed file may have caused."""
    if not _closed:
        return ""
    is_bad_file = isinstance(exception, OSError) and exception.errno == errno.EBADF
    if not is_bad_file and not re.search(_SYMPTOM, message):
        return ""
    listed = ", ".join(_closed[:_MAX_NAMES_IN_ERROR])
    others = " and others" if _closed[_MAX_NAMES_IN_ERROR:] else ""
    return f" (A rollback closed {listed}{others}. To use such a file, open it again.)"


def _is_stale(file: int, before: os.stat_result, format_name: str | None) -> bool:
    if not descriptors.is_writable(file):
        # A reader of a database would answer from its cache, and pass that on to a new connection.
        return format_name in ("SQLite", "DuckDB")
    # A file with no name cannot be opened again, so it is kept if it is as the standby knows it.
    now = os.fstat(file)
    is_changed = (now.st_size, now.st_mtime_ns) != (before.st_size, before.st_mtime_ns)
    return before.st_nlink > 0 or is_changed


def _close(
    paths: dict[int, str], mapped: list[mappings.Mapping], formats: dict[int, str | None]
) -> list[str]:
    """Gives the paths of the files that it closed besides."""
    for file in paths:
        descriptors.revoke(file)
    found = objects.find((*_CLASSES, *(mappings.CLASSES if mapped else ())))
    foreign = mappings.close_own(mapped, found) if mapped else []
    for mapping in foreign:
        mappings.detach(mapping)

    raw_files = [raw for raw in found[_RAW_FILE] if not raw.closed and raw.fileno() in paths]
    dumb = [base for base in found[_DUMB_DBM] if base._index is not None and not base._readonly]
    besides = [os.path.abspath(os.fsdecode(base._datfile)) for base in dumb]
    sqlite = databases.sqlite_on_disk(found) if paths else []
    has_duckdb = any(formats[file] == "DuckDB" for file in paths)
    duckdb = databases.duckdb_connections(found) if has_duckdb else []
    keyed = [*dumb, *(base for name in _NATIVE_DBM for base in found[name])]
    wrappers = _wrappers_of([*raw_files, *sqlite, *keyed], found)
    _renew_logs(found[_LOG_HANDLER], wrappers)
    in_python = {raw.fileno() for raw in raw_files}
    for raw in raw_files:
        _close_raw(raw)

    def close_libraries() -> None:
        databases.close_sqlite(sqlite, found)
        databases.close_duckdb(duckdb)
        for item in (*keyed, *wrappers):
            with contextlib.suppress(Exception):
                item.close()

    read_only_thread.run(close_libraries)
    held = [mapping.path for mapping in mappings.remaining(foreign)]
    held += [
        path
        for file, path in paths.items()
        if formats[file] and file not in in_python and descriptors.is_revoked(file)
    ]
    if held:
        listed = ", ".join(_for_display(held)[:_MAX_NAMES_IN_ERROR])
        raise StillOpenError(
            f"a library kept an outdated view, which cannot be closed, of {listed}"
        )
    return besides


def _wrappers_of(inner: list[Any], found: objects.Found) -> list[Any]:
    candidates = [item for name in _WRAPPERS for item in found[name]]
    parts = {id(item): set(map(id, objects.parts(item))) for item in candidates}
    stale = set(map(id, inner))
    while more := {key for key in parts.keys() - stale if parts[key] & stale}:
        stale |= more
    return [item for item in candidates if id(item) in stale]


def _renew_logs(handlers: list[Any], wrappers: list[Any]) -> None:
    """Each opens its file again at its next record, since `basicConfig` would not."""
    for handler in handlers:
        if any(getattr(handler, "stream", None) is wrapper for wrapper in wrappers):
            handler.stream, handler.mode = None, "a"


def _close_raw(raw: Any) -> None:
    """Its number stays taken while it lives, or a copy of that would reach the next file opened."""
    file, is_owner = raw.fileno(), raw.closefd
    with contextlib.suppress(OSError):
        raw.close()
    if is_owner:
        descriptors.revoke(file)
        weakref.finalize(raw, _release, file).atexit = False


def _release(file: int) -> None:
    if descriptors.is_revoked(file):
        os.close(file)


def _for_display(paths: list[str]) -> list[str]:
    """A database's journal goes by the database's name."""
    known = {path.removesuffix(" (deleted)") for path in paths}
    main = {base if (base := _COMPANION.sub("", path)) in known else path for path in known}
    return sorted(shorten(path.removeprefix(f"{WORKSPACE}/"), _MAX_NAME) for path in main)
