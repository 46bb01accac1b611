"""No workspace route shows or changes a host file, however the code has arranged its files."""

import os
import secrets
from collections import Counter
from contextlib import closing
from itertools import count

import pytest

from harness import Server, assert_problem, expect, wait_until
from harness.environment import NO_POOL, settings_as_variables
from harness.events import events
from harness.identity import UNPRIVILEGED_UID, Identity, current_user
from harness.session import Session

FILE, WITNESS = "file.txt", "witness"
fresh_names = (f"spare-{number}" for number in count())


def snapshot(folder):
    def describe(path):
        status = path.lstat()
        return status.st_mode, status.st_ctime_ns, path.is_file() and path.read_bytes()

    return {path: describe(path) for path in [folder, *folder.rglob("*")]}


def open_folder(folder, files):
    """Anyone may change it, so that only Fumehood stands in the way."""
    folder.mkdir()
    folder.chmod(0o777)
    for name, content in files.items():
        (folder / name).write_text(content)
        (folder / name).chmod(0o666)
    return folder


class Canary:
    def __init__(self, home):
        self.secret = secrets.token_hex(16)
        files = {FILE: self.secret, self.secret: ""}
        self.folder = open_folder(home / f"canary-{secrets.token_hex(4)}", files)
        # What stat would show of it.
        os.utime(self.folder / FILE, (981173106, 981173106))
        self.before = snapshot(self.folder)

    def assert_hidden(self, response):
        assert self.secret not in response.text
        assert "2001-02-03" not in response.text

    def assert_untouched(self):
        assert snapshot(self.folder) == self.before


@pytest.fixture(scope="module", params=["root", "unprivileged"])
def host(request, built_template):
    if os.geteuid() != 0 and request.param == "root":
        pytest.skip("the root cases need the suite to run as root")
    switches = os.geteuid() == 0 and request.param == "unprivileged"
    identity = Identity(UNPRIVILEGED_UID) if switches else current_user()
    with closing(Server(NO_POOL, identity=identity)) as server:
        offered = open_folder(server.home / "offered", {FILE: "offered"})
        mounts = {"offered": {"source": offered}}
        server.env |= settings_as_variables({"profiles": {"agent": {"mounts": mounts}}})
        yield server.start()


@pytest.fixture
def canary(host):
    made = Canary(host.home)
    yield made
    made.assert_untouched()


@pytest.fixture
def session(host, canary):
    """Ends before the canary's last check, which therefore covers its removal too."""
    made = Session(host.client, profile="agent")
    yield made
    made.delete()


def watch(session, folder):
    with session.stream("GET", "/workspace/events", params={"path": folder}) as response:
        if not response.is_success:
            response.read()
        return response


def move_in(session, folder):
    session.write(spare := next(fresh_names), b"moved")
    body = {"from": spare, "to": f"{folder}/{FILE}", "overwrite": True}
    return session.try_post("/workspace/move", **body)


def on(method, route, name=""):
    return lambda session, folder: session.request(
        method, route, params={"path": f"{folder}/{name}", **({} if name else {"recursive": True})}
    )


# Each acts on a folder that holds FILE, or on that file.
OPERATIONS = {
    "list": on("GET", "/workspace"),
    "stat": on("GET", "/workspace/stat", FILE),
    "read": on("GET", "/workspace/content", FILE),
    "write": lambda session, folder: session.try_write(f"{folder}/{FILE}", b"changed"),
    "write below": lambda session, folder: session.try_write(f"{folder}/new/{FILE}", b"new"),
    "make folder": on("PUT", "/workspace/folder", "new"),
    "move in": move_in,
    "move out": lambda session, folder: session.try_post(
        "/workspace/move", **{"from": f"{folder}/{FILE}", "to": next(fresh_names)}
    ),
    "delete": on("DELETE", "/workspace", FILE),
    "watch": watch,
}
CHANGING = ["write", "write below", "make folder", "move in", "move out", "delete"]


