"""Joins cgroups, becomes an unprivileged user and executes a command, keeping its process id.

Usage: launcher.py PLAN COMMAND..., where PLAN is
{"cgroups": [...], "uid": 1234 or null, "reachable": [...], "disk": {"folder", "mib"} or null,
 "image": {"folder", "file", "options"} or null}
"""

import ctypes
import json
import os
import stat
import subprocess
import sys
from pathlib import Path

CLONE_NEWNS = 0x20000
MS_BIND, MS_REC, MS_PRIVATE = 0x1000, 0x4000, 0x40000

libc = ctypes.CDLL(None, use_errno=True)


def check(outcome, what):
    if outcome != 0:
        raise OSError(ctypes.get_errno(), f"{what}: {os.strerror(ctypes.get_errno())}")


def mount(source, target, kind, flags, options=None):
    outcome = libc.mount(source.encode(), bytes(target), kind, ctypes.c_ulong(flags), options)
    check(outcome, f"mount {target}")


def enter_private_mounts():
    check(libc.unshare(CLONE_NEWNS), "unshare")
    mount("none", Path("/"), None, MS_REC | MS_PRIVATE)


def mount_small_disk(folder, mib):
    enter_private_mounts()
    folder.mkdir(exist_ok=True)
    mount("tmpfs", folder, b"tmpfs", 0, f"size={mib}m,mode=700".encode())


def mount_image(folder, file, options):
    enter_private_mounts()
    folder.mkdir(exist_ok=True)
    subprocess.run(["mount", "-o", options, file, folder], check=True)


def closed_ancestor(path):
    return next((p for p in reversed(path.parents) if not p.stat().st_mode & stat.S_IXOTH), None)


def make_reachable(folders):
    """Opens a way to folders beneath a private one, such as root's home, in a mount namespace.

    The private folder is covered with an empty one, into which only the wanted folders are
    bound. Nothing changes for any other process.
    """
    enter_private_mounts()
    hidden = {f: os.open(f, os.O_PATH) for f in sorted(folders) if closed_ancestor(f)}
    for folder, descriptor in hidden.items():
        if cover := closed_ancestor(next(p for p in [folder, *folder.parents] if p.exists()) / "x"):
            mount("tmpfs", cover, b"tmpfs", 0, b"mode=755")
        folder.mkdir(parents=True, exist_ok=True)
        mount(f"/proc/self/fd/{descriptor}", folder, None, MS_BIND | MS_REC)


def main():
    plan = json.loads(sys.argv[1])
    for cgroup in plan["cgroups"]:
        Path(cgroup, "cgroup.procs").write_text(str(os.getpid()))
    if disk := plan["disk"]:
        mount_small_disk(Path(disk["folder"]), disk["mib"])
    if image := plan["image"]:
        mount_image(Path(image["folder"]), image["file"], image["options"])
    if (uid := plan["uid"]) is not None:
        os.umask(0o022)
        make_reachable([Path(folder) for folder in plan["reachable"]])
        os.chdir(os.getcwd())
        os.setgroups([])
        os.setgid(uid)
        os.setuid(uid)
    os.execv(sys.argv[2], sys.argv[2:])


if __name__ == "__main__":
    main()
