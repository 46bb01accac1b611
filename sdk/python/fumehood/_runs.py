"""Starting runs, and coming back to them."""

from collections.abc import AsyncGenerator, Mapping
from contextlib import aclosing
from dataclasses import dataclass
from typing import Any, Generic

from . import _following
from ._api import Api, given
from ._dual import Resource, iteration, operation
from ._files import stage
from ._following import Event, Served, attach, idempotent, result_of, route
from ._modes import Mode
from ._results import RunResult
from ._tools import Offer, Tools
from ._wire import RunSummary


@dataclass(frozen=True)
class Launch(Generic[Mode]):
    """A run that is yet to be sent, in a fresh sandbox or in the session at `session_path`."""

    api: Api[Mode]
    code: str
    options: Mapping[str, Any]
    session_path: str | None = None

    async def events(self) -> AsyncGenerator[Event[Mode], None]:
        async with aclosing(_following.start(*await self._prepare())) as events:
            async for event in events:
                yield event

    async def submit(self) -> RunResult[Mode]:
        api, path, body, _, key = await self._prepare()
        body["background"] = True
        return await api.record(RunResult, "POST", path, json=body, **idempotent(key))

    async def _prepare(self) -> tuple[Api[Mode], str, dict[str, Any], Served, str | None]:
        fields = dict(self.options)
        api = self.api.narrowed(fields)
        offer, key = Offer(fields.pop("tools", None)), fields.pop("idempotency_key", None)
        await stage(api, fields)
        conversation = None if self.session_path else api.conversation
        body = {"code": self.code, "tools": offer.listed, "conversation": conversation, **fields}
        return api, f"{self.session_path or '/v1'}/runs", given(body), offer.served, key


class Runs(Resource[Mode]):
    @operation
    async def get(self, run_id: str) -> RunResult[Mode]:
        """The run as it is now."""
        return await self._api.record(RunResult, "GET", route(run_id))

    @operation
    async def wait(self, run_id: str, *, tools: Tools | None = None) -> RunResult[Mode]:
        """Its result. Give the functions that it was submitted with, to serve their calls."""
        return await result_of(attach(self._api, run_id, Offer(tools).served))

    @iteration
    def events(
        self, run_id: str, *, tools: Tools | None = None
    ) -> AsyncGenerator[Event[Mode], None]:
        """Its events from the start. The run goes on if you stop reading."""
        return attach(self._api, run_id, Offer(tools).served)

    @operation
    async def cancel(self, run_id: str) -> RunResult[Mode]:
        await self._api.request("POST", f"{route(run_id)}/cancel", is_repeatable=True)
        return await result_of(attach(self._api, run_id, {}))

    @iteration
    def list(self, *, status: str | None = None) -> AsyncGenerator[RunSummary, None]:
        return self._api.pages(RunSummary, "/v1/runs", status=status)
