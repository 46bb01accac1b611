"""Moves bytes between the server and this machine's files, without holding them in memory."""

import os
import secrets
from contextlib import aclosing
from pathlib import Path, PurePosixPath
from typing import Any

from ._api import Api
from ._errors import FumehoodError

LocalPath = str | os.PathLike[str]


def beneath(folder: LocalPath, name: str) -> Path:
    """Where a file goes that the code named. Such a name never leads out of the folder."""
    top = Path(folder)
    path = top.joinpath(*PurePosixPath(name).parts)
    if top.resolve() not in path.resolve().parents:
        raise FumehoodError(f"{name!r} would be saved outside {top}. Give a file name instead")
    return path


def destination(to: LocalPath, name: str) -> Path:
    is_folder = os.fspath(to).endswith(("/", os.sep)) or os.path.isdir(to)
    return beneath(to, name) if is_folder else Path(to)


async def download(api: Api[Any], route: str, path: Path, /, **query: str) -> Path:
    """A download that fails leaves what was at `path` as it was."""
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f".fumehood-{secrets.token_hex(8)}")
    try:
        with unfinished.open("xb") as file:
            async with aclosing(api.chunks(await api.open("GET", route, query=query))) as chunks:
                async for chunk in chunks:
                    file.write(chunk)
        return unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)
