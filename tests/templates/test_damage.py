"""Templates that lose their files or their Python. Each test damages a cache of its own."""

import os
import shutil
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from harness import Server, assert_problem, wait_until
from harness.session import Session

from .workshop import Workshop, value

PYTHON = Path(sys._base_executable).resolve()
SERIES = "python{}.{}".format(*sys.version_info)
USE = "import marker; marker.version"

# Installs one module whatever it is asked for, so that a build takes a moment and no network.
UV = f"""#!/bin/sh
PATH=/usr/bin:/bin
[ "$1" = --version ] && echo uv 0.9.0 && exit
[ -e "$0.offline" ] && echo no network >&2 && exit 1
for argument; do case $argument in */venv/bin/python) venv=${{argument%/bin/python}};; esac; done
case "$*" in *"pip install"*) ;; *) exit 0;; esac
cd "$venv/lib/{SERIES}/site-packages"
mkdir marker-1.dist-info
echo 'version = 1' > marker.py
echo 'marker.py,,' > marker-1.dist-info/RECORD
echo 'raise SystemExit' > matplotlib.py
"""


class Host(Workshop):
    """A cache, a Python and a uv of its own, and no npm."""

    def __init__(self):
        super().__init__()
        # A sandbox has its own /tmp.
        self.prefix = Path(tempfile.mkdtemp(prefix="suite-", dir="/var/tmp"))
        self.prefix.chmod(0o755)
        self.python = self.prefix / "bin/python3"
        self.python.parent.mkdir()
        shutil.copy2(PYTHON, self.python)
        (self.prefix / "lib").symlink_to(Path(sys.base_prefix, "lib"))
        self.uv = self.prefix / "bin/uv"
        self.uv.write_text(UV)
        self.uv.chmod(0o755)
        self.offline = self.uv.with_suffix(".offline")
        self.own = {
            "FUMEHOOD_CACHE_DIR": str(self.cache / "cache"),
            "FUMEHOOD_PYTHON": str(self.python),
            "FUMEHOOD_WHEEL_DIR": str(self.prefix),
            "PATH": str(self.python.parent),
        }
        self.env |= self.own
        self.server = None

    def serve(self):
        self.server = Server({"sandbox": {"pool_size": 1}}, self.own)
        return self.server.start()

    def file(self, template, pattern):
        folder = "default-*" if template == "default" else f"named/{template}"
        [path] = self.cache.glob(f"cache/templates/{folder}/{pattern}")
        return path

    def marker(self):
        return self.file("default", "venv/lib/*/site-packages/marker.py")

    def close(self):
        if self.server:
            self.server.close()
        super().close()
        shutil.rmtree(self.prefix)


@pytest.fixture
def host():
    with closing(Host()) as own:
        yield own


def readiness(server):
    return server.client.get("/readyz")


def wait_for_rebuild(server, template):
    wait_until(lambda: server.client.try_run("1", template=template).is_success, "it is rebuilt")


def test_a_missing_file_is_named_everywhere_and_rebuilt(host):
    server = host.serve()
    session = Session(server.client)
    session.ok("kept = 1; open('a.txt', 'w').write('a')")
    assert server.run("import absent")["error"]["name"] == "ModuleNotFoundError"
    host.offline.touch()
    host.marker().unlink()

    error = server.run(USE)["error"]

    assert error["name"] == "TemplateDamaged"
    assert "marker.py is missing" in error["message"]
    assert_problem(server.client.try_run("1"), 503, "marker.py is missing")
    wait_until(lambda: "A rebuild failed" in readiness(server).text, "the rebuild has failed")
    assert_problem(readiness(server), 503, "marker.py is missing")
    assert server.client.get("/livez").status_code == 200
    assert "a template is damaged" in server.log
    assert "no network" in server.log
    assert "marker.py is missing" in host.succeed("list")
    [check] = (it for it in server.client.fetch("/v1/doctor")["checks"] if it["name"] == "template")
    assert (check["status"], "marker.py is missing" in check["detail"]) == ("failed", True)
    assert "Reset the session" in session.run(USE)["error"]["message"]
    assert_problem(session.try_post("/reset"), 503)
    assert session.value("kept") == 1

    host.offline.unlink()

    wait_until(lambda: readiness(server).is_success, "it is ready again", 30)
    assert value(server, "default", USE) == 1
    session.post("/reset")
    assert session.value(f"{USE}, open('a.txt').read()") == [1, "a"]


