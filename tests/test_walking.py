"""A walk meets each upload once, though the upload opens under many names."""

import shutil
from contextlib import closing

import pytest

from harness.agent import configured_server
from harness.session import Session

ORIGINAL, SAFE = "Q3 report.csv", "Q3_report.csv"
PATHS = [
    folder + name
    for folder in ("", "input/", "data/", "user_files/", "/workspace/")
    for name in (SAFE, ORIGINAL)
]
SETTINGS = """
[profiles.guarded]
extends = "agent"
isolation = "gvisor"

[profiles.strict-unchecked]
extends = "strict"
code.enabled = false

[profiles.analyst-unchecked]
extends = "analyst"
code.enabled = false
"""

PYTHON = f"""
import glob, os, pathlib
def by_hand(folder):
    for name in os.listdir(folder):
        path = os.path.join(folder, name)
        yield from by_hand(path) if os.path.isdir(path) else [path]
here = pathlib.Path()
walks = {{
    "**": glob.glob("**/*.csv", recursive=True),
    "absolute **": glob.glob("/workspace/**/*.csv", recursive=True),
    "*/*": glob.glob("*/*.csv"),
    "absolute */*": glob.glob("/workspace/*/*.csv"),
    "Path */*": here.glob("*/*.csv"),
    "*": glob.glob("*.csv"),
    "input/*": glob.glob("input/*.csv"),
    "data/*": glob.glob("data/*.csv"),
    "listdir": ["input/" + name for name in os.listdir("input")],
    "rglob": here.rglob("*.csv"),
    "walk": [f"{{top}}/{{name}}" for top, _, names in os.walk(".") for name in names],
    "fwalk": [f"{{top}}/{{name}}" for top, _, names, _ in os.fwalk(".") for name in names],
    "by hand": by_hand("."),
}}
read = lambda paths: [open(path).read() for path in paths if str(path).endswith(".csv")]
{{name: read(paths) for name, paths in walks.items()}} | {{p: read([p]) for p in {PATHS!r}}}
"""
SHELL = [
    "find . -name '*.csv' -exec cat {} +",
    "find . -type f -name '*.csv' -exec cat {} +",
    "find -L /workspace -type f -name '*.csv' -exec cat {} +",
    "find . -maxdepth 1 -type f -size +0 -name '*.csv' -exec cat {} +",
    "find input -type f -exec cat {} +",
    "find data -type f -exec cat {} +",
    "cp -r . /tmp/copy && cat /tmp/copy/*.csv",
    "cat *.csv",
    "cat input/*.csv",
    "shopt -s globstar; cat **/*.csv",
    "grep -rh '^row$' --include '*.csv' .",
    "tar c --exclude '.main*' . | tar xO",
    *(f"cat '{path}'" for path in PATHS),
]
JAVASCRIPT = """
const fs = require("fs");
const files = (folder) => fs.readdirSync(folder, { withFileTypes: true }).flatMap((entry) =>
  entry.isDirectory() ? files(`${folder}/${entry.name}`) : entry.isFile() ? [`${folder}/${entry.name}`] : []);
[files("."), files("input"), fs.readdirSync(".", { recursive: true }), ["data/Q3 report.csv"]].map(
  (paths) => paths.filter((path) => path.endsWith(".csv")).map((path) => fs.readFileSync(path, "utf8")))
"""  # noqa: E501


@pytest.fixture(scope="module")
def host(built_template):
    with closing(configured_server(SETTINGS)) as server:
        yield server.start().new_tenant()


@pytest.fixture(scope="module")
def upload(host):
    return host.upload(ORIGINAL, b"row\n")["id"]


@pytest.fixture
def session(host, upload):
    session = Session(host, profile="agent")
    session.ok("pass", input_files=[upload])
    yield session
    session.delete()


def assert_each_once(result):
    assert result["status"] == "success", result
    assert result["value"] == dict.fromkeys(result["value"], ["row\n"])  # noqa: RUF024


@pytest.mark.parametrize("profile", ["standard", "strict-unchecked", "analyst-unchecked"])
def test_python_meets_an_upload_once_in_a_run(host, upload, profile):
    assert_each_once(host.run(PYTHON, input_files=[upload], profile=profile))


@pytest.mark.parametrize("profile", ["agent", "guarded"])
def test_every_language_meets_it_once_in_a_session(host, upload, profile):
    if profile == "guarded" and not shutil.which("runsc"):
        pytest.skip("runsc is not on PATH")
    session = Session(host, profile=profile)
    listed = session.ok("import os; os.listdir()", input_files=[upload])
    assert not listed["inputs"][0]["read"]
    assert_each_once(session.run(PYTHON))
    script = "".join(f"{command}; echo -\n" for command in SHELL)
    printed = session.ok(script, language="bash")["stdout"].split("-\n")
    assert dict(zip(SHELL, printed, strict=False)) == dict.fromkeys(SHELL, "row\n")
    assert session.value(JAVASCRIPT, language="javascript") == [["row\n"]] * 4
    session.shell("mkdir output data && rm -rf data && test ! -e data")
    session.delete()


def test_the_codes_own_files_and_links_are_found(session):
    session.shell(f"echo own > data/own.csv; ln -s input/{SAFE} mine.txt; mv {SAFE} moved.txt")
    found = session.shell("find . -mindepth 1 ! -type d ! -name '.*' | sort").split()
    assert found == ["./data/own.csv", "./mine.txt", "./moved.txt"]
    assert session.value("import glob; glob.glob('**/own.csv', recursive=True)") == ["data/own.csv"]
    assert session.read(f"data/{ORIGINAL}") == b"row\n"


@pytest.mark.parametrize(
    "removal",
    [
        "rm -rf data",
        "touch data/own; python -c 'import shutil; shutil.rmtree(\"data\")'",
        "node -e 'fs.rmSync(\"data\", {recursive: true})'",
    ],
)
def test_a_folder_of_links_can_be_removed(session, removal):
    assert session.shell(f"{removal} && test ! -e data && cat {SAFE}") == "row\n"


def test_unlisted_names_can_be_imported(host):
    files = [host.upload(name, b"N = 1")["id"] for name in ("helpers.py", "_private_.py")]
    code = "import _private_, input.helpers as helpers\n_private_.N + helpers.N"
    assert host.run(code, input_files=files)["value"] == 2


MAKING = """
import os, pathlib
os.makedirs("output"), os.mkdir("/workspace/data"), pathlib.Path("user_files").mkdir()
open("output/x.csv", "w").write("1")
"""


@pytest.mark.parametrize("profile", ["standard", "strict-unchecked", "analyst-unchecked"])
def test_code_can_make_the_folders_that_are_there(host, upload, profile):
    result = host.run(MAKING, input_files=[upload], profile=profile)
    assert [artifact["path"] for artifact in result["artifacts"]] == ["x.csv"], result


def test_making_a_folder_twice_still_fails(host):
    made = "for name in output data other /tmp; do mkdir $name; echo $?; mkdir $name; echo $?; done"
    result = host.run(made, language="bash", profile="agent")
    assert result["stdout"].split() == list("01010111")
