"""Runs in a session: their order, their contexts and their variables."""

from harness import assert_problem, wait_until

WAIT_FOR_GO = """
import os, time
open("waiting", "w").close()
while not os.path.exists("go"): time.sleep(0.01)
"""


def hold(session, **fields):
    run = session.run(WAIT_FOR_GO, background=True, **fields)
    wait_until(lambda: "waiting" in session.paths(), "the run begins")
    return run


def test_runs_in_one_context_execute_in_order(session, tenant):
    session.ok("order = []")
    hold(session)
    runs = [session.run(f"order.append({number})", background=True) for number in range(8)]
    assert {tenant.status(run) for run in runs} == {"queued"}
    assert tenant.cancel(runs[3])["status"] == "cancelled"
    session.write("go", b"")
    result = session.ok("order")
    assert result["value"] == [0, 1, 2, 4, 5, 6, 7]
    assert (result["session_id"], result["context"]) == (session.id, "python")


def test_contexts_share_files_but_not_variables_and_run_side_by_side(session, tenant):
    other = session.post("/contexts", cwd="sub/folder")["id"]
    session.ok("x = 1")
    held = hold(session)
    code = "import os; open('/workspace/go', 'w').close(); ['x' in globals(), os.getcwd()]"
    assert session.value(code, context=other) == [False, "/workspace/sub/folder"]
    assert tenant.result(held)["status"] == "success"
    assert_problem(session.try_post("/runs", code="1", context=other, language="bash"), 400)


def test_sessions_share_nothing(create):
    first, second = create(), create()
    first.ok("x = 1; open('a', 'w').close(); open('/tmp/a', 'w').close()")
    code = "from os.path import exists; ['x' in globals(), exists('a'), exists('/tmp/a')]"
    assert (first.value(code), second.value(code)) == ([True] * 3, [False] * 3)


def test_a_context_is_reset_or_deleted_alone(session):
    other = session.post("/contexts")["id"]
    session.ok("x = 1")
    session.ok("x = 2", context=other)
    session.post(f"/contexts/{other}/reset")
    assert session.value("'x' in globals()", context=other) is False
    assert session.request("DELETE", f"/contexts/{other}").status_code == 204
    assert_problem(session.try_post("/runs", code="1", context=other), 404, other)
    assert session.value("x") == 1
    assert session.request("DELETE", "/contexts/python").status_code == 204
    assert session.value("'x' in globals()") is False


def test_a_session_has_at_most_sixteen_contexts(session):
    while len(session.fetch()["contexts"]) < 16:
        session.post("/contexts")
    assert_problem(session.try_post("/contexts"), 409, "16")


def test_variables_are_listed_with_types_and_shapes(session):
    assert session.fetch("/variables")["items"] == []
    session.ok("import pandas as pd; table = pd.DataFrame({'a': [1, 2, 3]}); 数 = 1; row = [1, 2]")
    listed = {v["name"]: (v["type"], v["shape"]) for v in session.fetch("/variables")["items"]}
    assert listed == {"table": ("DataFrame", [3, 1]), "数": ("int", None), "row": ("list", [2])}
    assert session.fetch("/variables", context="bash")["items"] == []
    assert_problem(session.request("GET", "/variables", params={"context": "absent"}), 404)


def test_a_cancel_or_a_time_out_keeps_the_variables(session, tenant):
    session.ok("x = 1")
    cancelled = tenant.cancel(hold(session))
    assert (cancelled["status"], cancelled["variables"]) == ("cancelled", "kept")
    late = session.run("x += 1\nwhile True: pass", timeout_seconds=0.3)
    assert (late["status"], late["variables"]) == ("timeout", "kept")
    assert session.value("x") == 2


def test_a_runs_variables_last_for_that_run_and_a_sessions_for_all(create):
    session = create(env={"A": "session"})
    code = "import os; [os.getenv('A'), os.getenv('B')]"
    assert session.value(code, env={"A": "run", "B": "run"}) == ["run", "run"]
    assert session.value(code) == ["session", None]


def test_a_start_up_script_sees_the_inputs_and_runs_again_after_a_reset(create, tenant):
    code = "text = open('input/a.txt').read(); print('ready', file=open('log.txt', 'a'))"
    upload = tenant.upload("a.txt", b"hello")
    session = create(startup={"code": code, "language": "python"}, input_files=[upload["id"]])
    result = session.ok("text")
    assert (result["value"], result["artifacts"]) == ("hello", [])
    session.post("/reset")
    assert session.value("text") == "hello"
    assert session.read("log.txt") == b"ready\n" * 2


def test_a_failed_start_up_script_shows_its_output_and_leaves_no_session(tenant, server):
    for script, status in [
        ({"code": "echo about to fail >&2; false"}, "error"),
        ({"code": "echo about to fail; sleep 25", "timeout_seconds": 1}, "timeout"),
    ]:
        response = tenant.post("/v1/sessions", json={"startup": script})
        assert_problem(response, 422, "about to fail", "startup_failed")
        assert status in response.json()["detail"]
    assert tenant.every("/v1/sessions") == []
    entries = tenant.audit(action="startup_script")
    assert [entry["status"] for entry in entries] == ["timeout", "error"]
    assert not any((server.data_dir / "sessions" / e["session_id"]).exists() for e in entries)
