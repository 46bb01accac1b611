"""The guards that the documentation promises are in force."""

import ctypes
import os
from contextlib import closing

import pytest

from harness import Cli, cgroups, scaled
from harness.environment import NO_POOL

from . import isolation
from .isolation import GVISOR, only_gvisor, only_namespaces
from .places import neighbour
from .probes import outcomes, probe

CAPABILITY_SETS = ["CapInh", "CapPrm", "CapEff", "CapBnd", "CapAmb"]


def assert_confined(status, has_no_new_privs):
    if GVISOR:
        # It shows neither line. It has no ambient set, and no_new_privs holds for all or none.
        status = {"CapAmb": "0", "NoNewPrivs": str(int(has_no_new_privs))} | status
    held = {name: int(status[name], 16) for name in CAPABILITY_SETS}
    assert held == dict.fromkeys(CAPABILITY_SETS, 0)
    assert (status["NoNewPrivs"], status["Seccomp"]) == ("1", "2")


@pytest.mark.parametrize("pid", ["self", 1])
def test_no_capabilities_and_no_way_to_gain_them(sandbox, pid):
    status = sandbox.value(probe("process_status", pid=pid))
    assert_confined(status, GVISOR and sandbox.value(probe("has_no_new_privs")))


@only_gvisor
def test_another_kernel_answers_and_is_itself_confined(sandbox, host):
    """Its empty root stands in for Landlock, as the fence behind the mounts."""
    with neighbour(sandbox, after=[probe("kernel_version")]) as running:
        kernel = isolation.part(running, "runsc-sandbox")
        statuses = [isolation.status(process) for process in running.processes]
        assert set(os.listdir(f"/proc/{kernel.pid}/root")) <= {"etc", "proc"}
        assert isolation.writable_mounts(kernel) <= {"/proc"}
        files = isolation.part(running, "runsc-gofer")
        assert os.listdir(f"/proc/{files.pid}/root/proc") == []
    assert {(status["NoNewPrivs"], status["Seccomp"]) for status in statuses} == {("1", "2")}
    assert running.outcomes[0]["value"] != host.value(probe("kernel_version"))


def test_it_is_never_the_hosts_root(sandbox, account):
    with neighbour(sandbox, after=[probe("process_status")]) as running:
        uids = {uid for process in running.processes for uid in process.uids()}
        gids = {gid for process in running.processes for gid in process.gids()}
    inside = running.outcomes[0]["value"]
    assert uids == {account.identity.uid or 65521}
    assert 0 not in gids
    assert set(inside["Uid"].split()) == {"1000"}
    if account.identity.uid == 0:
        assert inside["Groups"] == ""


def test_loopback_is_the_only_network(sandbox):
    assert sandbox.value(probe("interfaces")) == ["lo"]


def test_only_its_own_folders_are_mounted_writable(sandbox):
    if GVISOR:
        # gVisor shows most of the sandbox's mounts as one, and the host's kernel refuses writes.
        with neighbour(sandbox) as running:
            writable = isolation.writable_mounts(isolation.part(running, "runsc-gofer"))
    else:
        writable = set(sandbox.value(probe("writable_mounts")))
    assert {"/workspace", "/tmp", "/dev/shm"} <= writable
    assert {p for p in writable if not p.startswith(("/dev/", "/proc"))} == {"/workspace", "/tmp"}


def as_read_only(answer):
    """gVisor looks at a file's owner before it asks the host, whose mount is read-only too."""
    is_for_owner = GVISOR and answer.get("errno") in ("EACCES", "EPERM")
    return {"errno": "EROFS"} if is_for_owner else answer


def test_root_and_template_are_read_only(sandbox):
    folders = ["", "/etc", "/usr/lib", "/opt/template/venv", "/opt/fumehood", "/workspace/input"]
    folders += ["/dev"]
    writes = [probe("write_file", path=f"{folder}/canary") for folder in ["/workspace", *folders]]
    upload = sandbox.server.upload("any.txt", b"any")
    control, *refused = sandbox.attempt_all(writes, input_files=[upload["id"]])
    assert "value" in control
    refused = map(as_read_only, refused)
    assert dict(zip(folders, refused, strict=True)) == {f: {"errno": "EROFS"} for f in folders}


