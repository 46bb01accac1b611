"""Has a release store one of everything, and keeps that as the fixture of its format.

    cd tests; FUMEHOOD_TEST_BINARY=RELEASE ../target/test-env/bin/python -m formats.write_fixture

It needs Debian's libfaketime. The release runs a century ahead, so nothing that it stores expires.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack, closing
from hashlib import sha256
from pathlib import Path

from analyst.desk import ANSWER, TOTALS, Desk
from harness import Server, data_folder, expect, oss, sign_in
from harness.agent import Agent
from harness.application import Application
from harness.environment import BINARY, CACHE_DIR, CHECKOUT, settings_as_variables
from harness.model import Model, plan
from harness.session import Session
from harness.shared_storage import ENCRYPTION_KEY, SharedStorage
from packages.samples import wheel
from service.snippets import png, write

from .layout import CHAT, FIXTURES, SECRET, TOOL_ADDRESSES, USER, with_packages

OUTPUTS = {"export.csv": "name,note\n@zhang,=1+1\n张三,ok\n", "chart.png": png(), "held.sh": "true"}
SESSION_FILES = """
import os
open("报告.txt", "w").write("in the workspace")
os.symlink("报告.txt", "link")
open("kept/a.txt", "w").write("in the volume")
"""
LISTS = ("files", "runs", "sessions", "named-volumes", "analyses", "approvals")


def future_clock():
    found = sorted(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"))
    if not found:
        sys.exit("Install Debian's libfaketime.")
    clock = {"FAKETIME": "+100y", "FAKETIME_DONT_FAKE_MONOTONIC": "1", "NO_FAKE_STAT": "1"}
    return clock | {"LD_PRELOAD": str(found[0])}


def store_everything(server, application, model):
    key, revoked = server.new_tenant("default").key, server.new_tenant("default")
    assert server.invoke("key", "revoke", revoked.record["id"]).returncode == 0
    agent = Agent(server, application, key, USER)
    client = agent.client

    agent.register("salary", headers={"Authorization": f"{SECRET}header"}, risk="sensitive")
    agent.settle(agent.ask_call("salary", **CHAT), "always")
    upload = client.upload("表.csv", b"a,b\n1,2\n", **CHAT)
    expect(client.post(f"/v1/files/{upload['id']}/accept"), 200)
    repeated = {"code": write(OUTPUTS) + "print('done')", "input_files": [upload["id"]], **CHAT}
    run = client.run(**repeated, headers={"Idempotency-Key": "once"})
    export = next(file for file in run["artifacts"] if file["path"] == "export.csv")
    link = expect(client.post(f"/v1/files/{export['id']}/links"), 201)["url"]

    expect(client.put("/v1/named-volumes/kept"), 201)
    session = Session(
        client,
        profile="installing",
        env={"SECRET": f"{SECRET}session"},
        labels={"team": "a"},
        volumes=[{"name": "kept"}],
        input_files=[upload["id"]],
        packages={"pip": ["alpha"]},
        startup={"code": "started = True", "language": "python"},
    )
    session.ok(SESSION_FILES)
    sandbox = server.connect().post(
        "/sandboxes", json={"templateID": "base"}, headers={"X-API-Key": key}
    )

    desk = Desk(client, model)
    analysis = desk.ask(plan(), TOTALS, ANSWER)
    waiting_plan = desk.ask(plan(), approve_plan=True, status="awaiting_approval")
    code = "import os; os.environ['SECRET'][::-1]"
    waiting_run = agent.ask(code, profile="always", env={"SECRET": f"{SECRET}run"})
    sign_in_link = expect(server.connect(key).post("/v1/sign-in-links", json={}), 201)["url"]
    return {
        "key": key,
        "revoked_key": revoked.key,
        "cookie": sign_in.cookie_of(server.connect(), key).partition("=")[2],
        "sign_in_link": sign_in.token_of(sign_in_link),
        "link": {"path": link.removeprefix(server.url), "file": export["id"]},
        "repeated": {"request": repeated, "id": run["id"]},
        "session": session.id,
        "sandbox": expect(sandbox, 201)["sandboxID"],
        "waiting_run": waiting_run,
        "waiting_plan": waiting_plan,
        "downloads": downloads(client),
        "replies": replies(client, analysis),
    }


def replies(client, analysis):
    paths = [f"/v1/{name}" for name in (*LISTS, "remembered-approvals", "host-tools", "audit")]
    paths += [f"/v1/analyses/{analysis['id']}{part}" for part in ("", "/transcript")]
    finished = (run for run in client.every("/v1/runs") if run["status"] == "success")
    paths += [f"/v1/runs/{run['id']}" for run in finished]
    return {path: client.fetch(path) for path in paths}


def downloads(client):
    paths = []
    for file in client.every("/v1/files"):
        parts = ["review" if file["handling"] == "review" else "content"]
        parts += ["thumbnail"] * file["has_thumbnail"]
        paths += [f"/v1/files/{file['id']}/{part}" for part in parts]
    return {path: sha256(client.get(path).raise_for_status().content).hexdigest() for path in paths}


def share(stack):
    """The bucket checks no signature, since S3 refuses one from another time."""
    storage, bucket = (stack.enter_context(closing(it())) for it in (SharedStorage, oss.Oss))
    settings = storage.settings()["storage"] | {"s3": {"bucket": oss.BUCKET}}
    # As variables of AWS, which every release reads.
    aws = oss.OPTIONS | {
        "endpoint": bucket.endpoint,
        "access_key_id": "a",
        "secret_access_key": "b",
    }
    env = settings_as_variables({"storage": settings}) | settings_as_variables(aws, "AWS_")
    return storage, bucket, env


def write_fixture(kind, stack):
    def enter(resource):
        return stack.enter_context(closing(resource))

    folder, wheels = (Path(stack.enter_context(tempfile.TemporaryDirectory())) for _ in range(2))
    wheels.chmod(0o755)
    name, content = wheel("alpha")
    (wheels / name).write_bytes(content)
    application, model = enter(Application(address=TOOL_ADDRESSES[kind])), enter(Model())
    storage, bucket, env = share(stack) if kind == "shared" else (None, None, {})
    settings = with_packages(wheels) | {"model_name": "scripted", "model_url": model.url}
    server = enter(Server(settings, env | future_clock())).start()
    expected = store_everything(server, application, model)
    assert server.stop() == 0

    version = "SELECT MAX(version) FROM _sqlx_migrations"
    if storage:
        [(number,)] = storage.query(version)
        dump = storage.postgres.client("pg_dump", storage.name, "--no-owner")
        (folder / "database.sql").write_text(dump)
        for name, content in bucket.objects.items():
            (folder / "objects" / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / "objects" / name).write_bytes(content)
        expected["encryption_key"] = ENCRYPTION_KEY
    else:
        [(number,)] = data_folder.query(server.data_dir, version)
        shutil.rmtree(server.data_dir / "tmp")
        server.data_dir.rename(folder / "data")
    (folder / "expected.json").write_text(json.dumps(expected, indent=1, ensure_ascii=False))
    for path in (CHECKOUT, CACHE_DIR, BINARY, server.home, wheels, f"{Path.home()}/"):
        assert data_folder.files_holding(folder, str(path)) == [], path
    pack(folder, FIXTURES / str(number) / f"{kind}.tar.xz")


def pack(folder, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    assert not target.exists(), "a released format's fixture is never written again"
    names = sorted(path.name for path in folder.iterdir())
    subprocess.run(["tar", "-cJf", target, "--numeric-owner", *names], cwd=folder, check=True)
    print(f"Wrote {target.relative_to(CHECKOUT)}")


if __name__ == "__main__":
    for kind in TOOL_ADDRESSES:
        with ExitStack() as stack:
            write_fixture(kind, stack)
