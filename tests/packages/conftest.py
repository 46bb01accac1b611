"""One server with a profile for each way to install, and the sources that they use."""

import base64
import shutil
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from harness import Server, assert_problem
from harness.environment import CACHE_DIR, NO_POOL
from harness.session import session_maker

from . import samples
from .mirror import Mirror

PASSWORD, TOKEN = "mirror-password", "mirror-token"
LOGINS = (f"Basic {base64.b64encode(f'me:{PASSWORD}'.encode()).decode()}", f"Bearer {TOKEN}")

SCANNER = """
import json, pathlib, sys
with open(__file__ + ".log", "a") as log:
    print(json.dumps(json.load(sys.stdin)), file=log)
for path in pathlib.Path(sys.argv[1]).rglob("*.py"):
    if "SUSPECT" in path.read_text():
        sys.exit(f"{path.name} looks wrong")
"""

PROFILES = """
[profiles.listed.packages]
mode = "allow_list"
pip.wheel_dir = "{place}/wheels"
pip.allowed.replace = ["alpha", "beta", "gamma-ray", "needs-*", "built", "opencv-python-headless"]
pip.blocked.extend = ["banned"]
npm.registry = "http://:{token}@{mirror}/npm/"
npm.allowed.replace = ["left", "right", "@team/*", "scripted", "outsider", "absent"]

[profiles.pinned]
extends = "listed"
packages.mode = "pinned"
packages.pip.allowed.replace = ["alpha==1.0", "beta==1.0", "needs-banned==1.0"]
packages.pip.blocked.replace = []
packages.npm.allowed.replace = ["left@1.0.0", "right@1.0.0"]

[profiles.folder.packages]
mode = "mirror"
pip.wheel_dir = "{place}/wheels"

[profiles.small]
extends = "folder"
packages.max_mib = 1

[profiles.scanned]
extends = "folder"
packages.scanner = ["{python}", "-I", "{place}/scanner.py"]

[profiles.broken-scanner]
extends = "folder"
packages.scanner = ["{place}/missing"]

[profiles.asking]
extends = "folder"
packages.mode = "approval"
packages.pip.allowed.replace = ["gamma-ray"]

[profiles.mirror.packages]
mode = "mirror"
pip.index = "http://me:{password}@{mirror}/simple/"
npm.registry = "http://:{token}@{mirror}/npm/"

[profiles.building]
extends = "mirror"
packages.pip.allow_builds = true
packages.npm.allow_scripts = true
packages.download_hosts.extend = ["{downloads}"]

[profiles.hasty]
extends = "mirror"
packages.timeout_seconds = 0.5
"""


@pytest.fixture(scope="package")
def canary():
    """A server that no install should reach."""
    with closing(Mirror()) as server:
        yield server


@pytest.fixture(scope="package")
def downloads():
    """Where a mirror may keep its files. It takes only requests that carry no login."""
    with closing(Mirror()) as server:
        yield server


@pytest.fixture(scope="package")
def mirror(canary):
    with closing(Mirror(LOGINS)) as server:
        script = samples.LOOK_AROUND.replace("MIRROR", server.url).replace("CANARY", canary.url)
        for package in [*samples.WHEELS, samples.source_package("curious", script)]:
            server.add_python(*package)
        for package in samples.NPM_PACKAGES:
            server.add_npm(*package)
        yield server


@pytest.fixture(scope="package")
def place(mirror, downloads, built_template):
    """Holds the settings, the wheels and the scanner."""
    folder = Path(tempfile.mkdtemp(prefix="suite-packages-"))
    (folder / "wheels").mkdir()
    for name, content in samples.WHEELS:
        (folder / "wheels" / name).write_bytes(content)
    (folder / "scanner.py").write_text(SCANNER)
    values = {"mirror": mirror.host, "password": PASSWORD, "token": TOKEN, "python": sys.executable}
    (folder / "fumehood.toml").write_text(
        PROFILES.format(place=folder, downloads=downloads.host, **values)
    )
    for path in [folder, *folder.rglob("*")]:
        path.chmod(0o755)
    yield folder
    shutil.rmtree(folder)


def own_server(place, settings=None, env=None):
    """It shares the suite's templates, but caches its installs in `server.package_cache`."""
    cache = Path(tempfile.mkdtemp(dir=place))
    for name in ("templates", "tools"):
        if (CACHE_DIR / name).exists():
            (cache / name).symlink_to(CACHE_DIR / name)
    variables = {"FUMEHOOD_CONFIG": str(place / "fumehood.toml")} | (env or {})
    server = Server(NO_POOL | {"cache_dir": cache} | (settings or {}), variables)
    server.package_cache = cache / "packages"
    return closing(server)


@pytest.fixture(scope="package")
def server(place):
    with own_server(place) as shared:
        yield shared.start()


@pytest.fixture
def create(tenant):
    with session_maker(tenant, "agent") as maker:
        yield maker


def versions(packages):
    return {package["name"]: package["version"] for package in packages}


def install(session, **request):
    """All that the session has afterwards, by name."""
    return versions(session.post("/packages", **request)["items"])


def refused(session, cause, **request):
    assert_problem(session.try_post("/packages", **request), 403, cause, "package_refused")


def failed(session, cause, **request):
    assert_problem(session.try_post("/packages", **request), 422, cause, "install_failed")


def python(session, code):
    """Runs in a new process, which is quicker than a context's first run."""
    return session.shell(f"python - <<'EOF'\n{code}\nEOF").strip()
