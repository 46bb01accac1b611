"""Stored secrets are encrypted, under a key that is not in the database."""

import random
import re
import sqlite3
from contextlib import closing

from harness import data_folder, expect
from harness.agent import Agent
from harness.application import Application
from harness.environment import CHECKOUT
from harness.session import Session

ALWAYS = {"always": {"approvals": {"runs": "always"}}}
READ = "import os; os.environ['SECRET'][::-1]"
SETTING = "FUMEHOOD_STORAGE__ENCRYPTION_KEY"


def test_variables_headers_and_signing_secrets_are_stored_only_encrypted(serve):
    server = serve(profiles=ALWAYS)
    with closing(Application()) as application:
        agent = Agent(server, application, server.key)
        headers = {"Authorization": "canary-header"}
        agent.register("echo", "echo/canary-path", headers, risk="read_only")
        session = Session(agent.client, env={"SECRET": "canary-session"})
        request = agent.ask(READ, profile="always", env={"SECRET": "canary-run"})

        assert data_folder.files_holding(server.data_dir, "canary") == []
        secret = "SELECT secret FROM secrets WHERE name IN ('links', 'replicas')"
        for (stored,) in data_folder.query(server.data_dir, secret):
            assert not re.fullmatch("[a-z0-9]+", stored)
            assert "PRIVATE KEY" not in stored

        server.restart()
        assert session.value(READ)[::-1] == "canary-session"
        assert agent.settle(request)["value"][::-1] == "canary-run"
        agent.call("echo")
        assert agent.calls()[0]["headers"]["Authorization"] == "canary-header"


def refusal(installation, **env):
    finished = installation.invoke("key", "list", env=env)
    assert finished.returncode == 2, finished.stderr
    return finished.stderr


@data_folder.only_in_a_folder
def test_a_missing_or_wrong_key_is_refused_and_the_file_can_become_the_setting(cli):
    record, file = cli.create_key(), cli.data_dir / "encryption-key"
    key = file.read_text().strip()
    assert file.stat().st_mode & 0o077 == 0
    assert data_folder.files_holding(cli.data_dir, key) == [file.name]

    assert "storage.encryption_key is not the key" in refusal(cli, **{SETTING: "w" * 32})
    assert "at least 32" in refusal(cli, **{SETTING: "short"})
    file.write_text("w" * 32)
    assert f"{file} is not the key" in refusal(cli)
    file.unlink()
    assert f"{file} is missing" in refusal(cli)
    assert record["id"] in cli.invoke("key", "list", env={SETTING: key}).stdout
    assert not file.exists()


@data_folder.only_in_a_folder
def test_the_manual_says_how_to_go_on_without_a_lost_key(serve):
    server = serve(profiles=ALWAYS)
    agent = Agent(server, None, server.key)
    expect(agent.try_register("tool", http={"url": "http://127.0.0.1:1/"}), 201)
    upload, session = server.upload("a.txt", b"a"), Session(server.client, env={"SECRET": "lost"})
    session.ok("open('kept', 'w').write('kept')")
    request = agent.ask("1", profile="always")
    assert server.stop() == 0
    (server.data_dir / "encryption-key").unlink()

    manual = (CHECKOUT / "docs/operations.md").read_text()
    with closing(sqlite3.connect(server.data_dir / "fumehood.db")) as database:
        database.executescript(re.search("```sql\n(.*?)```", manual, re.DOTALL)[1])

    assert server.start().download(upload["id"]) == b"a"
    assert session.value("import os; open('kept').read(), os.getenv('SECRET')") == ["kept", None]
    assert agent.approval(request)["status"] == "cancelled"
    assert server.client.fetch("/v1/host-tools")["items"] == []


@data_folder.only_in_a_folder
def test_encrypting_a_much_used_database_leaves_no_copy_in_its_pages(cli):
    cli.create_key()
    chance = random.Random(1)
    with closing(sqlite3.connect(cli.data_dir / "fumehood.db")) as database:
        # As a release that stored plain text used it.
        database.executescript("PRAGMA secure_delete = ON; DELETE FROM secrets")
        for _ in range(3000):
            text = "canary" * chance.choice([1, 5, 30, 200, 1000])
            database.execute(
                "INSERT INTO host_tools VALUES ('default', ?, ?, 0)"
                " ON CONFLICT DO UPDATE SET definition = excluded.definition",
                (f"tool{chance.randrange(1000)}", text),
            )
        database.commit()
        [(count,)] = database.execute("SELECT COUNT(*) FROM host_tools")
        # This connection keeps the log from being removed when the command ends.
        cli.create_key()
        assert list(database.execute("SELECT COUNT(*) FROM host_tools")) == [(count,)]
        assert data_folder.files_holding(cli.data_dir, "canary") == []
