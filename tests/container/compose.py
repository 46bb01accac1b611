"""What the Compose service grants. A key that is not understood is an error."""

import json
import os

import yaml

from harness.environment import CHECKOUT

from . import bundle

DEPLOY = CHECKOUT / "deploy"
SERVICE = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]["fumehood"]
SECCOMP = json.loads((DEPLOY / "seccomp.json").read_text())
ALLOWED_CALLS = {name for rule in SECCOMP["syscalls"] for name in rule["names"]}
DANGEROUS_CALLS = {"bpf", "io_uring_setup", "keyctl", "perf_event_open", "ptrace", "userfaultfd"}

TRANSLATED = {"environment", "volumes", "user", "cap_drop", "read_only", "tmpfs", "security_opt"}
# These grant nothing. The test's container gets no cgroup, so the last two are not applied.
HARMLESS = {"build", "image", "restart", "stop_grace_period", "ports", "mem_limit", "pids_limit"}


def grants(service, volume_folder, variables):
    assert set(service) <= TRANSLATED | HARMLESS | {"ulimits"}
    assert service["cap_drop"] == ["ALL"]
    options = dict(option.split("=", 1) for option in service["security_opt"])
    assert set(options) <= {"no-new-privileges", "seccomp", "apparmor", "systempaths"}
    uid, gid = map(int, service["user"].split(":"))
    mounts = [
        bundle.system_mount("tmpfs", path, *bundle.INERT, "mode=1777") for path in service["tmpfs"]
    ]
    for name, target in (volume.split(":") for volume in service["volumes"]):
        (folder := volume_folder / name).mkdir()
        os.chown(folder, uid, gid)
        mounts.append(bundle.bind(folder, target, "rw"))
    return bundle.Grants(
        uid=uid,
        gid=gid,
        read_only_root=service["read_only"],
        no_new_privileges=options.get("no-new-privileges") == "true",
        masked_proc=options.get("systempaths") != "unconfined",
        seccomp=json.loads((DEPLOY / options["seccomp"]).read_text()),
        mounts=mounts,
        variables={name: variables[name] for name in service["environment"]},
    )
