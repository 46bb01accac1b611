"""A session's commands."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any

from ._api import Api, segment
from ._deciding import held
from ._dual import Bound, iteration, operation
from ._errors import RunFailedError
from ._events import Message, Output, resumed
from ._modes import Mode
from ._records import load
from ._wire import Approval, ProcessRecord


class Process(ProcessRecord, Bound[Mode]):
    """A command as it was when it was described. `stdout` and `stderr` are set once it ends."""

    @property
    def ok(self) -> bool:
        return self.status == "success"

    def raise_for_status(self) -> "Process[Mode]":
        if self.ok:
            return self
        summary = f"the command's status is {self.status}, with the exit code {self.exit_code}"
        raise RunFailedError(f"{summary}\n{self.stderr[-2000:]}".rstrip(), self)

    @operation
    async def wait(self) -> "Process[Mode]":
        """The command once it has ended."""

        async def result() -> Any:
            async for message in self._messages():
                last = message.data
            return last

        data = await held(self._api, result(), self._is_in_session)
        return describe(self._api, self.session_id, data)

    @iteration
    async def output(self) -> AsyncGenerator[Output, None]:
        """What it writes, from as far back as is kept, until it ends."""
        async with aclosing(self._messages()) as messages:
            async for message in messages:
                if message.name in ("stdout", "stderr"):
                    yield Output(message.name, message.data["text"])

    @operation
    async def write(self, data: str | bytes = b"", *, close: bool = False) -> None:
        """Writes to its input. Start it with `stdin=True` or `pty`."""
        await self._api.request("POST", self._route("stdin"), content=data, query={"close": close})

    @operation
    async def signal(self, name: str = "SIGTERM") -> None:
        await self._api.request("POST", self._route("signal"), json={"signal": name})

    @operation
    async def resize(self, rows: int, columns: int) -> None:
        size = {"rows": rows, "columns": columns}
        await self._api.request("POST", self._route("resize"), json=size)

    def _route(self, action: str) -> str:
        return f"{collection(self.session_id)}/{segment(self.id)}/{action}"

    def _is_in_session(self, approval: Approval) -> bool:
        return approval.session_id == self.session_id and approval.subject.kind == "install"

    async def _messages(self) -> AsyncGenerator[Message, None]:
        response = await self._api.open("GET", self._route("events"))
        stream = resumed(self._api, collection(self.session_id), response, self.id)
        async with aclosing(stream):
            async for message in stream:
                yield message


def collection(session_id: str) -> str:
    return f"/v1/sessions/{segment(session_id)}/processes"


def describe(api: Api[Mode], session_id: str, data: dict[str, Any]) -> Process[Mode]:
    return load(Process, {"session_id": session_id, **data}, api)
