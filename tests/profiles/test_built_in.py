"""Each built-in profile. Its code rules, network and packages have tests of their own too."""

import pytest

from harness import assert_problem
from harness.session import Session

PRICES = b"date,close\n2026-01-05,101.5\n2026-01-06,103.25\n2026-01-07,99\n"


def ok(server, code, **fields):
    result = server.run(code, **fields)
    assert (result["status"], result["stderr"]) == ("success", ""), result["error"]
    return result


def paths(result):
    return [artifact["path"] for artifact in result["artifacts"]]


def codes(result):
    return [warning["code"] for warning in result["warnings"]]


@pytest.mark.parametrize(
    ("profile", "seconds", "mib"),
    [("standard", 600, 4096), ("analyst", 120, 1024), ("strict", 60, 512), ("code-node", 60, 256)],
)
def test_no_request_gets_more_time_or_memory(policies, profile, seconds, mib):
    result = ok(policies, "1", profile=profile, timeout_seconds=9999, memory_mib=99999)
    assert (result["limits"]["timeout_seconds"], result["limits"]["memory_mib"]) == (seconds, mib)
    assert codes(result) == ["limit_lowered"] * 2


@pytest.mark.parametrize("profile", ["analyst", "strict", "code-node"])
def test_stateless_profiles_have_no_sessions_shell_or_unapproved_installs(policies, profile):
    assert_problem(policies.client.post("/v1/sessions", json={"profile": profile}), 403, "sessions")
    assert_problem(policies.client.try_run("ls", language="bash", profile=profile), 403, "bash")
    result = policies.client.try_run("1", profile=profile, packages={"pip": ["cowsay"]}).json()
    if profile == "analyst":
        assert result["status"] == "awaiting_approval"
        policies.client.cancel(result)
    else:
        assert (result["status"], result["error"]["name"]) == ("rejected", "PackageRefused")


@pytest.mark.parametrize("profile", ["standard", "analyst-unchecked", "strict-unchecked"])
def test_there_is_no_way_out_even_on_request(policies, profile):
    code = """
import os, socket
proxies = [name for name in os.environ if "proxy" in name.lower()]
listeners = [line for line in open("/proc/net/tcp") if ":0C38 " in line]  # The proxy's port.
[proxies, listeners, open("/proc/net/route").readlines()[1:]]"""
    assert ok(policies, code, profile=profile, allow_network=True)["value"] == [[], [], []]


def test_standard_refuses_nothing_on_sight_and_installs_nothing(policies):
    code = "import os, ctypes, socket, pickle\nexec('x = os.system(\"true\")'); eval('x')"
    assert ok(policies, code)["value"] == 0
    assert policies.run("1", packages={"pip": ["cowsay"]})["error"]["name"] == "PackageRefused"


def test_analyst_reads_input_and_returns_only_safe_output(policies):
    code = """
import pandas as pd, matplotlib.pyplot as plt
prices = pd.read_csv("input/prices.csv")
prices.to_excel("output/prices.xlsx")
prices.plot(); plt.show()
for name in "a.exe", "a.sh", "a.bat", "a.html":
    open("output/" + name, "w").write("x")
"""
    upload = policies.upload("prices.csv", PRICES)
    result = ok(policies, code, profile="analyst", input_files=[upload["id"]])
    assert sorted(path.rsplit(".")[-1] for path in paths(result)) == ["png", "xlsx"]
    assert codes(result) == ["file_left_out"] * 4


def test_analyst_returns_25_mib_at_most(policies):
    code = "for name in 'abc': open(f'output/{name}.bin', 'wb').truncate(10 << 20)"
    result = ok(policies, code, profile="analyst")
    assert paths(result) == ["a.bin", "b.bin"]
    assert "25 MiB" in result["warnings"][0]["message"]


@pytest.mark.parametrize("profile", ["analyst", "strict"])
@pytest.mark.parametrize("code", ["eval('1')", "import os; os.system('ls')", "import socket"])
def test_reviewed_profiles_refuse_on_sight(policies, profile, code):
    assert policies.run(code, profile=profile)["error"]["name"] == "CodeRefused"


def test_strict_reads_parquet(policies):
    code = "import pandas as pd; pd.DataFrame({'销量': [3, 4]}).to_parquet('/tmp/sales.parquet')"
    [held] = ok(policies, code, profile="strict")["artifacts"]
    policies.client.post(f"/v1/files/{held['id']}/release")
    code = "import pandas as pd; pd.read_parquet('/workspace/data/sales.parquet')['销量'].sum()"
    assert ok(policies, code, profile="strict", input_files=[held["id"]])["value"] == 7


