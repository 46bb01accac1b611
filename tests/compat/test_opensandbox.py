"""OpenSandbox's lifecycle, access and egress rules, through its own SDKs."""

import os
import subprocess
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import pytest
from opensandbox import SandboxSync
from opensandbox.models.sandboxes import NetworkPolicy, NetworkRule, SandboxFilter

from harness import scaled, wait_until
from harness.data_folder import files_holding

from .opensandbox_host import KEY_HEADER, assert_error, hosting, output, refused

TOKEN_HEADER = "X-EXECD-ACCESS-TOKEN"
ECHO_SERVER = """
from http.server import BaseHTTPRequestHandler, HTTPServer
class Echo(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(f"{self.path} {self.headers}".encode())
HTTPServer(("127.0.0.1", 8000), Echo).serve_forever()
"""


@pytest.fixture(scope="module")
def host(built_template):
    with hosting() as running:
        yield running


def test_a_sandbox_is_described_renewed_paused_and_deleted(host):
    options = {"resource": {"cpu": "1", "memory": "256Mi"}, "env": {"WORD": "hello"}}
    with host.sandbox(timeout=None, metadata={"a": "1", "b": "2"}, **options) as sandbox:
        info = sandbox.get_info()
        assert (info.status.state, info.expires_at) == ("Running", None)
        assert (info.image.image, info.entrypoint[0]) == ("python:3.11", "tail")
        assert output(sandbox, "echo $WORD $HOME $PWD") == ["hello /home/sandbox /home/sandbox"]
        metrics = sandbox.get_metrics()
        assert 0 <= metrics.memory_used_in_mib < metrics.memory_total_in_mib == 256

        assert sandbox.renew(timedelta(hours=1)).expires_at == sandbox.get_info().expires_at
        assert sandbox.renew(timedelta(days=30)).expires_at == info.created_at + timedelta(days=7)
        with closing(host.manager()) as manager:
            changed = manager.patch_sandbox_metadata(sandbox.id, {"a": None, "c": "3"})
        assert changed.metadata == {"b": "2", "c": "3"}

        sandbox.pause()
        assert (sandbox.get_info().status.state, sandbox.is_healthy()) == ("Paused", False)
        with closing(SandboxSync.resume(sandbox.id, connection_config=host.config())) as resumed:
            assert output(resumed, "echo back") == ["back"]
        sandbox.kill()
        with refused(404):
            sandbox.get_info()


def test_a_sandbox_ends_at_its_time_out_unless_access_renews_it(host):
    extension = {"access.renew.extend.seconds": "3600"}
    renewed = host.try_create(timeout=600, extensions=extension).json()
    path = f"/v1/sandboxes/{renewed['id']}"
    assert host.call("GET", f"{path}/proxy/44772/ping").status_code == 200
    assert host.call("GET", path).json()["expiresAt"] > renewed["expiresAt"]
    assert (
        host.call(
            "POST", f"{path}/renew-expiration", json={"expiresAt": "2001-01-01T00:00:00Z"}
        ).status_code
        == 400
    )
    host.call("DELETE", path)
    brief = f"/v1/sandboxes/{host.try_create(timeout=2).json()['id']}"
    wait_until(lambda: host.call("GET", brief).status_code == 404, "it has ended")


def test_sandboxes_are_listed_by_metadata_and_state_in_pages(host):
    odd = {"list": "yes", "name": "a&b=c %20 销售"}
    with (
        host.sandbox(metadata=odd) as first,
        host.sandbox(metadata={"list": "yes"}) as second,
        closing(host.manager()) as manager,
    ):

        def found(metadata, **fields):
            page = manager.list_sandbox_infos(SandboxFilter(metadata=metadata, **fields))
            return [info.id for info in page.sandbox_infos], page.pagination.has_next_page

        second.pause()
        assert found(odd) == ([first.id], False)
        assert found({"list": "yes"}, states=["Paused", "Pending"]) == ([second.id], False)
        assert found({"list": "yes"}, page_size=1) == ([second.id], True)
        assert found({"list": "yes"}, page_size=1, page=2) == ([first.id], False)


