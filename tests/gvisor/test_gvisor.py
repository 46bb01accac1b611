"""Each sandbox here costs a kernel's start, so each test looks at several things in one."""

import os
import shutil
import time
from contextlib import closing

import pytest

from harness import assert_problem, scaled
from harness.agent import configured_server
from harness.session import Session
from harness.waiting import wait_until
from network.sites import Site

SETTINGS = """
[profiles.guarded]
extends = "agent"
isolation = "gvisor"
limits = {{ memory_mib = 96, processes = 16 }}
network.private_ranges.extend = ["127.0.0.1"]
network.hosts = {{ "open.test" = "127.0.0.1", "other.test" = "127.0.0.1" }}
network.rules.open = {{ domains = ["open.test"], ports = [{port}] }}

[profiles.narrow]
isolation = "gvisor"
languages = ["python"]
sessions.enabled = false
files.writable = "output"
kernel.new_processes = false
"""
MISSING = {
    "FUMEHOOD_PROFILES__STANDARD__ISOLATION": "gvisor",
    "FUMEHOOD_SANDBOX__RUNSC": "no-such-runsc",
}


@pytest.fixture(scope="module")
def site():
    with closing(Site()) as started:
        yield started


@pytest.fixture(scope="module")
def host(built_template, site):
    if not shutil.which("runsc"):
        pytest.skip("runsc is not on PATH")
    with closing(configured_server(SETTINGS.format(port=site.port))) as server:
        yield server.start()


@pytest.fixture(scope="module")
def session(host):
    return Session(host.client, profile="guarded")


def test_a_run_gives_the_same_result_on_another_kernel(host):
    inputs = [host.upload(name, b"21")["id"] for name in ("read.txt", "unread.txt")]
    code = """
import os
twice = 2 * int(open("read.txt").read())
open("output/twice.txt", "w").write(str(twice))
print(os.getuid(), os.stat("output").st_uid, os.getcwd())
os.uname().version
"""
    usual, guarded = (host.run(code, input_files=inputs, profile=p) for p in ("agent", "guarded"))
    assert usual["value"] == os.uname().version != guarded["value"]
    for result, isolation in [(usual, "namespaces"), (guarded, "gvisor")]:
        assert (result["status"], result["stdout"]) == ("success", "1000 1000 /workspace\n")
        assert [each["read"] for each in result["inputs"]] == [True, False]
        assert host.download(result["artifacts"][0]["id"]) == b"42"
        assert host.client.audit_of(result)["isolation"] == isolation


def test_a_profiles_restrictions_hold(host):
    code = """
import os
def attempt(action):
    try:
        action()
    except OSError as error:
        return error.strerror
[attempt(lambda: open("output/a", "w")), attempt(lambda: open("a", "w")), attempt(os.fork)]
"""
    refusals = [None, "Read-only file system", "Operation not permitted"]
    assert host.run(code, profile="narrow")["value"] == refusals


def test_the_proxy_is_the_only_way_out(session, site):
    code = f"""
import http.client, os, socket
def ask(name):
    proxy = http.client.HTTPConnection(os.environ["HTTP_PROXY"].split("/")[2])
    proxy.request("GET", f"http://{{name}}:{site.port}/")
    return proxy.getresponse().status
[ask("open.test"), ask("other.test"), socket.socket().connect_ex(("127.0.0.1", {site.port})) != 0]
"""
    assert session.value(code) == [200, 403, True]
    assert len(site.seen) == 1


@pytest.mark.parametrize(
    ("code", "status"),
    [
        ("import ctypes; ctypes.string_at(0)", "crashed"),
        ("import time; held = b'x' * (128 << 20); time.sleep(20)", "out_of_memory"),
    ],
)
def test_a_session_recovers(session, code, status):
    session.ok("kept = 1")
    failed = session.run(f"kept = 2; {code}")
    assert (failed["status"], failed["variables"]) == (status, "rolled_back")
    assert session.value("kept") == 1


def test_files_change_from_both_sides(session):
    for text in (b"first", b"second"):
        session.write("note", text)
        assert session.shell("cat note; cp note copy") == text.decode()
        assert session.read("copy") == text
    assert session.client.audit(action="command")[0]["isolation"] == "gvisor"


def test_bash_keeps_its_state_past_an_exit(session):
    assert session.run("word=kept; exit 3", language="bash")["exit_code"] == 3
    assert session.ok("echo $word", language="bash")["stdout"] == "kept\n"


def test_a_pause_stops_every_process(session):
    ticker = session.command("while :; do echo $EPOCHREALTIME; done >ticks", background=True)
    wait_until(lambda: session.try_read("ticks").content[:1].isdigit(), "it ticks")
    session.post("/pause")
    time.sleep(scaled(1))
    session.post("/resume")

    def longest_gap():
        ticks = [*map(float, session.read("ticks").split()[:-1])]
        return max(map(float.__sub__, ticks[1:], ticks), default=0)

    wait_until(lambda: longest_gap() > scaled(0.5), "the pause shows in the ticks")
    session.post(f"/processes/{ticker['id']}/signal", signal="SIGKILL")
    assert session.ended(ticker)["exit_code"] == 137


def test_a_terminal_is_refused_with_the_reason(session):
    refusal = session.try_post("/processes", command="true", pty={"rows": 24, "columns": 80})
    assert_problem(refusal, 409, "gvisor")


def test_a_missing_runtime_is_an_error_and_nothing_runs(cli):
    for command in (["run", "-"], ["serve", "--listen", "127.0.0.1:0"]):
        finished = cli.invoke(*command, stdin="print('ran')", env=MISSING)
        assert (finished.returncode, finished.stdout) == (2, "")
        assert "apt install runsc" in finished.stderr


def test_a_runtime_that_fails_is_named(cli):
    broken = MISSING | {"FUMEHOOD_SANDBOX__RUNSC": shutil.which("false")}
    finished = cli.invoke("run", "-", stdin="print('ran')", env=broken)
    assert (finished.returncode, finished.stdout) == (2, "")
    assert "gVisor did not start" in finished.stderr


@pytest.mark.parametrize(
    ("profile", "isolation", "cause"),
    [("STRICT", "gvisor", "kernel.native_code"), ("STANDARD", "kvm", "isolation")],
)
def test_a_profile_that_cannot_hold_is_refused(cli, profile, isolation, cause):
    env = {f"FUMEHOOD_PROFILES__{profile}__ISOLATION": isolation}
    finished = cli.invoke("policy", "list", env=env)
    assert finished.returncode == 2
    assert cause in finished.stderr.lower()
