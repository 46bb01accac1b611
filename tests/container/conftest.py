import json
import os
import secrets
import shutil
import subprocess
from pathlib import Path

import pytest

from harness.environment import BINARY, CACHE_DIR, scaled
from packages import samples

from . import bundle

# crun refuses a host with both versions of cgroups. It is to make none, so it is shown none.
WITHOUT_CGROUPS = [
    "unshare",
    "--mount",
    "sh",
    "-c",
    'mount -t tmpfs none /sys/fs/cgroup && exec "$@"',
    "-",
]


class Container:
    """It has a network of its own, so clients run inside it, as its health check does."""

    def __init__(self, folder, service):
        self.folder, self.key, self.name = folder, secrets.token_hex(16), secrets.token_hex(8)
        self.crun = [
            *WITHOUT_CGROUPS,
            "crun",
            "--root",
            folder / "state",
            "--cgroup-manager=disabled",
        ]
        node = Path(shutil.which("node")).resolve()
        variables = {
            "PATH": f"/opt/fumehood:{node.parent}:/usr/bin:/bin",
            "FUMEHOOD_RUN_KEY": self.key,
            "FUMEHOOD_SANDBOX__POOL_SIZE": "1",
            "FUMEHOOD_PROFILES__AGENT__PACKAGES__PIP__WHEEL_DIR": "/opt/wheels",
        }
        written = bundle.configuration(service, self._image(node), self._volume, variables)
        (folder / "config.json").write_text(json.dumps(written))
        with (folder / "log").open("w") as log:
            self.process = subprocess.Popen(
                [*self.crun, "run", "--bundle", folder, self.name],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def _image(self, node):
        root = self.folder / "rootfs"
        root.mkdir()
        shared = [
            Path("/usr"),
            Path("/etc/alternatives"),
            Path("/etc/ld.so.cache"),
            Path("/etc/ssl"),
        ]
        for path in filter(Path.exists, map(Path, ["/bin", "/lib", "/lib64"])):
            if path.is_symlink():
                (root / path.name).symlink_to(path.readlink())
            else:
                shared.append(path)
        if not node.is_relative_to("/usr"):
            shared.append(node.parents[1])
        (wheels := root / "opt/wheels").mkdir(parents=True)
        name, content = samples.wheel("tqdm")
        (wheels / name).write_bytes(content)
        cache = bundle.image_variables()["FUMEHOOD_CACHE_DIR"]
        return [
            *(bundle.bind(path, path) for path in shared if path.exists()),
            bundle.bind(BINARY, "/opt/fumehood/fumehood"),
            *(bundle.bind(CACHE_DIR / part, f"{cache}/{part}") for part in ("templates", "tools")),
        ]

    def _volume(self, name, uid, gid):
        (folder := self.folder / name).mkdir()
        os.chown(folder, uid, gid)
        return folder

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def execute(self, *command):
        return subprocess.run(
            [*self.crun, "exec", self.name, *command],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=scaled(120),
        )

    def is_healthy(self):
        assert self.process.poll() is None, self.log
        return self.execute(*bundle.health_check()).returncode == 0

    def call(self, path, body=None, host="127.0.0.1"):
        sending = [] if body is None else ["--data-binary", json.dumps(body)]
        header = f"Authorization: Bearer {self.key}"
        done = self.execute("curl", "-sS", "-H", header, *sending, f"http://{host}:7878{path}")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def stop(self):
        subprocess.run([*self.crun, "kill", self.name, "TERM"], capture_output=True)
        try:
            return self.process.wait(scaled(60))
        finally:
            subprocess.run([*self.crun, "delete", "--force", self.name], capture_output=True)


@pytest.fixture(scope="module")
def start_container(built_template, tmp_path_factory):
    if os.geteuid() != 0 or not shutil.which("crun"):
        pytest.skip("starting a container as an engine does needs root, and crun")
    if os.environ.get("FUMEHOOD_PYTHON") != bundle.image_variables()["FUMEHOOD_PYTHON"]:
        pytest.skip("the template must be built for the image's Python: set FUMEHOOD_PYTHON")
    started = []

    def start(service=bundle.SERVICE):
        started.append(Container(tmp_path_factory.mktemp("container"), service))
        return started[-1]

    yield start
    for container in started:
        container.stop()
