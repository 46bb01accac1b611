"""A session's files, unchecked. The profile must allow `sessions.workspace_access`."""

from pathlib import Path, PurePosixPath
from typing import Any

from ._api import Api
from ._dual import Resource, operation
from ._errors import TooLargeError
from ._modes import Mode
from ._records import load
from ._transfer import LocalPath, destination, download
from ._wire import Entry


class Workspace(Resource[Mode]):
    """Paths are relative to `/workspace`."""

    def __init__(self, api: Api[Mode], session_path: str) -> None:
        super().__init__(api)
        self._route = f"{session_path}/workspace"

    @operation
    async def read(self, path: str) -> bytes:
        response = await self._api.open("GET", f"{self._route}/content", query={"path": path})
        return await self._api.read(response)

    @operation
    async def write(self, path: str, content: str | bytes) -> Entry:
        """Replaces the file, and creates the folders above it. Text is written as UTF-8."""
        return await self._entry("PUT", "content", path, content=content)

    @operation
    async def upload(self, source: LocalPath, path: str | None = None) -> Entry:
        """Copies a local file in, by default under its own name."""
        with open(source, "rb") as file:
            body = self._api.io.body(file)
            return await self._entry("PUT", "content", path or Path(source).name, content=body)

    @operation
    async def download(self, path: str, to: LocalPath) -> Path:
        """Copies a file out as `to`, or under its own name if that is a folder."""
        local = destination(to, PurePosixPath(path).name)
        return await download(self._api, f"{self._route}/content", local, path=path)

    @operation
    async def stat(self, path: str) -> Entry:
        return await self._entry("GET", "stat", path)

    @operation
    async def mkdir(self, path: str) -> Entry:
        return await self._entry("PUT", "folder", path)

    @operation
    async def move(self, source: str, to: str, *, overwrite: bool = False) -> Entry:
        body = {"from": source, "to": to, "overwrite": overwrite}
        return await self._api.record(Entry, "POST", f"{self._route}/move", json=body)

    @operation
    async def delete(self, path: str) -> None:
        """Deletes a file, or a folder with all that is in it."""
        await self._api.request("DELETE", self._route, query={"path": path})

    @operation
    async def list(self, path: str | None = None, *, recursive: bool = False) -> list[Entry]:
        query = {"path": path, "recursive": recursive}
        listing = await self._api.request("GET", self._route, query=query)
        if listing["truncated"]:
            detail = "there are too many entries for one listing. List a folder further down"
            raise TooLargeError(413, "too_large", detail)
        return [load(Entry, item, self._api) for item in listing["items"]]

    async def _entry(self, method: str, part: str, path: str, **body: Any) -> Entry:
        route = f"{self._route}/{part}"
        return await self._api.record(Entry, method, route, query={"path": path}, **body)
