"""Finds the suite's own cgroups, and makes fresh ones beneath them."""

import os
import uuid
from pathlib import Path

from .waiting import wait_until

ROOT = Path("/sys/fs/cgroup")
VERSION = 2 if (ROOT / "cgroup.controllers").exists() else 1


def own_cgroups():
    """The suite's cgroup in each hierarchy that Fumehood uses."""
    folders = []
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        if VERSION == 2:
            used = not controllers
        else:
            used = {"memory", "pids", "cpu", "cpuacct"} & set(controllers.split(","))
        if used:
            folders.append(ROOT / controllers / path.lstrip("/"))
    return folders


def can_create():
    """Whether a child cgroup would have every controller, without changing an existing cgroup."""
    folders = own_cgroups()
    if not folders or not all(os.access(folder, os.W_OK) for folder in folders):
        return False
    if VERSION == 1:
        return True
    enabled = (folders[0] / "cgroup.subtree_control").read_text().split()
    return {"memory", "pids", "cpu"} <= set(enabled)


def create(owner):
    """Makes an empty cgroup in each hierarchy, delegated to the uid `owner`."""
    name = f"suite-{uuid.uuid4().hex[:12]}"
    folders = [parent / name for parent in own_cgroups()]
    for folder in folders:
        folder.mkdir()
        for entry in (".", "cgroup.procs", "tasks", "cgroup.threads", "cgroup.subtree_control"):
            if (folder / entry).exists():
                os.chown(folder / entry, owner, -1)
    return folders


def remove(folders):
    for top in folders:
        for folder, _, _ in os.walk(top, topdown=False):
            wait_until(lambda folder=folder: _try_remove(folder), f"{folder} is empty")


def _try_remove(folder):
    try:
        os.rmdir(folder)
    except OSError:
        return not os.path.exists(folder)
    return True
