"""Requests for a person's decision, and the decisions."""

from collections.abc import AsyncGenerator
from dataclasses import dataclass
from typing import Any, Literal

from ._api import Api, given, segment
from ._dual import Resource, iteration, operation
from ._modes import Mode
from ._records import load
from ._wire import Approval, RememberedApproval


@dataclass(frozen=True)
class Decision:
    kind: Literal["approve", "always", "always_with_arguments", "deny"]
    reason: str | None = None

    @classmethod
    def approve(cls) -> "Decision":
        """This once."""
        return cls("approve")

    @classmethod
    def always(cls) -> "Decision":
        """Every call of this tool in this conversation."""
        return cls("always")

    @classmethod
    def always_with_arguments(cls) -> "Decision":
        """Every call of this tool, with exactly these arguments, in this conversation."""
        return cls("always_with_arguments")

    @classmethod
    def deny(cls, reason: str | None = None) -> "Decision":
        """The code gets the reason."""
        return cls("deny", reason)


class Approvals(Resource[Mode]):
    """These need a key with the role `approve`."""

    @operation
    async def get(self, approval_id: str) -> Approval:
        return await fetch(self._api, approval_id)

    @operation
    async def next(
        self, *, wait_seconds: int = 0, run_id: str | None = None, session_id: str | None = None
    ) -> Approval | None:
        """The oldest that is pending, waiting up to 60 s for one."""
        query = {"wait_seconds": wait_seconds, "run_id": run_id, "session_id": session_id}
        found = await self._api.request(
            "GET", "/v1/approvals/next", query=query | {"conversation": self._api.conversation}
        )
        return load(Approval, found, self._api) if found else None

    @operation
    async def decide(self, approval: Approval, decision: Decision | bool) -> Approval:
        """Decides exactly what `approval` shows.

        If the answer `needs_confirmation`, show it, and decide that to confirm.
        """
        return await send(self._api, approval, decision)

    @iteration
    def list(
        self, *, status: str | None = None, run_id: str | None = None
    ) -> AsyncGenerator[Approval, None]:
        return self._api.pages(Approval, "/v1/approvals", status=status, run_id=run_id)

    @iteration
    def remembered(self) -> AsyncGenerator[RememberedApproval, None]:
        return self._api.pages(RememberedApproval, "/v1/remembered-approvals")

    @operation
    async def revoke(self, remembered_id: str) -> None:
        route = f"/v1/remembered-approvals/{segment(remembered_id)}"
        await self._api.request("DELETE", route)


async def fetch(api: Api[Any], approval_id: str, **options: Any) -> Approval:
    return await api.record(Approval, "GET", f"/v1/approvals/{segment(approval_id)}", **options)


async def send(api: Api[Any], shown: Approval, decision: object, **options: Any) -> Approval:
    if isinstance(decision, bool):
        decision = Decision.approve() if decision else Decision.deny()
    # The string "no" is true, and must not approve anything.
    if not isinstance(decision, Decision):
        raise TypeError(f"a decision is a Decision, True or False, and not {decision!r}")
    body = {
        "decision": decision.kind,
        "digest": shown.digest,
        "reason": decision.reason,
        "confirm": (shown.needs_confirmation and decision.kind == "approve") or None,
    }
    route = f"/v1/approvals/{segment(shown.id)}/decision"
    return await api.record(Approval, "POST", route, json=given(body), **options)
