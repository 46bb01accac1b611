"""Two replicas that a module shares, and clusters with settings of their own."""

from contextlib import ExitStack, closing

import pytest

from .replicas import Cluster


@pytest.fixture(scope="module")
def cluster(built_template):
    settings = {"sessions": {"user": 3}, "storage": {"user_mib": 1}}
    with closing(Cluster(2, replica={"lease_seconds": 20}, **settings)) as replicas:
        yield replicas


@pytest.fixture
def start_cluster(built_template):
    with ExitStack() as stack:
        yield lambda *args, **settings: stack.enter_context(closing(Cluster(*args, **settings)))
