"""Addresses are checked after resolution. Only 127.0.0.1 is granted, and 127.0.0.2 is a canary."""

import httpx

from .world import assert_refused


def test_an_address_that_is_not_granted_is_refused_in_every_spelling(world):
    code = """
        hosts = ["127.0.0.2", "2130706434", "0x7f.2", "0177.0.0.02", "127.0.0.2.",
                 "[::ffff:127.0.0.2]", "[::ffff:7f00:2]", "inner.wild.test", "INNER.wild.test."]
        forms = ["GET http://%s:$http/", "CONNECT %s:$http"]
        [send(form % host) for host in hosts for form in forms]
    """
    result = world.run(code)
    assert len(result["value"]) == 18
    for answer in result["value"]:
        assert answer.startswith("HTTP/1.1 403 Fumehood: refused by network.private_ranges")
    assert "127.0.0.2" not in result["value"][-1]
    assert {entry["address"] for entry in world.audited(result)} == {"127.0.0.2"}


def test_the_checked_address_is_the_one_dialled(world):
    world.names.answers["fickle.wild.test"] = [["127.0.0.1"], ["127.0.0.2"]]
    world.names.answers["mixed.wild.test"] = [["127.0.0.2", "127.0.0.1"]]
    code = '[ask(f"http://{name}.wild.test:$http/") for name in ("fickle", "fickle", "mixed")]'
    first, second, mixed = world.run(code)["value"]
    assert first == mixed == [200, "hello"]
    assert_refused(second, "network.private_ranges")
    assert world.names.asked.count("fickle.wild.test") == 2


def test_a_redirect_is_judged_as_a_new_request(world):
    code = 'ask("http://open.test:$http/redirect?http://inner.wild.test:$http/")'
    assert_refused(world.run(code)["value"], "network.private_ranges")


def test_long_answers_are_fetched_over_tcp_and_unknown_names_fail(world):
    world.names.answers["long.wild.test"] = [["127.0.0.1"]]
    world.names.only_over_tcp.add("long.wild.test")
    result = world.run('[ask(f"http://{name}.wild.test:$http/") for name in ("long", "unknown")]')
    found, unknown = result["value"]
    assert found == [200, "hello"]
    assert unknown[0] == 502
    assert "could not resolve unknown.wild.test" in unknown[1]
    assert not result["warnings"]


def test_no_rule_or_granted_range_leads_to_fumehood(world):
    code = """
        places = ["127.0.0.1:$own", "open.test:$own", "[::ffff:7f00:1]:$own", "a.wild.test:$front"]
        [send(form % place) for place in places for form in ("GET http://%s/readyz", "CONNECT %s")]
    """
    answers = world.run(code)["value"]
    assert [answer.partition(": no")[0] for answer in answers] == [
        "HTTP/1.1 403 Fumehood: refused by own_address"
    ] * 8


def test_the_mapped_service_does_not_lead_to_fumehood(world):
    result = world.run('ask("http://localhost:8000/readyz")', "circular", allow_network=True)
    assert_refused(result["value"], "own_address")


def test_fumehood_refuses_a_proxied_request_that_another_server_passes_on(world):
    world.run('ask("http://open.test:$http/")')
    [seen] = world.http.seen
    headers = seen.headers | {"authorization": f"Bearer {world.server.key}"}
    response = httpx.get(f"{world.server.url}/v1/runs", headers=headers, trust_env=False)
    assert response.status_code == 403
