"""A container under crun."""

import json
import secrets
import shutil
import subprocess
import tempfile
from pathlib import Path

from harness.environment import scaled
from harness.waiting import wait_until

from . import bundle, image

RUN_KEY = secrets.token_hex(16)
# crun refuses a host with both versions of cgroups. It is to make none, so it is shown none.
WITHOUT_CGROUPS = [
    *("unshare", "--mount", "sh", "-c", 'mount -t tmpfs none /sys/fs/cgroup && exec "$@"', "-"),
    *("crun", "--cgroup-manager=disabled"),
]


class Container:
    """It has a network of its own, so clients run inside it, as its health check does."""

    runtime = WITHOUT_CGROUPS

    def __init__(self, grants):
        self.name, self.user = secrets.token_hex(8), f"{grants.uid}:{grants.gid}"
        # A container with ids of its own must be able to reach its root.
        self.folder = Path(tempfile.mkdtemp(prefix="suite-"))
        self.folder.chmod(0o755)
        self.crun = [*self.runtime, "--root", self.folder / "state"]
        (self.folder / "config.json").write_text(json.dumps(self.configuration(grants)))
        with (self.folder / "log").open("w") as log:
            self.process = subprocess.Popen(
                [*self.crun, "run", "--bundle", self.folder, self.name],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def configuration(self, grants):
        return bundle.configuration(self.folder / "rootfs", grants)

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def execute(self, *command, stdin=b""):
        done = subprocess.run(
            [*self.crun, "exec", "--user", self.user, self.name, *command],
            input=stdin,
            capture_output=True,
            timeout=scaled(120),
        )
        done.text, done.errors = (
            data.decode(errors="replace") for data in (done.stdout, done.stderr)
        )
        return done

    def wait_until_passes(self, check=image.HEALTH_CHECK):
        def passes():
            assert self.process.poll() is None, self.log
            return self.execute(*check).returncode == 0

        wait_until(passes, "the health check passes", 120)
        return self

    def request(self, path, *options, stdin=b"", host="127.0.0.1", key=RUN_KEY):
        header, url = f"Authorization: Bearer {key}", f"http://{host}:7878{path}"
        done = self.execute("curl", "-sS", "-H", header, *options, url, stdin=stdin)
        assert done.returncode == 0, done.errors
        return done.stdout

    def call(self, path, body=None, **how):
        sending = [] if body is None else ["--data-binary", json.dumps(body)]
        return json.loads(self.request(path, *sending, **how))

    def upload(self, file):
        part = f"file=@-;filename={file.name}"
        return json.loads(self.request("/v1/files", "--form", part, stdin=file.read_bytes()))

    def download(self, file):
        return self.request(f"/v1/files/{file['id']}/content", "--fail")

    def stop(self, signal="TERM"):
        subprocess.run([*self.crun, "kill", self.name, signal], capture_output=True)
        try:
            return self.process.wait(scaled(60))
        finally:
            subprocess.run([*self.crun, "delete", "--force", self.name], capture_output=True)

    def close(self):
        self.stop("KILL")
        shutil.rmtree(self.folder)
