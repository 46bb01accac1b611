"""`Fumehood.local()`."""

import os
import signal

import pytest

import fumehood
from fumehood import Fumehood
from harness import wait_until
from harness.processes import descendants, is_alive, wait_until_gone

from .programs import finish, start

# A forked child inherits every descriptor, the server's input among them.
BUSY = """
import os, signal, sys, time
from fumehood import Fumehood
# A suite that a shell started in the background passes it on ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)
hood = Fumehood.local()
hood.session().run("import os; os.makedirs('shut/in'); os.chmod('shut', 0)").raise_for_status()
hood.submit("import time; time.sleep(100)")
if not (child := os.fork()):
    sys.exit(sys.stdin.read())
print(child, flush=True)
time.sleep(100)
"""


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_the_server_and_its_data_end_with_python(machine, ending):
    python = start(machine, "-c", BUSY)
    child = int(python.stdout.readline() or pytest.fail(python.stderr.read()))
    started = descendants(python.pid)
    [fork] = [process for process in started if process.pid == child]
    assert any(process.name() == "fumehood" for process in started)
    assert os.listdir(machine.home / "tmp")

    python.send_signal(ending)

    wait_until_gone([process for process in started if process is not fork])
    wait_until(lambda: not os.listdir(machine.home / "tmp"), "the data folder is removed")
    assert is_alive(fork)
    python.stdin.close()
    wait_until_gone([fork])


def test_settings_and_a_data_folder_can_be_given(machine):
    (machine.home / "small.toml").write_text("[profiles.standard.limits]\nmemory_mib = 99\n")
    program = """
import asyncio, psutil
from fumehood import AsyncFumehood, Fumehood
with Fumehood.local(data_dir="kept", config="small.toml") as first:
    run = first.run("1")
assert not psutil.Process().children()

async def main():
    async with AsyncFumehood.local(data_dir="kept") as second:
        assert second.api_key != first.api_key
        print((await second.runs.get(run.id)).limits["memory_mib"])
asyncio.run(main())
"""
    # A private server joins no replicas, and with this alone it would not even start.
    stdout, stderr = finish(machine, "-c", program, env={"FUMEHOOD_STORAGE__S3__BUCKET": "theirs"})

    assert stdout == "99\n"
    assert "is not a setting" not in stderr
    assert not machine.data_dir.exists()


def test_a_file_cannot_make_it_a_replica(machine):
    (machine.home / "fumehood.toml").write_text("""
        [storage]
        database_url = "postgres://127.0.0.1:1/theirs"
        encryption_key = "the-key-that-their-replicas-share"
        s3.bucket = "theirs"
    """)
    program = """
import fumehood
try: fumehood.Fumehood.local(config="fumehood.toml")
except fumehood.LocalServerError as error: print(error)
"""
    stdout, _ = finish(machine, "-c", program)

    assert "Give it settings without storage.database_url" in stdout


def test_a_first_build_is_shown_and_its_failure_explained(machine):
    (machine.home / "no-wheels").mkdir()
    empty = {"FUMEHOOD_CACHE_DIR": str(machine.home / "cache"), "FUMEHOOD_WHEEL_DIR": "no-wheels"}
    program = """
import fumehood
try: fumehood.Fumehood.local()
except fumehood.LocalServerError as error: print(error)
"""
    stdout, stderr = finish(machine, "-c", program, env=empty)

    assert "This happens once" in stderr
    assert "[1/" in stderr
    assert "error: " in stdout
    assert not os.listdir(machine.home / "tmp")


@pytest.mark.parametrize("platform", ["darwin", "win32"])
def test_other_systems_are_shown_the_container_route(monkeypatch, platform):
    with monkeypatch.context() as patch:
        patch.setattr("sys.platform", platform)
        with pytest.raises(fumehood.LocalServerError, match="docker compose"):
            Fumehood.local()


def test_a_missing_binary_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("FUMEHOOD_BINARY", str(tmp_path / "absent"))
    with pytest.raises(fumehood.LocalServerError, match="absent"):
        Fumehood.local()
    monkeypatch.delenv("FUMEHOOD_BINARY")
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(fumehood.LocalServerError, match="FUMEHOOD_BINARY"):
        Fumehood.local()
