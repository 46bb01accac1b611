from contextlib import closing

import pytest

from harness import Server

from .mirrors import Mirror
from .workshop import Workshop


@pytest.fixture(scope="package")
def workshop(built_template):
    with closing(Workshop()) as shared:
        yield shared.borrow_default()


@pytest.fixture(scope="package")
def mirror(workshop):
    with closing(Mirror(workshop.home / "mirror")) as shared:
        yield shared


@pytest.fixture(scope="package")
def server(workshop):
    """It starts before any template that it runs is built."""
    settings = {
        "cache_dir": workshop.cache,
        "sandbox": {"pool_size": 1},
        "profiles": {"narrow": {"templates": "default,chosen"}},
    }
    with closing(Server(settings)) as shared:
        yield shared.start()
