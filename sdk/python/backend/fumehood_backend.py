"""The build backend: maturin where the sandbox can run, and a client without Rust elsewhere.

FUMEHOOD_CLIENT_ONLY=1 asks for the client on Linux too.
"""

import os
import shutil
import sys
from typing import Any

_IS_CLIENT_ONLY = not sys.platform.startswith("linux") or (
    os.environ.get("FUMEHOOD_CLIENT_ONLY", "") not in ("", "0")
)


def get_requires_for_build_wheel(config_settings: object = None) -> list[str]:
    return ["hatchling>=1.27"] if _IS_CLIENT_ONLY else ["maturin>=1.9,<2"]


def get_requires_for_build_editable(config_settings: object = None) -> list[str]:
    return get_requires_for_build_wheel() + (["editables"] if _IS_CLIENT_ONLY else [])


def get_requires_for_build_sdist(config_settings: object = None) -> list[str]:
    return ["hatchling>=1.27"]


def build_wheel(directory: str, config_settings: Any = None, metadata_directory: Any = None) -> str:
    return str(_backend().build_wheel(directory, config_settings, metadata_directory))


def build_editable(
    directory: str, config_settings: Any = None, metadata_directory: Any = None
) -> str:
    return str(_backend().build_editable(directory, config_settings, metadata_directory))


def build_sdist(directory: str, config_settings: Any = None) -> str:
    """The whole repository, since the binary embeds files from outside its crates."""
    from hatchling import build

    return build.build_sdist(directory, config_settings)


def _backend() -> Any:
    if _IS_CLIENT_ONLY:
        from hatchling import build

        return build
    import maturin

    if not shutil.which("cargo"):
        raise SystemExit(
            "Building the fumehood program needs Rust, and cargo is not on PATH. Install Rust, "
            "or set FUMEHOOD_CLIENT_ONLY=1 to install only the client."
        )
    return maturin
