"""What a server holds of the machine, and whether that stays flat."""

import os
import re
import sqlite3
import statistics
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

from .server import Server

Sample = dict[str, float]

# How far each figure may rise. None depends on the number of runs, so a leak outgrows it.
ALLOWANCES = {
    "Server MiB": 8,
    "Tree MiB": 32,
    "Server descriptors": 8,
    "Tree descriptors": 16,
    "Processes": 2,
    "Cgroups": 4,
    "Mounts": 16,
    "Files": 4,
    "Records MiB": 1,
    "Disk MiB": 16,
}

_MIB = 2**20


def sample(server: Server) -> Sample:
    """The tree is the server and all its descendants. Only root can see into every one."""
    tree = _tree(server.pid)
    held = _descriptors(server.pid)
    memory, descriptors, mounts = 0.0, 0, {}
    for pid in tree:
        with suppress(OSError):
            memory += _memory_mib(pid)
            descriptors += len(_descriptors(pid))
            lines = Path(f"/proc/{pid}/mountinfo").read_text().count("\n")
            mounts[os.readlink(f"/proc/{pid}/ns/mnt")] = lines
    # The server holds a lock on each of its cgroup folders.
    cgroups = {path for path in held if re.fullmatch(r"/sys/fs/cgroup/(.*/)?fumehood-[^/]+", path)}
    files = _sizes(server.data_dir)
    return {
        "Server MiB": _memory_mib(server.pid),
        "Tree MiB": memory,
        "Server descriptors": len(held),
        "Tree descriptors": descriptors,
        "Processes": len(tree),
        "Cgroups": sum(1 for folder in cgroups for _ in os.walk(folder)),
        "Mounts": sum(mounts.values()),
        "Files": len(files),
        "Records MiB": _records_mib(server.data_dir / "fumehood.db"),
        "Disk MiB": sum(files) / _MIB,
    }


def rise(samples: Sequence[Sample], figure: str) -> float:
    """From the median of the second to fourth samples to that of the last three.

    The first is left out, since caches and pools are still filling.
    """
    values = [sample[figure] for sample in samples]
    return statistics.median(values[-3:]) - statistics.median(values[1:4])


def _tree(root: int) -> list[int]:
    children = defaultdict(list)
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            parent = int(stat.read_bytes().rpartition(b")")[2].split()[1])
            children[parent].append(int(stat.parent.name))
    tree = [root]
    for pid in tree:
        tree.extend(children[pid])
    return tree


def _memory_mib(pid: int) -> float:
    """Its share of the pages that no file backs, so that forks are not counted twice."""
    text = Path(f"/proc/{pid}/smaps_rollup").read_text()
    return sum(map(int, re.findall(r"^(?:Pss_Anon|Pss_Shmem|SwapPss): +(\d+)", text, re.M))) / 1024


def _descriptors(pid: int) -> list[str]:
    targets = []
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            targets.append(os.readlink(link))
    return targets


def _sizes(folder: Path) -> list[int]:
    sizes = []
    for parent, folders, files in os.walk(folder):
        for name in folders + files:
            with suppress(FileNotFoundError):
                sizes.append(Path(parent, name).lstat().st_blocks * 512)
    return sizes


def _records_mib(database: Path) -> float:
    """The pages in use. The file keeps the size of its busiest moment, which could hide a leak."""
    query = (
        "SELECT (page_count - freelist_count) * page_size "
        "FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
    )
    with closing(sqlite3.connect(f"{database.as_uri()}?mode=ro", uri=True)) as connection:
        return int(connection.execute(query).fetchone()[0]) / _MIB
