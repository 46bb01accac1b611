"""Runs a served function at most once for each call, and delivers its answer."""

import logging
import threading
from collections import OrderedDict
from contextlib import suppress
from typing import Any

from . import _json
from ._api import Api, segment
from ._errors import ConflictError, InvalidRequestError, TooLargeError, ToolError
from ._tools import Tool
from ._wire import ToolCall

_log = logging.getLogger("fumehood")

_REMEMBERED_CALLS = 50_000
_MESSAGE_CHARACTERS = 2000

# The server repeats a call to every follower until it is answered, so this is for the whole
# process, and not for one connection. A value is an answer that has yet to be delivered.
_calls: OrderedDict[tuple[str, str], bytes | None] = OrderedDict()
_lock = threading.Lock()


async def serve(api: Api[Any], tool: Tool[..., Any], call: ToolCall) -> None:
    key = (call.run_id, call.id)
    with _lock:
        is_new, answer = key not in _calls, _calls.setdefault(key, None)
        if len(_calls) > _REMEMBERED_CALLS:
            _calls.popitem(last=False)
    if is_new:
        answer = _calls[key] = await _answer(api, tool, call)
    if answer is None:
        return
    try:
        await _deliver(api, call, answer)
    except (InvalidRequestError, TooLargeError) as error:
        await _deliver(api, call, _failure(call, f"it ran, but its result failed: {error.detail}"))
    _calls[key] = None


async def _answer(api: Api[Any], tool: Tool[..., Any], call: ToolCall) -> bytes:
    try:
        value = await api.io.call(tool._bind(call))
    except ToolError as error:
        return _failure(call, str(error))
    except Exception as error:
        # Its message may hold a credential, such as a connection string.
        _log.exception("the tool %s failed in %s", tool.name, call.run_id)
        return _failure(call, f"it raised {type(error).__name__}; see the application's log")
    try:
        return _json.encode({"call_id": call.id, "value": value})
    except Exception as error:
        _log.exception("the result of the tool %s is not JSON", tool.name)
        return _failure(call, f"it ran, but its result is not JSON ({type(error).__name__})")


def _failure(call: ToolCall, message: str) -> bytes:
    text = message[:_MESSAGE_CHARACTERS].encode(errors="replace").decode()
    return _json.encode({"call_id": call.id, "error": text})


async def _deliver(api: Api[Any], call: ToolCall, answer: bytes) -> None:
    # It is no longer awaited if it timed out, or if an earlier attempt arrived.
    with suppress(ConflictError):
        route = f"/v1/runs/{segment(call.run_id)}/tool-results"
        await api.request("POST", route, json=answer, is_patient=True)
