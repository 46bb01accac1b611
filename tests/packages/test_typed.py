"""`pip install` and `npm install`, typed in a sandbox."""

import json

import pytest

from harness.environment import CHECKOUT

from .conftest import install, python, versions

SUBPROCESS = "import subprocess, sys\nsubprocess.check_call([sys.executable, '-m', 'pip', 'install'"


@pytest.fixture(scope="module")
def tenant(server):
    """One tenant, so that most of these installs come from the cache."""
    return server.new_tenant()


@pytest.mark.parametrize(
    "typed",
    [
        "%pip install beta>=1",
        "!pip3 install -qU --no-cache-dir 'beta>=1' pip sqlite3",
        "!uv pip install --system 'beta>=1'",
        "!conda install -y -c somewhere 'beta>=1'",
        f"{SUBPROCESS}, 'beta>=1'])",
    ],
)
def test_what_is_installed_imports_in_the_same_run(tenant, typed):
    result = tenant.run(f"{typed}\nimport beta\nbeta.VERSION", profile="listed")
    assert result["value"] == "2.0", result
    assert "Successfully installed beta-2.0" in result["stdout"]
    assert versions(result["packages"]) == {"beta": "2.0"}
    assert result["artifacts"] == []


def test_requirements_files_and_the_other_commands(create, canary):
    session = create("listed", startup={"code": "pip install 'beta>=1'"})
    files = {
        "base.txt": "gamma_ray  # hooks\ntorch; sys_platform == 'win32'\npandas\n",
        "requirements.txt": f"-i {canary.url}\n-r base.txt\nalpha==1.0 \\\n --hash=sha256:0\n",
    }
    writing = "".join(f"cat > {name} <<'EOF'\n{text}EOF\n" for name, text in files.items())
    result = session.ok(f"{writing}pip install -r requirements.txt", language="bash")
    assert "Successfully installed alpha-1.0 gamma-ray-1.0" in result["stdout"]
    assert "-i is ignored" in result["stderr"]
    assert canary.requests == []

    assert session.shell("PYTHONPATH=src alpha") == "alpha ran\n"
    assert "alpha==1.0\n" in session.shell("pip freeze")
    assert "Requires: beta, pandas" in session.shell("python -m pip show alpha")
    listed = versions(json.loads(session.shell("pip list --format=json")))
    assert (listed["beta"], "pandas" in listed) == ("2.0", True)
    for command, cause in [
        ("pip install -e .", "PYTHONPATH"),
        ("pip install ./beta.whl", "does not name a package"),
        ("pip install -r absent.txt", "Cannot read the requirements"),
        ("pip uninstall beta", "Nothing can be uninstalled"),
    ]:
        process = session.command(command)
        assert (process["exit_code"], cause in process["stderr"]) == (1, True), process


def test_a_live_interpreter_sees_each_install(create):
    session = create("listed")
    assert session.run("import beta")["error"]["name"] == "ModuleNotFoundError"
    install(session, pip=["beta==1.0"])
    assert session.value("import beta.old; beta.VERSION") == "1.0"
    install(session, pip=["gamma-ray"])
    assert session.value("import gamma_ray, sys; sys.gamma_hooked") is True

    assert "beta-2.0" in session.shell("pip install --upgrade beta")
    look = "import beta, importlib.util as u; print(beta.VERSION, u.find_spec('beta.old'))"
    assert python(session, look) == "2.0 None"
    assert install(session) == {"beta": "2.0", "gamma-ray": "1.0"}


def test_a_live_node_sees_each_install(create):
    session = create("listed")
    assert session.run("require('left')", language="javascript")["status"] == "error"
    project = json.dumps({"dependencies": {"left": "^1"}, "scripts": {"start": "left"}})
    output = session.shell(f"echo '{project}' > package.json; npm install && npm start -s")
    assert output.endswith("added 2 packages\nleft ran 2.0.0\n")

    assert '"@team/modern": "^1.0.0"' in session.shell("npm i @team/modern && cat package.json")
    code = "import { v } from '@team/modern'; [v, require('left').v]"
    assert session.value(code, language="javascript") == ["esm", "1.0.0"]
    bundled = json.loads((CHECKOUT / "templates/default/package.json").read_text())["dependencies"]
    expected = bundled | {"@team/modern": "1.0.0", "left": "1.0.0", "right": "2.0.0"}
    assert session.shell("npm ls").split() == sorted(map("@".join, expected.items()))


def test_without_installs_the_stand_ins_say_what_there_is(tenant):
    error = tenant.run("%pip install pandas PIL")["error"]
    assert error["name"] == "UsageError"
    assert "allows no installs. Did you mean pillow? It is installed already." in error["message"]
    result = tenant.run("npm install left; pip install torch", language="bash")
    assert result["stderr"].count("this profile allows no installs") == 2


def test_the_desk_survives_what_is_not_a_request(create):
    session = create("listed")
    code = """
import json, socket
def ask(data):
    with socket.create_connection(("127.0.0.127", 3127)) as desk:
        desk.sendall(data)
        return json.loads(desk.makefile().readline())["error"]
request = {"manager": "pip", "requirements": ["torch"]}
odd = [b"\\xff\\n", b"[" * 60000 + b"\\n", b"x" * 65536]
odd += [json.dumps(request | change).encode() + b"\\n" for change in (
    {"manager": "apt"}, {"profile": "mirror"}, {"requirements": ["--index-url=x"]}
)]
print(json.dumps([ask(each) for each in odd + [json.dumps(request).encode() + b"\\n"] * 200]))
"""
    answers = json.loads(python(session, code))
    assert all("is not an install request" in answer for answer in answers[:5])
    assert "does not name a package" in answers[5]
    assert "not on this profile's list" in answers[6]
    assert "has asked for 200 installs" in answers[-1]
    assert install(session, pip=["beta>=1"]) == {"beta": "2.0"}


def test_the_value_of_an_option_is_not_taken_for_a_package(create):
    session = create("listed")
    groups = '[dependency-groups]\nbase = ["beta"]\nDev = [{include-group = "base"}]\n'
    session.shell(f"echo '{groups}' > pyproject.toml; echo beta > wanted.txt")
    for command in [
        "pip install --platform linux_x86_64 --python-version 3.12 -C a=b beta",
        "pip --log-file /tmp/log install --extra-index x --report r.json --pre beta",
        "pip install --group dev",
        "uv --directory . pip install --index-strategy first-index -P other -n beta",
        "uv pip install --reinstall beta --resolution lowest",
        "conda install --solver classic -n base -C -f beta",
        "conda install --prefix /opt/conda --file wanted.txt",
    ]:
        assert session.shell(f"{command} --dry-run") == "Would ask for: beta\n", command
    for command, cause in [
        ("pip install --group absent", "no list named absent"),
        ("pip install beta --platform", "--platform needs a value"),
        ("npm install -C /tmp --tag next --cpu x64 -w app --audit false", "needs the name"),
    ]:
        result = session.run(command, language="bash")
        assert (result["exit_code"], cause in result["stderr"]) == (1, True), result
