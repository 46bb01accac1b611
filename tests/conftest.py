"""Fixtures that start the real binary. Each has a data folder of its own."""

import subprocess
from contextlib import ExitStack, closing

import pytest
from hypothesis import settings as hypothesis_settings

pytest.register_assert_rewrite("harness")

from harness import Cli, Server  # noqa: E402
from harness.environment import ANY_TOOL_ORIGIN, BINARY  # noqa: E402
from harness.model import Model  # noqa: E402

hypothesis_settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=30
)
hypothesis_settings.load_profile("seeded")


@pytest.fixture(scope="session")
def built_template():
    """Builds the default template if it is missing, so that no other fixture waits for that."""
    if not BINARY.exists():
        pytest.fail(f"{BINARY} is missing: run `cargo build`, or set FUMEHOOD_TEST_BINARY")
    with closing(Cli()) as cli:
        build = cli.spawn(BINARY, "template", "build", stderr=subprocess.PIPE, text=True)
        _, errors = build.communicate()
        assert build.returncode == 0, errors


@pytest.fixture(scope="session")
def server(built_template):
    """A server with the default limits, shared by every test. Its model refuses everything."""
    with (
        closing(Model()) as model,
        closing(Server({"model_name": "m", "model_url": model.url} | ANY_TOOL_ORIGIN)) as shared,
    ):
        yield shared.start()


@pytest.fixture
def tenant(server):
    """A client with every role, in a tenant that holds nothing yet."""
    return server.new_tenant()


@pytest.fixture
def start_server(built_template):
    """`start_server(settings=None, env=None)`; settings nest as they do in fumehood.toml."""
    with ExitStack() as stack:
        yield lambda *args, **options: stack.enter_context(
            closing(Server(*args, **options))
        ).start()


@pytest.fixture
def cli(built_template):
    with closing(Cli()) as commands:
        yield commands


def pytest_collection_modifyitems(items):
    """Files with a long test go first, so that no process is left to finish alone."""
    long_files = {item.path for item in items if item.get_closest_marker("long")}
    items.sort(key=lambda item: item.path not in long_files)
