"""Finds the default template, so that baselines run the very same Python and packages."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from .errors import BenchError


def cache_dir() -> Path:
    if configured := os.environ.get("FUMEHOOD_CACHE_DIR"):
        return Path(configured).resolve()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "fumehood")


@dataclass(frozen=True)
class Template:
    folder: Path
    python_prefix: Path
    python_version: str
    packages: dict[str, str]

    @classmethod
    def newest(cls) -> "Template":
        manifests = list(cache_dir().glob("templates/default-*/template.json"))
        if not manifests:
            raise BenchError(f"{cache_dir()} holds no template: run `fumehood template build`")
        path = max(manifests, key=lambda manifest: manifest.stat().st_mtime)
        manifest = json.loads(path.read_text())
        python = manifest["interpreter"]
        return cls(path.parent, Path(python["prefix"]), python["version"], manifest["packages"])

    @classmethod
    def build(cls, binary: Path) -> "Template":
        if not binary.is_file():
            raise BenchError(f"{binary} does not exist: run `cargo build --release`")
        command = [str(binary.resolve()), "template", "build"]
        variables = os.environ | {"FUMEHOOD_CACHE_DIR": str(cache_dir())}
        if subprocess.run(command, env=variables, stdout=subprocess.DEVNULL).returncode != 0:
            raise BenchError("the template could not be built")
        return cls.newest()

    @property
    def python(self) -> Path:
        return self.folder / "venv/bin/python"

    def manifest(self) -> str:
        return (self.folder / "template.json").read_text()
