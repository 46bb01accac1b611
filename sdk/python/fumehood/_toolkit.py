"""Tool definitions for a model, and the answers to its calls."""

import secrets
from dataclasses import dataclass
from typing import Any, Generic, Literal

from . import _json
from ._api import Api, given
from ._deciding import held
from ._dual import Resource, operation
from ._following import attach, idempotent, owning, result_of
from ._modes import Mode
from ._results import RunResult
from ._tools import Offer
from ._wire import Approval

Format = Literal["openai", "openai_responses", "anthropic"]


@dataclass(frozen=True)
class Reply(Generic[Mode]):
    message: Any
    """The tool message to send to the model, in the format of its call."""
    run: RunResult[Mode] | None
    """None if nothing ran, as when the model named a tool that does not exist."""


class Toolkit(Resource[Mode]):
    """With a conversation, the model's code keeps its variables and finds the uploads by name."""

    def __init__(
        self, api: Api[Mode], offer: Offer, place: dict[str, Any], max_characters: int | None
    ) -> None:
        super().__init__(api)
        self._offer, self._max_characters = offer, max_characters
        self._place = place | {"conversation": api.conversation}

    @operation
    async def definitions(self, api_format: Format = "openai") -> list[Any]:
        """The `tools` of a model's request: `run_python`, `execute_code` and each host tool."""
        body = given({"format": api_format, "tools": self._offer.listed, **self._place})
        reply = await self._api.request("POST", "/v1/tools", json=body, is_repeatable=True)
        return list(reply["tools"])

    @operation
    async def answer(self, call: object) -> Reply[Mode]:
        """Carries out a tool call as it came: a dict, or an object of OpenAI's or Anthropic's."""
        if hasattr(call, "model_dump"):
            call = call.model_dump(mode="json", exclude_none=True)
        return await self._answer(call)

    def _by_default_in(self, conversation: str) -> "Toolkit[Mode]":
        api = self._api.narrowed({"conversation": self._api.conversation or conversation})
        return Toolkit(api, self._offer, self._place, self._max_characters)

    def _starts_its_session(self, approval: Approval) -> bool:
        is_script = approval.subject.origin == "startup_script"
        return is_script and self._api.conversation is not None

    async def _call(self, name: str, arguments: dict[str, Any]) -> Reply[Mode]:
        """For a framework, which has taken the model's call apart."""
        call = {"type": "tool_use", "id": secrets.token_hex(12), "name": name, "input": arguments}
        return await self._answer(call)

    async def _answer(self, call: object) -> Reply[Mode]:
        api, query = self._api, self._place | {"max_characters": self._max_characters}
        body = given({"call": call, "tools": self._offer.listed})
        route = "/v1/tool-calls"
        start = body | {"background": True}
        request = api.open("POST", route, json=start, query=query, is_held=True, **idempotent())
        response = await held(api, request, self._starts_its_session)
        started = _json.decode(await api.read(response))
        is_run = response.status_code == 202
        run_id = started["id"] if is_run else response.headers.get("Fumehood-Run")
        if run_id is None:
            return Reply(started, None)
        run = await result_of(owning(api, attach(api, run_id, self._offer.served)))
        body["run_id"] = run_id
        return Reply(await api.request("POST", route, json=body, query=query, is_patient=True), run)
