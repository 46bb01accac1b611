"""What the server must do however it is deployed. A subclass supplies the `container` fixture."""

import io
import re

import pytest
from PIL import Image

from harness.environment import scaled
from test_example import SCRIPT, TABLE, revenue_by_region


class ServerChecks:
    def test_the_server_holds_no_privilege(self, container):
        pid = container.execute("pgrep", "--oldest", "--exact", "fumehood").text.strip()
        listed = container.execute("cat", f"/proc/{pid}/status").text
        status = dict(re.findall(r"(\w+):\s*(\S+)", listed))
        assert (status["Uid"], status["Gid"]) == ("10001", "10001")
        assert (status["NoNewPrivs"], status["Seccomp"]) == ("1", "2")
        assert int(status["CapBnd"], 16) == int(status["CapEff"], 16) == 0
        root = container.execute("findmnt", "--task", pid, "-no", "VFS-OPTIONS", "/").text
        assert root.startswith("ro,")

    def test_the_readmes_example_leaves_a_chart_and_a_summary(self, container):
        request = {
            "code": SCRIPT.read_text(encoding="utf-8"),
            "input_files": [container.upload(TABLE)["id"]],
            "timeout_seconds": min(scaled(60), 600),
        }
        result = container.call("/v1/runs", request)

        assert (result["status"], result["stderr"], result["warnings"]) == ("success", "", [])
        totals = revenue_by_region()
        assert result["value"]["best_region"] == max(totals, key=totals.get)
        files = {file["path"]: container.download(file) for file in result["artifacts"]}
        with Image.open(io.BytesIO(files["revenue_by_region.png"])) as chart:
            assert chart.convert("L").getextrema() == (0, 255)
        assert f"¥{totals.total():,.2f}" in files["summary.md"].decode()

    @pytest.mark.parametrize(
        ("language", "code"), [("javascript", "6 * 7"), ("typescript", "const n: number = 42; n")]
    )
    def test_node_runs(self, container, language, code):
        request = {"code": code, "language": language, "timeout_seconds": scaled(30)}
        assert container.call("/v1/runs", request)["value"] == 42

    def test_a_session_survives_a_crash(self, container):
        runs = f"/v1/sessions/{container.call('/v1/sessions', {})['id']}/runs"
        container.call(runs, {"code": "x = 41"})
        assert container.call(runs, {"code": "import os; os.abort()"})["variables"] == "rolled_back"
        assert container.call(runs, {"code": "x + 1"})["value"] == 42

    def test_a_package_installs_and_is_cached(self, container):
        request = {"code": "import tqdm", "profile": "agent", "packages": {"pip": ["tqdm"]}}
        result = container.call("/v1/runs", request)
        assert result.get("status") == "success", result
        assert "label.json" in container.execute("find", "/var/cache/fumehood/packages").text

    def test_code_is_still_contained(self, container):
        look = "import os; [os.path.exists('/var/lib/fumehood'), 'FUMEHOOD_RUN_KEY' in os.environ]"
        assert container.call("/v1/runs", {"code": look})["value"] == [False, False]
        hog = {"code": "import time; held = b'x' * (200 << 20); time.sleep(20)", "memory_mib": 64}
        assert container.call("/v1/runs", hog)["status"] == "out_of_memory"

    def test_the_applications_key_only_runs(self, container):
        assert container.call("/v1/audit")["code"] == "forbidden"
