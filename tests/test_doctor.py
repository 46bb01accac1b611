"""`fumehood doctor` reports each layer, and gives a fix for what is missing."""

import json
import shutil
from subprocess import PIPE

import pytest

from harness.environment import BINARY

CHECKS = {
    "kernel",
    "namespaces",
    "template",
    "privileges",
    "filesystem",
    "network",
    "seccomp",
    "landlock",
    "cgroups",
    "memory_limit",
    "process_limit",
    "workspace_limit",
    "font",
    "node",
}
DEPEND_ON_THE_HOST = {"landlock", "cgroups", "workspace_limit", "node"}


def test_every_layer_is_checked(cli):
    finished = cli.invoke("doctor", "--json")
    report = json.loads(finished.stdout)
    assert (finished.returncode, report["ok"]) == (0, True)
    assert {check["name"] for check in report["checks"]} == CHECKS
    for check in report["checks"]:
        assert check["detail"]
        if check["status"] != "ok":
            assert (check["status"], check["name"] in DEPEND_ON_THE_HOST) == ("warning", True)
            assert check["fix"]


def test_without_cgroups_a_person_is_warned_and_limits_still_hold(cli):
    cli.env["FUMEHOOD_SANDBOX__CGROUPS"] = "false"
    checks = cli.doctor()
    statuses = [checks[name]["status"] for name in ("cgroups", "memory_limit", "process_limit")]
    assert statuses == ["warning", "ok", "ok"]
    finished = cli.invoke("doctor")
    assert finished.returncode == 0
    assert " ".join(checks["cgroups"]["fix"].split()) in " ".join(finished.stdout.split())


def test_a_template_that_cannot_be_built_fails_with_a_fix(cli):
    cli.env |= {"FUMEHOOD_CACHE_DIR": str(cli.home / "empty"), "FUMEHOOD_PYTHON": "absent-python"}
    finished = cli.invoke("doctor", "--json")
    report = json.loads(finished.stdout)
    [template] = [check for check in report["checks"] if check["name"] == "template"]
    assert (finished.returncode, report["ok"], template["status"]) == (1, False, "failed")
    assert template["fix"]


@pytest.mark.skipif(not shutil.which("unshare"), reason="needs util-linux's unshare")
def test_without_user_namespaces_nothing_runs_and_the_fix_is_given(cli):
    def invoke(*arguments):
        # The limit belongs to the new user namespace. The host's is untouched.
        forbid = 'echo 0 > /proc/sys/user/max_user_namespaces && exec "$@"'
        wrapper = ["unshare", "--user", "--map-root-user", "sh", "-c", forbid, "sh"]
        process = cli.spawn(*wrapper, BINARY, *arguments, stdout=PIPE, stderr=PIPE, text=True)
        return *process.communicate(), process.returncode

    stdout, stderr, exit_code = invoke("doctor", "--json")
    assert exit_code == 1, stderr
    [check] = [check for check in json.loads(stdout)["checks"] if check["name"] == "namespaces"]
    assert check["status"] == "failed"
    assert "max_user_namespaces" in check["fix"]

    (cli.home / "script.py").write_text("print('ran')")
    stdout, stderr, exit_code = invoke("run", "script.py")
    assert (exit_code, stdout) == (2, "")
    assert "doctor" in stderr
