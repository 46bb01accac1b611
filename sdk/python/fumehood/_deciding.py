"""Puts pending approvals to the application's `on_approval`."""

import logging
from collections.abc import Awaitable, Callable, Coroutine
from functools import partial
from typing import Any, TypeVar

from ._api import Api
from ._approvals import Decision, fetch, send
from ._errors import ConflictError, FumehoodError
from ._wire import Approval

T = TypeVar("T")
_Answer = Decision | bool | None
ApprovalHandler = Callable[[Approval], _Answer | Awaitable[_Answer]]
"""None leaves the decision to someone else."""

_log = logging.getLogger("fumehood")
_POLL_SECONDS = 0.25


async def settle(api: Api[Any], approval_id: str) -> None:
    if api.on_approval is None:
        _log.warning(
            "waiting for someone to decide the approval %s. To decide it here, pass on_approval",
            approval_id,
        )
        return
    approval = await _in_its_turn(api, approval_id)
    while approval.status == "pending":
        decision = await api.io.call(partial(api.on_approval, approval))
        if decision is None:
            return
        try:
            approval = await send(api, approval, decision, is_patient=True)
        except ConflictError:
            # Someone else has decided, or it has expired.
            shown, approval = approval, await fetch(api, approval_id, is_patient=True)
            if approval == shown:
                raise


async def _in_its_turn(api: Api[Any], approval_id: str) -> Approval:
    """A conversation's requests are decided one at a time, and so are shown one at a time."""
    while True:
        approval = await fetch(api, approval_id, is_patient=True)
        if approval.status != "pending" or approval.conversation is None:
            return approval
        query = {"run_id": approval.run_id, "session_id": approval.session_id, "wait_seconds": 1}
        query["conversation"] = approval.conversation
        first = await api.request("GET", "/v1/approvals/next", query=query, is_patient=True)
        if first and first["id"] == approval_id:
            return approval
        await api.io.sleep(_POLL_SECONDS if first else 0)


async def held(
    api: Api[Any], request: Coroutine[Any, Any, T], is_its_own: Callable[[Approval], bool]
) -> T:
    """Awaits a request that the server holds until a decision, and that has no events."""
    if api.on_approval is None:
        return await request
    task: Any = api.io.spawn(request)
    asked: set[str] = set()
    try:
        while not await api.io.ends_within(task, _POLL_SECONDS):
            try:
                pending = [a async for a in api.pages(Approval, "/v1/approvals", status="pending")]
            except FumehoodError as error:
                # The request may need no approval, so only its own failure counts.
                _log.warning("on_approval will not be asked about this request: %s", error)
                await api.io.ends_within(task, None)
                break
            for approval in reversed(pending):
                is_mine = approval.user == api.user and not approval.run_id and is_its_own(approval)
                if is_mine and approval.id not in asked:
                    asked.add(approval.id)
                    await settle(api, approval.id)
    finally:
        task.cancel()
    value: T = task.result()
    return value
