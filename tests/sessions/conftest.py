"""Sessions on the shared server, and servers with settings of their own."""

import pytest

from harness.environment import NO_POOL
from harness.session import Session


@pytest.fixture
def tenant(server):
    """A client with every role, in a tenant that holds nothing yet."""
    return server.new_tenant()


@pytest.fixture
def create(tenant):
    """`create(**fields)` makes a session that is deleted after the test."""
    made = []

    def create_session(**fields):
        made.append(Session(tenant, **{"profile": "agent"} | fields))
        return made[-1]

    yield create_session
    for session in made:
        session.request("DELETE")


@pytest.fixture
def session(create):
    return create()


@pytest.fixture
def serve(start_server):
    """`serve(sessions={"user": 1})` starts a server with those settings and no pool."""
    return lambda **settings: start_server(NO_POOL | settings)
