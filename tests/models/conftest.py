"""One server with a profile for each case, and a tenant of it for each test."""

from contextlib import closing

import pytest

from harness import Server
from harness.environment import ANY_TOOL_ORIGIN, NO_POOL

from .calls import Model
from .shop import Shop

PROFILES = {
    "brief": {"sessions": {"idle_timeout_seconds": 1}},
    "asking": {"approvals": {"runs": "always"}},
    "guarded": {"approvals": {"runs": "with_tools"}},
    "connected": {
        "network": {"domains": {"extend": "api.example.test"}},
        "packages": {
            "mode": "allow_list",
            "pip": {"allowed": {"replace": "alpha,beta"}, "index": "http://127.0.0.1:1/wheels"},
        },
    },
    "small": {
        "limits": {"timeout_seconds": 7, "max_timeout_seconds": 11, "memory_mib": 300},
        "tools": {"allowed": "find_*", "max_calls": 12},
    },
}


@pytest.fixture(scope="package")
def server(built_template):
    with closing(
        Server(NO_POOL | ANY_TOOL_ORIGIN | {"profiles": PROFILES}, {"NO_PROXY": "127.0.0.1"})
    ) as shared:
        yield shared.start()


@pytest.fixture
def tenant(server):
    client = server.new_tenant()
    yield client
    for session in client.every("/v1/sessions"):
        client.delete(f"/v1/sessions/{session['id']}")


@pytest.fixture
def model(tenant):
    return Model(tenant, conversation="chat")


@pytest.fixture
def tools(tenant):
    with closing(Shop()) as shop:
        yield shop.register(tenant)