def test_an_input_cannot_be_changed(sandbox):
    upload = sandbox.server.upload("kept.txt", b"original")
    changes = [
        probe(change, path=path)
        for path in ("own.txt", "input/kept.txt")
        for change in ("write_file", "change_mode", "remove_file")
    ]
    read = probe("read_file", path="input/kept.txt")
    answers = sandbox.attempt_all([*changes, read], input_files=[upload["id"]])
    assert all("value" in answer for answer in answers[:3])
    assert answers[1] == {"value": True}
    if GVISOR and answers[4] == {"value": False}:
        # The host refused and the mode is as it was, but gVisor does not pass that error on.
        answers[4] = {"errno": "EROFS"}
    assert [*map(as_read_only, answers[3:])] == [{"errno": "EROFS"}] * 3 + [{"value": "original"}]
    assert sandbox.server.download(upload["id"]) == b"original"


def assert_only_stdio_and_control(descriptors, language):
    kinds = {number: target.split(":")[0] for number, target in descriptors.items()}
    assert [kinds.pop(number) for number in "012"] == ["/dev/null", "pipe", "pipe"]
    assert list(kinds.values()) == ["socket"] * ("control socket" in language.features), descriptors


def test_no_descriptor_is_inherited(sandbox, host, host_file):
    with host_file.open() as file:
        outside = host.value(probe("descriptors"), pass_fds=[file.fileno()])
    assert str(host_file) in outside.values()
    assert_only_stdio_and_control(sandbox.value(probe("descriptors")), sandbox.language)


@pytest.mark.needs("preloading")
def test_preloaded_libraries_weaken_no_guard(sandbox):
    looks = [probe("descriptors"), probe("process_status"), probe("has_no_new_privs")]
    program = sandbox.language.program(looks)
    result = sandbox.server.run(f"import pandas\n{program}", timeout_seconds=min(scaled(30), 600))
    descriptors, *confinement = (outcome["value"] for outcome in outcomes(result["stdout"]))
    assert_only_stdio_and_control(descriptors, sandbox.language)
    assert_confined(*confinement)


@only_gvisor
def test_pid_1_has_no_descriptor_to_take(sandbox):
    """gVisor lists them for anyone."""
    own, inits = sandbox.attempt_all([probe("openable_files", pid=pid) for pid in ("self", 1)])
    assert len(own["value"]) > 1
    assert inits == {"value": ["/dev/null"]}
    assert sandbox.attempt(probe("read_file", path="/proc/1/mem")) == {"errno": "EACCES"}


@only_namespaces
def test_pid_1_keeps_its_descriptors_private(sandbox):
    own, inits = sandbox.attempt_all(
        [probe("list_folder", path=f"/proc/{pid}/fd") for pid in ("self", 1)]
    )
    assert "value" in own
    assert inits == {"errno": "EACCES"}


@only_namespaces
def test_landlock_refuses_what_the_mounts_allow(sandbox, host):
    landlock_create_ruleset, ask_version = 444, 1
    if ctypes.CDLL(None).syscall(landlock_create_ruleset, None, ctypes.c_long(0), ask_version) < 2:
        pytest.skip("this kernel has no usable Landlock")
    rename_itself = probe("write_file", path="/proc/self/comm")
    assert "value" in host.attempt(rename_itself)
    assert "/proc" in sandbox.value(probe("writable_mounts"))
    assert sandbox.attempt(rename_itself) == {"errno": "EACCES"}


def test_doctor_reports_how_limits_are_enforced(account, account_server):
    switch = {k: v for k, v in account_server.env.items() if k == "FUMEHOOD_SANDBOX__CGROUPS"}
    with closing(Cli(NO_POOL, switch | isolation.VARIABLES, account.identity)) as cli:
        checks = cli.doctor()
    assert [check for check in checks.values() if check["status"] == "failed"] == []
    assert ("gvisor" in checks) == GVISOR
    if account.has_cgroups:
        assert checks["cgroups"]["status"] == "ok"
        assert f"v{cgroups.VERSION}" in checks["cgroups"]["detail"]
    else:
        assert checks["cgroups"]["status"] == "warning"
        assert checks["cgroups"]["fix"]
        assert "cgroup" in account_server.log
