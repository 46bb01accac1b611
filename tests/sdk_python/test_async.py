"""What differs under asyncio. The logic is the blocking client's."""

import asyncio
import threading

import pytest

import fumehood
from fumehood import AsyncFumehood, Output, tool
from harness import scaled


@pytest.fixture
def within_client(connection):
    async def enter(test, **changes):
        async with AsyncFumehood(**connection | changes) as hood:
            await test(hood)

    return lambda test, **changes: asyncio.run(enter(test, **changes))


def test_runs_files_and_sessions_are_awaited(within_client, tmp_path):
    (tmp_path / "a.txt").write_text("text")

    async def test(hood):
        result = await hood.run(
            "open('b.txt', 'w').write(open('a.txt').read())", files=tmp_path / "a.txt"
        )
        assert await result.artifacts[0].read() == b"text"
        assert await result.save(tmp_path) == [tmp_path / "b.txt"]
        assert [file.name async for file in hood.files.list()] == ["b.txt", "a.txt"]

        async with hood.session(profile="agent") as session:
            await session.workspace.upload(tmp_path / "b.txt")
            assert (await session.command("cat b.txt")).stdout == "text"
            events = [event async for event in session.stream("print(1, end='')")]
            assert Output("stdout", "1") in events
            same = await hood.sessions.get(session.id)
            with pytest.raises(TypeError, match="async with"), same:
                pass
        with pytest.raises(fumehood.NotFoundError):
            await same.run("1")

    within_client(test)


def test_runs_overlap_and_a_blocking_function_does_not_hold_the_loop(within_client):
    both_are_here = threading.Barrier(2, timeout=scaled(20))

    @tool(risk="read_only")
    def meet() -> int:
        return both_are_here.wait()

    async def test(hood):
        runs = [hood.run("call_tool('meet')", tools=[meet]) for _ in range(2)]
        assert {result.value for result in await asyncio.gather(*runs)} == {0, 1}

    within_client(test)


def test_a_blocking_function_may_raise_stop_iteration(within_client):
    find = tool(lambda: next(iter(())), name="find", risk="read_only")

    async def test(hood):
        assert (await hood.run("call_tool('find')", tools=[find])).error.name == "ToolError"

    within_client(test)


def test_async_callbacks_decide_and_async_functions_survive_a_cut(within_client, relay):
    asked, calls = [], []

    async def approve(approval):
        asked.append(approval.subject.origin or approval.subject.tool)
        return True

    async def send() -> str:
        calls.append(asyncio.get_running_loop())
        relay.cut()
        return "sent"

    async def test(hood):
        assert (await hood.run("call_tool('send')", tools=[send])).value == "sent"
        assert calls == [asyncio.get_running_loop()]
        async with hood.session(profile="careful") as session:
            assert (await session.command("true")).ok

    within_client(test, url=relay.url, on_approval=approve)
    assert asked == ["send", "command"]


def test_cancelling_the_task_cancels_the_run(within_client):
    async def test(hood):
        called = asyncio.Event()

        @tool(risk="read_only")
        async def hang() -> None:
            called.set()
            await asyncio.Event().wait()

        task = asyncio.create_task(hood.run("call_tool('hang')", tools=[hang]))
        await called.wait()
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        [run] = [each async for each in hood.runs.list()]
        assert (await hood.runs.wait(run.id)).status == "cancelled"

    within_client(test)
