"""Servers with settings of their own."""

import pytest

from harness.environment import NO_POOL


@pytest.fixture
def serve(start_server):
    """`serve(queue={"user": 1})` starts a server with those settings and no pool."""
    return lambda **settings: start_server(NO_POOL | settings)
