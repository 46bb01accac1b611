"""`Fumehood` and `AsyncFumehood`."""

import asyncio
import copy
import ipaddress
import os
from collections.abc import AsyncGenerator, Callable, Mapping
from typing import TYPE_CHECKING, Any, TypedDict, TypeVar

import httpx

from . import _analyses, _following, _host_tools, _sessions, _tables
from ._analyses import Analyses, Analysis, AnalyzeOptions
from ._api import Api, given
from ._approvals import Approvals
from ._deciding import ApprovalHandler
from ._dual import Closing, Opening, iteration, opener, operation
from ._errors import FumehoodError
from ._files import Files
from ._following import Event, result_of
from ._host_tools import HostTools
from ._local import LocalServer
from ._modes import Async, Mode, Sync
from ._options import CallOptions, Language, RunOptions, SessionOptions
from ._results import RunResult
from ._runs import Launch, Runs
from ._sessions import Session, Sessions
from ._tables import InspectOptions, TableFile
from ._toolkit import Toolkit
from ._tools import Offer, Tools
from ._transfer import LocalPath
from ._wire import Check, Inspection

if TYPE_CHECKING:
    from typing_extensions import Unpack

C = TypeVar("C", bound="Client[Any]")

_DEFAULT_URL = "http://127.0.0.1:7878"
# Each run holds a connection, and answers its calls on another. Under a limit, enough runs at
# once would leave none for the answers.
_CONNECTIONS = httpx.Limits(max_connections=None, max_keepalive_connections=32, keepalive_expiry=30)


class Scope(TypedDict, total=False):
    user: str | None
    """The application's end user, who alone sees what is made for them."""
    conversation: str | None
    """Scopes file names, a model's session and remembered approvals."""
    on_approval: ApprovalHandler | None


class Client(Closing[Mode]):
    _owns_connections = True
    _local: LocalServer | None = None

    def _connect(
        self, io: Mode, url: str, key: str | None, reconnect_seconds: float, scope: Scope
    ) -> None:
        key = (key or os.environ.get("FUMEHOOD_API_KEY", "")).strip()
        if not key:
            raise FumehoodError("pass api_key, set FUMEHOOD_API_KEY, or use Fumehood.local()")
        if not (key.isascii() and key.isprintable()):
            raise FumehoodError("the API key holds characters that no key has")
        if unknown := scope.keys() - Scope.__annotations__.keys():
            raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
        headers = {"Authorization": f"Bearer {key}", "User-Agent": "fumehood-python"}
        self._api = Api(io, url, headers, reconnect_seconds).narrowed(dict(scope))

    def _own(self: C, server: LocalServer) -> C:
        self._local = server
        object.__setattr__(self._api, "server", server)
        return self

    @property
    def url(self) -> str:
        return self._api.url

    @property
    def api_key(self) -> str:
        return self._api.headers["Authorization"].removeprefix("Bearer ")

    @property
    def runs(self) -> Runs[Mode]:
        return Runs(self._api)

    @property
    def sessions(self) -> Sessions[Mode]:
        return Sessions(self._api)

    @property
    def files(self) -> Files[Mode]:
        return Files(self._api)

    @property
    def approvals(self) -> Approvals[Mode]:
        return Approvals(self._api)

    @property
    def analyses(self) -> Analyses[Mode]:
        return Analyses(self._api)

    @property
    def host_tools(self) -> HostTools[Mode]:
        return HostTools(self._api)

    def scoped(
        self: C,
        *,
        user: str | None = None,
        conversation: str | None = None,
        on_approval: ApprovalHandler | None = None,
    ) -> C:
        """A view for one user or conversation. It shares this client's connections."""
        view = copy.copy(self)
        scope = {"user": user, "conversation": conversation, "on_approval": on_approval}
        view._api, view._local, view._owns_connections = self._api.narrowed(scope), None, False
        return view

    @operation
    async def run(self, code: str, **options: "Unpack[RunOptions]") -> RunResult[Mode]:
        """Runs code in a fresh sandbox, and waits for its result, whether or not it succeeds."""
        return await result_of(Launch(self._api, code, options).events())

    @iteration
    def stream(
        self, code: str, **options: "Unpack[RunOptions]"
    ) -> AsyncGenerator[Event[Mode], None]:
        """The events of a run, ending with its result. Closing this early cancels the run."""
        return Launch(self._api, code, options).events()

    @operation
    async def submit(self, code: str, **options: "Unpack[RunOptions]") -> RunResult[Mode]:
        """Starts a run, and returns at once. `runs.wait` gives its result."""
        return await Launch(self._api, code, options).submit()

    @opener
    async def session(self, **options: "Unpack[SessionOptions]") -> Session[Mode]:
        """Creates a sandbox that lasts."""
        return await _sessions.create(self._api, dict(options))

    @operation
    async def call_tool(
        self,
        tool: Callable[..., Any] | str,
        arguments: Mapping[str, Any] | None = None,
        **options: "Unpack[CallOptions]",
    ) -> RunResult[Mode]:
        """Calls a function or a registered tool through the same checks, with no sandbox."""
        fields: dict[str, Any] = dict(options)
        api, key = self._api.narrowed(fields), fields.pop("idempotency_key", None)
        served, name = Offer([tool]).served, str(tool)
        for function in served.values():
            fields["definition"] = function.definition()
            name = fields["definition"].pop("name")
        body = given({"arguments": arguments or {}, "conversation": api.conversation, **fields})
        route = f"{_host_tools.route(name)}/calls"
        return await result_of(_following.start(api, route, body, served, key))

    @operation
    async def check(
        self, code: str, *, language: Language | None = None, profile: str | None = None
    ) -> Check:
        """What the profile's code rules find, without running anything."""
        body = given({"code": code, "language": language, "profile": profile})
        return await self._api.record(Check, "POST", "/v1/check", json=body, query={"user": None})

    @operation
    async def inspect(self, file: TableFile, **options: "Unpack[InspectOptions]") -> Inspection:
        """Describes a table, and stores a clean copy. A local path is uploaded first."""
        return await _tables.inspect(self._api, file, dict(options))

    @operation
    async def analyze(self, question: str, **options: "Unpack[AnalyzeOptions]") -> Analysis[Mode]:
        """Asks about tables, and waits for the end, whether or not that is an answer."""
        return await _analyses.analyze(self._api, question, dict(options))

    def toolkit(
        self,
        tools: Tools | None = None,
        *,
        profile: str | None = None,
        template: str | None = None,
        max_characters: int | None = None,
    ) -> Toolkit[Mode]:
        """Definitions to give a model, and the way to answer its calls."""
        place = {"profile": profile, "template": template}
        return Toolkit(self._api, Offer(tools), place, max_characters)

    @operation
    async def close(self) -> None:
        """Closes its connections, and stops the server if `local()` started it."""
        await self._close()

    async def _close(self) -> None:
        if self._owns_connections:
            await self._api.io.close()
        if self._local:
            await self._api.io.call(self._local.stop)


