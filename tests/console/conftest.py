"""One browser and one server. Each test is a new user, in a tab that remembers nothing."""

import os
import shutil
from contextlib import closing

import pytest
from playwright.sync_api import expect, sync_playwright

from harness import scaled
from harness.agent import configured_server
from harness.agent_fixtures import agent, application, tenant_key  # noqa: F401
from harness.model import Model

from .browsing import Tab

# The same names are in scripts/test.
BROWSERS = ["chromium", "chromium-browser", "google-chrome"]
SETTINGS = """
uploads.blocked_extensions = ["exe"]

[profiles.always]
extends = "agent"
approvals.runs = "always"

[profiles.each]
extends = "always"
approvals.each_call = true
"""


@pytest.fixture(scope="package")
def browser():
    names = [os.environ.get("FUMEHOOD_TEST_CHROMIUM", ""), *BROWSERS]
    program = next(filter(None, map(shutil.which, names)), None)
    if not program:
        pytest.fail("Chromium is missing: put it on PATH, or name it in FUMEHOOD_TEST_CHROMIUM")
    expect.set_options(timeout=scaled(30_000))
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic", "--no-proxy-server"]
        # Every other name fails, so that the browser itself calls nobody.
        flags.append(
            "--host-resolver-rules=MAP box.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        )
        with closing(playwright.chromium.launch(executable_path=program, args=flags)) as launched:
            yield launched


@pytest.fixture(scope="package")
def model():
    with closing(Model()) as endpoint:
        yield endpoint


@pytest.fixture(scope="package")
def host(built_template, model):
    settings = {"model_name": "scripted", "model_url": model.url, "sandbox": {"pool_size": 1}}
    with closing(configured_server(SETTINGS, settings=settings)) as server:
        yield server.start()


@pytest.fixture(scope="package")
def shared_tab(browser):
    """A new window, renderer and cache would cost more than most tests do."""
    with closing(Tab(browser, None)) as tab:
        yield tab


@pytest.fixture
def signed_out(shared_tab, host):
    with shared_tab.on(host):
        yield shared_tab


@pytest.fixture
def tab(signed_out, agent):  # noqa: F811
    """Signed in as `agent`'s user, with every role."""
    return signed_out.sign_in(agent.client.key, agent.user)
