"""A CodeAct provider for Microsoft Agent Framework. This needs `agent-framework-core`."""

from collections.abc import Callable, Iterable
from typing import Any

from agent_framework import AgentSession, ContextProvider, FunctionTool, SessionContext

from ._client import AsyncFumehood
from ._deciding import ApprovalHandler
from ._modes import Async
from ._toolkit import Toolkit
from ._tools import Tool

__all__ = ["FumehoodCodeActProvider"]

_INSTRUCTIONS = (
    "Use execute_code to compute, and to call tools from code with call_tool(name, **arguments). "
    "Do loops and filtering in the code, and print only what the answer needs. "
    "If a call is denied, tell the user the reason, and do not try another way."
)


class FumehoodCodeActProvider(ContextProvider):
    """Gives an agent `execute_code`, whose code reaches `tools` through `call_tool`.

    Each call that needs approval goes to `on_approval`, while its code waits. The conversation is
    the client's, or else the agent's session; with `stateful=False` only the client's.
    """

    def __init__(
        self,
        client: AsyncFumehood,
        tools: Iterable[FunctionTool | Callable[..., Any] | str] | None = None,
        *,
        on_approval: ApprovalHandler | None = None,
        stateful: bool = True,
        profile: str | None = None,
        template: str | None = None,
        max_characters: int | None = None,
        source_id: str = "fumehood_codeact",
    ) -> None:
        if not isinstance(client, AsyncFumehood):
            raise TypeError("the provider needs an AsyncFumehood")
        super().__init__(source_id)
        self._client, self._is_stateful = client.scoped(on_approval=on_approval), stateful
        self._kit = self._client.toolkit(
            None if tools is None else [_adopt(each) for each in tools],
            profile=profile,
            template=template,
            max_characters=max_characters,
        )

    async def before_run(
        self, *, agent: Any, session: AgentSession, context: SessionContext, state: dict[str, Any]
    ) -> None:
        kit = self._kit._by_default_in(session.session_id) if self._is_stateful else self._kit
        # Code cannot call an irreversible tool, so the model gets those directly.
        risks = {each.name: each.risk for each in await self._client.host_tools.list()}
        risks |= {name: each.risk for name, each in kit._offer.served.items()}
        offered = [
            _function(kit, definition)
            for definition in await kit.definitions("anthropic")
            if definition["name"] == "execute_code"
            or risks.get(definition["name"]) == "irreversible"
        ]
        context.extend_instructions(self.source_id, _INSTRUCTIONS)
        context.extend_tools(self.source_id, offered)


def _function(kit: Toolkit[Async], definition: dict[str, Any]) -> FunctionTool:
    async def answer(**arguments: Any) -> Any:
        return (await kit._call(definition["name"], arguments)).message["content"]

    return FunctionTool(
        name=definition["name"],
        description=definition["description"],
        input_model=definition["input_schema"],
        func=answer,
    )


def _adopt(theirs: FunctionTool | Callable[..., Any] | str) -> Callable[..., Any] | str:
    """`never_require` is the framework's default, so it declares no risk, and the call asks."""
    if not isinstance(theirs, FunctionTool):
        return theirs

    async def invoke(**arguments: Any) -> Any:
        return await theirs.invoke(arguments=arguments, skip_parsing=True)

    risk = (theirs.additional_properties or {}).get("risk")
    if theirs.approval_mode == "always_require" and risk == "read_only":
        risk = "sensitive"
    return Tool(
        invoke,
        name=theirs.name,
        description=theirs.description,
        parameters=theirs.parameters(),
        risk=risk,
    )
