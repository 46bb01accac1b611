"""Turns the Compose service and the Dockerfile into what a container runtime takes.

No engine is needed: the host's /usr stands in for the image's. Every privilege comes from the
Compose file, and a key that is not understood is an error.
"""

import json
import re
import shlex

import yaml

from harness.environment import CHECKOUT

DEPLOY = CHECKOUT / "deploy"
SERVICE = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]["fumehood"]
SECCOMP = json.loads((DEPLOY / "seccomp.json").read_text())
DOCKERFILE = (CHECKOUT / "Dockerfile").read_text().replace("\\\n", "")

TRANSLATED = {"environment", "volumes", "user", "cap_drop", "read_only", "tmpfs", "security_opt"}
# These grant nothing. The test's container gets no cgroup, so the last two are not applied.
HARMLESS = {"build", "image", "restart", "stop_grace_period", "ports", "mem_limit", "pids_limit"}
# Some of what an engine hides unless it is told otherwise.
MASKED = ["/proc/kcore", "/proc/keys", "/proc/timer_list", "/sys/firmware"]
READ_ONLY = ["/proc/bus", "/proc/fs", "/proc/irq", "/proc/sys"]
INERT = ["nosuid", "noexec", "nodev"]


def instruction(name):
    return re.findall(rf"^{name} (.*)$", DOCKERFILE, re.MULTILINE)[-1]


def image_variables():
    return dict(word.split("=", 1) for word in shlex.split(instruction("ENV")))


def health_check():
    return json.loads(instruction("HEALTHCHECK").partition(" CMD ")[2])


def bind(source, target, access="ro"):
    return {"source": str(source), "destination": str(target), "options": ["rbind", access]}


def system_mount(kind, target, *options):
    return {"type": kind, "source": kind, "destination": target, "options": list(options)}


def configuration(service, image_mounts, volume_folder, variables):
    assert set(service) <= TRANSLATED | HARMLESS | {"ulimits"}
    assert service["cap_drop"] == ["ALL"]
    options = dict(option.split("=", 1) for option in service["security_opt"])
    assert set(options) <= {"no-new-privileges", "seccomp", "apparmor", "systempaths"}
    is_masked = options.get("systempaths") != "unconfined"
    uid, gid = map(int, service["user"].split(":"))
    given = {name: variables[name] for name in service["environment"]}
    environment = {"PATH": variables["PATH"]} | image_variables() | variables | given
    volumes = [volume.split(":") for volume in service["volumes"]]
    return {
        "ociVersion": "1.0.2",
        "root": {"path": "rootfs", "readonly": service["read_only"]},
        "process": {
            "args": json.loads(instruction("ENTRYPOINT")) + json.loads(instruction("CMD")),
            "cwd": "/",
            "env": [f"{name}={value}" for name, value in environment.items()],
            "user": {"uid": uid, "gid": gid},
            "capabilities": {"bounding": [], "effective": [], "permitted": []},
            "noNewPrivileges": options.get("no-new-privileges") == "true",
        },
        "mounts": [
            system_mount("proc", "/proc", *INERT),
            system_mount("tmpfs", "/dev", "nosuid", "mode=755"),
            system_mount("devpts", "/dev/pts", "nosuid", "noexec", "newinstance", "ptmxmode=0666"),
            system_mount("tmpfs", "/dev/shm", *INERT, "mode=1777", "size=64m"),
            system_mount("sysfs", "/sys", *INERT, "ro"),
            *(system_mount("tmpfs", path, *INERT, "mode=1777") for path in service["tmpfs"]),
            *image_mounts,
            *(bind(volume_folder(name, uid, gid), target, "rw") for name, target in volumes),
        ],
        "linux": {
            "namespaces": [{"type": kind} for kind in ("pid", "network", "ipc", "uts", "mount")],
            "seccomp": json.loads((DEPLOY / options["seccomp"]).read_text()),
            "maskedPaths": MASKED if is_masked else [],
            "readonlyPaths": READ_ONLY if is_masked else [],
        },
    }