def test_an_image_chooses_its_template(host, start_server):
    image = "registry.test:5000/Team/Reports"
    with host.sandbox(f"{image}:1.0@sha256:00") as sandbox:
        assert 'template "default"' in sandbox.get_info().status.message
    assert "absent" in host.try_create(image={"uri": f"{image}:2.0"}).json()["message"]
    strict = start_server(
        {"compat": {"opensandbox": {"unlisted_images": "refuse"}}, "sandbox": {"pool_size": 0}}
    )
    body, key = {"image": {"uri": "ubuntu"}}, {KEY_HEADER: strict.key}
    assert_error(strict.client.post("/v1/sandboxes", json=body, headers=key), 400, "ubuntu")


@pytest.mark.parametrize(
    ("fields", "status", "cause"),
    [
        ({"snapshotId": "s"}, 501, "snapshots"),
        ({"platform": {"os": "windows", "arch": "amd64"}}, 501, "platform"),
        ({"resourceLimits": {"gpu": "1"}}, 501, "GPUs"),
        ({"credentialProxy": {"enabled": True}}, 501, "credential proxy"),
        ({"lifecycle": {"preStart": {"command": ["true"]}}}, 501, "hooks"),
        ({"extensions": {"poolRef": "p"}}, 501, "pools"),
        ({"resourceLimits": {"memory": "lots"}}, 400, "512Mi"),
        ({"timeout": "soon"}, 400, "timeout"),
        ({"image": None}, 400, "image"),
        ({"networkPolicy": {"egress": [{"action": "allow", "target": "a b"}]}}, 400, "a b"),
        ({"networkPolicy": {"egress": [{"action": "deny", "target": "a"}] * 257}}, 400, "256"),
    ],
)
def test_what_cannot_be_provided_is_an_error_in_the_protocols_form(host, fields, status, cause):
    assert_error(host.try_create(**fields), status, cause)


def test_other_errors_have_that_form_too(host):
    with host.sandbox() as sandbox:
        path = f"/v1/sandboxes/{sandbox.id}"
        for rest in [
            "snapshots",
            "diagnostics/logs",
            "proxy/44772/pty",
            "proxy/18080/credential-vault",
        ]:
            assert_error(host.call("POST", f"{path}/{rest}"), 501, "does not provide")
        assert_error(host.call("GET", f"{path}/endpoints/80?expires=1"), 501, "signed")
        assert_error(host.call("GET", f"{path}/endpoints/0"), 400, "65535")
        assert_error(host.call("PUT", path), 405)
    missing = host.call("GET", path, {KEY_HEADER: host.key, "X-Request-ID": "mine"})
    assert_error(missing, 404)
    assert missing.headers["X-Request-ID"] == "mine"


def test_a_sandbox_takes_its_tenants_key_or_its_own_token(host):
    stranger = {KEY_HEADER: host.new_tenant().key}
    with host.sandbox() as sandbox, host.sandbox() as other:
        path = f"/v1/sandboxes/{sandbox.id}"
        ping, token = f"{path}/proxy/44772/ping", sandbox.get_endpoint(44772).headers
        assert host.call("GET", ping, token).status_code == 200
        assert_error(host.call("GET", ping, {}), 401, KEY_HEADER)
        assert_error(host.call("GET", f"{path}/proxy/8000/", {}), 401)
        assert_error(host.call("GET", ping, {TOKEN_HEADER: sandbox.id}), 404)
        assert_error(host.call("GET", ping, other.get_endpoint(44772).headers), 403)
        assert_error(host.call("GET", ping, sandbox.get_endpoint(8000).headers), 404)
        assert_error(host.call("GET", f"{path}/networkpolicy", token), 401)
        assert_error(host.call("DELETE", path, token), 401)
        assert_error(host.call("GET", ping, stranger), 404)
        assert host.call("GET", "/v1/sandboxes", stranger).json()["items"] == []


