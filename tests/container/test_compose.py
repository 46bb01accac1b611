"""The server under crun, with exactly the privileges that the Compose file gives."""

import re

import pytest

from harness.environment import CHECKOUT

from . import compose
from .checks import ServerChecks
from .runtime import RUN_KEY


@pytest.fixture(scope="module")
def start_service(start_container, tmp_path_factory):
    def start(service):
        volumes = tmp_path_factory.mktemp("volumes")
        return start_container(compose.grants(service, volumes, {"FUMEHOOD_RUN_KEY": RUN_KEY}))

    return start


@pytest.fixture(scope="module")
def container(start_service):
    return start_service(compose.SERVICE).wait_until_passes()


class TestService(ServerChecks):
    def test_it_listens_on_every_address(self, container):
        assert container.call("/v1/runs", {"code": "1"}, host="127.0.0.2")["value"] == 1

    def test_it_stops_cleanly(self, container):
        assert container.stop() == 0


def test_with_a_masked_proc_it_refuses_to_start(start_service):
    options = [option for option in compose.SERVICE["security_opt"] if "systempaths" not in option]
    masked = start_service(compose.SERVICE | {"security_opt": options})
    assert masked.process.wait(120) == 2
    assert "fumehood doctor" in masked.log


def test_the_profile_allows_what_sandboxes_may_call_and_no_known_danger():
    source = (CHECKOUT / "crates/jail/src/seccomp/syscalls.rs").read_text()
    # The container does not offer gVisor.
    source = re.sub(r"const RUNSC:.*?;", "", source, count=1, flags=re.DOTALL)
    assert set(re.findall(r"SYS_(\w+)", source)) <= compose.ALLOWED_CALLS
    assert not compose.ALLOWED_CALLS & compose.DANGEROUS_CALLS
