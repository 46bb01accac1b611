from contextlib import ExitStack, closing

import pytest

pytest.register_assert_rewrite(f"{__package__}.world")

from harness.session import session_maker  # noqa: E402

from .world import World  # noqa: E402


@pytest.fixture(scope="package")
def shared_world(built_template, tmp_path_factory):
    with ExitStack() as stack:
        world = World(tmp_path_factory.mktemp("network"), stack)
        with closing(world.reserved):
            yield world


@pytest.fixture
def world(shared_world):
    """After each test, nothing has connected to either address that no rule may reach."""
    shared_world.forget()
    yield shared_world
    assert shared_world.canary.connections == shared_world.front.connections == 0


@pytest.fixture
def create(world):
    with session_maker(world.client, "web") as maker:
        yield maker
