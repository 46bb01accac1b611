"""Tools that the server itself calls: HTTP endpoints and upstream MCP servers."""

from collections.abc import Mapping
from typing import Any

from ._api import given, segment
from ._dual import Resource, operation
from ._modes import Mode
from ._tools import Risk
from ._wire import HostTool

_TENANT_WIDE = {"user": None}


class HostTools(Resource[Mode]):
    @operation
    async def register(
        self,
        name: str,
        *,
        description: str | None = None,
        parameters: Mapping[str, Any] | None = None,
        risk: Risk | None = None,
        timeout_seconds: float | None = None,
        http: Mapping[str, Any] | None = None,
        mcp: Mapping[str, Any] | None = None,
    ) -> HostTool:
        """Adds or replaces a tool. This needs the role `administer`.

        `http` is `{url, headers}`, and `mcp` is `{url, headers, tool}`. Give one of the two.
        """
        body = {
            "description": description,
            "parameters": parameters,
            "risk": risk,
            "timeout_seconds": timeout_seconds,
            "http": http,
            "mcp": mcp,
        }
        return await self._api.record(
            HostTool, "PUT", route(name), json=given(body), query=_TENANT_WIDE
        )

    @operation
    async def get(self, name: str) -> HostTool:
        return await self._api.record(HostTool, "GET", route(name), query=_TENANT_WIDE)

    @operation
    async def delete(self, name: str) -> None:
        await self._api.request("DELETE", route(name), query=_TENANT_WIDE)

    @operation
    async def list(self) -> list[HostTool]:
        return await self._api.records(HostTool, "GET", "/v1/host-tools", query=_TENANT_WIDE)


def route(name: str) -> str:
    return f"/v1/host-tools/{segment(name)}"
