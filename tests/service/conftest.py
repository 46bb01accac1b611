"""A tenant of the shared server for each test, and servers with settings of their own."""

import pytest

from harness.environment import NO_POOL


@pytest.fixture
def tenant(server):
    """A client with every role, in a tenant that holds nothing yet."""
    return server.new_tenant()


@pytest.fixture
def serve(start_server):
    """`serve(queue={"user": 1})` starts a server with those settings and no pool."""
    return lambda **settings: start_server(NO_POOL | settings)
