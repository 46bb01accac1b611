"""Fixtures for tests of tools and approvals. The importing folder supplies `host`, a server."""

from contextlib import closing

import pytest

from .agent import Agent
from .application import Application


@pytest.fixture(scope="session")
def application():
    with closing(Application()) as running:
        yield running


@pytest.fixture(scope="module")
def tenant_key(host, application):
    """The record of a key with every role, in a tenant that has the usual tools."""
    record = host.new_tenant().record
    Agent(host, application, record["key"]).register_usual_tools()
    return record


@pytest.fixture
def agent(host, application, tenant_key):
    """A new user in the module's tenant."""
    return Agent(host, application, tenant_key["key"])


@pytest.fixture
def newcomer(host, application):
    """A user in a tenant of their own, which has no tools."""
    return Agent(host, application, host.new_tenant().key)
