"""A server for OpenSandbox's clients, with the site, wheels and host folder that it offers."""

import shutil
import tempfile
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import httpx
import pytest
from opensandbox import SandboxManagerSync, SandboxSync
from opensandbox.config import ConnectionConfigSync
from opensandbox.exceptions import SandboxApiException

from harness import Server, scaled
from harness.environment import CACHE_DIR, NO_POOL
from network.sites import Site
from packages.samples import wheel

KEY_HEADER = "OPEN-SANDBOX-API-KEY"
SETTINGS = """
log.level = "debug"

[compat.opensandbox]
profile = "boxes"
images = [
    {{ image = "registry.test:5000/Team/Reports", template = "absent" }},
    {{ image = "registry.test:5000/Team/Reports:1.0", template = "default" }},
]

[profiles.boxes]
extends = "agent"
limits.workspace_mib = 8
mounts.shared = {{ source = "{folder}/shared" }}
packages.pip.wheel_dir = "{folder}/wheels"
packages.pip.allowed.replace = {allowed}

[profiles.boxes.network]
private_ranges.extend = ["127.0.0.1"]
hosts = {{ "one.test" = "127.0.0.1", "two.test" = "127.0.0.1", "shut.test" = "127.0.0.1" }}
rules.sites = {{ domains = ["one.test", "two.test"], ports = [{port}] }}
"""


class Host(Server):
    def __init__(self, folder, site):
        self.folder, self.site = folder, site
        for name in ("wheels", "shared/inner", "cache"):
            (folder / name).mkdir(parents=True)
        for name, content in map(wheel, ["alpha", "beta"]):
            (folder / "wheels" / name).write_bytes(content)
        (folder / "shared/inner/note.txt").write_text("from the host\n")
        for path in [folder, *folder.rglob("*")]:
            path.chmod(0o755)
        # The suite's templates, with a cache of installs that is this server's own.
        for name in ("templates", "tools"):
            if (CACHE_DIR / name).exists():
                (folder / "cache" / name).symlink_to(CACHE_DIR / name)
        self.allow_packages("alpha")
        variables = {"FUMEHOOD_CONFIG": str(folder / "fumehood.toml")}
        super().__init__(NO_POOL | {"cache_dir": folder / "cache"}, variables)

    def allow_packages(self, *names):
        """Takes effect at the next start."""
        text = SETTINGS.format(folder=self.folder, port=self.site.port, allowed=list(names))
        (self.folder / "fumehood.toml").write_text(text)

    def config(self, key=None, **options):
        domain = self.url.removeprefix("http://")
        return ConnectionConfigSync(domain=domain, api_key=key or self.key, **options)

    def manager(self, key=None):
        return SandboxManagerSync.create(self.config(key))

    @contextmanager
    def sandbox(self, image="python:3.11", config=None, **options):
        created = SandboxSync.create(image, connection_config=config or self.config(), **options)
        with closing(created):
            try:
                yield created
            finally:
                self.call("DELETE", f"/v1/sandboxes/{created.id}")

    def call(self, method, path, headers=None, **options):
        headers = {KEY_HEADER: self.key} if headers is None else headers
        options |= {"trust_env": False, "verify": False, "timeout": scaled(60)}
        return httpx.request(method, self.url + path, headers=headers, **options)

    def try_create(self, **fields):
        return self.call("POST", "/v1/sandboxes", json={"image": {"uri": "python"}} | fields)


@contextmanager
def hosting():
    with ExitStack() as stack:
        folder = Path(tempfile.mkdtemp(prefix="suite-opensandbox-"))
        stack.callback(shutil.rmtree, folder)
        site = stack.enter_context(closing(Site()))
        yield stack.enter_context(closing(Host(folder, site))).start()


def output(sandbox, command, **options):
    """The lines of a command that succeeds."""
    execution = sandbox.commands.run(command, **options)
    assert execution.exit_code == 0, execution
    return [message.text for message in execution.logs.stdout]


def complaint(sandbox, command):
    """What a command that fails says."""
    execution = sandbox.commands.run(command)
    assert execution.exit_code, execution
    return "\n".join(message.text for message in execution.logs.stderr)


@contextmanager
def refused(status):
    with pytest.raises(SandboxApiException) as caught:
        yield
    assert caught.value.status_code == status, caught.value


def assert_error(response, status, cause=""):
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/json"
    assert set(response.json()) == {"code", "message"}
    assert cause in response.json()["message"]
