"""What a rule allows and refuses, and how a refusal is told and recorded."""

import json

import pytest

from .world import assert_refused, refusals


@pytest.mark.parametrize("fields", [{"profile": "base"}, {"allow_network": False}])
def test_without_a_rule_or_when_turned_off_there_is_no_network(world, fields):
    code = """
        closed = [socket.socket().connect_ex(at) != 0 for at in (PROXY, ("127.0.0.1", $http))]
        [closed, [name for name in os.environ if "proxy" in name.lower()]]
    """
    assert world.run(code, **fields)["value"] == [[True, True], []]


def test_the_proxy_is_the_only_way_out(world):
    code = """
        [socket.socket().connect_ex(("127.0.0.1", $http)) != 0, socket.if_nameindex()]
    """
    assert world.run(code)["value"] == [True, [[1, "lo"]]]
    assert world.http.connections == 0


def test_a_refusal_names_its_rule_to_the_code_the_result_and_the_log(world):
    cases = {
        'ask("http://other.test:$http/")': "network.domains",
        'ask("https://wild.test:$https/")': "network.domains",
        'ask("https://blocked.wild.test:$https/")': "network.blocked_domains",
        'ask("https://open.test:$upstream/")': "network.rules.open",
        'ask("https://read.test:$https/v1/hello", "DELETE")': "network.rules.read",
        'ask("https://read.test:$https/v2/hello")': "network.rules.read",
    }
    result = world.run(f"[{', '.join(cases)}]")
    told = zip(cases.values(), result["value"], refusals(result), strict=True)
    for rule, answer, warning in told:
        assert_refused(answer, rule)
        assert f"refused by {rule}:" in warning
    audited = sorted((entry["outcome"], entry["rule"]) for entry in world.audited(result))
    assert audited == sorted(("refused", rule) for rule in cases.values())
    assert world.http.connections == world.https.connections == world.upstream.connections == 0
    # A look-up would carry the name out.
    assert world.names.asked == []


def test_the_host_gets_the_request_that_was_judged(world):
    code = """
        site = "https://read.test:$https"
        escapes = ["/v1/../admin", "/v1/%2e%2e/admin", "/v1/..%2fadmin", "/v1/..;/admin", "/v1x"]
        allowed = ask(
            site + "/v2/../v1//%68ello?a=%2e", Host="admin.test", X_HTTP_Method_Override="DELETE",
            Fumehood_Via="forged", Fumehood_User="root", X_Kept="yes",
        )
        [allowed, *(ask(site + path)[0] for path in escapes)]
    """
    assert world.run(code)["value"] == [[200, "hello"], *[403] * 5]
    [seen] = world.https.seen
    assert seen.target == "/v1/hello?a=%2e"
    assert seen.headers["host"] == f"read.test:{world.https.port}"
    assert (seen.headers["fumehood-via"], seen.headers["x-kept"]) == ("proxy", "yes")
    assert not {"x-http-method-override", "fumehood-user"} & set(seen.headers)


def test_tls_is_terminated_only_where_a_rule_needs_it(world):
    code = """
        def issuer(host):
            with trust.wrap_socket(tunnel(host, $https), server_hostname=host) as secured:
                return secured.getpeercert()["issuer"][0][0][1]
        trust.verify_flags |= ssl.VERIFY_X509_STRICT
        files = [open(f"/opt/network/{name}").read() for name in os.listdir("/opt/network")]
        [issuer("open.test"), issuer("read.test"), any("PRIVATE KEY" in text for text in files)]
    """
    assert world.run(code)["value"] == ["test ca", "Fumehood proxy authority", False]


def test_a_host_with_the_wrong_certificate_is_sent_nothing(world):
    result = world.run('ask("https://stranger.test:$https/v1/hello")')
    status, text = result["value"]
    assert status == 502
    assert "certificate" in text
    assert world.https.seen == []
    assert [entry["outcome"] for entry in world.audited(result)] == ["failed"]


def test_a_tunnel_carries_only_tls_to_its_own_host_or_http(world):
    code = """
        def shake(host, name):
            try:
                trust.wrap_socket(tunnel(host, $https), server_hostname=name).close()
                return True
            except ssl.SSLError:
                return False
        def say(words):
            with tunnel("open.test", $http) as connection:
                connection.sendall(words)
                return connection.recv(12).decode()
        trust.check_hostname = False
        [
            shake("open.test", "read.test"), shake("open.test", None), shake("127.0.0.1", None),
            say(b"\\0\\0binary"), say(b"GET / HTTP/1.1\\r\\nHost: other.test\\r\\n\\r\\n"),
        ]
    """
    result = world.run(code)
    assert result["value"] == [False, False, True, "", "HTTP/1.1 200"]
    assert [seen.headers["host"] for seen in world.http.seen] == [f"open.test:{world.http.port}"]
    wrong_name, wrong_protocol = refusals(result)
    assert "tls_server_name" in wrong_name
    assert "refused by protocol" in wrong_protocol


def test_a_request_is_audited_without_its_query_headers_or_body(world):
    code = """
        ask("https://read.test:$https/v1/hello?key=" + "Q" * 9, data=b"B" * 9, Cookie="C" * 9)
    """
    result = world.run(code, user="ada", conversation="talk")
    [entry] = world.client.audit(run_id=result["id"], action="network_request")
    assert (entry["user"], entry["conversation"], entry["profile"]) == ("ada", "talk", "web")
    assert entry["network"] | {"duration_ms": 0} == {
        "method": "POST",
        "scheme": "https",
        "host": "read.test",
        "port": world.https.port,
        "path": "/v1/hello",
        "address": "127.0.0.1",
        "outcome": "allowed",
        "rule": "network.rules.read",
        "reason": None,
        "status": 200,
        "secrets": [],
        "sent_bytes": 9,
        "received_bytes": 14,
        "duration_ms": 0,
    }
    assert not any(letter * 9 in json.dumps(entry) for letter in "QBC")


def test_a_flood_of_refusals_is_bounded_and_hides_no_allowed_request(world):
    code = """
        for number in range(130):
            send(f"GET http://host{number}.test/")
        ask("http://open.test:$http/")
    """
    result = world.run(code)
    entries = world.audited(result)
    assert sorted(entry["outcome"] for entry in entries) == ["allowed"] + ["refused"] * 100
    assert sum("later_refusals_omitted" in entry for entry in entries) == 1
    assert len(refusals(result)) == 11
    assert "120 more" in refusals(result)[-1]
