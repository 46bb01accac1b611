"""Follows a run to its end, serving its calls and settling its approvals on the way."""

import secrets
from collections import Counter
from collections.abc import AsyncGenerator, Mapping
from contextlib import aclosing, suppress
from dataclasses import dataclass
from typing import Any

import httpx

from ._api import Api, segment
from ._deciding import settle
from ._errors import ConnectionFailedError, FumehoodError
from ._events import Output, resumed
from ._modes import Mode
from ._records import Record, load
from ._results import RunResult
from ._serving import serve
from ._tools import Tool
from ._wire import ToolCall

Served = Mapping[str, Tool[..., Any]]


@dataclass(frozen=True)
class Status(Record):
    """The first event, and each change before the end."""

    id: str
    status: str
    approval_id: str | None


Event = Status | Output | ToolCall | RunResult[Mode]


def route(run_id: str) -> str:
    return f"/v1/runs/{segment(run_id)}"


def idempotent(key: str | None = None) -> dict[str, Any]:
    """Options with which a request that starts a run can be sent again."""
    return {"headers": {"Idempotency-Key": key or secrets.token_hex(16)}, "is_repeatable": True}


async def start(
    api: Api[Mode], path: str, body: dict[str, Any], served: Served, key: str | None
) -> AsyncGenerator[Event[Mode], None]:
    """Starts a run. It is cancelled if the caller gives up on it."""
    response = await api.open("POST", path, json=body | {"stream": True}, **idempotent(key))
    async with aclosing(owning(api, _follow(api, response, None, served))) as events:
        async for event in events:
            yield event


async def attach(api: Api[Mode], run_id: str, served: Served) -> AsyncGenerator[Event[Mode], None]:
    response = await api.open("GET", f"{route(run_id)}/events")
    async with aclosing(_follow(api, response, run_id, served)) as events:
        async for event in events:
            yield event


async def owning(
    api: Api[Mode], events: AsyncGenerator[Event[Mode], None]
) -> AsyncGenerator[Event[Mode], None]:
    unfinished = None
    try:
        async with aclosing(events):
            async for event in events:
                if isinstance(event, Status | RunResult):
                    unfinished = event.id if isinstance(event, Status) else None
                yield event
    except ConnectionFailedError:
        raise
    except BaseException:
        # A closed httpx client raises RuntimeError.
        with suppress(FumehoodError, RuntimeError):
            if unfinished:
                await api.request("POST", f"{route(unfinished)}/cancel")
        raise


async def result_of(events: AsyncGenerator[Event[Mode], None]) -> RunResult[Mode]:
    async with aclosing(events):
        async for event in events:
            last = event
    assert isinstance(last, RunResult)
    return last


async def _follow(
    api: Api[Mode], response: httpx.Response, run_id: str | None, served: Served
) -> AsyncGenerator[Event[Mode], None]:
    written: Counter[str] = Counter()
    told: Status | None = None
    seen: set[str] = set()
    async with aclosing(resumed(api, "/v1/runs", response, run_id)) as messages:
        async for message in messages:
            name, data = message.name, message.data
            if name == "tool_call":
                call = load(ToolCall, data, api)
                if call.id not in seen:
                    seen.add(call.id)
                    yield call
                if call.name in served:
                    await serve(api, served[call.name], call)
            elif name in ("stdout", "stderr"):
                # Without an id, it is a finished run's whole stream.
                if text := data["text"][0 if message.id else written[name] :]:
                    written[name] += len(text)
                    yield Output(name, text)
            elif name == "status" and (status := load(Status, data, api)) != told:
                yield (told := status)
                if status.approval_id and status.approval_id not in seen:
                    seen.add(status.approval_id)
                    await settle(api, status.approval_id)
            elif name == "result":
                # A run that finished while the connection was down has the rest only here.
                for stream in ("stdout", "stderr"):
                    text = data[stream][written[stream] :]
                    if text and stream not in data["truncated"]:
                        yield Output(stream, text)
                yield load(RunResult, data, api)