def test_strict_charts_into_tmp_which_is_collected_and_wiped(policies):
    code = """
import pandas as pd, matplotlib.pyplot as plt
pd.read_csv("/workspace/data/stock_data.csv", parse_dates=["date"]).plot(x="date", title="收盘价")
plt.savefig("/tmp/stock.png")
"""
    upload = policies.upload("stock_data.csv", PRICES)
    result = ok(policies, code, profile="strict", input_files=[upload["id"]])
    assert [(file["path"], file["type"]) for file in result["artifacts"]] == [
        ("stock.png", "image/png")
    ]
    assert result["warnings"] == []
    assert ok(policies, "import os; os.listdir('/tmp')", profile="strict")["value"] == []


def test_strict_solves_a_differential_equation(policies):
    code = """
from sympy import Eq, Function, dsolve, exp, simplify, symbols
x, y = symbols("x"), Function("y")
solution = dsolve(Eq(y(x).diff(x), x**2 + y(x)), ics={y(0): 1}).rhs
str(simplify(solution - (3 * exp(x) - x**2 - 2 * x - 2)))
"""
    assert ok(policies, code, profile="strict")["value"] == "0"


EVERY_LIBRARY = """
import numpy as np, pandas as pd, seaborn as sns, statsmodels.api as sm, jinja2
from PIL import Image
from scipy import integrate, optimize
from sklearn.cluster import KMeans
from sklearn.ensemble import RandomForestRegressor
table = pd.DataFrame({"x": np.arange(40.0), "y": np.arange(40.0) * 2})
KMeans(2, n_init=1).fit(table)
RandomForestRegressor(3, n_jobs=2).fit(table[["x"]], table.y)
sns.scatterplot(table, x="x", y="y")
table.to_excel("/tmp/t.xlsx"); pd.read_excel("/tmp/t.xlsx").to_markdown()
Image.new("RGB", (2, 2)).save("/tmp/t.jpg"); jinja2.Template("{{ 1 }}").render()
integrate.quad(lambda x: x, 0, 1); optimize.minimize(lambda x: x[0] ** 2, [1])
round(sm.OLS(table.y, table.x).fit().params["x"], 6)
"""


def test_the_shipped_libraries_work_under_strict(policies, cli):
    # A server has them loaded already, and the command line loads them under the restrictions.
    for result in (
        policies.run(EVERY_LIBRARY, profile="strict"),
        cli.run(EVERY_LIBRARY, "--profile", "strict"),
    ):
        assert (result["value"], result["stderr"], result["warnings"]) == (2, "", []), result
        assert len(result["displays"]) == 1


def test_strict_s_figures_are_defaults_and_hold(policies):
    assert ok(policies, "1", profile="strict")["limits"]["cpu_seconds"] == 30
    assert policies.run("while True: pass", profile="brief")["limit"] == "cpu_seconds"
    assert policies.run("b'x' * (100 << 20)", profile="brief")["status"] == "out_of_memory"


def test_code_node_has_a_scratch_folder_and_no_files_in_or_out(policies):
    upload = policies.upload("prices.csv", PRICES)
    refused = policies.client.try_run("1", profile="code-node", input_files=[upload["id"]])
    assert_problem(refused, 403, "does not take input files")
    code = "open('/tmp/a.txt', 'w').write('abc'); open('/tmp/a.txt').read()"
    result = ok(policies, code, profile="code-node-unchecked")
    assert (result["value"], result["artifacts"], result["warnings"]) == ("abc", [], [])
    outside = policies.run("open('/workspace/a.txt', 'w')", profile="code-node-unchecked")
    assert "Read-only" in outside["error"]["message"]
    assert ok(policies, "[1].length", profile="code-node", language="javascript")["value"] == 1
    assert policies.run("import os", profile="code-node")["error"]["name"] == "CodeRefused"


def test_agent_has_a_session_a_shell_a_workspace_and_the_operator_s_figures(policies):
    session = Session(policies.client, profile="agent", env={"REGION": "mine"})
    limits = session.created["limits"]
    assert (limits["cpus"], limits["memory_mib"], limits["workspace_mib"]) == (1, 300, 64)
    session.write("note.txt", b"hello")
    assert session.shell("cat note.txt; echo $Mixed_Case $REGION") == "hellokept mine\n"
    session.delete()
    assert ok(policies, "import os; os.environ['REGION']", profile="agent")["value"] == "华东"
