"""Requests that go on through another proxy."""

import base64

from .world import PROXY_CREDENTIALS, assert_refused

AUTHORIZATION = "Basic " + base64.b64encode(PROXY_CREDENTIALS.encode()).decode()
EACH_WAY = """
    sites = ["http://open.test:$http", "https://open.test:$https", "https://read.test:$https"]
    [ask(site + "/v1/hello") for site in sites]
"""


def assert_only_the_upstream_saw_its_credentials(world):
    assert {seen.headers["proxy-authorization"] for seen in world.upstream.seen} == {AUTHORIZATION}
    assert AUTHORIZATION not in str(world.http.seen + world.https.seen)


def test_the_upstream_is_given_the_checked_address(world):
    assert world.run(EACH_WAY, "relayed")["value"] == [[200, "hello"]] * 3
    ports = [world.http.port, world.https.port, world.https.port]
    assert [seen.target for seen in world.upstream.seen] == [f"127.0.0.1:{port}" for port in ports]
    assert_only_the_upstream_saw_its_credentials(world)


def test_an_upstream_that_resolves_names_is_given_them(world):
    assert world.run(EACH_WAY, "relayed-by-name")["value"] == [[200, "hello"]] * 3
    expected = "http://open.test:$http/v1/hello open.test:$https read.test:$https"
    assert [seen.target for seen in world.upstream.seen] == world.fill(expected).split()
    assert_only_the_upstream_saw_its_credentials(world)


def test_only_a_name_that_does_not_resolve_here_is_left_to_the_upstream(world):
    code = '[ask(f"http://{name}.wild.test:$http/") for name in ("inner", "faraway")]'
    inner, faraway = world.run(code, "relayed-by-name")["value"]
    assert_refused(inner, "network.private_ranges")
    assert faraway == [200, "hello"]
    assert len(world.upstream.seen) == 1


def test_bypassed_hosts_and_the_mapped_service_are_dialled_directly(world):
    world.names.answers["direct.wild.test"] = [["127.0.0.1"]]
    code = '[ask("http://direct.wild.test:$http/"), ask("http://localhost:8000/api/")]'
    assert world.run(code, "relayed", allow_network=True)["value"] == [[200, "hello"]] * 2
    assert world.upstream.connections == 0


def test_the_upstream_may_itself_be_behind_tls(world):
    assert world.run(EACH_WAY, "relayed-over-tls")["value"] == [[200, "hello"]] * 3
    assert len(world.secure_upstream.seen) == 3


def test_credentials_that_the_upstream_repeats_are_masked(world):
    status, text = world.run('ask("http://open.test:$http/echo")', "relayed-by-name")["value"]
    assert status == 200
    assert "Basic ****" in text
    assert AUTHORIZATION.removeprefix("Basic ").rstrip("=") not in text
