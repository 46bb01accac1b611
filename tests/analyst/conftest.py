from contextlib import closing

import pytest

from harness import Server
from harness.model import Model
from packages.samples import wheel

from .desk import Desk, model_settings


@pytest.fixture(scope="package")
def model():
    with closing(Model()) as endpoint:
        yield endpoint


@pytest.fixture(scope="package")
def server(built_template, model):
    with closing(Server(model_settings(model, sandbox={"pool_size": 1}))) as own:
        (own.home / "wheels").mkdir()
        name, content = wheel("word-split")
        (own.home / "wheels" / name).write_bytes(content)
        (own.home / "fumehood.toml").write_text(
            f'profiles.analyst.packages.pip.wheel_dir = "{own.home}/wheels"'
        )
        yield own.start()


@pytest.fixture
def desk(server, model):
    return Desk(server.new_tenant(), model)
