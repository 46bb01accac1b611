"""The server under crun, with exactly the privileges that the rendered chart gives its pod."""

import copy
import json
import secrets

import pytest

from container import bundle, compose
from container.checks import ServerChecks
from container.runtime import RUN_KEY
from harness import scaled

from .helm import ONE_REPLICA
from .node import SECCOMP_ROOT, Node, probe_command

ADMIN_KEY = secrets.token_hex(16)
CONFIG = '# 小\n[profiles."standard".limits]\nmemory_mib = 768\n'


@pytest.fixture(scope="module")
def node(helm, start_container, tmp_path_factory):
    """A node on which the chart's installer has run."""
    objects = helm.render(ONE_REPLICA | {"config": CONFIG})
    keys = {"admin-key": ADMIN_KEY, "run-key": RUN_KEY}
    node = Node(tmp_path_factory.mktemp("node"), objects, {"keys": keys})
    pod = objects.template("DaemonSet", "fumehood-seccomp")["spec"]
    installer = start_container(node.grants(pod, *pod["initContainers"]))
    assert installer.process.wait(scaled(60)) == 0, installer.log
    return node


@pytest.fixture(scope="module")
def pod(node):
    return node.objects.template()["spec"]


@pytest.fixture(scope="module")
def start_pod(node, start_container):
    return lambda pod: start_container(node.grants(pod, *pod["containers"]))


@pytest.fixture(scope="module")
def container(start_pod, pod):
    return start_pod(pod).wait_until_passes(probe_command(*pod["containers"], "startupProbe"))


def test_the_installer_leaves_the_compose_files_profile_and_nothing_else(node):
    [installed] = (node.folder / SECCOMP_ROOT / "fumehood").iterdir()
    assert json.loads(installed.read_text()) == compose.SECCOMP


def without_an_unmasked_proc(pod):
    del pod["containers"][0]["securityContext"]["procMount"]


def without_a_group_for_volumes(pod):
    del pod["securityContext"]["fsGroup"]


@pytest.mark.parametrize(
    ("narrow", "complaint"),
    [(without_an_unmasked_proc, "mount /proc"), (without_a_group_for_volumes, "data folder")],
)
def test_with_less_it_refuses_to_start(start_pod, pod, narrow, complaint):
    narrow(narrower := copy.deepcopy(pod))
    [data] = (volume for volume in narrower["volumes"] if volume["name"] == "data")
    data["persistentVolumeClaim"]["claimName"] = narrow.__name__
    started = start_pod(narrower)
    assert started.process.wait(scaled(30)) == 2
    assert complaint in started.log


class TestPod(ServerChecks):
    def test_its_ids_are_not_the_nodes(self, container):
        mapped = container.execute("cat", "/proc/1/uid_map").text.split()
        assert mapped == ["0", str(bundle.FIRST_HOST_ID), "65536"]

    @pytest.mark.parametrize("kind", ["readinessProbe", "livenessProbe"])
    def test_the_probe_passes(self, container, pod, kind):
        assert container.execute(*probe_command(*pod["containers"], kind)).returncode == 0

    def test_it_takes_the_charts_settings(self, container):
        assert container.call("/v1/runs", {"code": "1"})["limits"]["memory_mib"] == 768
        assert container.call("/v1/audit", key=ADMIN_KEY)["items"]
        assert "is not a setting" not in container.log

    def test_its_log_lets_nobody_in(self, container):
        assert "Listening on" in container.log
        for secret in ("sign-in=", "Administrator key", ADMIN_KEY, RUN_KEY):
            assert secret not in container.log

    def test_the_guides_commands_work_beside_the_server(self, container):
        doctor = container.execute("fumehood", "doctor")
        assert doctor.returncode == 0, doctor.text + doctor.errors
        assert "#sign-in=" in container.execute("fumehood", "sign-in").text

    def test_it_stops_cleanly_and_the_next_pod_has_its_files(self, container, start_pod, pod):
        result = container.call("/v1/runs", {"code": "open('output/kept.txt', 'w').write('kept')"})
        assert container.stop() == 0
        assert start_pod(pod).wait_until_passes().download(*result["artifacts"]) == b"kept"
