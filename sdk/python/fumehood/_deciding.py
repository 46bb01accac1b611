"""Puts pending approvals to the application's `on_approval`."""

import logging
from collections.abc import Awaitable, Callable, Coroutine
from functools import partial
from itertools import count
from typing import Any, TypeVar

from ._api import Api, pause
from ._approvals import Approval, Decision, fetch, send
from ._errors import ConflictError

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
    approval = await fetch(api, approval_id, is_patient=True)
    while approval.status == "pending":
        decision = await api.io.call(partial(api.on_approval, approval))
        if decision is None:
            return
        approval = await _send_in_turn(api, approval, decision)


async def _send_in_turn(api: Api[Any], shown: Approval, decision: object) -> Approval:
    """A conflict means that someone else has decided, or that an earlier request comes first."""
    attempts = count()
    while True:
        try:
            return await send(api, shown, decision, is_patient=True)
        except ConflictError:
            now = await fetch(api, shown.id, is_patient=True)
            if now != shown:
                return now
        await api.io.sleep(pause(next(attempts)))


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
            pending = [
                each async for each in api.pages(Approval, "/v1/approvals", status="pending")
            ]
            for approval in reversed(pending):
                is_mine = approval.user == api.user and not approval.run_id and is_its_own(approval)
                if is_mine and approval.id not in asked:
                    asked.add(approval.id)
                    await settle(api, approval.id)
    finally:
        task.cancel()
    value: T = task.result()
    return value
