"""The official client, connected to the real binary."""

from contextlib import asynccontextmanager

import anyio
import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp_types import ElicitResult

from harness import scaled
from harness.environment import BINARY

# The protocol with a handshake and sessions, and the stateless one that followed it.
MODES = ["legacy", "2026-07-28"]


@asynccontextmanager
async def over_http(server, key, query=None, **options):
    url = httpx2.URL(f"{server.url}/mcp", params=query)
    headers = {"Authorization": f"Bearer {key}"}
    async with (
        httpx2.AsyncClient(headers=headers, timeout=scaled(90), trust_env=False) as http,
        Client(streamable_http_client(str(url), http_client=http), **options) as client,
    ):
        yield client


def over_stdio(installation, *flags, **options):
    program = StdioServerParameters(
        command=str(BINARY), args=["mcp", *flags], env=installation.env, cwd=installation.home
    )
    return Client(program, **options)


async def call(client, tool, fails=False, **arguments):
    """The text of the reply."""
    result = await client.call_tool(tool, arguments, read_timeout_seconds=scaled(90))
    assert result.is_error == fails, result.content[0].text
    return result.content[0].text


async def until(condition):
    """The first true value of `condition()`. The deadline only guards against a hang."""
    with anyio.fail_after(scaled(30)):
        while not (value := condition()):
            await anyio.sleep(0.02)
    return value


class Person:
    """Gives these answers in turn: an action, or the content of an accepted form."""

    def __init__(self, *answers):
        self.answers, self.questions = list(answers), []

    async def __call__(self, _context, question):
        self.questions.append(question)
        answer = self.answers.pop(0)
        if isinstance(answer, str):
            return ElicitResult(action=answer)
        return ElicitResult(action="accept", content=answer)
