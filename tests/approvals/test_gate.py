"""Every kind of work passes the one gate, under its profile as that is now.

The sessions are made once. The server then restarts with a stricter profile for each stage.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import dataclass

import pytest

from harness import wait_until
from harness.agent import Agent, configured_server
from harness.environment import NO_POOL
from harness.session import Session
from packages.samples import wheel
from templates.workshop import Workshop

# Each piece of code leaves a file on the host. `wave` is what the last stage refuses in it.
MARK = "import tempfile, wave; tempfile.mkstemp(dir='/workspace/marks')"
SCRIPT = {"code": MARK, "language": "python"}
AFTER_INSTALL = "import alpha, tempfile; tempfile.mkstemp(dir='/workspace/marks')"
TYPED = "import subprocess; subprocess.run(['pip', 'install', 'alpha'], check=True)\n"

SETTINGS = """
compat.fastgpt.profile = "gated"

[profiles.gated]
extends = "agent"
mounts.marks = {{ source = "{home}/marks", writable = true }}
packages.pip.wheel_dir = "{home}/wheels"
"""
STAGES = {
    "allowing": 'packages.mode = "mirror"\napprovals.automatic_tools = ["delete"]',
    "asking": 'packages.mode = "approval"\napprovals = { runs = "always", each_call = true }',
    "refusing": """
        languages = ["python"]
        code.python.blocked_imports.extend = ["wave"]
        tools.allowed = ["other"]
        packages.mode = "allow_list"
        packages.pip.allowed.replace = ["other"]
    """,
}


class World:
    def __init__(self, server, application):
        self.server = server
        for name in ("marks", "wheels"):
            (server.home / name).mkdir()
        (server.home / "marks").chmod(0o777)
        name, content = wheel("alpha")
        (server.home / "wheels" / name).write_bytes(content)
        self.configure("allowing").start()
        self.agent = Agent(server, application, server.key)
        self.agent.register("delete", risk="side_effect")
        self.client = self.agent.client
        self.plain = Session(self.client, profile="gated")
        self.to_reset, self.to_resume = (
            Session(self.client, profile="gated", startup=SCRIPT) for _ in range(2)
        )
        self.of_template = Session(self.client, profile="gated", template="scripted")

    def configure(self, stage):
        settings = SETTINGS.format(home=self.server.home) + STAGES[stage]
        (self.server.home / "fumehood.toml").write_text(settings)
        return self.server

    def post(self, path, **body):
        """Follows a run to its end."""
        reply = self.client.post(path, json=body or None)
        if reply.status_code == 202:
            run = reply.json()
            while self.client.get(f"/v1/runs/{run['id']}?wait_seconds=1").status_code == 202:
                pass

    def run(self, code, **fields):
        self.post("/v1/runs", code=code, profile="gated", **fields)

    def run_main(self):
        body = {"code": f"def main():\n    {MARK}\n    return {{}}", "variables": {}}
        self.server.client.post("/compat/fastgpt/sandbox/python", json=body)

    def effects(self):
        return len(list((self.server.home / "marks").iterdir())) + len(self.agent.calls())


@dataclass
class Kind:
    attempt: Callable
    action: str
    # The `origin` of what an approver is shown, or else its `kind`.
    subject: str
    # A direct call of a tool that the profile lacks is a bad request, and no run is recorded.
    refusal_is_audited: bool = True


def script(attempt):
    return Kind(attempt, "startup_script", "startup_script")


KINDS = {
    "run": Kind(lambda w: w.run(MARK), "run", "run"),
    "run in a session": Kind(lambda w: w.post(w.plain.path + "/runs", code=MARK), "run", "run"),
    "main": Kind(World.run_main, "run", "run"),
    "command": Kind(
        lambda w: w.post(w.plain.path + "/processes", command="mktemp -p marks"),
        "command",
        "command",
    ),
    "own script": script(lambda w: w.post("/v1/sessions", profile="gated", startup=SCRIPT)),
    "own script, on reset": script(lambda w: w.post(w.to_reset.path + "/reset")),
    "own script, on restart": script(lambda w: w.post(w.to_resume.path + "/runs", code="1")),
    "template's script": script(
        lambda w: w.post("/v1/sessions", profile="gated", template="scripted")
    ),
    "template's script, on reset": script(lambda w: w.post(w.of_template.path + "/reset")),
    "install": Kind(
        lambda w: w.run(AFTER_INSTALL, packages={"pip": ["alpha"]}), "install", "install"
    ),
    "typed install": Kind(lambda w: w.run(TYPED + AFTER_INSTALL), "install", "install"),
    "call from code": Kind(lambda w: w.run("call_tool('delete')"), "tool_call", "tool_call"),
    "direct call": Kind(
        lambda w: w.post("/v1/host-tools/delete/calls", profile="gated"),
        "tool_call",
        "tool_call",
        refusal_is_audited=False,
    ),
}


@pytest.fixture(scope="module")
def world(built_template, application):
    with closing(Workshop()) as workshop:
        workshop.borrow_default().build("scripted", startup=SCRIPT)
        settings = NO_POOL | {"cache_dir": workshop.cache}
        with closing(configured_server("", {"NO_PROXY": "127.0.0.1"}, settings)) as server:
            yield World(server, application)


@pytest.fixture(scope="module", params=STAGES)
def stage(request, world):
    world.configure(request.param).restart()
    return request.param


def attempt(world, kind, decision=None):
    """Gives how often it took effect, how often it was asked about, and its entries' statuses.

    Whatever else it needs on the way is approved.
    """
    approver = Agent(world.server, None, world.server.key)
    approver.client = client = world.server.client
    effects, known, asked = world.effects(), client.audit(action=kind.action), 0
    with ThreadPoolExecutor(1) as thread:
        attempting = thread.submit(kind.attempt, world)
        while not wait([attempting], 0.02).done:
            for request in client.every("/v1/approvals", status="pending"):
                subject = request["subject"]
                is_meant = subject.get("origin", subject["kind"]) == kind.subject
                asked += is_meant
                approver.decide(request, decision if is_meant else "approve")
        attempting.result()

    def statuses():
        entries = client.audit(action=kind.action)
        return [entry["status"] for entry in entries[: len(entries) - len(known)]]

    wait_until(lambda: "running" not in statuses(), "its entry is complete")
    return world.effects() - effects, asked, statuses()


@pytest.mark.parametrize("name", KINDS)
def test_it_takes_effect_only_once_admitted_and_is_audited(world, stage, name):
    kind = KINDS[name]
    if stage == "allowing":
        assert attempt(world, kind) == (1, 0, ["success"])
    elif stage == "asking":
        assert attempt(world, kind, "deny") == (0, 1, ["rejected"])
        assert attempt(world, kind, "approve") == (1, 1, ["success"])
    else:
        assert attempt(world, kind) == (0, 0, ["rejected"] * kind.refusal_is_audited)
