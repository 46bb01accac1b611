"""Limits on count, size, time and connections."""

from .world import assert_refused, refusals


def test_requests_are_counted_and_the_count_is_renewed_for_each_run(world, create):
    session = create(profile="tight")
    code = world.python("""
        urls = ["http://open.test:$http/", "https://read.test:$https/v1/"] * 2
        [ask(url) for url in ["https://open.test:$https/", *urls]]
    """)
    for _ in range(2):
        result = session.ok(code)
        assert result["value"][:4] == [[200, "hello"]] * 4
        assert_refused(result["value"][4], "network.max_requests")
        assert len(refusals(result)) == 1
    assert len(world.http.seen + world.https.seen) == 8


def test_a_response_is_refused_or_cut_at_its_limit(world):
    code = """
        paths = ["bytes?262145", "stream?257", "bytes?262144"]
        answers = [ask("http://open.test:$http/" + path) for path in paths]
        [[status, text[:200]] for status, text in answers]
    """
    result = world.run(code, "tight")
    announced, streamed, fitting = result["value"]
    assert_refused(announced, "network.max_response_mib")
    assert streamed[0] is None
    assert fitting[0] == 200
    outcomes = sorted(entry["outcome"] for entry in world.audited(result))
    assert outcomes == ["allowed", "refused", "refused"]


def test_a_tunnel_is_cut_at_the_limit_of_a_response(world):
    result = world.run('ask("https://open.test:$https/bytes?300000")[0]', "tight")
    assert result["value"] is None
    assert "network.max_response_mib" in refusals(result)[0]
    [entry] = world.audited(result)
    assert 0 < entry["received_bytes"] <= 256 * 1024


def test_a_request_is_refused_or_cut_at_its_limit(world):
    code = """
        url = "http://open.test:$http/bytes?0"
        [ask(url, data=body) for body in (b"x" * 131073, iter([b"x" * 1024] * 129), b"x" * 131072)]
    """
    result = world.run(code, "tight")
    announced, streamed, fitting = result["value"]
    assert_refused(announced, "network.max_request_mib")
    assert (streamed[0] != 200, fitting[0]) == (True, 200)
    assert [len(seen.body) for seen in world.http.seen] == [131072]


def test_a_runs_bytes_are_limited_in_all(world):
    result = world.run('[ask("http://open.test:$http/bytes?250000")[0] for _ in range(4)]', "tight")
    assert result["value"] == [200, 200, None, 403]
    assert "network.max_transfer_mib" in refusals(result)[0]


def test_a_connection_over_the_limit_is_refused_if_none_closes(world):
    code = """
        held = tunnel("open.test", $https)
        ask("http://open.test:$http/")
    """
    assert_refused(world.run(code, "crowded")["value"], "network.max_connections")


def test_more_requests_at_once_than_connections_take_turns(world):
    code = """
        const ask = () => fetch("https://read.test:$https/v1/").then((reply) => reply.text());
        await Promise.all(Array.from({ length: 4 }, ask))
    """
    assert world.run(code, "tight", language="javascript")["value"] == ["hello"] * 4


def test_a_host_that_hangs_is_given_up(world):
    code = """
        urls = ["http://open.test:$http/hang", "http://open.test:$http/hang?later"]
        [ask(url)[0] for url in [*urls, "https://open.test:$https/hang"]]
    """
    result = world.run(code, "hasty")
    assert result["value"][0] == 504
    assert 200 not in result["value"]
    assert [entry["rule"] for entry in world.audited(result)] == ["network.timeout_seconds"] * 3
