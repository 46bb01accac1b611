"""Decorators that make one coroutine a blocking or an awaitable method, as its object's mode says.

The protocols tell a type checker which of the two it is.
"""

from collections.abc import AsyncGenerator, Callable, Coroutine, Generator
from functools import wraps
from types import TracebackType
from typing import TYPE_CHECKING, Any, Concatenate, Generic, ParamSpec, Protocol, TypeVar, overload

from ._modes import Async, Mode, Sync

if TYPE_CHECKING:
    from ._api import Api

P = ParamSpec("P")
R = TypeVar("R")
R_co = TypeVar("R_co", covariant=True)
C = TypeVar("C", bound="Closing[Any]")


class Bound(Generic[Mode]):
    """An object that makes requests of its own."""

    _api: "Api[Mode]"


class Resource(Bound[Mode]):
    def __init__(self, api: "Api[Mode]") -> None:
        self._api = api


class Closing(Bound[Mode]):
    """An object for `with` or `async with`."""

    async def _close(self) -> None:
        raise NotImplementedError

    def __enter__(self: C) -> C:
        if not isinstance(self._api.io, Sync):
            raise TypeError(f"this {type(self).__name__} needs `async with`")
        return self

    def __exit__(self, *_: object) -> None:
        Sync.finish(self._close())

    async def __aenter__(self: C) -> C:
        if not isinstance(self._api.io, Async):
            raise TypeError(f"this {type(self).__name__} needs `with`. Or use AsyncFumehood")
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._close()


class Opening(Generic[R]):
    """Either await this, or use it in `async with`."""

    def __init__(self, work: Coroutine[Any, Any, R]) -> None:
        self._work = work

    def __await__(self) -> Generator[Any, None, R]:
        return self._work.__await__()

    async def __aenter__(self) -> R:
        opened = await self._work
        self._opened: Any = opened
        return opened

    async def __aexit__(
        self, kind: object, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        await self._opened.__aexit__(kind, error, traceback)


class Operation(Protocol[P, R_co]):
    @overload
    def __get__(self, instance: Bound[Sync], owner: Any, /) -> Callable[P, R_co]: ...
    @overload
    def __get__(
        self, instance: Bound[Async], owner: Any, /
    ) -> Callable[P, Coroutine[Any, Any, R_co]]: ...


class Iteration(Protocol[P, R_co]):
    @overload
    def __get__(
        self, instance: Bound[Sync], owner: Any, /
    ) -> Callable[P, Generator[R_co, None, None]]: ...
    @overload
    def __get__(
        self, instance: Bound[Async], owner: Any, /
    ) -> Callable[P, AsyncGenerator[R_co, None]]: ...


class Opener(Protocol[P, R]):
    @overload
    def __get__(self, instance: Bound[Sync], owner: Any, /) -> Callable[P, R]: ...
    @overload
    def __get__(self, instance: Bound[Async], owner: Any, /) -> Callable[P, Opening[R]]: ...


def operation(method: Callable[Concatenate[Any, P], Coroutine[Any, Any, R]]) -> Operation[P, R]:
    adapted: Operation[P, R] = _adapt(method, lambda io, work: io.finish(work))
    return adapted


def iteration(method: Callable[Concatenate[Any, P], AsyncGenerator[R, None]]) -> Iteration[P, R]:
    adapted: Iteration[P, R] = _adapt(method, lambda io, items: io.iterate(items))
    return adapted


def opener(method: Callable[Concatenate[Any, P], Coroutine[Any, Any, R]]) -> Opener[P, R]:
    adapted: Opener[P, R] = _adapt(
        method, lambda io, work: io.finish(work) if isinstance(io, Sync) else Opening(work)
    )
    return adapted


def _adapt(method: Callable[..., Any], deliver: Callable[[Any, Any], Any]) -> Any:
    @wraps(method)
    def adapted(self: Bound[Any], /, *args: Any, **kwargs: Any) -> Any:
        return deliver(self._api.io, method(self, *args, **kwargs))

    return adapted
