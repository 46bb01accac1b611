"""What the tests of E2B's protocol share. The JavaScript tests are beside it."""

import os
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest
from e2b_code_interpreter import Sandbox

from harness import scaled


def client_variables(server, key):
    """All that a user changes. It points every client at the server before its first call."""
    variables = {"NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}
    for vendor in ("E2B", "NOVITA"):
        variables |= {f"{vendor}_API_URL": server.url, f"{vendor}_SANDBOX_URL": server.url}
        variables |= {f"{vendor}_API_KEY": key, f"{vendor}_DEBUG": "false"}
    return variables


@pytest.fixture(scope="module", autouse=True)
def tenant(server):
    """The native client of the key that the module's E2B clients use."""
    client = server.new_tenant()
    with pytest.MonkeyPatch.context() as patch:
        for name, value in client_variables(server, client.key).items():
            patch.setenv(name, value)
        yield client


@pytest.fixture(scope="module")
def sandbox(tenant):
    with Sandbox.create(envs={"FROM_SANDBOX": "given"}) as shared:
        yield shared


@pytest.fixture
def create(tenant):
    """As `Sandbox.create`, and kills the sandbox after the test."""
    with ExitStack() as stack:
        yield lambda *args, **options: stack.enter_context(Sandbox.create(*args, **options))


def run_javascript(name):
    finished = subprocess.run(
        ["node", "--test-reporter=tap", Path(__file__).with_name(name)],
        env=os.environ,
        capture_output=True,
        text=True,
        timeout=scaled(120),
    )
    assert finished.returncode == 0, finished.stdout + finished.stderr
    assert "\nok 1 " in finished.stdout


def access(sandbox):
    """The headers of a raw request to a sandbox."""
    return {"E2b-Sandbox-Id": sandbox.sandbox_id, "X-Access-Token": sandbox._envd_access_token}