def test_a_deleted_cache_is_rebuilt_beneath_a_server(host):
    host.build("plain", env={"EDITION": "first"})
    server = host.serve()
    assert value(server, "plain", "1") == 1

    shutil.rmtree(host.cache / "cache")

    wait_until(lambda: server.log.count("rebuilt a template") >= 2, "both are rebuilt unasked")
    assert value(server, "plain", "import os; os.environ['EDITION']") == "first"
    [file] = server.run("import marker; open('a.csv', 'w').write('a,b')")["artifacts"]
    assert file["handling"] == "download"
    assert readiness(server).text == "ready\n"


def test_an_updated_python_gets_new_fork_servers_and_a_removed_one_is_reported(host):
    host.build("plain")
    server = host.serve()
    # A fork has the program that its fork server started with.
    program = "import os; os.stat('/proc/self/exe').st_ino"
    before = value(server, "plain", program)
    updated = host.prefix / "updated"
    shutil.copy(PYTHON, updated)
    os.replace(updated, host.python)

    wait_until(lambda: server.log.count("Python was updated") == 2, "both have noticed")
    wait_until(lambda: value(server, "plain", program) != before, "the new program runs")
    assert value(server, "default", USE) == 1

    host.python.rename(updated)
    wait_until(lambda: not readiness(server).is_success, "it has noticed")
    assert_problem(readiness(server), 503, "is gone")
    updated.rename(host.python)
    wait_until(lambda: readiness(server).is_success, "it is ready again", 30)
    assert value(server, "default", USE) == 1


@pytest.mark.parametrize("damage", ["missing", "cut", "no inventory"])
def test_damage_between_starts_is_rebuilt_before_the_server_listens(host, damage):
    host.succeed("build")
    if damage == "no inventory":
        host.file("default", "inventory.json").unlink()
        assert "cannot run" not in host.succeed("build")
    if damage == "cut":
        host.marker().write_text("")
    else:
        host.marker().unlink()

    server = host.serve()

    assert "marker.py" in server.log
    assert value(server, "default", USE) == 1


def test_a_single_run_names_the_damage_and_the_next_rebuilds(host):
    host.build("plain")
    assert host.run(USE)["value"] == 1
    host.marker().unlink()
    assert host.run(USE)["error"]["name"] == "TemplateDamaged"
    assert host.run(USE)["value"] == 1

    shutil.rmtree(host.file("plain", "venv").resolve().parent)
    assert host.run("1", "--template", "plain")["value"] == 1


def test_a_named_template_is_rebuilt_only_from_the_definition_that_it_had(host):
    host.build("edited", env={"EDITION": "first"})
    host.succeed("export", "edited", "edited.tar")
    host.succeed("import", "edited.tar", "--name", "imported")
    host.define("edited", env={"EDITION": "draft"})
    for name in ("edited", "imported"):
        host.file(name, "venv/pyvenv.cfg").unlink()
    server = host.serve()

    assert_problem(server.client.try_run("1", template="edited"), 503, "pyvenv.cfg is missing")
    assert_problem(server.client.try_run("1", template="imported"), 400, "import it again")
    wait_until(lambda: "have changed since" in server.log, "the rebuild is refused")
    assert readiness(server).text == "ready\ndamaged templates: 2\n"
    check = host.doctor()["template"]
    assert (check["status"], check["detail"].count("pyvenv.cfg is missing")) == ("warning", 2)

    host.define("edited", env={"EDITION": "first"})
    host.succeed("import", "edited.tar", "--name", "imported", "--replace")
    wait_for_rebuild(server, "edited")
    assert value(server, "edited", "import os; os.environ['EDITION']") == "first"
    assert value(server, "imported", "1") == 1