def test_an_entrypoint_is_reached_without_any_credential_and_no_secret_is_recorded(host):
    with host.sandbox(entrypoint=["python", "-c", ECHO_SERVER]) as sandbox:
        endpoint = sandbox.get_endpoint(8000)
        path = f"http://{endpoint.endpoint}/a%20b?c=d".removeprefix(host.url)
        headers = endpoint.headers | {KEY_HEADER: host.key, "X-Mine": "kept"}
        reply = wait_until(
            lambda: (got := host.call("GET", path, headers)).status_code == 200 and got,
            "it answers",
        )
        assert reply.text.startswith("/a%20b?c=d ")
        assert "kept" in reply.text
        assert reply.headers["content-security-policy"].startswith("sandbox")
        sandbox.files.write_file("note.txt", "hello")
        sandbox.patch_egress_rules([NetworkRule(action="deny", target="one.test")])
        output(sandbox, "true")
        seen = reply.text + host.log + str(host.client.audit()) + host.client.get("/metrics").text
        assert "/proxy/44772/command" in host.log
        for secret in (sandbox.id, endpoint.headers[TOKEN_HEADER], host.key):
            assert secret not in seen
            assert files_holding(host.data_dir, secret) == []


def test_an_entrypoint_that_fails_is_reported(host):
    with host.sandbox(entrypoint=["/opt/absent.sh"]) as sandbox:
        wait_until(lambda: sandbox.get_info().status.reason == "entrypoint_failed", "it is told")


def fetcher(host, sandbox):
    return lambda name: output(sandbox, f"curl -s http://{name}.test:{host.site.port}/")[0]


def test_egress_rules_narrow_the_profile_change_at_once_and_are_audited(host):
    allowed = [NetworkRule(action="allow", target=name) for name in ("one.test", "shut.test")]
    with host.sandbox(network_policy=NetworkPolicy(egress=allowed)) as sandbox:
        fetch = fetcher(host, sandbox)
        assert fetch("one") == "hello"
        assert "refused by session.network_filter: two.test" in fetch("two")
        assert "refused by network.domains" in fetch("shut")

        changes = [("deny", "ONE.test"), ("allow", "*.test"), ("allow", "one.test")]
        sandbox.patch_egress_rules([NetworkRule(action=a, target=t) for a, t in changes])
        policy = sandbox.get_egress_policy()
        assert policy.default_action == "deny"
        assert [rule.target for rule in policy.egress] == ["ONE.test", "*.test", "shut.test"]
        assert (fetch("two"), "deny ONE.test" in fetch("one")) == ("hello", True)
        sandbox.delete_egress_rules(["one.test", "unlisted.test"])
        assert fetch("one") == "hello"
        sandbox.patch_egress_rules([NetworkRule(action="deny", target="127.0.0.0/8")])
        assert "deny 127.0.0.0/8" in fetch("one")

        latest = host.client.audit(action="network_filter_changed")[0]
        assert latest["network_filter"]["rules"][0]["target"] == "127.0.0.0/8"
        [created] = host.client.audit(action="session_created", session_id=latest["session_id"])
        assert created["network_filter"]["otherwise"] == "deny"


def test_a_change_of_rules_ends_open_tunnels_and_outlasts_a_restart(host):
    connect = f"CONNECT one.test:{host.site.port} HTTP/1.1"
    tunnel = rf"exec 3<>/dev/tcp/127.0.0.127/3128; printf '{connect}\r\n\r\n' >&3; head -n1 <&3"
    with host.sandbox() as sandbox:
        shell = sandbox.commands.create_session()
        assert " 200 " in sandbox.commands.run_in_session(shell, tunnel).logs.stdout[0].text
        sandbox.patch_egress_rules([NetworkRule(action="deny", ports=[host.site.port])])
        drained = sandbox.commands.run_in_session(shell, "cat <&3", timeout=timedelta(seconds=20))
        assert drained.exit_code == 0
        host.restart()
        with closing(SandboxSync.connect(sandbox.id, connection_config=host.config())) as again:
            assert "session.network_filter" in fetcher(host, again)("two")


def test_the_javascript_sdk(host):
    variables = {"OPEN_SANDBOX_DOMAIN": host.url, "OPEN_SANDBOX_API_KEY": host.key}
    finished = subprocess.run(
        ["node", Path(__file__).with_name("opensandbox") / "sdk.mjs", str(host.site.port)],
        env={"PATH": os.environ["PATH"]} | variables,
        capture_output=True,
        text=True,
        timeout=scaled(120),
        check=False,
    )
    assert (finished.returncode, finished.stdout) == (0, "done\n"), finished.stderr
