"""Uploads and artifacts."""

import os
from collections.abc import AsyncGenerator, Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

from ._api import Api, given, segment
from ._dual import Bound, Resource, iteration, operation
from ._modes import Mode
from ._transfer import LocalPath, destination, download
from ._wire import ArtifactRecord, FileRecord


class _Stored(Bound[Mode]):
    raw: dict[str, Any]
    id: str

    @operation
    async def read(self, *, original: bool = False) -> bytes:
        """The download, which is safe to open, or with `original` what the code wrote."""
        return await self._api.read(await self._api.open("GET", self._bytes_route(original)))

    @operation
    async def save(self, to: LocalPath, *, original: bool = False) -> Path:
        """Saves it as `to`, or under its own name if that is a folder or ends in a slash."""
        return await self._save(destination(to, self.raw.get("path") or self.raw["name"]), original)

    async def _save(self, path: Path, original: bool = False) -> Path:
        return await download(self._api, self._bytes_route(original), path)

    def _bytes_route(self, original: bool) -> str:
        return f"{_route(self.id)}/{'original' if original else 'content'}"

    @operation
    async def link(self, *, expires_in_seconds: int | None = None, thumbnail: bool = False) -> str:
        """An address that needs no key, and expires."""
        body = given({"expires_in_seconds": expires_in_seconds, "thumbnail": thumbnail})
        return str((await self._api.request("POST", f"{_route(self.id)}/links", json=body))["url"])

    @operation
    async def accept(self) -> "File[Mode]":
        """Keeps it from expiring."""
        return await self._api.record(File, "POST", f"{_route(self.id)}/accept")


class Artifact(ArtifactRecord, _Stored[Mode]):
    """A file that a run returned."""


class File(FileRecord, _Stored[Mode]):
    """A stored upload or artifact."""


Content = LocalPath | bytes | IO[bytes]
InputFile = LocalPath | File[Any] | Artifact[Any]
InputFiles = InputFile | Iterable[InputFile | tuple[str, Content]] | Mapping[str, Content]


class Files(Resource[Mode]):
    @operation
    async def upload(self, content: Content, name: str | None = None) -> File[Mode]:
        """Stores a local path, bytes or an open binary file. Bytes need a `name`."""
        return await _upload(self._api, content, name)

    @operation
    async def get(self, file_id: str) -> File[Mode]:
        return await self._api.record(File, "GET", _route(file_id))

    @operation
    async def delete(self, file_id: str) -> None:
        await self._api.request("DELETE", _route(file_id))

    @iteration
    def list(self, *, run_id: str | None = None) -> AsyncGenerator[File[Mode], None]:
        return self._api.pages(File, "/v1/files", run_id=run_id)


async def stage(api: Api[Any], fields: dict[str, Any]) -> None:
    """Uploads a request's `files`, and adds their ids to its `input_files`."""
    files = fields.pop("files", None) or ()
    is_one_pair = isinstance(files, tuple) and isinstance(files[-1], bytes) if files else False
    if is_one_pair or isinstance(files, str | os.PathLike | _Stored | bytes):
        files = [files]
    ids = []
    for file in files.items() if isinstance(files, Mapping) else files:
        if not isinstance(file, _Stored):
            name, content = file if isinstance(file, tuple) else (None, file)
            file = await _upload(api, content, name)
        ids.append(file.id)
    if ids:
        fields["input_files"] = [*(fields.get("input_files") or ()), *ids]


async def _upload(api: Api[Mode], content: Content, name: str | None) -> File[Mode]:
    with ExitStack() as stack:
        if isinstance(content, str | os.PathLike):
            content = stack.enter_context(open(content, "rb"))
        if name is None and isinstance(path := getattr(content, "name", None), str):
            name = os.path.basename(path)
        if not name:
            raise ValueError('bytes need a file name, as in files={"sales.csv": content}')
        # As a field, the name arrives without the escapes of a header.
        form = given({"name": name, "conversation": api.conversation})
        return await api.record(
            File, "POST", "/v1/files", data=form, files={"file": ("upload", content)}
        )


def _route(file_id: str) -> str:
    return f"/v1/files/{segment(file_id)}"
