"""Runs cells that use `await` at the top level. Imported only when one does."""

import asyncio
import functools
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from .source import Cell, awaits


class Loop:
    """An event loop that outlives a cell, so that leftover tasks never delay its result."""

    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        asyncio.run = _allow_nesting(asyncio.run)

    def evaluate(self, cell: Cell, namespace: dict[str, Any]) -> object:
        asyncio.set_event_loop(self._loop)
        value, exception = self._loop.run_until_complete(_evaluate(cell, namespace))
        if exception is not None:
            raise exception
        return value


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


def _allow_nesting(run: Callable[..., Any]) -> Callable[..., Any]:
    """Lets `asyncio.run` work in a cell that is itself running in a loop."""

    @functools.wraps(run)
    def run_anywhere(*args: Any, **kwargs: Any) -> Any:
        if asyncio._get_running_loop() is None:
            return run(*args, **kwargs)
        with ThreadPoolExecutor(max_workers=1) as executor:
            return executor.submit(run, *args, **kwargs).result()

    return run_anywhere
