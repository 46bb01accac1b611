"""Fumehood as LangChain tools. This needs `langchain-core`."""

from typing import Any

from langchain_core.runnables import RunnableConfig, run_in_executor
from langchain_core.tools import BaseTool
from pydantic import PrivateAttr

from ._client import AsyncFumehood, Fumehood
from ._modes import Sync
from ._toolkit import Reply, Toolkit
from ._tools import Tools

__all__ = ["aget_tools", "get_tools"]


def get_tools(
    client: Fumehood,
    tools: Tools | None = None,
    *,
    profile: str | None = None,
    template: str | None = None,
    max_characters: int | None = None,
) -> list[BaseTool]:
    """`run_python`, `execute_code` and each host tool, for `invoke` and `ainvoke`.

    The conversation is the client's, or else the agent's `thread_id`. A tool message's `artifact`
    is the run's result as JSON, which the model does not see.
    """
    kit = client.toolkit(tools, profile=profile, template=template, max_characters=max_characters)
    return [_FumehoodTool.of(kit, each) for each in kit.definitions("anthropic")]


async def aget_tools(
    client: AsyncFumehood,
    tools: Tools | None = None,
    *,
    profile: str | None = None,
    template: str | None = None,
    max_characters: int | None = None,
) -> list[BaseTool]:
    """As `get_tools`, for `ainvoke` only."""
    kit = client.toolkit(tools, profile=profile, template=template, max_characters=max_characters)
    return [_FumehoodTool.of(kit, each) for each in await kit.definitions("anthropic")]


class _FumehoodTool(BaseTool):
    _kit: Toolkit[Any] = PrivateAttr()

    @classmethod
    def of(cls, kit: Toolkit[Any], definition: dict[str, Any]) -> BaseTool:
        made = cls(
            name=definition["name"],
            description=definition["description"],
            args_schema=definition["input_schema"],
            response_format="content_and_artifact",
        )
        made._kit = kit
        return made

    def _run(self, /, *, _config: RunnableConfig, **arguments: Any) -> tuple[str, Any]:
        if not isinstance(self._kit._api.io, Sync):
            raise TypeError("these tools use an AsyncFumehood: call ainvoke, or use get_tools")
        return _output(Sync.finish(self._kit_for(_config)._call(self.name, arguments)))

    async def _arun(self, /, *, _config: RunnableConfig, **arguments: Any) -> tuple[str, Any]:
        if isinstance(self._kit._api.io, Sync):
            return await run_in_executor(None, lambda: self._run(_config=_config, **arguments))
        return _output(await self._kit_for(_config)._call(self.name, arguments))

    def _kit_for(self, config: RunnableConfig | None) -> Toolkit[Any]:
        thread = (config or {}).get("configurable", {}).get("thread_id")
        return self._kit if thread is None else self._kit._by_default_in(str(thread))


def _output(reply: Reply[Any]) -> tuple[str, Any]:
    return reply.message["content"], reply.run and reply.run.raw
