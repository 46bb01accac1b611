"""Sandboxes that last."""

from collections.abc import AsyncGenerator, Mapping, Sequence
from contextlib import aclosing, suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ._api import Api, given, segment
from ._deciding import held
from ._dual import Closing, Resource, iteration, opener, operation
from ._errors import NotFoundError
from ._files import InputFiles, stage
from ._following import Event, result_of
from ._modes import Mode
from ._options import CommandOptions, Language, ProcessOptions, SessionRunOptions
from ._processes import Process, collection, describe
from ._records import Record, load
from ._results import RunResult
from ._runs import Launch
from ._wire import Approval, Input, Package, SessionRecord, Variable
from ._workspace import Workspace

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Session(SessionRecord, Closing[Mode]):
    """Its runs share variables and files. Leaving `with` deletes it.

    The fields are those of the moment when it was created or fetched.
    """

    @property
    def workspace(self) -> Workspace[Mode]:
        return Workspace(self._api, self._path)

    @operation
    async def run(self, code: str, **options: "Unpack[SessionRunOptions]") -> RunResult[Mode]:
        return await result_of(Launch(self._api, code, options, self._path).events())

    @iteration
    def stream(
        self, code: str, **options: "Unpack[SessionRunOptions]"
    ) -> AsyncGenerator[Event[Mode], None]:
        return Launch(self._api, code, options, self._path).events()

    @operation
    async def submit(self, code: str, **options: "Unpack[SessionRunOptions]") -> RunResult[Mode]:
        return await Launch(self._api, code, options, self._path).submit()

    @operation
    async def command(
        self, command: str | Sequence[str], **options: "Unpack[CommandOptions]"
    ) -> Process[Mode]:
        """Runs a line of bash, or a program and its arguments, to its end."""
        return await self._start(command, dict(options))

    @operation
    async def start(
        self, command: str | Sequence[str], **options: "Unpack[ProcessOptions]"
    ) -> Process[Mode]:
        """Starts a command in the background."""
        return await self._start(command, {**options, "background": True})

    @operation
    async def processes(self) -> list[Process[Mode]]:
        listing = await self._api.request("GET", collection(self.id))
        return [describe(self._api, self.id, item) for item in listing["items"]]

    @operation
    async def install(
        self, *pip: str, npm: Sequence[str] = (), reason: str | None = None
    ) -> list[Package]:
        """Installs packages, as far as the profile allows."""
        body = given({"pip": pip, "npm": [npm] if isinstance(npm, str) else npm, "reason": reason})
        route = f"{self._path}/packages"
        request = self._api.records(Package, "POST", route, json=body, is_held=True)
        return await held(self._api, request, self._owns)

    @operation
    async def packages(self) -> list[Package]:
        """What was installed in this session."""
        return await self._api.records(Package, "GET", f"{self._path}/packages")

    @operation
    async def attach(self, files: InputFiles) -> list[Input]:
        """Puts files in `input/`, and returns all that is there."""
        body: dict[str, Any] = {"files": files, "input_files": []}
        await stage(self._api, body)
        return await self._api.records(Input, "POST", f"{self._path}/inputs", json=body)

    @operation
    async def variables(self, context: str | None = None) -> list[Variable]:
        route = f"{self._path}/variables"
        return await self._api.records(Variable, "GET", route, query={"context": context})

    @operation
    async def create_context(self, language: Language = "python", *, cwd: str | None = None) -> str:
        """Another set of variables. Give the id that this returns as a run's `context`."""
        body = given({"language": language, "cwd": cwd})
        return str((await self._api.request("POST", f"{self._path}/contexts", json=body))["id"])

    @operation
    async def reset(self) -> "Session[Mode]":
        """Drops its variables and processes, and keeps its files."""
        return await held(self._api, self._change("reset", is_held=True), self._owns)

    @operation
    async def pause(self) -> "Session[Mode]":
        return await self._change("pause")

    @operation
    async def resume(self) -> "Session[Mode]":
        return await self._change("resume")

    @operation
    async def extend(self, lifetime_seconds: float) -> "Session[Mode]":
        return await self._change("extend", json={"lifetime_seconds": lifetime_seconds})

    @operation
    async def close(self) -> None:
        """Deletes it and its workspace, unless it is gone already. Artifacts stay."""
        await self._close()

    async def _close(self) -> None:
        with suppress(NotFoundError):
            await self._api.request("DELETE", self._path, is_repeatable=True)

    @property
    def _path(self) -> str:
        return _route(self.id)

    def _owns(self, approval: Approval) -> bool:
        return approval.session_id == self.id

    async def _change(self, action: str, **options: Any) -> "Session[Mode]":
        return await self._api.record(Session, "POST", f"{self._path}/{action}", **options)

    async def _start(self, command: str | Sequence[str], fields: dict[str, Any]) -> Process[Mode]:
        api = self._api.narrowed(fields)
        body = given({"command" if isinstance(command, str) else "argv": command, **fields})
        request = api.request("POST", collection(self.id), json=body, is_held=True)
        return describe(api, self.id, await held(api, request, self._owns))


class Sessions(Resource[Mode]):
    @opener
    async def get(self, session_id: str) -> Session[Mode]:
        return _adopt(self._api, await self._api.request("GET", _route(session_id)))

    @iteration
    async def list(
        self, *, labels: Mapping[str, str] | None = None, state: str | None = None
    ) -> AsyncGenerator[Session[Mode], None]:
        label = [f"{name}={value}" for name, value in (labels or {}).items()]
        pages = self._api.pages(Record, "/v1/sessions", label=label, state=state)
        async with aclosing(pages):
            async for item in pages:
                yield _adopt(self._api, item.raw)


async def create(api: Api[Mode], fields: dict[str, Any]) -> Session[Mode]:
    api = api.narrowed(fields)
    await stage(api, fields)

    # The session has no id that is known here until its start-up has been approved.
    def is_its_own(approval: Approval) -> bool:
        subject, wanted = approval.subject, fields.get("packages")
        if approval.conversation != api.conversation:
            return False
        if subject.kind == "install" and wanted and subject.packages:
            asked = subject.packages
            return all([*(asked.get(k) or ())] == [*wanted.get(k, ())] for k in ("pip", "npm"))
        # A template may have a script of its own.
        script = (fields.get("startup") or {}).get("code", subject.code)
        return subject.origin == "startup_script" and subject.code == script

    body = given({"conversation": api.conversation, **fields})
    request = api.request("POST", "/v1/sessions", json=body, is_held=True)
    return _adopt(api, await held(api, request, is_its_own))


def _adopt(api: Api[Mode], data: dict[str, Any]) -> Session[Mode]:
    """What a session uploads belongs to its conversation."""
    return load(Session, data, replace(api, conversation=data.get("conversation")))


def _route(session_id: str) -> str:
    return f"/v1/sessions/{segment(session_id)}"
