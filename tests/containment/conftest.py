"""Every test here runs once for each identity and language."""

import os
import secrets
from contextlib import closing
from dataclasses import dataclass

import pytest

from harness import Server, cgroups
from harness.environment import NO_POOL, limits
from harness.identity import UNPRIVILEGED_UID, Identity, current_user

from .places import Host, Sandbox
from .probes import LANGUAGES


@dataclass(frozen=True)
class Account:
    identity: Identity
    has_cgroups: bool

    def server(self, settings=None, env=None):
        # A user whom the suite creates has no cgroup anyway, and Fumehood must find that out.
        if not self.has_cgroups and not self.identity.switches_user:
            env = {"FUMEHOOD_SANDBOX__CGROUPS": "false"} | (env or {})
        return closing(Server(settings, env, self.identity))


@pytest.fixture(scope="package", params=["root", "unprivileged", "delegated"])
def account(request, built_template):
    """Root, an ordinary user with no cgroup, and an ordinary user who was given one."""
    is_root = os.geteuid() == 0
    uid = UNPRIVILEGED_UID if is_root else os.geteuid()
    if request.param == "unprivileged":
        return Account(Identity(uid), has_cgroups=False)
    if request.param == "root":
        if not is_root:
            pytest.skip("the root cases need the suite to run as root")
        return Account(current_user(), has_cgroups=cgroups.can_create())
    if not cgroups.can_create():
        pytest.skip("the suite's own cgroup has no controllers to delegate")
    return Account(Identity(uid, fresh_cgroup=True), has_cgroups=True)


@pytest.fixture(scope="package", params=LANGUAGES, ids=lambda language: language.name)
def language(request):
    return request.param


@pytest.fixture(scope="package")
def account_server(account):
    with (
        account.server(env={"HOST_CANARY": secrets.token_hex(16)}) as server,
        open(server.home / "left-open", "w") as left_open,
    ):
        # As a careless parent would: the server inherits a descriptor that it knows nothing of.
        yield server.start(pass_fds=[left_open.fileno()])


@pytest.fixture
def sandbox(account_server, language):
    return Sandbox(account_server, language)


@pytest.fixture
def host(account_server, language):
    return Host(account_server, language)


@pytest.fixture(scope="package")
def tight_server(account):
    tight = limits(
        memory_mib=64,
        processes=16,
        open_files=64,
        disk_mib=96,
        output_kib=16,
        artifact_count=5,
        artifact_mib=1,
        artifact_total_mib=2,
    )
    with account.server(tight | NO_POOL) as server:
        yield server.start()


@pytest.fixture
def tight(tight_server, language):
    """Sandboxes with limits that a small probe can pass."""
    return Sandbox(tight_server, language)


@pytest.fixture
def host_file(account_server):
    """A file that every user of the host may read and write."""
    path = account_server.home / f"canary-{secrets.token_hex(4)}.txt"
    path.write_text(secrets.token_hex(16))
    path.chmod(0o666)
    return path
