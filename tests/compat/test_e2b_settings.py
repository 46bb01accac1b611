"""E2B's clients against a server with settings of its own."""

from contextlib import closing

import httpx
import pytest
from e2b import CommandExitException, SandboxException
from e2b_code_interpreter import Sandbox

from harness import Server
from harness.data_folder import files_holding
from harness.environment import NO_POOL
from network.sites import Site

from .e2b import access, client_variables, create, tenant  # noqa: F401

# ruff: noqa: F811

SETTINGS = """
log.level = "debug"

[compat.e2b]
profile = "moved"
templates = {{ rki5dems9wqfm4r03t7g = "default" }}

[profiles.moved]
extends = "agent"
limits = {{ timeout_seconds = 5, memory_mib = 300 }}

[profiles.moved.network]
private_ranges.extend = ["127.0.0.1"]
hosts = {{ "a.test" = "127.0.0.1", "b.test" = "127.0.0.1", "unlisted.test" = "127.0.0.1" }}
rules.sites = {{ domains = ["a.test", "b.test"], ports = [{port}] }}
"""

FETCH = """
import urllib.request
def is_open(name):
    try:
        return bool(urllib.request.urlopen(f"http://{{name}}.test:{port}/"))
    except OSError:
        return False
[name for name in ("a", "b", "unlisted") if is_open(name)]
"""


@pytest.fixture(scope="module")
def site():
    with closing(Site()) as listening:
        yield listening


@pytest.fixture(scope="module")
def server(built_template, site):
    with closing(Server(NO_POOL)) as own:
        settings = own.home / "fumehood.toml"
        settings.write_text(SETTINGS.format(port=site.port))
        own.env["FUMEHOOD_CONFIG"] = str(settings)
        yield own.start()


def test_the_settings_choose_the_profile_and_name_templates(create):
    for template in ("rki5dems9wqfm4r03t7g", "default"):
        info = create(template).get_info()
        assert (info.template_id, info.memory_mb) == (template, 300)
    with pytest.raises(SandboxException, match="template"):
        create("unknown")


def test_a_sandbox_narrows_the_network_and_never_widens_it(create, site):
    made = create(network={"allow_out": ["a.test", "unlisted.test"], "deny_out": ["0.0.0.0/0"]})
    assert made.get_info().network["deny_out"] == ["0.0.0.0/0"]
    assert made.run_code(FETCH.format(port=site.port)).text == "['a']"
    made.update_network({})
    assert made.run_code(FETCH.format(port=site.port)).text == "['a', 'b']"
    closed = create(allow_internet_access=False)
    closed.commands.run("test -z $HTTP_PROXY")
    with pytest.raises(CommandExitException):
        made.commands.run("test -z $HTTP_PROXY")


def test_the_id_and_token_outlast_a_restart_and_are_recorded_nowhere(server, tenant, monkeypatch):
    made = Sandbox.create()
    key = tenant.key.replace("fh_", "e2b_")
    made.run_code(f": {key}", language="bash")
    made.commands.run("echo text >file")
    assert httpx.get(made.download_url("file")).text == "text\n"
    with pytest.raises(SandboxException):
        made.create_snapshot()
    server.restart()
    for name, value in client_variables(server, tenant.key).items():
        monkeypatch.setenv(name, value)
    again = Sandbox.connect(made.sandbox_id)
    assert (again.files.read("file"), again._envd_access_token) == (
        "text\n",
        made._envd_access_token,
    )

    audit = tenant.audit()
    assert {"session_created", "run", "command", "workspace_read"} <= {e["action"] for e in audit}
    assert "/sandboxes/{id}/connect" in server.log
    seen = (
        f"{server.log} {audit} {tenant.every('/v1/sessions')} {server.client.get('/metrics').text}"
    )
    for secret in (made.sandbox_id, made._envd_access_token, key):
        assert secret[-28:] not in seen
        assert files_holding(server.data_dir, secret[-28:]) == []


def test_changing_a_key_in_the_settings_ends_the_tokens(server):
    made = Sandbox.create(api_url=server.url, sandbox_url=server.url)
    made.files.write("file", "text")

    def read():
        return httpx.get(f"{server.url}/files", params={"path": "file"}, headers=access(made))

    assert read().text == "text"
    server.env["FUMEHOOD_RUN_KEY"] = "another-key-than-before"
    server.restart()
    assert read().is_error
