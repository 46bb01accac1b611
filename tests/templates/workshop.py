"""`fumehood template`, in a cache that belongs to the tests of this folder."""

import json
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from harness import Cli
from harness.environment import CACHE_DIR

needs_npm = pytest.mark.skipif(not shutil.which("npm"), reason="npm is not installed")
needs_apt = pytest.mark.skipif(not shutil.which("apt-get"), reason="apt is not installed")


def toml(value):
    if isinstance(value, dict):
        pairs = (f"{json.dumps(key)} = {toml(item)}" for key, item in value.items())
        return "{" + ", ".join(pairs) + "}"
    return json.dumps(value, default=str)


def memory_folder():
    """Each build waits for its disk, so the cache goes in memory where there is room for it."""
    folder = Path("/dev/shm")
    if not os.access(folder, os.W_OK) or os.statvfs(folder).f_flag & os.ST_NOEXEC:
        return None
    return folder if shutil.disk_usage(folder).free > 1 << 30 else None


class Workshop(Cli):
    def __init__(self, identity=None):
        super().__init__(identity=identity)
        self.cache = Path(tempfile.mkdtemp(prefix="suite-", dir=memory_folder())).resolve()
        self.cache.chmod(0o755)
        os.chown(self.cache, self.identity.uid, -1)
        self.env.pop("FUMEHOOD_WHEEL_DIR", None)
        self.env |= {
            "FUMEHOOD_CACHE_DIR": str(self.cache),
            "npm_config_cache": str(self.home / "npm-cache"),
            "no_proxy": "127.0.0.1",
            "NO_PROXY": "127.0.0.1",
        }

    def close(self):
        super().close()
        shutil.rmtree(self.cache)

    def borrow_default(self):
        """Saves building the default template, and fetching uv."""
        (self.cache / "templates").mkdir(parents=True)
        for shared in [*CACHE_DIR.glob("templates/default-*"), *CACHE_DIR.glob("tools")]:
            (self.cache / shared.relative_to(CACHE_DIR)).symlink_to(shared)
        return self

    def define(self, name, /, **fields):
        fields = {"name": name, "base": "empty", **fields}
        path = self.home / f"{name}.toml"
        path.write_text("".join(f"{key} = {toml(value)}\n" for key, value in fields.items()))
        return path

    def succeed(self, *arguments, env=None):
        finished = self.invoke("template", *arguments, env=env)
        assert finished.returncode == 0, finished.stderr
        return finished.stdout + finished.stderr

    def fail(self, *arguments, env=None):
        """The error of a command that must fail and leave no scratch folder."""
        finished = self.invoke("template", *arguments, env=env)
        assert finished.returncode == 2, finished.stdout + finished.stderr
        assert list(self.cache.glob("templates/.build-*")) == []
        return finished.stderr

    def build(self, name, *flags, **fields):
        return self.succeed("build", self.define(name, **fields), *flags)

    def listed(self):
        finished = self.invoke("template", "list", "--json")
        return {info["name"]: info for info in json.loads(finished.stdout)}

    def lock(self, name, kind):
        return self.home / f"{name}.{kind}.lock"

    def builds(self, name):
        folders = self.cache.glob("templates/builds/*")
        return sorted(path for path in folders if path.name.rsplit("-", 1)[0] == name)


def value(server, template, code, **fields):
    result = server.run(code, template=template, **fields)
    assert result["status"] == "success", result
    return result["value"]


def shell(server, template, command):
    result = server.run(command, template=template, language="bash")
    assert (result["status"], result["stderr"]) == ("success", ""), result
    return result["stdout"].strip()
