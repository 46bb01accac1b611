"""The mapped service, which is there only for runs that set allow_network."""

from .world import TOKEN, assert_refused, refusals

ASK = 'ask("http://localhost:8000/api/hello")[0]'


def test_only_a_run_that_asks_reaches_the_service(world):
    assert world.run(ASK)["value"] is None
    assert world.http.connections == 0
    result = world.run(ASK, allow_network=True, user="Zoë")
    assert result["value"] == 200
    [seen] = world.http.seen
    assert seen.target == "/internal/hello"
    assert seen.headers["authorization"] == f"Bearer {TOKEN}"
    assert (seen.headers["fumehood-user"], seen.headers["fumehood-run"]) == (
        "Zo%C3%AB",
        result["id"],
    )
    assert [entry["rule"] for entry in world.audited(result)] == ["network.service"]


def test_the_service_is_limited_to_its_prefix_and_methods(world):
    code = """
        site, door = "http://localhost:8000", ("localhost", 8000)
        [
            [ask(site + "/admin"), ask(site + "/api/../admin"), ask(site + "/api/x", "DELETE")],
            send("CONNECT open.test:$https", door),
            send("GET http://inner.wild.test:$http/api/hello", door),
            ask(site + "/api/redirect?/internal/hello"),
        ]
    """
    result = world.run(code, allow_network=True)
    refused, connect, elsewhere, redirected = result["value"]
    for answer in refused:
        assert_refused(answer, "network.service")
    assert connect.startswith("HTTP/1.1 400")
    assert (elsewhere, redirected) == ("HTTP/1.1 200 OK", [200, "hello"])
    assert all(seen.target.startswith("/internal/") for seen in world.http.seen)


def test_a_service_needs_no_proxy_and_may_be_behind_tls(world):
    code = '[ask("http://localhost/hello"), socket.socket().connect_ex(PROXY) != 0]'
    assert world.run(code, "service-only", allow_network=True)["value"] == [[200, "hello"], True]
    assert len(world.https.seen) == 1


def test_in_a_session_the_service_closes_with_the_run_that_opened_it(world, create):
    session = create()
    keep = """
        kept = http.client.HTTPConnection("localhost", 8000)
        kept.request("GET", "/api/hello")
        kept.getresponse().read().decode()
    """
    assert session.value(world.python(keep), allow_network=True) == "hello"
    later = session.ok(f"[kept.sock.recv(1).decode(), {ASK}]")
    assert later["value"] == ["", 403]
    assert "refused by allow_network" in refusals(later)[0]
    assert session.value(ASK, allow_network=True) == 200
    assert len(world.http.seen) == 2


def test_a_session_that_asks_has_the_service_for_runs_and_commands(world, create):
    session = create(allow_network=True)
    assert session.value(world.python(ASK)) == 200
    assert session.shell("curl -sS http://localhost:8000/api/hello") == "hello"
    assert session.value(ASK, allow_network=False) == 403
    assert session.value(ASK) == 200
