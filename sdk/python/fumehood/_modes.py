"""Everything that differs between the blocking client and the asyncio one.

The rest of the package is written once, as coroutines that wait only through a mode. Those of
`Sync` block instead of suspending, so such a coroutine runs to its end with no event loop.
"""

import asyncio
import inspect
import threading
import time
from collections.abc import (
    AsyncGenerator,
    AsyncIterator,
    Awaitable,
    Callable,
    Coroutine,
    Generator,
    Iterator,
)
from concurrent import futures
from functools import partial
from typing import IO, TYPE_CHECKING, Any, TypeVar

import httpx

T = TypeVar("T")
_CHUNK_BYTES = 256 * 1024


class Sync:
    """The mode of `Fumehood`, and of what it returns."""

    def __init__(self, http: httpx.Client) -> None:
        self._http = http

    @staticmethod
    def finish(work: Awaitable[T]) -> T:
        try:
            work.__await__().send(None)
        except StopIteration as stop:
            value: T = stop.value
            return value
        raise RuntimeError("a blocking operation waited for an event loop")

    def iterate(self, items: AsyncGenerator[T, None]) -> Generator[T, None, None]:
        try:
            while True:
                yield self.finish(anext(items))
        except StopAsyncIteration:
            return
        finally:
            self.finish(items.aclose())

    async def send(self, request: httpx.Request) -> httpx.Response:
        return self._http.send(request, stream=True)

    async def read(self, response: httpx.Response) -> bytes:
        return response.read()

    async def chunks(self, response: httpx.Response) -> AsyncGenerator[bytes, None]:
        try:
            for chunk in response.iter_bytes():
                yield chunk
        finally:
            response.close()

    def body(self, file: IO[bytes]) -> Iterator[bytes]:
        return iter(partial(file.read, _CHUNK_BYTES), b"")

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    async def call(self, function: Callable[[], Any]) -> Any:
        """Calls an application's function, which may be of either kind."""
        value = function()
        if inspect.iscoroutine(value):
            return asyncio.run_coroutine_threadsafe(value, _background_loop()).result()
        return value

    def spawn(self, work: Coroutine[Any, Any, T]) -> "futures.Future[T]":
        outcome: futures.Future[T] = futures.Future()
        outcome.set_running_or_notify_cancel()

        def run() -> None:
            try:
                outcome.set_result(self.finish(work))
            except Exception as error:
                outcome.set_exception(error)

        # Not an executor's thread, which Python would wait for after Ctrl-C.
        threading.Thread(target=run, name="fumehood-request", daemon=True).start()
        return outcome

    async def ends_within(self, task: Any, seconds: float | None) -> bool:
        return bool(futures.wait([task], seconds).done)

    async def close(self) -> None:
        self._http.close()


class Async:
    """The mode of `AsyncFumehood`, and of what it returns."""

    def __init__(self, http: httpx.AsyncClient) -> None:
        self._http = http

    @staticmethod
    def finish(work: T) -> T:
        return work

    iterate = finish

    async def send(self, request: httpx.Request) -> httpx.Response:
        return await self._http.send(request, stream=True)

    async def read(self, response: httpx.Response) -> bytes:
        return await response.aread()

    async def chunks(self, response: httpx.Response) -> AsyncGenerator[bytes, None]:
        try:
            async for chunk in response.aiter_bytes():
                yield chunk
        finally:
            await response.aclose()

    async def body(self, file: IO[bytes]) -> AsyncIterator[bytes]:
        while chunk := await asyncio.to_thread(file.read, _CHUNK_BYTES):
            yield chunk

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def call(self, function: Callable[[], Any]) -> Any:
        """Calls an application's function. A blocking one gets a thread."""
        is_async = inspect.iscoroutinefunction(function)
        value = function() if is_async else await asyncio.to_thread(_call_in_thread, function)
        return await value if inspect.isawaitable(value) else value

    def spawn(self, work: Coroutine[Any, Any, T]) -> "asyncio.Task[T]":
        return asyncio.create_task(work)

    async def ends_within(self, task: Any, seconds: float | None) -> bool:
        done, _ = await asyncio.wait([task], timeout=seconds)
        return bool(done)

    async def close(self) -> None:
        await self._http.aclose()


if TYPE_CHECKING:
    import typing_extensions

    Mode = typing_extensions.TypeVar("Mode", bound=Sync | Async, default=Sync)
else:
    Mode = TypeVar("Mode", bound=Sync | Async)

_loop_lock = threading.Lock()
_loop: tuple[asyncio.AbstractEventLoop, threading.Thread] | None = None


def _call_in_thread(function: Callable[[], T]) -> T:
    try:
        return function()
    except StopIteration as error:
        # A future refuses this one exception, and would then never finish.
        raise RuntimeError("the function raised StopIteration") from error


def _background_loop() -> asyncio.AbstractEventLoop:
    """One loop for every call, since a tool's connections belong to the loop that made them."""
    global _loop
    with _loop_lock:
        # The thread does not survive a fork.
        if _loop is None or not _loop[1].is_alive():
            loop = asyncio.new_event_loop()
            _loop = loop, threading.Thread(target=loop.run_forever, name="fumehood", daemon=True)
            _loop[1].start()
        return _loop[0]