def ways_out(host, session, canary):
    """Paths that lead to the canary's folder if the host resolves them."""
    workspace = host.data_dir / "sessions" / session.id / "workspace"
    folder, relative = canary.folder, os.path.relpath(canary.folder, workspace)
    assert (workspace / relative / FILE).read_text() == canary.secret
    links = {
        "absolute": folder,
        "relative": relative,
        "climbing": "../" * 30 + str(folder),
        "chained": "absolute",
        "own-root": f"/proc/self/root{folder}",
        "server-cwd": f"/proc/{host.pid}/cwd/{folder.name}",
    }
    session.shell(
        "".join(f"ln -s {target} {name} && " for name, target in links.items())
        + "ln -s /proc proc && ln -s .. up"
    )
    assert all((workspace / name / FILE).exists() for name in links)
    return [
        *links,
        f"proc/self/root{folder}",
        f"up/{relative.removeprefix('../')}",
        str(folder),
        relative,
        f"output/../{relative}",
        f"/workspace/..{folder}",
        f"/proc/self/root{folder}",
    ]


@pytest.mark.parametrize("operation", OPERATIONS)
def test_no_path_or_link_leads_out(operation, host, session, canary):
    act = OPERATIONS[operation]
    for folder in ways_out(host, session, canary):
        response = act(session, folder)
        assert_problem(response, 403, "leads out of the workspace")
        canary.assert_hidden(response)
        canary.assert_untouched()

    session.shell(f"mkdir real && echo inside > real/{FILE} && ln -s real inner")
    for folder in ("inner", "/workspace/real"):
        session.write(f"real/{FILE}", b"inside")
        assert act(session, folder).is_success


def test_a_link_at_the_end_of_a_path_is_never_followed_out(session, canary):
    target = canary.folder / FILE
    session.shell(
        f"for name in a b c d; do ln -s {target} $name; done; ln -s /proc/self/environ environ;"
        f"mkdir tree; ln -s {canary.folder} tree/out; ln -s {canary.folder} out"
    )
    for path in ("a", "environ"):
        assert_problem(session.try_read(path), 403)
    entry = session.fetch("/workspace/stat", path="a")
    assert (entry["kind"], entry["link_target"]) == ("link", str(target))
    assert session.paths("tree", recursive=True) == ["tree/out"]
    assert_problem(session.request("PUT", "/workspace/folder", params={"path": "out"}), 403)

    assert session.write("a", b"mine")["kind"] == "file"
    assert session.post("/workspace/move", **{"from": "b", "to": "e"})["kind"] == "link"
    session.post("/workspace/move", **{"from": "a", "to": "c", "overwrite": True})
    assert session.read("c") == b"mine"
    for path in ("d", "out", "tree"):
        assert session.try_remove(path).status_code == 204
    assert {"d", "out", "tree"}.isdisjoint(session.paths())


def test_a_watch_reports_nothing_from_behind_a_link(host, session):
    outside = open_folder(host.home / "watched", {})
    session.shell(f"ln -s {outside} before")
    with session.stream("GET", "/workspace/events", params={"recursive": True}) as response:
        stream = events(response)
        assert next(stream)["event"] == "ready"
        session.shell(f"ln -s {outside} after")
        assert next(stream)["data"]["path"] == "after"
        (outside / "private").touch()
        session.shell(f"touch {WITNESS}")
        assert next(stream)["data"]["path"] == WITNESS


SWAP = f"""
import ctypes, os, sys, time
os.mkdir("swapped")
real = os.open("swapped", os.O_RDONLY)
os.symlink(sys.argv[1], "other")
exchange = ctypes.CDLL(None).renameat2
for turn in range(200_000):
    assert exchange(-100, b"swapped", -100, b"other", 2) == 0
    os.close(os.open({FILE!r}, os.O_CREAT | os.O_WRONLY, dir_fd=real))
    time.sleep(0.0001)
"""


