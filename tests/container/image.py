"""What the Dockerfile's image holds and runs. The host's /usr stands in for the image's."""

import json
import re
import shlex
import shutil
from pathlib import Path

from harness.environment import BINARY, CACHE_DIR, CHECKOUT
from packages import samples

DOCKERFILE = (CHECKOUT / "Dockerfile").read_text().replace("\\\n", "")
WHEELS = "/opt/wheels"
# They fit the server to the tests, and grant nothing.
TEST_SETTINGS = {
    "FUMEHOOD_SANDBOX__POOL_SIZE": "1",
    "FUMEHOOD_PROFILES__AGENT__PACKAGES__PIP__WHEEL_DIR": WHEELS,
}


def instruction(name):
    return re.findall(rf"^{name} (.*)$", DOCKERFILE, re.MULTILINE)[-1]


VARIABLES = dict(word.split("=", 1) for word in shlex.split(instruction("ENV")))
COMMAND = json.loads(instruction("ENTRYPOINT")) + json.loads(instruction("CMD"))
HEALTH_CHECK = json.loads(instruction("HEALTHCHECK").partition(" CMD ")[2])


def node():
    return Path(shutil.which("node")).resolve()


def environment():
    return {"PATH": f"/opt/fumehood:{node().parent}:/usr/bin:/bin"} | VARIABLES | TEST_SETTINGS


def lay_out(root):
    """Fills an empty root, and returns what to mount in it: the host's path for each target."""
    shared = [Path("/usr"), Path("/etc/alternatives"), Path("/etc/ld.so.cache"), Path("/etc/ssl")]
    for path in filter(Path.exists, map(Path, ["/bin", "/lib", "/lib64"])):
        if path.is_symlink():
            (root / path.name).symlink_to(path.readlink())
        else:
            shared.append(path)
    if not node().is_relative_to("/usr"):
        shared.append(node().parents[1])
    (wheels := root / WHEELS.lstrip("/")).mkdir(parents=True)
    name, content = samples.wheel("tqdm")
    (wheels / name).write_bytes(content)
    cache = VARIABLES["FUMEHOOD_CACHE_DIR"]
    return (
        {str(path): path for path in shared if path.exists()}
        | {"/opt/fumehood/fumehood": BINARY}
        | {f"{cache}/{part}": CACHE_DIR / part for part in ("templates", "tools")}
    )
