"""The server under crun, with exactly the privileges that the Compose file gives."""

import re

import pytest

from harness.environment import CHECKOUT
from harness.waiting import wait_until

from . import bundle


@pytest.fixture(scope="module")
def container(start_container):
    started = start_container()
    wait_until(started.is_healthy, "the health check passes", 120)
    return started


def test_the_server_holds_no_privilege(container):
    status = dict(re.findall(r"(\w+):\s*(\S+)", container.execute("cat", "/proc/1/status").stdout))
    assert (status["Name"], status["Uid"], status["Gid"]) == ("fumehood", "10001", "10001")
    assert (status["NoNewPrivs"], status["Seccomp"]) == ("1", "2")
    assert int(status["CapBnd"], 16) == int(status["CapEff"], 16) == 0
    assert "Read-only" in container.execute("touch", "/var/cache/fumehood/new").stderr


def test_python_draws_a_chart_with_chinese_labels(container):
    code = "import pandas as pd; s = pd.Series({'华东': 2, '华南': 4}); s.plot.bar(); s.sum()"
    result = container.call("/v1/runs", {"code": code})
    assert (result["status"], result["value"], result["warnings"]) == ("success", 6, [])
    assert [artifact["type"] for artifact in result["artifacts"]] == ["image/png"]


@pytest.mark.parametrize(
    ("language", "code"), [("javascript", "6 * 7"), ("typescript", "const n: number = 42; n")]
)
def test_node_runs(container, language, code):
    assert container.call("/v1/runs", {"code": code, "language": language})["value"] == 42


def test_a_session_survives_a_crash(container):
    runs = f"/v1/sessions/{container.call('/v1/sessions', {})['id']}/runs"
    container.call(runs, {"code": "x = 41"})
    assert container.call(runs, {"code": "import os; os.abort()"})["variables"] == "rolled_back"
    assert container.call(runs, {"code": "x + 1"})["value"] == 42


def test_a_package_installs_and_is_cached_in_its_volume(container):
    request = {"code": "import tqdm", "profile": "agent", "packages": {"pip": ["tqdm"]}}
    result = container.call("/v1/runs", request)
    assert result.get("status") == "success", result
    assert list((container.folder / "packages").glob("*/label.json"))


def test_code_is_still_contained(container):
    look = "import os; [os.path.exists('/var/lib/fumehood'), 'FUMEHOOD_RUN_KEY' in os.environ]"
    assert container.call("/v1/runs", {"code": look})["value"] == [False, False]
    hog = {"code": "import time; held = b'x' * (200 << 20); time.sleep(20)", "memory_mib": 64}
    assert container.call("/v1/runs", hog)["status"] == "out_of_memory"


def test_it_listens_on_every_address_and_its_key_only_runs(container):
    assert container.call("/v1/runs", {"code": "1"}, host="127.0.0.2")["value"] == 1
    assert container.call("/v1/audit")["code"] == "forbidden"


def test_it_stops_cleanly(container):
    assert container.stop() == 0


def test_with_a_masked_proc_it_refuses_to_start(start_container):
    options = [option for option in bundle.SERVICE["security_opt"] if "systempaths" not in option]
    masked = start_container(bundle.SERVICE | {"security_opt": options})
    assert masked.process.wait(120) == 2
    assert "fumehood doctor" in masked.log


def test_the_profile_allows_what_sandboxes_may_call_and_no_known_danger():
    source = (CHECKOUT / "crates/jail/src/seccomp/syscalls.rs").read_text()
    allowed = {name for rule in bundle.SECCOMP["syscalls"] for name in rule["names"]}
    assert set(re.findall(r"SYS_(\w+)", source)) <= allowed
    dangers = {"bpf", "io_uring_setup", "keyctl", "perf_event_open", "ptrace", "userfaultfd"}
    assert not allowed & dangers
