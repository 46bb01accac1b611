"""Installs on top of a named template."""

from contextlib import closing

from harness import Server
from harness.environment import NO_POOL
from harness.session import Session
from templates.workshop import Workshop

from . import samples
from .conftest import install
from .mirror import Mirror


def test_a_templates_own_packages_stay_beside_the_new_ones(place):
    with closing(Mirror()) as source, closing(Workshop()) as workshop:
        for package in samples.NPM_PACKAGES:
            source.add_npm(*package)
        npm = {"packages": ["left"], "mirror": f"{source.url}/npm/"}
        workshop.borrow_default().build("own", npm=npm)
        variables = {"FUMEHOOD_CONFIG": str(place / "fumehood.toml")}
        with closing(Server(NO_POOL | {"cache_dir": workshop.cache}, variables)) as server:
            session = Session(server.start().client, profile="mirror", template="own")
            assert session.shell("left") == "left ran 2.0.0\n"
            installed = install(session, pip=["beta"], npm=["left", "@team/modern"])
            assert installed == {"beta": "2.0", "@team/modern": "1.0.0"}
            assert session.shell("left; pip install 'beta>1'; beta; npm ls").splitlines() == [
                "left ran 2.0.0",
                "Requirement already satisfied: beta>1",
                "beta ran",
                "@team/modern@1.0.0",
                "left@1.0.0",
                "right@2.0.0",
            ]