class Fumehood(Client[Sync]):
    """A blocking client, which threads may share.

    By default it reads FUMEHOOD_URL and FUMEHOOD_API_KEY. A lost connection to a run is tried
    again for `reconnect_seconds`. Give `http_client` for your own TLS or proxy settings.
    """

    def __init__(
        self,
        url: str | None = None,
        api_key: str | None = None,
        *,
        reconnect_seconds: float = 60,
        http_client: httpx.Client | None = None,
        **scope: "Unpack[Scope]",
    ) -> None:
        url = _address(url)
        self._owns_connections = http_client is None
        http = http_client or httpx.Client(**_http_settings(url))
        self._connect(Sync(http), url, api_key, reconnect_seconds, scope)

    @classmethod
    def local(
        cls,
        *,
        config: LocalPath | None = None,
        data_dir: LocalPath | None = None,
        **scope: "Unpack[Scope]",
    ) -> "Fumehood":
        """Starts a private server, which ends with this client, or with Python.

        `config` is a fumehood.toml. Without `data_dir`, nothing that it stores outlasts it.
        """
        server = LocalServer(config, data_dir)
        server.wait_until_listening()
        return cls(server.url, server.key, **scope)._own(server)


class AsyncFumehood(Client[Async]):
    """`Fumehood` for asyncio: the same methods, awaited."""

    def __init__(
        self,
        url: str | None = None,
        api_key: str | None = None,
        *,
        reconnect_seconds: float = 60,
        http_client: httpx.AsyncClient | None = None,
        **scope: "Unpack[Scope]",
    ) -> None:
        url = _address(url)
        self._owns_connections = http_client is None
        http = http_client or httpx.AsyncClient(**_http_settings(url))
        self._connect(Async(http), url, api_key, reconnect_seconds, scope)

    @classmethod
    def local(
        cls,
        *,
        config: LocalPath | None = None,
        data_dir: LocalPath | None = None,
        **scope: "Unpack[Scope]",
    ) -> Opening["AsyncFumehood"]:
        """As `Fumehood.local()`. Await it, or use it in `async with`."""

        async def start() -> AsyncFumehood:
            server = LocalServer(config, data_dir)
            try:
                await asyncio.to_thread(server.wait_until_listening)
            except asyncio.CancelledError:
                await asyncio.to_thread(server.stop)
                raise
            return cls(server.url, server.key, **scope)._own(server)

        return Opening(start())


def _address(url: str | None) -> str:
    url = (url or os.environ.get("FUMEHOOD_URL") or _DEFAULT_URL).strip().rstrip("/")
    if not url.startswith(("http://", "https://")):
        raise FumehoodError(f"the server's address must start with http:// or https://: {url!r}")
    return url


def _http_settings(url: str) -> dict[str, Any]:
    """A proxy named in the environment would reach its own loopback, and be shown the key."""
    address = httpx.URL(url)
    try:
        is_loopback = ipaddress.ip_address(address.host).is_loopback
    except ValueError:
        is_loopback = address.host == "localhost"
    return {"limits": _CONNECTIONS, "trust_env": not (is_loopback and address.scheme == "http")}
