"""`fumehood key`, and the key that the first start prints."""

import json
import os
import re
from subprocess import DEVNULL

from harness import Server, assert_problem, data_folder
from harness.environment import BINARY, NO_POOL
from harness.installation import stop

from .snippets import sha256


def serve_on_a_terminal(server):
    """What a start shows there. The server is then stopped."""
    screen, terminal = os.openpty()
    process = server.spawn(
        BINARY, "serve", "--listen", "127.0.0.1:0", stdout=terminal, stderr=DEVNULL
    )
    os.close(terminal)
    shown = ""
    with open(screen) as lines:
        while "#sign-in=" not in shown:
            shown += next(lines)
        assert stop(process) == 0
    return shown


def test_no_secret_is_printed_into_a_log(start_server):
    server = start_server(NO_POOL | {"admin_key": ""})
    assert "fumehood key create" in server.stdout
    assert not re.search("fh_|link_", server.stdout + server.log)
    assert "#sign-in=link_" in server.invoke("sign-in").stdout


def test_the_first_start_prints_an_administrator_key_once(built_template, request):
    server = Server(NO_POOL | {"admin_key": ""})
    request.addfinalizer(server.close)
    [secret] = re.findall(r"fh_[0-9a-f]{48}", serve_on_a_terminal(server))
    assert "fh_" not in serve_on_a_terminal(server)
    server.start()
    client = server.connect(secret)
    assert client.run("1")["value"] == 1
    assert client.fetch("/v1/held-files")["items"] == []

    assert [entry["action"] for entry in client.audit()] == ["run", "key_created"]


def test_a_configured_key_replaces_the_printed_one(server):
    assert server.stdout.startswith(f"Listening on {server.url}\n")
    assert "Administrator key" not in server.stdout


def test_a_configured_run_key_only_runs(serve):
    server = serve(run_key="a-key-from-the-environment")
    client = server.connect("a-key-from-the-environment")
    assert client.run("1")["value"] == 1
    assert_problem(client.get("/v1/audit"), 403, "administer", "forbidden")
    assert server.client.audit()[0]["key_id"] == "run"
    assert_problem(client.post("/v1/sign-in-links", json={}), 403, "run_key cannot")


def test_the_default_address_is_loopback(cli):
    assert "[default: 127.0.0.1:7878]" in cli.invoke("serve", "--help").stdout


def test_keys_are_stored_only_as_hashes(serve):
    server = serve()
    secret = server.create_key()["key"]
    assert server.connect(secret).run("1")["value"] == server.run("1")["value"]
    assert data_folder.files_holding(server.data_dir, sha256(secret.encode()))
    for text in (secret.removeprefix("fh_"), server.key):
        assert data_folder.files_holding(server.data_dir, text) == []


def test_create_list_and_revoke_need_no_server(cli):
    created = cli.invoke("key", "create", "--name", "报表 app")
    assert re.fullmatch(r"fh_[0-9a-f]{48}\n", created.stdout)
    second = cli.create_key("--tenant", "acme", "--role", "approve", "--role", "run")
    assert cli.invoke("key", "revoke", second["id"]).returncode == 0

    listed = cli.invoke("key", "list", "--json").stdout
    keys = json.loads(listed)
    assert [(k["name"], k["tenant"], k["roles"], bool(k["revoked_at"])) for k in keys] == [
        ("报表 app", "default", ["run"], False),
        ("unnamed", "acme", ["run", "approve"], True),
    ]
    table = cli.invoke("key", "list", "--tenant", "acme").stdout
    [_, row] = table.splitlines()
    assert {second["id"], "revoked"} <= set(row.split())
    assert "fh_" not in listed + table


def test_mistakes_name_their_cause(cli):
    secret = cli.create_key()["key"]
    for arguments, cause in [
        (["create", "--role", "root"], "administer"),
        (["create", "--profile", "absent"], "absent"),
        (["create", "--tenant", ""], "tenant"),
        (["revoke", secret], "key list"),
    ]:
        finished = cli.invoke("key", *arguments)
        assert (finished.returncode, finished.stdout) == (2, "")
        assert cause in finished.stderr
        assert secret not in finished.stderr


def test_a_key_uses_only_its_profiles(serve):
    server = serve(profiles={"small": {"limits": {"memory_mib": 256}}})
    client = server.connect(server.create_key("--profile", "small")["key"])
    assert client.run("1", profile="small")["limits"]["memory_mib"] == 256
    for fields in ({}, {"profile": "standard"}, {"profile": "absent"}):
        assert_problem(client.try_run("1", **fields), 403, "It may use: small", "forbidden")
    assert server.connect(server.create_key()["key"]).run("1", profile="small")["value"] == 1
