"""Sessions on the shared server, and servers with settings of their own."""

import pytest

from harness.environment import NO_POOL
from harness.session import session_maker


@pytest.fixture
def create(tenant):
    with session_maker(tenant, "agent") as maker:
        yield maker


@pytest.fixture
def session(create):
    return create()


@pytest.fixture
def serve(start_server):
    """`serve(sessions={"user": 1})` starts a server with those settings and no pool."""
    return lambda **settings: start_server(NO_POOL | settings)
