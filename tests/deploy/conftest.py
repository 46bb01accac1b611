import pytest

from container.conftest import start_container  # noqa: F401

from .helm import Helm


@pytest.fixture(scope="module")
def helm(tmp_path_factory):
    return Helm(tmp_path_factory.mktemp("helm"))
