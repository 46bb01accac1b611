"""`fumehood template build`, in caches of its own.

A whole build is slow, so one is made under every hard condition at once and then examined.
"""

import json
import marshal
import os
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import ExitStack, closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from harness import Cli, scaled, wait_until
from harness.environment import CACHE_DIR, CHECKOUT
from harness.identity import UNPRIVILEGED_UID, Identity

LOCKS = [CHECKOUT / "templates/default/requirements.txt", CHECKOUT / "templates/uv.txt"]
PYTHON = Path(sys._base_executable).resolve()
INDEX_VARIABLES = ("PIP_", "UV_")

# Stands in for a slow download: it starts a child and never ends by itself.
STUCK_UV = """#!/bin/sh
if [ "$1" = --version ]; then echo uv 0.9.0; exit; fi
/bin/sleep 120 &
echo $$ $! > "$0.started"
wait
"""


class Builder(Cli):
    """An empty cache, an empty PATH and no index settings."""

    def __init__(self):
        super().__init__()
        self.cache = self.home / "cache"
        self.bin = self.home / "bin"
        self.bin.mkdir()
        self.env = {
            name: value
            for name, value in self.env.items()
            if not name.startswith(INDEX_VARIABLES)
            and not name.lower().endswith("_proxy")
            and name != "FUMEHOOD_WHEEL_DIR"
        }
        self.env |= {
            "FUMEHOOD_CACHE_DIR": str(self.cache),
            "FUMEHOOD_PYTHON": str(PYTHON),
            "PATH": str(self.bin),
            "PIP_CONFIG_FILE": os.devnull,
            "UV_NO_CONFIG": "1",
        }

    def add_program(self, name, text):
        program = self.bin / name
        program.write_text(text)
        program.chmod(0o755)
        return program

    def start_stuck_build(self):
        """Returns the build, and the processes of its uv."""
        note = self.add_program("uv", STUCK_UV).with_suffix(".started")
        build = self.start("template", "build")
        pids = wait_until(lambda: note.exists() and note.read_text().split(), "uv starts")
        return build, [psutil.Process(int(pid)) for pid in pids]

    def fail(self, **variables):
        """The error of a build that must fail and leave nothing."""
        env = {name: str(value) for name, value in variables.items()}
        finished = self.invoke("template", "build", env=env)
        assert finished.returncode == 2, finished.stderr
        assert self.folders() == []
        return finished.stderr

    def folders(self):
        return sorted(path for path in self.cache.glob("templates/*") if path.is_dir())


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def start_index(stack):
    """A package index on loopback that has nothing, and records what is asked of it."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_error(404)

        def log_message(self, *_):
            pass

    server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    stack.callback(server.shutdown)
    return SimpleNamespace(url=f"http://127.0.0.1:{server.server_port}/simple", requests=requests)


@pytest.fixture
def index():
    with ExitStack() as stack:
        yield start_index(stack)


@pytest.fixture
def builder():
    with closing(Builder()) as fresh:
        yield fresh


@pytest.fixture(scope="module")
def wheels():
    """Filled by the command that the error for an incomplete wheel folder recommends."""
    if configured := os.environ.get("FUMEHOOD_WHEEL_DIR"):
        return Path(configured).resolve()
    pip = [sys.executable, "-m", "pip"]
    if subprocess.run([*pip, "--version"], capture_output=True).returncode != 0:
        pytest.skip("filling a wheel folder needs pip in the test environment")
    folder = CHECKOUT / "target/test-wheels"
    locks = [f"--requirement={lock}" for lock in LOCKS]
    subprocess.run(
        [*pip, "download", "-q", "--only-binary=:all:", *locks, "-d", folder], check=True
    )
    return folder


@pytest.fixture(scope="module")
def built(built_template, wheels):
    """Two builds at once: offline, without uv, under umask 077, through a shim and a virtual
    environment, over a damaged template and the remains of a killed build."""
    with ExitStack() as stack:
        builder = stack.enter_context(closing(Builder()))
        killed, _ = builder.start_stuck_build()
        killed.kill()
        killed.wait()
        (builder.bin / "uv").unlink()
        leftovers = builder.folders()
        for template in CACHE_DIR.glob("templates/default-*"):
            damaged = builder.cache / "templates" / template.name
            damaged.mkdir()
            (damaged / "template.json").write_text("{")

        subprocess.run([PYTHON, "-m", "venv", "--without-pip", builder.home / "env"], check=True)
        builder.add_program("python3", f'#!/bin/sh\nexec {builder.home}/env/bin/python "$@"\n')
        del builder.env["FUMEHOOD_PYTHON"]
        index = start_index(stack)
        env = {"PIP_INDEX_URL": index.url, "UV_DEFAULT_INDEX": index.url}
        env["FUMEHOOD_WHEEL_DIR"] = str(wheels)
        builds = [builder.start("template", "build", env=env, umask=0o077) for _ in range(2)]
        logs = [build.communicate(timeout=scaled(240))[1].decode() for build in builds]
        assert [build.returncode for build in builds] == [0, 0], logs

        [folder] = [path for path in builder.folders() if (path / "venv").exists()]
        yield SimpleNamespace(
            builder=builder, folder=folder, logs=logs, index=index, leftovers=leftovers
        )


@pytest.mark.long
def test_one_of_two_concurrent_builds_waits_for_the_other(built):
    [waiter] = [log for log in built.logs if "Installing packages" not in log]
    assert "Waiting for another build" in waiter


def test_a_wheel_folder_keeps_the_build_offline(built):
    assert built.index.requests == []


def test_a_missing_uv_is_fetched_into_the_cache(built):
    [uv] = (built.builder.cache / "tools").iterdir()
    version = subprocess.check_output([uv, "--version"], text=True).split()[1]
    assert f"uv=={version} " in LOCKS[1].read_text()


def test_the_remains_of_a_killed_build_are_swept(built):
    assert built.leftovers
    assert [path for path in built.builder.folders() if path.name.startswith(".")] == []


def test_the_template_runs_code_with_the_pinned_packages(built):
    result = built.builder.run("import pandas; pandas.__version__")
    assert f"\npandas=={result['value']} " in LOCKS[0].read_text()


def test_the_template_links_straight_to_the_base_interpreter(built):
    assert (built.folder / "venv/bin/python").readlink() == PYTHON
    assert f"home = {PYTHON.parent}\n" in (built.folder / "venv/pyvenv.cfg").read_text()


def test_files_are_copies_that_everyone_can_read_and_only_the_owner_write(built):
    for path in [built.folder, *built.folder.rglob("*")]:
        if not path.is_symlink():
            status = path.stat()
            assert status.st_mode & 0o777 in (0o644, 0o755), path
            assert path.is_dir() or status.st_nlink == 1, path


def test_bytecode_names_the_path_inside_the_sandbox(built):
    [compiled] = built.folder.glob("venv/lib/*/site-packages/matplotlib/__pycache__/figure.*.pyc")
    code = marshal.loads(compiled.read_bytes()[16:])
    assert code.co_filename.startswith("/opt/template/venv/lib/")


def test_a_built_template_is_found_in_a_read_only_cache(built):
    identity = Identity(UNPRIVILEGED_UID) if os.geteuid() == 0 else None
    templates = built.folder.parent
    with ExitStack() as stack:
        for path in (templates, templates / ".lock"):
            stack.callback(path.chmod, path.stat().st_mode)
            path.chmod(0o555)
        settings = {"cache_dir": built.builder.cache, "python": PYTHON}
        reader = stack.enter_context(closing(Cli(settings, identity=identity)))
        finished = reader.invoke("template", "build")
    assert finished.returncode == 0, finished.stderr


@pytest.mark.parametrize(
    ("change", "rebuilds"),
    [
        ({}, False),
        ({"executable": "/nonexistent/python3"}, True),
        ({"stamp": {"size_bytes": 1, "modified": 1}}, True),
    ],
    ids=["same", "gone", "replaced"],
)
def test_a_template_is_rebuilt_when_its_interpreter_changes(built, builder, change, rebuilds):
    copy = builder.cache / "templates" / built.folder.name
    copy.mkdir(parents=True)
    (copy / "venv").symlink_to(built.folder / "venv")
    manifest = json.loads((built.folder / "template.json").read_text())
    manifest["interpreter"] |= change
    (copy / "template.json").write_text(json.dumps(manifest))

    # With no wheels to be had, a rebuild stops early.
    finished = builder.invoke("template", "build", env={"FUMEHOOD_WHEEL_DIR": str(builder.bin)})

    assert ("cannot download uv" in finished.stderr) == rebuilds, finished.stderr
    assert finished.returncode == (2 if rebuilds else 0)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL], ids=lambda stop: stop.name)
def test_an_interrupted_build_leaves_no_process_and_no_template(builder, stop):
    build, processes = builder.start_stuck_build()

    build.send_signal(stop)

    assert build.wait(scaled(20)) != 0
    wait_until(lambda: all(map(is_gone, processes)), "uv and its child have ended")
    assert list(builder.cache.glob("templates/default-*")) == []
    if stop == signal.SIGINT:
        assert builder.folders() == []


@pytest.mark.parametrize("package", ["uv", "tabulate"])
def test_a_tampered_wheel_is_refused(builder, wheels, package):
    folder = builder.home / "wheels"
    folder.mkdir()
    for wheel in wheels.glob("*.whl"):
        if wheel.name.startswith(f"{package}-"):
            with open(shutil.copyfile(wheel, folder / wheel.name), "r+b") as copy:
                copy.seek(10)  # The first member's time: the archive stays valid.
                copy.write(b"\x01\x01")
        else:
            (folder / wheel.name).symlink_to(wheel)

    assert "hash" in builder.fail(FUMEHOOD_WHEEL_DIR=folder).lower()


def test_uv_is_fetched_from_the_index_set_for_uv(builder, index):
    assert "cannot download uv" in builder.fail(UV_DEFAULT_INDEX=index.url)
    assert "/simple/uv/" in index.requests


def test_packages_come_from_the_index_set_for_pip(built, builder, index):
    shutil.copytree(built.builder.cache / "tools", builder.cache / "tools")
    config = builder.home / "pip.conf"
    config.write_text(f"[global]\nindex-url = {index.url}\n")

    assert "Check the connection to the package index" in builder.fail(PIP_CONFIG_FILE=config)
    assert index.requests


def test_a_missing_wheel_folder_is_named(builder):
    error = builder.fail(FUMEHOOD_WHEEL_DIR="no-such-folder")
    assert "no-such-folder" in error
    assert "wheel_dir" in error


def answering_as(implementation, version):
    answer = {"implementation": implementation, "version": version, "executable": "", "prefix": ""}
    return f"#!/bin/sh\necho '{json.dumps(answer)}'\n"


@pytest.mark.parametrize(
    ("program", "reason"),
    [
        (None, "No such file"),
        ("#!/bin/sh\necho hello\n", "did not answer as Python 3"),
        (answering_as("CPython", [3, 9, 2]), "CPython 3.9.2"),
        (answering_as("PyPy", [3, 11, 0]), "PyPy 3.11.0"),
    ],
    ids=["missing", "not-python", "too-old", "not-cpython"],
)
def test_a_bad_python_is_refused_with_the_reason(builder, program, reason):
    if program:
        builder.add_program("snake", program)
    error = builder.fail(FUMEHOOD_PYTHON=builder.bin / "snake")
    assert reason in error
    assert "FUMEHOOD_PYTHON" in error


def test_a_search_that_finds_no_python_lists_what_it_rejected(builder):
    old = builder.add_program("python3", answering_as("CPython", [3, 10, 12]))
    del builder.env["FUMEHOOD_PYTHON"]
    error = builder.fail()
    assert f"{old}: it is CPython 3.10.12" in error
    assert "apt install" in error
