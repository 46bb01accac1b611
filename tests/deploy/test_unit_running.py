"""The unit under a real systemd, which is PID 1 of a container in a virtual machine.

scripts/test-cgroup-v2 tests/deploy/test_unit_running.py -k test_unit_running
"""

import json
import os
import secrets
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from container import bundle, image
from container.checks import ServerChecks
from container.runtime import RUN_KEY, Container
from harness import programs, scaled, wait_until
from harness.environment import BINARY

from . import unit

# This systemd is root and manages cgroups, which is safe only on a machine that is thrown away.
pytestmark = pytest.mark.skipif(
    not BINARY.is_relative_to("/run/suite"), reason="it runs only in scripts/test-cgroup-v2"
)

ADMIN_KEY = secrets.token_hex(16)
USER_ID = 10001
CGROUP = "/sys/fs/cgroup/system.slice/fumehood.service"
# What systemd needs in order to confine a unit and then take everything from it.
CAPABILITIES = [
    f"CAP_{name}"
    for name in (
        *("CHOWN", "DAC_OVERRIDE", "DAC_READ_SEARCH", "FOWNER", "KILL", "MKNOD", "NET_ADMIN"),
        *("SETGID", "SETPCAP", "SETUID", "SYS_ADMIN", "SYS_CHROOT", "SYS_PTRACE", "SYS_RESOURCE"),
    )
]


class Machine(Container):
    """Set up as docs/systemd.md says, except that the template is built already."""

    runtime = ("crun", "--cgroup-manager=cgroupfs")

    def configuration(self, grants):
        root = self.folder / "rootfs"
        written = super().configuration(grants)
        written["process"]["capabilities"] = dict.fromkeys(
            ("bounding", "effective", "permitted"), CAPABILITIES
        )
        written["linux"]["namespaces"].append({"type": "cgroup"})
        variables = image.TEST_SETTINGS | {
            "FUMEHOOD_ADMIN_KEY": ADMIN_KEY,
            "FUMEHOOD_RUN_KEY": RUN_KEY,
            # Preloading takes minutes under emulation.
            "FUMEHOOD_SANDBOX__POOL_SIZE": "0",
        }
        for path, text in {
            "etc/passwd": f"root:x:0:0::/root:/bin/sh\nfumehood:x:{USER_ID}:{USER_ID}"
            "::/var/lib/fumehood:/usr/sbin/nologin\n",
            "etc/group": f"root:x:0:\nfumehood:x:{USER_ID}:\n",
            "etc/machine-id": secrets.token_hex(16),
            "etc/fumehood/environment": "".join(f"{n}={v}\n" for n, v in variables.items()),
            "etc/fumehood/fumehood.toml": unit.SETTINGS.read_text(),
            "etc/systemd/system/fumehood.service": unit.UNIT.read_text(),
            # Of a machine's start, the unit needs only the journal.
            "etc/systemd/system/sysinit.target": "[Unit]\nWants=systemd-journald.service\n",
        }.items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_text(text)
        (root / "etc/fumehood/environment").chmod(0o600)
        for folder in ("var/tmp", "tmp", "var/cache/fumehood"):
            (root / folder).mkdir(parents=True)
        # Otherwise systemd would try to give the read-only template to this user.
        os.chown(root / "var/cache/fumehood", USER_ID, USER_ID)
        return written

    def show(self, name):
        return self.execute("systemctl", "show", "--value", "-p", name, "fumehood").text.strip()

    @property
    def journal(self):
        """Of the latest start."""
        latest = f"_SYSTEMD_INVOCATION_ID={self.show('InvocationID')}"
        self.execute("journalctl", "--sync")
        return self.execute("journalctl", "--output", "cat", latest).text

    def wait_until_ready_or_failed(self):
        """Returns whether it is ready."""

        def has_failed():
            assert self.process.poll() is None, self.log
            return self.show("Result") not in ("", "success")

        def is_ready():
            return self.execute(*image.HEALTH_CHECK, "--max-time", "5").returncode == 0

        wait_until(lambda: has_failed() or is_ready(), "the unit answers or fails", 60)
        return not has_failed()


