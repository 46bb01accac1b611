"""Writes what a container runtime takes, as an engine or a kubelet would."""

import os
from dataclasses import dataclass, field

from . import image

# Some of what an engine hides unless it is told otherwise.
MASKED = ["/proc/kcore", "/proc/keys", "/proc/timer_list", "/sys/firmware"]
READ_ONLY = ["/proc/bus", "/proc/fs", "/proc/irq", "/proc/sys"]
INERT = ["nosuid", "noexec", "nodev"]
# Where a container's own ids start on the host. No account needs to exist for them.
FIRST_HOST_ID = 3000 << 16


@dataclass(frozen=True, kw_only=True)
class Grants:
    """All that a deployment gives a container. It never has a capability."""

    uid: int
    gid: int
    read_only_root: bool
    no_new_privileges: bool
    masked_proc: bool
    seccomp: dict | None
    mounts: list
    groups: list = field(default_factory=list)
    own_ids: bool = False
    variables: dict = field(default_factory=dict)
    command: list = field(default_factory=lambda: image.COMMAND)


def bind(source, target, access="ro"):
    return {"source": str(source), "destination": str(target), "options": ["rbind", access]}


def system_mount(kind, target, *options):
    return {"type": kind, "source": kind, "destination": target, "options": list(options)}


def configuration(root, grants):
    """Also fills `root`, a new folder."""
    root.mkdir()
    mounts = [bind(source, target) for target, source in image.lay_out(root).items()]
    environment = image.environment() | grants.variables
    written = {
        "ociVersion": "1.0.2",
        "root": {"path": str(root), "readonly": grants.read_only_root},
        "process": {
            "args": grants.command,
            "cwd": "/",
            "env": [f"{name}={value}" for name, value in environment.items()],
            "user": {"uid": grants.uid, "gid": grants.gid, "additionalGids": grants.groups},
            "capabilities": {"bounding": [], "effective": [], "permitted": []},
            "noNewPrivileges": grants.no_new_privileges,
        },
        "mounts": [
            system_mount("proc", "/proc", *INERT),
            system_mount("tmpfs", "/dev", "nosuid", "mode=755"),
            system_mount("devpts", "/dev/pts", "nosuid", "noexec", "newinstance", "ptmxmode=0666"),
            system_mount("tmpfs", "/dev/shm", *INERT, "mode=1777", "size=64m"),
            system_mount("sysfs", "/sys", *INERT, "ro"),
            *mounts,
            *grants.mounts,
        ],
        "linux": {
            "namespaces": [{"type": kind} for kind in ("pid", "network", "ipc", "uts", "mount")],
            "maskedPaths": MASKED if grants.masked_proc else [],
            "readonlyPaths": READ_ONLY if grants.masked_proc else [],
        },
    }
    if grants.seccomp:
        written["linux"]["seccomp"] = grants.seccomp
    if grants.own_ids:
        give_own_ids(written, root)
    return written


def give_own_ids(written, root):
    """A user namespace, in which each mount's files keep the owners that they have on disk."""
    ids = [{"containerID": 0, "hostID": FIRST_HOST_ID, "size": 1 << 16}]
    written["linux"] |= {"uidMappings": ids, "gidMappings": ids}
    written["linux"]["namespaces"].append({"type": "user"})
    for mount in written["mounts"]:
        if "rbind" in mount["options"]:
            mount["options"] = [*mount["options"], "idmap"]
    for path in [root, *root.rglob("*")]:
        os.lchown(path, FIRST_HOST_ID, FIRST_HOST_ID)
