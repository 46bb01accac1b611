"""A secret goes to its own host, and nowhere else."""

import json

from .world import TOKEN, assert_refused


def test_a_secret_is_attached_only_for_its_own_host(world):
    code = """
        ask("https://vault.test:$https/v1/redirect?https://read.test:$https/v1/", Authorization="x")
    """
    result = world.run(code)
    assert result["value"] == [200, "hello"]
    vault, elsewhere = world.https.seen
    assert vault.headers["authorization"] == f"Bearer {TOKEN}"
    assert vault.headers["x-app-key"].endswith("app-key")
    assert TOKEN not in str(elsewhere)
    assert "x-app-key" not in elsewhere.headers
    attached = {entry["host"]: entry["secrets"] for entry in world.audited(result)}
    assert attached == {"vault.test": ["app", "token"], "read.test": []}


def test_a_secret_needs_tls_unless_the_operator_says_otherwise(world):
    code = '[ask("http://vault.test:$http/v1/"), ask("http://legacy.test:$http/")]'
    refused, allowed = world.run(code)["value"]
    assert_refused(refused, "network.rules.vault")
    assert allowed == [200, "hello"]
    assert [seen.headers["authorization"] for seen in world.http.seen] == [f"Token {TOKEN}"]


def test_a_secret_that_the_host_repeats_is_masked(world):
    code = """
        url = "https://vault.test:$https/v1/echo"
        with opener.open(url) as response:
            head = [response.reason, response.headers["X-Echo"]]
        sliced = ask(url, Range="bytes=20-25", Accept_Encoding="gzip")
        [head, sliced, ask(url + "?bytewise"), ask(url + "?gzip")]
    """
    head, whole, bytewise, compressed = world.run(code)["value"]
    stars = "*" * len(TOKEN)
    assert head == ["OK", f"Bearer {stars}"]
    assert whole == bytewise
    assert json.loads(whole[1]) == {"raw": f"Bearer {stars}", "quoted": f"Bearer%20{stars}****"}
    assert_refused(compressed, "network.rules.vault")
    for seen in world.https.seen:
        assert (seen.headers["accept-encoding"], seen.headers.get("range")) == ("identity", None)


def test_a_secret_is_in_no_sandbox_record_log_or_description(world):
    code = """
        ask("https://vault.test:$https/v1/echo")
        import glob
        [dict(os.environ), [open(path).read() for path in glob.glob("/opt/network/*")]]
    """
    result = world.run(code)
    shown = world.server.invoke("policy", "show", "web").stdout
    assert "VAULT_TOKEN" in shown
    assert "only to vault.test, over TLS" in shown
    records = [result, world.client.audit(run_id=result["id"]), world.client.fetch("/v1/profiles")]
    assert TOKEN not in json.dumps(records) + shown + world.server.log


def test_a_replaced_file_counts_at_once(world):
    (world.folder / "app-key").write_text("second-app-key\n")
    world.run('ask("https://vault.test:$https/v1/")')
    assert world.https.seen[0].headers["x-app-key"] == "second-app-key"


def test_without_its_secret_a_request_is_not_sent(world):
    status, text = world.run('ask("https://unset.test:$https/")')["value"]
    assert status == 502
    assert "the secret missing" in text
    assert "NO_SUCH_TOKEN" not in text
    assert "NO_SUCH_TOKEN is not set" in world.server.log
    assert world.https.connections == 0
