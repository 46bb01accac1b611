"""Running code and commands, and reading, writing and listing files."""

import base64
import io
import re

import anyio
import pytest
from mcp import MCPError
from PIL import Image

from harness import processes

from .clients import call, over_http, until

pytestmark = pytest.mark.anyio

BUILT_IN = ["run_code", "run_command", "read_file", "write_file", "list_files", "inspect"]
PICTURE = """
import os
from PIL import Image
Image.frombytes("RGB", ({0}, {0}), os.urandom(3 * {0} ** 2)).save("{1}", compress_level=0)
"""


def images(result):
    blocks = [block for block in result.content if block.type == "image"]
    assert all(block.mime_type == "image/png" for block in blocks)
    return [Image.open(io.BytesIO(base64.b64decode(block.data))) for block in blocks]


async def test_every_tool_works_on_one_sandbox(connect, server):
    async with connect() as client:
        assert [tool.name for tool in (await client.list_tools()).tools][:6] == BUILT_IN
        await call(client, "write_file", path="notes/销售.txt", content="华东 21\n")
        await call(client, "run_code", code="n = int(open('notes/销售.txt').read().split()[1])")
        result = await client.call_tool("run_code", {"code": "n * 2"})
        assert result.content[0].text == "status: success\nvalue: 42"
        assert server.client.fetch(f"/v1/runs/{result.meta['fumehood/run']}")["value"] == 42

        text = await call(client, "run_command", command="tr 1 2 < *.txt | tee ../b", cwd="notes")
        assert text == "status: success\nexit code: 0\nstdout: 华东 22"
        assert await call(client, "read_file", path="/workspace/b") == "华东 22\n"
        assert "notes/销售.txt (10 bytes)" in await call(client, "list_files", recursive=True)

        result = await client.call_tool("run_code", {"code": PICTURE.format(20, "dot.png")})
        assert [image.size for image in images(result)] == [(20, 20)]
        assert "ZeroDivisionError" in await call(client, "run_code", True, code="1 / 0")
        assert "exit code: 3" in await call(client, "run_command", True, command="exit 3")
        assert "code is required" in await call(client, "run_code", True)
        with pytest.raises(MCPError, match="The tools are: run_code"):
            await client.call_tool("run_python", {"code": "1"})


async def test_cancelling_a_call_ends_its_run_or_command(connect):
    name = processes.unique_name()
    code = f"import ctypes, time; x = 1; ctypes.CDLL(None).prctl(15, b{name!r}); time.sleep(200)"
    command = processes.sleep_as(f"{name}c")
    async with connect() as client:
        for tool, arguments, process in [
            ("run_code", {"code": code}, name),
            ("run_command", {"command": command}, f"{name}c"),
        ]:
            async with anyio.create_task_group() as calls:
                calls.start_soon(client.call_tool, tool, arguments | {"timeout_seconds": 250})
                await anyio.to_thread.run_sync(processes.wait_for_named, process)
                calls.cancel_scope.cancel()
        await until(lambda: not processes.named(f"{name}c"))
        assert "value: 1" in await call(client, "run_code", code="x")


async def test_a_chart_comes_back_as_an_image_and_nothing_unchecked_does(server):
    async with over_http(server, server.key) as client:
        chart = "import matplotlib.pyplot as plt; plt.bar(['甲', '乙'], [1, 2]); plt.show()"
        result = await client.call_tool("run_code", {"code": chart})
        assert "figure_1.png (id file_" in result.content[0].text
        [image] = images(result)
        assert image.width > 300

        fake = "open('fake.png', 'w').write('<script>');"
        assert images(await client.call_tool("run_code", {"code": fake})) == []

        result = await client.call_tool("run_code", {"code": PICTURE.format(600, "big.png")})
        assert [image.size for image in images(result)] == [(256, 256)]
        assert "1 shown as thumbnails" in result.content[0].text

        await call(client, "run_code", code=PICTURE.format(20, "dot.png"))
        assert len(images(await client.call_tool("read_file", {"path": "dot.png"}))) == 1
        await call(client, "run_command", command="echo more >> dot.png")
        assert "base64" in await call(client, "read_file", True, path="dot.png")


async def test_a_model_reads_an_export_as_it_was_written(server):
    async with over_http(server, server.key) as client:
        text = await call(client, "run_code", code="open('a.csv', 'w').write('名,@a')")
        file_id = re.search(r"id (file_\w+); text/csv; 6 bytes", text)[1]
        assert await call(client, "read_file", path=file_id) == "名,@a"


async def test_a_long_file_comes_in_pages_that_add_up(server):
    async def read_all(client, path, encoding):
        offset = 0
        while offset is not None:
            text = await call(client, "read_file", path=path, offset=offset, encoding=encoding)
            assert len(text) <= 500
            page, offset = re.fullmatch(r"(?s)(.*?)(?:\n\[.*offset=(\d+)\])?", text).groups()
            yield page

    text, data = "a销😀\n" * 400, bytes(range(256)) * 4
    async with over_http(server, server.key, {"max_characters": 500}) as client:
        await call(client, "write_file", path="t", content=text)
        assert "".join([page async for page in read_all(client, "t", "text")]) == text
        content = base64.b64encode(data).decode()
        await call(client, "write_file", path="d", content=content, encoding="base64")
        assert "".join([page async for page in read_all(client, "d", "base64")]) == content
        assert "has no" in await call(client, "read_file", True, path="absent")
        assert "out of the workspace" in await call(client, "read_file", True, path="../t")


@pytest.mark.parametrize("profile", ["standard", "analyst"])
async def test_without_workspace_access_only_checked_files_come_out(server, profile):
    async with over_http(server, server.key, {"profile": profile}) as client:
        await call(client, "write_file", path="in.txt", content="21")
        code = """
open('output/out.txt', 'w').write(str(int(open('in.txt').read()) * 2))
open('output/tool.js', 'w').write('1')
"""
        await call(client, "run_code", code=code, input_files=["in.txt"])
        assert await call(client, "read_file", path="output/out.txt") == "42"
        assert "held for review" in await call(client, "read_file", True, path="tool.js")
        listed = (await call(client, "list_files")).splitlines()
        assert [line.split()[0] for line in listed] == ["in.txt", "out.txt", "tool.js"]


async def test_a_missing_file_is_explained_when_the_session_has_expired(server):
    tenant = server.new_tenant()
    async with over_http(server, tenant.key, {"profile": "brief"}) as client:
        await call(client, "write_file", path="a.txt", content="a")
        await until(lambda: tenant.every("/v1/sessions", state="expired"))
        assert "session expired" in await call(client, "read_file", True, path="a.txt")


async def test_the_tools_and_their_hints_follow_the_profile(server, tools):
    async def hints(profile):
        async with over_http(server, server.key, {"profile": profile}) as client:
            return {tool.name: tool.annotations for tool in (await client.list_tools()).tools}

    agent = await hints("agent")
    reading = {name for name, hint in agent.items() if hint.read_only_hint}
    assert reading == {"read_file", "list_files", "find_orders"}
    assert all(hint.destructive_hint != hint.read_only_hint for hint in agent.values())
    assert agent["run_code"].open_world_hint
    assert not agent["write_file"].open_world_hint

    strict = await hints("strict")
    assert list(strict) == ["run_code", "read_file", "write_file", "list_files", "inspect"]
    assert not strict["run_code"].open_world_hint
    assert not strict["run_code"].destructive_hint
    assert list(await hints("code-node")) == ["run_code"]
