"""The network of each built-in profile."""

import pytest

from .world import assert_refused, refusals


@pytest.mark.parametrize("profile", ["standard", "analyst", "strict"])
def test_profiles_without_a_network(world, profile):
    code = """
        import pandas
        try:
            pandas.read_csv("http://127.0.0.127:3128/")
        except OSError as error:
            print(error)
    """
    result = world.run(code, profile, language="python", allow_network=True)
    assert "Connection refused" in result["stdout"]


def test_code_node_makes_thirty_requests_even_on_one_tls_connection(world):
    code = """
        import requests
        with requests.Session() as client:
            statuses = [client.get("https://a.wild.test/").status_code for _ in range(31)]
        statuses
    """
    result = world.run(code, "code-node", language="python")
    assert result["value"] == [200] * 30 + [403]
    assert len(world.https.seen) == 30
    assert "network.max_requests" in refusals(result)[0]


def test_code_node_reaches_only_the_public_web_with_two_megabytes_a_response(world):
    code = """
        const ask = async (url) => {
          const response = await fetch(url);
          return [response.status, (await response.text()).slice(0, 200)];
        };
        await Promise.all([
          "https://a.wild.test/bytes?2097152", "https://a.wild.test/bytes?2097153",
          "https://inner.wild.test/", "http://a.wild.test:$http/",
        ].map(ask))
    """
    fitting, large, private, port = world.run(code, "code-node", language="javascript")["value"]
    assert fitting[0] == 200
    assert_refused(large, "network.max_response_mib")
    assert_refused(private, "network.private_ranges")
    assert_refused(port, "network.rules.public")


def test_agent_reaches_the_listed_domains_and_lists_none_at_first(world, create):
    code = world.python('[ask("https://a.wild.test/"), ask("https://read.test/")]')
    for answer in create(profile="agent").value(code):
        assert_refused(answer, "network.domains")
    listed, other = create(profile="listed-agent").value(code)
    assert listed == [200, "hello"]
    assert_refused(other, "network.domains")


@pytest.mark.parametrize(
    ("variable", "value", "expected"),
    [
        ("DOMAINS__EXTEND", "https://a.test", "with no scheme, port or path"),
        ("CA_FILE", "/dev/null", "must hold certificates"),
    ],
)
def test_a_mistaken_setting_stops_the_start(cli, variable, value, expected):
    env = {f"FUMEHOOD_PROFILES__AGENT__NETWORK__{variable}": value}
    finished = cli.invoke("run", "-", stdin="1", env=env)
    assert finished.returncode == 2
    assert expected in finished.stderr