@pytest.fixture(scope="module")
def container(built_template, tmp_path_factory):
    programs.require("crun", "Debian's crun")
    programs.require("systemctl", "Debian's systemd")
    shutil.copy(BINARY, (folder := tmp_path_factory.mktemp("bin")) / Path(unit.PROGRAM).name)
    folder.chmod(0o755)
    grants = bundle.Grants(
        uid=0,
        gid=0,
        read_only_root=False,
        no_new_privileges=False,
        masked_proc=False,
        seccomp=None,
        mounts=[
            bundle.system_mount("tmpfs", "/run", "mode=755"),
            bundle.system_mount("cgroup", "/sys/fs/cgroup", "rw"),
            bundle.bind(folder, Path(unit.PROGRAM).parent),
        ],
        variables={"container": "crun"},
        command=["/usr/lib/systemd/systemd", "--unit=fumehood.service"],
    )
    with closing(Machine(grants)) as machine:
        assert machine.wait_until_ready_or_failed(), machine.journal
        yield machine


def is_delegated(machine):
    controllers = machine.execute("cat", f"{CGROUP}/cgroup.subtree_control").text
    return controllers.split() == ["cpu", "memory", "pids"]


class TestUnit(ServerChecks):
    def test_limits_rest_on_cgroups_and_landlock_is_on(self, container):
        assert is_delegated(container)
        records = [json.loads(line) for line in container.journal.splitlines() if line[:1] == "{"]
        assert records
        assert [record for record in records if record["level"].lower() != "info"] == []

    def test_the_journal_lets_nobody_in(self, container):
        journal = container.journal
        assert "Listening on" in journal
        assert not any(secret in journal for secret in ("sign-in=", "Administrator key"))

    def test_the_kernel_kills_a_sandbox_and_the_unit_goes_on(self, container):
        server = container.show("MainPID")
        code = "import time; held = b'x' * (40 << 20); time.sleep(600)"
        run = container.call("/v1/runs", {"code": code, "background": True, "timeout_seconds": 600})
        # The server's own watch would act before the kernel's limit, so lower that limit instead.
        lower = f"""for group in {CGROUP}/fumehood-*/[0-9]*; do
            [ "$(cat $group/memory.current)" -gt {40 << 20} ] && echo 1M >$group/memory.max && exit
        done; exit 1"""
        wait_until(lambda: container.execute("sh", "-c", lower).returncode == 0, "it holds memory")
        assert container.call(f"/v1/runs/{run['id']}?wait_seconds=60")["status"] == "out_of_memory"
        assert "oom_kill 0" not in container.execute("cat", f"{CGROUP}/memory.events").text
        assert (container.show("ActiveState"), container.show("MainPID")) == ("active", server)

    def test_after_a_kill_it_comes_back_with_its_cgroups(self, container):
        container.execute("kill", "-KILL", container.show("MainPID"))
        wait_until(lambda: container.show("NRestarts") != "0", "systemd restarts it")
        container.wait_until_passes()
        assert (container.show("NRestarts"), is_delegated(container)) == ("1", True)

    def test_a_restart_lets_a_run_finish(self, container):
        request = {"code": "import time; time.sleep(8); 42", "timeout_seconds": scaled(30)}
        path = f"/v1/runs/{container.call('/v1/runs', request | {'background': True})['id']}"
        wait_until(lambda: container.call(path)["status"] == "running", "it runs")
        assert container.execute("systemctl", "restart", "fumehood").returncode == 0
        assert container.wait_until_passes().call(path)["value"] == 42

    def test_code_can_open_a_terminal(self, container):
        code = "import os; os.isatty(os.openpty()[1])"
        assert container.call("/v1/runs", {"code": code})["value"] is True


def first_fault(machine):
    """Starts the unit, and says what goes wrong."""
    assert machine.execute("systemctl", "restart", "fumehood").returncode == 0
    if not machine.wait_until_ready_or_failed():
        return machine.journal
    if not is_delegated(machine):
        return "no cgroups"
    return str(machine.call("/v1/runs", {"code": "1", "language": "javascript"}))


@pytest.mark.parametrize(
    ("directive", "fault"),
    [
        ("ProtectHostname=yes", "set the host name"),
        ("ProtectControlGroups=yes", "no cgroups"),
        ("RestrictSUIDSGID=yes", "not implemented"),
        ("RestrictNamespaces=user pid mnt net ipc uts", "enter a namespace"),
        ("MemoryDenyWriteExecute=yes", "need Node"),
    ],
)
def test_what_it_leaves_open_is_needed(container, directive, fault):
    folder = container.folder / "rootfs/etc/systemd/system/fumehood.service.d"
    folder.mkdir(exist_ok=True)
    (folder / "narrower.conf").write_text(f"[Service]\nRestart=no\n{directive}\n")
    assert container.execute("systemctl", "daemon-reload").returncode == 0
    assert fault in first_fault(container)
