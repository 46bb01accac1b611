"""One user's Fumehood: a home folder, a data folder, settings, and the processes started there."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from subprocess import PIPE

from . import cgroups
from .environment import (
    BINARY,
    CACHE_DIR,
    IS_SHARED,
    inherited_variables,
    scaled,
    settings_as_variables,
)
from .identity import current_user
from .shared_storage import BY_DATA_DIR, SharedStorage

LAUNCHER = Path(__file__).with_name("launcher.py")


def template_pythons():
    """The interpreters that the cached templates were built from."""
    return sorted({link.resolve() for link in CACHE_DIR.glob("templates/*/venv/bin/python")})


class Installation:
    def __init__(self, settings=None, env=None, identity=None, disk_mib=None, disk_image=None):
        """With `disk_mib`, each process gets a tmpfs of its own as its data folder.

        With `disk_image`, it mounts that file system there instead.
        """
        self.disk_mib, self.disk_image = disk_mib, disk_image
        self.identity = identity or current_user()
        self.home = Path(tempfile.mkdtemp(prefix="suite-")).resolve()
        self.home.chmod(0o755)
        os.chown(self.home, self.identity.uid, -1)
        self.data_dir = self.home / "data"
        self.env = inherited_variables()
        if self.identity.switches_user:
            self.env["HOME"] = str(self.home)
        folders = {"data_dir": self.data_dir, "cache_dir": CACHE_DIR}
        self.storage = None
        if IS_SHARED and "database_url" not in (settings or {}).get("storage", {}):
            data_dir = (settings or {}).get("data_dir", self.data_dir)
            self.storage = BY_DATA_DIR[data_dir] = BY_DATA_DIR.get(data_dir) or SharedStorage()
            self.env |= settings_as_variables(self.storage.settings())
        self.env |= settings_as_variables(folders | (settings or {})) | (env or {})
        self._processes = []
        self._cgroups = []

    def spawn(self, *command, env=None, **options):
        """Starts any command as this installation's user, in its home folder."""
        process = subprocess.Popen(
            [*self._launcher(), *map(str, command)],
            env=self.env | (env or {}),
            cwd=self.home,
            start_new_session=True,
            **options,
        )
        self._processes.append(process)
        return process

    def invoke(self, *arguments, stdin="", env=None):
        """Runs `fumehood ARGUMENTS` to its end; the streams come back as text."""
        process = self.spawn(BINARY, *arguments, stdin=PIPE, stdout=PIPE, stderr=PIPE, env=env)
        data = stdin.encode() if isinstance(stdin, str) else stdin
        stdout, stderr = process.communicate(data, timeout=scaled(120))
        return subprocess.CompletedProcess(
            arguments, process.returncode, stdout.decode(), stderr.decode()
        )

    def create_key(self, *flags):
        """The record of a new key, with its secret under `key`."""
        finished = self.invoke("key", "create", "--json", *flags)
        assert finished.returncode == 0, finished.stderr
        return json.loads(finished.stdout)

    def _launcher(self):
        identity = self.identity
        if not (
            identity.switches_user or identity.fresh_cgroup or self.disk_mib or self.disk_image
        ):
            return []
        fresh = cgroups.create(identity.uid) if identity.fresh_cgroup else []
        self._cgroups += fresh
        prefixes = [python.parents[1] for python in template_pythons()]
        plan = {
            "cgroups": fresh,
            "uid": identity.uid if identity.switches_user else None,
            "reachable": [BINARY.parent, CACHE_DIR, self.home, *prefixes],
            "disk": self.disk_mib and {"folder": self.data_dir, "mib": self.disk_mib},
            "image": self.disk_image and {"folder": self.data_dir, **self.disk_image},
        }
        return [sys.executable, "-I", "-S", LAUNCHER, json.dumps(plan, default=str)]

    def close(self):
        for process in self._processes:
            stop(process)
            for stream in (process.stdout, process.stderr):
                if stream:
                    stream.close()
        cgroups.remove(self._cgroups)
        shutil.rmtree(self.home)
        if storage := BY_DATA_DIR.pop(self.data_dir, None):
            storage.close()


def stop(process):
    process.terminate()
    try:
        return process.wait(scaled(20))
    except subprocess.TimeoutExpired:
        process.kill()
        return process.wait()
