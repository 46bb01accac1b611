"""One proxy serves all that runs in a session."""

from harness import wait_until

from .world import assert_refused, refusals

ASK = 'ask("http://open.test:$http/")'


def test_a_run_that_turns_the_network_off_also_ends_open_tunnels(world, create):
    session = create()
    session.ok(world.python('kept = tunnel("open.test", $https)'))
    result = session.ok(world.fill(f"[kept.recv(1).decode(), {ASK}]"), allow_network=False)
    assert result["value"][0] == ""
    assert_refused(result["value"][1], "allow_network")
    assert len(refusals(result)) == 1
    again = session.ok(world.fill(ASK))
    assert (again["value"], again["warnings"]) == ([200, "hello"], [])


def test_no_run_turns_on_the_network_of_a_session_that_has_none(world, create):
    session = create(allow_network=False)
    code = 'all(socket.socket().connect_ex(at) for at in (PROXY, ("127.0.0.1", 8000)))'
    assert session.value(world.python(code), allow_network=True) is True


def test_requests_are_audited_under_their_run_or_else_their_session(world, create):
    session = create()
    result = session.ok(world.python('ask("http://open.test:$http/run")'))
    session.shell(world.fill("curl -sS http://open.test:$http/command"))

    def audited():
        entries = world.client.audit(session_id=session.id, action="network_request")
        return {entry["network"]["path"]: entry["run_id"] for entry in entries}

    wait_until(lambda: len(audited()) == 2, "both requests are audited")
    assert audited() == {"/run": result["id"], "/command": None}


def test_a_start_up_script_and_a_session_that_was_reset_have_the_network(world, create):
    script = world.fill("curl -sS --fail http://open.test:$http/started")
    session = create(startup={"code": script})
    session.post("/reset")
    assert session.value(world.python(ASK)) == [200, "hello"]
    assert world.http.seen[0].target == "/started"