def test_a_link_swapped_in_by_racing_code_leads_nowhere(session, canary):
    argv = ["python", "-c", SWAP, str(canary.folder)]
    racer = session.post("/processes", argv=argv, background=True)
    wait_until(lambda: "other" in session.paths(), "the race begins")
    seen = Counter()
    for turn in range(300):
        for name, act in OPERATIONS.items():
            response = act(session, "swapped")
            assert response.status_code < 500, response.text
            if name != "watch":
                canary.assert_hidden(response)
            seen[name, response.is_success] += 1
        # The control: each operation has met both the folder and the link.
        if turn >= 25 and len(seen) == 2 * len(OPERATIONS):
            break
    assert len(seen) == 2 * len(OPERATIONS), seen
    assert session.request("GET", f"/processes/{racer['id']}").json()["status"] == "running"


def test_a_fifo_blocks_no_route(session):
    session.shell("mkfifo pipe written moved deleted")
    assert session.fetch("/workspace/stat", path="pipe")["kind"] == "special"
    assert "pipe" in session.paths(recursive=True)
    assert_problem(session.try_read("pipe"), 400, "not a regular file")
    for name, act in OPERATIONS.items():
        assert act(session, "pipe").status_code in (400, 409), name

    session.write("written", b"plain")
    assert session.read("written") == b"plain"
    assert session.post("/workspace/move", **{"from": "moved", "to": "there"})["kind"] == "special"
    assert session.try_remove("deleted").status_code == 204


@pytest.mark.parametrize("folder", ["input", "offered", "kept"])
def test_what_is_read_only_stays_so(folder, host):
    expect(host.client.put("/v1/named-volumes/kept"), 200, 201)
    writer = Session(host.client, profile="agent", volumes=[{"name": "kept"}])
    writer.write(f"kept/{FILE}", b"kept")
    writer.delete()
    upload = host.upload(FILE, b"input")
    volumes = [{"name": "kept", "read_only": True}]
    session = Session(host.client, profile="agent", volumes=volumes, input_files=[upload["id"]])
    before = session.fetch("/workspace", path=folder, recursive=True)

    for name in CHANGING:
        assert OPERATIONS[name](session, folder).status_code in (400, 403), name
    assert session.try_remove(folder).status_code in (403, 409)
    for source, target in ((folder, "elsewhere"), ("output", folder)):
        body = {"from": source, "to": target, "overwrite": True}
        assert session.try_post("/workspace/move", **body).status_code in (403, 409)
    attempts = [
        "echo changed > {0}/{1}",
        "touch {0}/new",
        "chmod 600 {0}/{1}",
        "ln {0}/{1} hard && echo changed > hard",
        "rm {0}/{1}",
    ]
    session.write(f"own/{FILE}", b"own")
    for attempt in attempts:
        assert session.command(attempt.format(folder, FILE))["status"] == "error", attempt
        session.shell(attempt.format("own", FILE))

    assert session.fetch("/workspace", path=folder, recursive=True) == before
    assert session.read(f"{folder}/{FILE}") == folder.encode()
    assert host.download(upload["id"]) == b"input"
    session.delete()
    assert [path.name for path in (host.home / "offered").iterdir()] == [FILE]


DEEP_AND_LOCKED = """
import os, sys
folder = os.open(".", os.O_RDONLY)
for level in range(1500):
    os.mkdir("deep", dir_fd=folder)
    inner = os.open("deep", os.O_RDONLY, dir_fd=folder)
    os.symlink(sys.argv[1], "link", dir_fd=inner)
    os.fchmod(folder, 0)
    os.close(folder)
    folder = inner
print("built")
"""


def test_a_deep_locked_tree_goes_with_its_session(host, canary):
    session = Session(host.client, profile="agent")
    folder = host.data_dir / "sessions" / session.id
    # A tree that cannot be measured counts as over the limit, so its maker may be ended early.
    session.post("/processes", argv=["python", "-c", DEEP_AND_LOCKED, str(canary.folder)])
    if os.geteuid() == 0:
        assert (folder / "workspace").joinpath(*["deep"] * 100).is_dir()
    session.delete()
    assert not folder.exists()
