"""A session from its creation to its end."""

import secrets
import time
from datetime import datetime

import psutil
import pytest

from harness import assert_problem, expect, processes, scaled, wait_until
from harness.data_folder import files_holding
from harness.session import Session


def seconds_of_life(info):
    created, expires = (datetime.fromisoformat(info[key]) for key in ("created_at", "expires_at"))
    return (expires - created).total_seconds()


def start_sleeper(session):
    """Starts a command in the background, and returns its process on the host."""
    name = processes.unique_name()
    session.command(processes.sleep_as(name), background=True)
    return processes.wait_for_named(name)


def listed(client, **query):
    return {info["id"] for info in client.every("/v1/sessions", **query)}


def test_sessions_are_listed_by_label_and_conversation(create, tenant):
    red = create(labels={"team": "红", "step": "1"}, conversation="c")
    blue = create(labels={"team": "blue", "step": "1"})
    assert red.fetch()["labels"] == {"team": "红", "step": "1"}
    assert listed(tenant, limit=1) == listed(tenant, label="step=1") == {red.id, blue.id}
    assert listed(tenant, label=["step=1", "team=红"]) == {red.id}
    assert listed(tenant, conversation="c") == {red.id}
    assert listed(tenant, label=["step=2", "team=红"]) == set()
    assert_problem(tenant.get("/v1/sessions", params={"label": "team"}), 400, "NAME=VALUE")


@pytest.mark.parametrize(
    ("fields", "status", "cause"),
    [
        ({"labels": {"a=b": "c"}}, 400, "labels"),
        ({"labels": {str(n): "" for n in range(33)}}, 400, "32"),
        ({"lifetime_seconds": 0}, 400, "lifetime_seconds"),
        ({"idle_timeout_seconds": -1}, 400, "idle_timeout_seconds"),
        ({"startup": {"code": "#" * 65537}}, 413, "64 KiB"),
        ({"input_files": ["absent.csv"]}, 404, "absent.csv"),
        ({"volumes": [{"name": "absent"}]}, 404, "absent"),
        ({"colour": "red"}, 400, "colour"),
    ],
)
def test_a_bad_request_leaves_no_session(tenant, fields, status, cause):
    assert_problem(tenant.post("/v1/sessions", json=fields), status, cause)
    assert listed(tenant) == set()


def test_extending_never_shortens_and_stops_at_the_maximum(create):
    session = create(lifetime_seconds=100)
    assert seconds_of_life(session.created) == 100
    assert seconds_of_life(session.post("/extend", lifetime_seconds=1)) == 100
    longer = session.post("/extend", lifetime_seconds=1000)
    assert 1000 <= seconds_of_life(longer) < 1100
    assert longer["warnings"] == []
    longest = session.post("/extend", lifetime_seconds=1e9)
    assert seconds_of_life(longest) == seconds_of_life(session.fetch()) == 7 * 24 * 3600
    assert [warning["code"] for warning in longest["warnings"]] == ["limit_lowered"]


def test_a_paused_session_is_stopped_and_resumes_with_its_variables(session, tenant):
    session.ok("x = 7")
    sleeper = start_sleeper(session)
    assert session.post("/pause")["state"] == "paused"
    wait_until(lambda: sleeper.status() == psutil.STATUS_STOPPED, "the command is stopped")
    assert listed(tenant, state="paused") == {session.id}
    assert_problem(session.try_post("/runs", code="x"), 409, "paused")
    assert_problem(session.try_post("/processes", command="true"), 409, "paused")

    assert session.post("/resume")["state"] == "active"
    wait_until(lambda: sleeper.status() == psutil.STATUS_SLEEPING, "the command goes on")
    result = session.ok("x")
    assert (result["value"], result["variables"]) == (7, "kept")


def test_a_session_with_a_run_under_way_cannot_be_paused(session):
    session.run("import time; time.sleep(25)", background=True)
    assert_problem(session.try_post("/pause"), 409, "under way")


def test_a_reset_ends_variables_runs_and_commands_and_keeps_files(session, tenant):
    session.ok("x = 7; open('kept.txt', 'w').write('kept')")
    sleeper = start_sleeper(session)
    run = session.run("import time; time.sleep(25)", background=True)
    session.post("/reset")
    assert not processes.is_alive(sleeper)
    assert tenant.result(run)["status"] == "cancelled"
    assert session.value("['x' in globals(), open('kept.txt').read()]") == [False, "kept"]


def test_deleting_ends_everything(session, tenant, server):
    sleeper = start_sleeper(session)
    run = session.run("import time; time.sleep(25)", background=True)
    folder = server.data_dir / "sessions" / session.id
    assert folder.is_dir()
    session.delete()
    assert not processes.is_alive(sleeper)
    assert not folder.exists()
    assert tenant.result(run)["status"] == "cancelled"
    assert listed(tenant) == set()
    assert_problem(session.request("GET"), 404)
    assert_problem(session.try_post("/runs", code="1"), 404)


def assert_expires(session, server):
    wait_until(lambda: session.request("GET").status_code != 200, "it expires")
    for response in (session.request("GET"), session.try_post("/runs", code="1")):
        assert_problem(response, 410, "expired", "session_expired")
    folder = server.data_dir / "sessions" / session.id
    wait_until(lambda: not folder.exists(), "its files are removed")
    assert_problem(session.try_post("/extend", lifetime_seconds=100), 410)
    assert session.id in listed(session.client, state="expired") - listed(session.client)
    [entry] = session.client.audit(session_id=session.id, action="session_expired")
    assert entry["session_id"] == session.id


