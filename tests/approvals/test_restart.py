"""What a restart does to pending requests, and to a data folder from before there were any."""

import hashlib
import sqlite3
from contextlib import closing

import pytest

from harness import assert_problem, data_folder, expect, wait_until
from harness.agent import Agent, configured_server
from harness.environment import CHECKOUT
from harness.session import Session

SETTINGS = 'profiles.always.approvals.runs = "always"'
FIRST_MIGRATION = CHECKOUT / "crates/store/migrations/0001_initial.sql"


@pytest.fixture
def own_server(built_template):
    with closing(configured_server(SETTINGS)) as server:
        yield server


@pytest.fixture
def agent(own_server, application):
    return Agent(own_server.start(), application, own_server.key).register_usual_tools()


@pytest.mark.parametrize("stop", ["stop", "kill"])
def test_what_had_not_started_goes_on_and_what_was_frozen_is_cancelled(own_server, agent, stop):
    agent.settle(agent.ask_call("salary", {"n": 0}, conversation="chat"), "always")
    session = Session(agent.client, profile="always")
    waiting = [
        agent.ask("call_tool('delete', id=1)", profile="always"),
        agent.ask_call("delete", {"id": 2}),
        agent.request_of(session.try_post("/runs", code="call_tool('delete', id=3)")),
    ]
    half_approved = agent.decide(agent.ask_call("wipe", {"id": 4}))
    frozen = agent.ask("call_tool('echo', id=5); call_tool('delete', id=6)")
    getattr(own_server, stop)()
    own_server.start()

    assert agent.approval(frozen)["status"] == "cancelled"
    assert agent.outcome(frozen)["status"] == "interrupted"
    assert_problem(agent.try_decide(frozen), 409, "cancelled")
    for request in waiting:
        assert agent.approval(request) == request
        assert agent.client.status({"id": request["run_id"]}) == "awaiting_approval"
        agent.decide(request)
        if request["session_id"]:
            # Nothing is known of what was left in the session before the restart.
            agent.decide(agent.next(run_id=request["run_id"]))
        assert agent.outcome(request)["status"] == "success"
    assert agent.settle(half_approved, confirm=True)["status"] == "success"
    assert agent.call("salary", {"n": 1}, conversation="chat")["status"] == "success"
    assert agent.arguments() == [{"n": 0}, *({"id": n} for n in (5, 1, 2, 3, 4)), {"n": 1}]


def test_a_side_effect_that_was_under_way_is_not_repeated(own_server, agent):
    agent.register("pay", "hang", risk="side_effect")
    requests = [agent.ask_call("pay"), agent.ask("call_tool('pay')", profile="always")]
    for request in requests:
        agent.decide(request)
    wait_until(lambda: len(agent.calls()) == 2, "both calls arrive")
    own_server.kill()
    own_server.start()
    for request in requests:
        assert agent.outcome(request)["status"] == "interrupted"
        assert_problem(agent.try_decide(request), 409, "approved")
    statuses = [entry["status"] for entry in agent.client.audit() if "call" in entry]
    assert (statuses, len(agent.calls())) == (["interrupted"] * 2, 2)


def test_a_decision_made_while_no_server_ran_holds_if_nothing_changed(own_server, agent):
    record = own_server.create_key("--role", "run,approve")
    revoked = Agent(own_server, agent.application, record["key"], agent.user)
    same, changed = agent.ask_call("delete", {"id": 1}), agent.ask_call("salary")
    orphaned = revoked.ask_call("undeclared")
    agent.register("salary", "echo?elsewhere")
    own_server.kill()
    for request in (same, changed, orphaned):
        assert own_server.invoke("approval", "approve", request["id"]).returncode == 0
    assert own_server.invoke("key", "revoke", record["id"]).returncode == 0
    own_server.start()
    statuses = [agent.outcome(request)["status"] for request in (same, changed, orphaned)]
    assert statuses == ["success", "cancelled", "cancelled"]
    assert agent.arguments() == [{"id": 1}]


def write_first_format(folder, key):
    """A key, and a file that is held for review."""
    (folder / "files").mkdir(parents=True)
    (folder / "format-version").write_text("1\n")
    script, file = FIRST_MIGRATION.read_text(), "file_" + "0" * 24
    (folder / "files" / file).write_text("ls")
    with closing(sqlite3.connect(folder / "fumehood.db")) as database, database:
        database.executescript(f"""{script};
            CREATE TABLE _sqlx_migrations (
                version BIGINT PRIMARY KEY, description TEXT NOT NULL,
                installed_on TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP,
                success BOOLEAN NOT NULL, checksum BLOB NOT NULL, execution_time BIGINT NOT NULL);
            INSERT INTO _sqlx_migrations VALUES
                (1, 'initial', 0, 1, x'{hashlib.sha384(script.encode()).hexdigest()}', 0);
            INSERT INTO api_keys VALUES ('key_{"0" * 24}', '{sha256(key)}', 'old', 'acme',
                '["run","approve","administer"]', NULL, 0, NULL);
            INSERT INTO files VALUES ('{file}', 'ready', '', 'acme', 'ann', NULL, 'artifact',
                'tool.sh', 'text/plain', 2, 2, '{sha256("ls")}', NULL, 'tool.sh', 'review',
                'it is a script', NULL, 0, 0, NULL);
        """)
    return file


def sha256(text):
    return hashlib.sha256(text.encode()).hexdigest()


def test_a_data_folder_of_the_first_format_is_upgraded(own_server, application):
    key = "fh_" + "a" * 48
    file = write_first_format(own_server.data_dir, key)
    agent = Agent(own_server.start(), application, key, "ann")
    version = int((own_server.data_dir / "format-version").read_text())
    applied = data_folder.query(own_server.data_dir, "SELECT version FROM _sqlx_migrations")
    assert version > 1
    assert applied == [(number + 1,) for number in range(version)]

    expect(agent.client.post(f"/v1/files/{file}/release"), 200)
    assert agent.client.download(file) == b"ls"
    agent.register("send")
    assert agent.settle(agent.ask("call_tool('send', a=1)"))["value"] == {"a": 1}
