"""Runs cells that use `await` at the top level. Imported only when one does."""

import asyncio
import contextlib
import functools
import inspect
import selectors
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from .hooks import replaces
from .source import Cell, awaits
from .tools import ready

_CLEAN_UP_SECONDS = 0.3


class Loop:
    """An event loop that outlives a cell, so that leftover tasks never delay its result."""

    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        asyncio.run = _allow_nesting(asyncio.run)

    def evaluate(self, cell: Cell, namespace: dict[str, Any]) -> object:
        if self._loop.is_closed():
            self._loop = asyncio.new_event_loop()
        asyncio.set_event_loop(self._loop)
        task = self._loop.create_task(_evaluate(cell, namespace))
        try:
            value, exception = self._loop.run_until_complete(task)
        except BaseException:
            # Left pending, an interrupted cell would carry on during the next one.
            task.cancel()
            self._loop.run_until_complete(asyncio.wait([task], timeout=_CLEAN_UP_SECONDS))
            raise
        if exception is not None:
            raise exception
        return value

    def recover(self) -> None:
        """Renews the loop's kernel objects, which the failed run shared, and keeps its tasks."""
        loop: Any = self._loop
        if loop.is_closed() or not hasattr(loop, "_selector"):
            return
        shared, loop._selector = loop._selector, selectors.DefaultSelector()
        for key in shared.get_map().values():
            with contextlib.suppress(OSError, ValueError):
                loop._selector.register(key.fileobj, key.events, key.data)
        shared.close()
        loop._close_self_pipe()
        loop._make_self_pipe()
        loop._default_executor = None  # Its threads are gone.


async def _evaluate(cell: Cell, namespace: dict[str, Any]) -> tuple[object, BaseException | None]:
    value = None
    try:
        for code in (cell.body, cell.last_expression):
            if code is not None:
                value = eval(code, namespace)
                if awaits(code):
                    value = await value
    except BaseException as exception:
        # Raised from a task, SystemExit would also be logged as never retrieved.
        return None, exception
    return value, None


@functools.cache
def let_gather_take_values() -> None:
    """For `gather(call_tool(…), …)`, where each call has returned before `gather` sees it."""

    @replaces(asyncio, "gather")
    def gather(original: Callable[..., Any], *items: object, **options: Any) -> Any:
        awaitables = (item if inspect.isawaitable(item) else ready(item) for item in items)
        return original(*awaitables, **options)


def _allow_nesting(run: Callable[..., Any]) -> Callable[..., Any]:
    """Lets `asyncio.run` work in a cell that is itself running in a loop."""

    @functools.wraps(run)
    def run_anywhere(*args: Any, **kwargs: Any) -> Any:
        if asyncio._get_running_loop() is None:
            return run(*args, **kwargs)
        with ThreadPoolExecutor(max_workers=1) as executor:
            return executor.submit(run, *args, **kwargs).result()

    return run_anywhere