def test_only_an_idle_session_expires_for_being_idle(create, server):
    paused = create(idle_timeout_seconds=scaled(1))
    paused.post("/pause")
    session = create(idle_timeout_seconds=scaled(1))
    session.shell(f"sleep {scaled(1.5)}")
    sleeper = start_sleeper(session)
    assert_expires(session, server)
    assert not processes.is_alive(sleeper)
    paused.post("/resume")
    assert paused.shell("echo here") == "here\n"


def test_a_lifetime_ends_even_a_busy_or_paused_session(create, server, tenant):
    busy, paused, extended = (create(lifetime_seconds=scaled(2)) for _ in range(3))
    extended.post("/extend", lifetime_seconds=100)
    paused.post("/pause")
    run = busy.run("sleep 25", language="bash", background=True)
    assert_expires(busy, server)
    assert_expires(paused, server)
    assert tenant.result(run)["status"] == "cancelled"
    time.sleep(scaled(0.3))
    assert extended.shell("echo here") == "here\n"


def test_the_number_of_sessions_is_limited_at_each_level(serve):
    server = serve(sessions={"user": 1, "tenant": 2, "server": 3})
    first, second = server.new_tenant(), server.new_tenant()

    def assert_refused(client, scope, user):
        assert_problem(client.post("/v1/sessions", json={"user": user}), 429, scope)

    Session(first, user="alice")
    assert_refused(first, "this user", "alice")
    spare = Session(first)
    assert_refused(first, "this tenant", "carol")
    Session(second)
    assert_refused(second, "the server", "carol")
    spare.delete()
    Session(second, user="carol")


def test_a_profile_can_forbid_sessions(serve):
    server = serve(profiles={"standard": {"sessions": {"enabled": False}}})
    assert_problem(server.client.post("/v1/sessions"), 403, "does not allow sessions")
    Session(server.client, profile="agent")


@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_a_session_resumes_with_its_files_after_a_restart(serve, ending):
    server = serve()
    upload = server.upload("in.txt", b"input")
    session = Session(
        server.client,
        labels={"a": "b"},
        env={"COLOUR": "red"},
        input_files=[upload["id"]],
        startup={"code": "echo started >> starts.txt"},
    )
    context = session.post("/contexts", language="bash", cwd="sub")["id"]
    session.ok("x=7; echo kept > kept.txt", context=context)
    sleeper = start_sleeper(session)
    before = session.fetch()

    getattr(server, ending)()
    processes.wait_until_gone([sleeper])
    server.start()

    assert session.fetch() == before
    result = session.ok("echo $x$COLOUR; cat kept.txt ../starts.txt ../input/*", context=context)
    assert result["stdout"] == "red\nkept\nstarted\nstarted\ninput"
    assert (result["variables"], result["artifacts"]) == ("reset", [])
    [warning] = result["warnings"]
    assert warning["code"] == "variables_reset"
    assert "restarted" in warning["message"]
    assert session.ok("true", context=context)["variables"] == "kept"


def test_erasing_a_user_removes_their_sessions_and_volumes(serve):
    server, secret = serve(), secrets.token_hex(16)
    alice, bob = (server.connect(server.key, user) for user in ("alice", "bob"))
    expect(alice.put("/v1/named-volumes/notes"), 201)
    hers = Session(
        alice,
        labels={"note": secret},
        env={"NOTE": secret},
        startup={"code": f"echo {secret} | tee own.txt notes/kept.txt"},
        volumes=[{"name": "notes"}],
    )
    his = Session(bob)
    hers.shell(f"echo {secret}")
    sleeper = start_sleeper(hers)
    assert {"own.txt", "kept.txt"} <= set(files_holding(server.data_dir, secret))

    assert server.client.delete("/v1/users/alice").is_success
    assert not processes.is_alive(sleeper)
    assert_problem(hers.request("GET"), 404)
    assert alice.fetch("/v1/named-volumes")["items"] == []
    assert files_holding(server.data_dir, secret) == []
    assert his.shell("echo here") == "here\n"


def test_all_that_is_done_in_a_session_is_audited_without_its_secrets(create, tenant):
    secret = secrets.token_hex(16)
    session = create(env={"TOKEN": secret}, startup={"code": "true"})
    session.ok(f"echo {secret}", language="bash")
    session.command(f"echo {secret}; exit 3")
    session.write("a", b"a")
    session.read("a")
    session.post("/workspace/move", **{"from": "a", "to": "b"})
    session.try_remove("b")
    session.post("/reset")
    session.delete()

    wait_until(lambda: all(e.get("status") != "running" for e in tenant.audit()), "all is recorded")
    entries = tenant.audit(session_id=session.id)
    assert [entry["action"] for entry in reversed(entries)] == [
        *("session_created", "startup_script", "run", "command"),
        *("workspace_written", "workspace_read", "workspace_moved", "workspace_deleted"),
        *("session_reset", "startup_script", "session_deleted"),
    ]
    by_action = {entry["action"]: entry for entry in entries}
    assert by_action["session_created"]["env_names"] == ["TOKEN"]
    assert (by_action["command"]["status"], by_action["command"]["exit_code"]) == ("error", 3)
    assert by_action["workspace_moved"]["paths"] == ["a", "b"]
    exported = tenant.get("/v1/audit/export").text
    assert "exit 3" in exported
    assert secret not in exported
