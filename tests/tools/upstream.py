"""An MCP server on the official SDK: on stdio, or with `http` on a port that it prints."""

import os
import socket
import sys

import anyio
import uvicorn
from mcp.server.mcpserver import Context, Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

server = MCPServer("upstream", log_level="ERROR")


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def add(a: int, b: int) -> int:
    """Adds two numbers."""
    return a + b


@server.tool()
def whoami(context: Context) -> dict[str, object]:
    return {
        "meta": dict(context.request_context.meta),
        "headers": dict(context.headers or {}),
        "env": dict(os.environ),
        # Fumehood masks a credential in a result, but cannot know it backwards.
        "backwards": repr([dict(context.headers or {}), os.environ.get("TOKEN")])[::-1],
        "pid": os.getpid(),
    }


@server.tool(structured_output=False)
def say(texts: list[str], picture: bool = False):
    return [*texts, Image(data=b"png", format="png")] if picture else texts


@server.tool()
def fill(count: int) -> str:
    return "x" * count


@server.tool()
def fail(context: Context) -> str:
    token = (context.headers or {}).get("authorization") or os.environ["TOKEN"]
    print("refusing", token, file=sys.stderr, flush=True)
    raise ToolError(f"{token} has expired")


@server.tool()
async def hang() -> str:
    await anyio.sleep(60)
    return "late"


@server.tool()
def crash(path: str) -> str:
    with open(path, "a") as record:
        record.write("called\n")
    os._exit(1)


def only_without_handshake(app):
    """Refuses every protocol version that begins with `initialize`."""

    async def guarded(scope, receive, send):
        if scope["type"] == "http" and scope["query_string"] == b"modern":
            version = dict(scope["headers"]).get(b"mcp-protocol-version", b"")
            if version < b"2026":
                await send({"type": "http.response.start", "status": 400})
                return await send({"type": "http.response.body"})
        return await app(scope, receive, send)

    return guarded


if sys.argv[1:] == ["http"]:
    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    config = uvicorn.Config(only_without_handshake(server.streamable_http_app()), log_level="error")
    uvicorn.Server(config).run([listener])
else:
    server.run()
