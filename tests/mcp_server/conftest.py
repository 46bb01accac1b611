"""One server for every test. `fumehood mcp` shares its data folder, and its tenant `default`."""

import secrets
from contextlib import closing

import pytest

from harness import Server
from models.shop import Shop

from .clients import MODES, over_http, over_stdio

SETTINGS = {
    "profiles": {
        "asking": {"extends": "agent", "approvals": {"runs": "always"}},
        "brief": {"extends": "agent", "sessions": {"idle_timeout_seconds": 1}},
        "installing": {"packages": {"mode": "approval", "pip": {"index": "http://127.0.0.1:1/"}}},
    },
    "sandbox": {"pool_size": 0},
    "public_url": "https://fumehood.test",
}


@pytest.fixture(scope="package")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="package")
def server(built_template):
    with closing(Server(SETTINGS, {"NO_PROXY": "127.0.0.1"})) as shared:
        yield shared.start()


@pytest.fixture(scope="package")
def served_tools(server):
    with closing(Shop()) as shop:
        yield shop.register(server.client)


@pytest.fixture
def tools(served_tools):
    served_tools.calls.clear()
    return served_tools


@pytest.fixture(params=[(way, mode) for way in ("stdio", "http") for mode in MODES], ids="-".join)
def connect(request, server):
    """`connect(**options)`, over each transport and in each kind of protocol."""
    transport, mode = request.param

    def open_client(**options):
        if transport == "stdio":
            return over_stdio(server, mode=mode, **options)
        query = {"conversation": secrets.token_hex(6)}
        return over_http(server, server.key, query, mode=mode, **options)

    return open_client
