"""One server for the package's tests, and clients that each act for a new user."""

import secrets
from contextlib import closing

import pytest

from fumehood import Fumehood
from harness import Server
from harness.environment import BINARY, CHECKOUT, NO_POOL
from harness.installation import Installation

from .relay import Relay

SETTINGS = """
[profiles.careful]
extends = "agent"
approvals.runs = "always"
"""


@pytest.fixture(scope="package")
def sdk_server(built_template, tmp_path_factory):
    config = tmp_path_factory.mktemp("sdk") / "fumehood.toml"
    config.write_text(SETTINGS)
    with closing(Server(NO_POOL, {"FUMEHOOD_CONFIG": str(config)})) as server:
        yield server.start()


@pytest.fixture
def hood(sdk_server):
    with Fumehood(sdk_server.url, sdk_server.key, user=secrets.token_hex(6)) as client:
        yield client


@pytest.fixture
def connection(sdk_server):
    """The arguments for a client of either kind."""
    return {"url": sdk_server.url, "api_key": sdk_server.key, "user": secrets.token_hex(6)}


@pytest.fixture
def relay(sdk_server):
    with closing(Relay(sdk_server.url)) as between:
        yield between


@pytest.fixture
def relayed(connection, relay):
    """A client whose connections the test can cut."""
    with Fumehood(**connection | {"url": relay.url}) as client:
        yield client


@pytest.fixture
def machine(built_template):
    """Where programs that use `Fumehood.local()` run. Their temporary files go in its `tmp`."""
    with closing(Installation(NO_POOL)) as place:
        (place.home / "tmp").mkdir()
        place.env |= {
            "FUMEHOOD_BINARY": str(BINARY),
            "PYTHONPATH": str(CHECKOUT / "sdk/python"),
            "TMPDIR": str(place.home / "tmp"),
        }
        yield place
