"""Every test here runs for Python under each identity, and for each other language under one."""

import os
import secrets
import shutil
from contextlib import closing
from dataclasses import dataclass

import pytest

from harness import Server, cgroups
from harness.environment import NO_POOL, limits
from harness.identity import UNPRIVILEGED_UID, Identity, current_user

from . import isolation
from .languages import LANGUAGES
from .places import Host, Sandbox


def pytest_collection_modifyitems(config, items):
    with_cgroups = "root" if os.geteuid() == 0 else "delegated"
    usual = with_cgroups if cgroups.can_create() else "unprivileged"

    def applies(item):
        if any(mark.args[0] != isolation.ISOLATION for mark in item.iter_markers("isolation")):
            return False
        chosen = item.callspec.params if hasattr(item, "callspec") else {}
        if (language := chosen.get("language")) not in LANGUAGES:
            return True
        needed = {mark.args[0] for mark in item.iter_markers("needs")}
        # The two languages on Node cover both ways of enforcing limits between them.
        account = "unprivileged" if language.name == "typescript" else usual
        is_chosen = language.name == "python" or chosen["account"] == account
        return is_chosen and needed <= language.features

    config.hook.pytest_deselected(items=[item for item in items if not applies(item)])
    items[:] = filter(applies, items)


@dataclass(frozen=True)
class Account:
    identity: Identity
    has_cgroups: bool

    def server(self, settings=None, env=None):
        # A user whom the suite creates has no cgroup anyway, and Fumehood must find that out.
        if not self.has_cgroups and not self.identity.switches_user:
            env = {"FUMEHOOD_SANDBOX__CGROUPS": "false"} | (env or {})
        return closing(Server(settings, isolation.VARIABLES | (env or {}), self.identity))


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


@pytest.fixture(params=LANGUAGES, ids=lambda language: language.name)
def language(request):
    if request.param.needs_node and not shutil.which("node"):
        pytest.skip("Node is not on PATH")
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
        disk_mib=96,  # More than the memory, so that a full disk could be mistaken for it.
        workspace_mib=96,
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
