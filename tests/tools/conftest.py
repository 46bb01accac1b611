"""One server, with a profile for each bound on calls."""

from contextlib import closing

import pytest

from harness.agent import configured_server
from harness.agent_fixtures import agent, application, newcomer, tenant_key  # noqa: F401

SETTINGS = """
[profiles.tight.tools]
max_calls = 3
max_argument_kib = 1
max_result_kib = 2

[profiles.hasty.tools]
timeout_seconds = 0.2

[profiles.narrow.tools]
allowed = ["look*"]
"""


@pytest.fixture(scope="package")
def host(built_template):
    with closing(configured_server(SETTINGS, {"NO_PROXY": "127.0.0.1"})) as server:
        yield server.start()
