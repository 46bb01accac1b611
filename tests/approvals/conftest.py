"""One server, with a profile for each way of asking."""

from contextlib import closing

import pytest

from harness.agent import configured_server
from harness.agent_fixtures import agent, application, newcomer, tenant_key  # noqa: F401

SETTINGS = """
[concurrency]
user = 1

[profiles.always]
extends = "agent"
approvals.runs = "always"

[profiles.with-tools.approvals]
runs = "with_tools"

[profiles.twice.approvals]
runs = "with_tools"
each_call = true

[profiles.trusting.approvals]
automatic_risks = ["sensitive"]
automatic_tools = ["delete", "wipe"]

[profiles.brief.approvals]
expire_seconds = 0.2

[profiles.brief-run]
extends = "brief"
approvals.runs = "always"

[profiles.connected]
extends = "always"
network.domains.extend = ["data.test"]

[profiles.mounted]
extends = "always"
mounts.reference.source = "{folder}"
"""


@pytest.fixture(scope="package")
def host(built_template, tmp_path_factory):
    toml = SETTINGS.format(folder=tmp_path_factory.mktemp("reference"))
    with closing(configured_server(toml)) as server:
        yield server.start()
