"""Questions about tables."""

from collections.abc import AsyncGenerator, Callable, Mapping, Sequence
from contextlib import aclosing, suppress
from functools import partial
from typing import TYPE_CHECKING, Any, TypedDict

from ._api import Api, given, segment
from ._deciding import ApprovalHandler, settle
from ._dual import Bound, Resource, iteration, operation
from ._errors import ConnectionFailedError, FumehoodError
from ._events import resumed
from ._files import Artifact, InputFiles, stage
from ._modes import Mode
from ._records import load
from ._tables import Reading
from ._wire import (
    AnalysisRecord,
    AnalysisSummary,
    Exchange,
    Progress,
)

if TYPE_CHECKING:
    from typing_extensions import Unpack

_COLLECTION = "/v1/analyses"


ProgressHandler = Callable[[Progress], object]


class Privacy(TypedDict, total=False):
    sample_rows: int
    schema_only: bool
    masked_columns: Sequence[str]
    excluded_columns: Sequence[str]


class TableChoice(Reading):
    file: str
    """A stored file's id, or its name in the conversation."""


class AnalyzeOptions(TypedDict, total=False):
    files: InputFiles
    input_files: Sequence[str | TableChoice]
    instructions: str | None
    column_descriptions: Mapping[str, str]
    privacy: Privacy
    approve_plan: bool | None
    code: str | None
    profile: str | None
    user: str | None
    conversation: str | None
    on_approval: ApprovalHandler | None
    on_progress: ProgressHandler | None


class Analysis(AnalysisRecord[Artifact[Mode]], Bound[Mode]):
    # For the loader, which resolves no type variable.
    charts: list[Artifact[Mode]]
    downloads: list[Artifact[Mode]]

    @property
    def ok(self) -> bool:
        return self.status == "answered"

    @operation
    async def ask(self, question: str, **options: "Unpack[AnalyzeOptions]") -> "Analysis[Mode]":
        """A follow-up question, about the same files unless others are given."""
        return await analyze(self._api, question, {"conversation": self.conversation, **options})


class Analyses(Resource[Mode]):
    @operation
    async def get(self, analysis_id: str) -> Analysis[Mode]:
        """The analysis as it is now."""
        return await self._api.record(Analysis, "GET", _route(analysis_id))

    @operation
    async def wait(
        self, analysis_id: str, *, on_progress: ProgressHandler | None = None
    ) -> Analysis[Mode]:
        """Follows it to its end. It goes on if you stop waiting."""
        return await _follow(self._api, analysis_id, on_progress)

    @operation
    async def cancel(self, analysis_id: str) -> Analysis[Mode]:
        return await self._api.record(Analysis, "POST", f"{_route(analysis_id)}/cancel")

    @operation
    async def transcript(self, analysis_id: str) -> list[Exchange]:
        return await self._api.records(Exchange, "GET", f"{_route(analysis_id)}/transcript")

    @operation
    async def delete(self, analysis_id: str) -> None:
        await self._api.request("DELETE", _route(analysis_id))

    @iteration
    def list(self) -> AsyncGenerator[AnalysisSummary, None]:
        return self._api.pages(AnalysisSummary, _COLLECTION)


async def analyze(api: Api[Mode], question: str, fields: dict[str, Any]) -> Analysis[Mode]:
    """It is cancelled if the caller gives up on it."""
    api, on_progress = api.narrowed(fields), fields.pop("on_progress", None)
    await stage(api, fields)
    fields["files"] = fields.pop("input_files", None) or None
    body = {"question": question, "conversation": api.conversation, "background": True, **fields}
    analysis_id = (await api.request("POST", _COLLECTION, json=given(body)))["id"]
    try:
        return await _follow(api, analysis_id, on_progress)
    except ConnectionFailedError:
        raise
    except BaseException:
        # A closed httpx client raises RuntimeError.
        with suppress(FumehoodError, RuntimeError):
            await api.request("POST", f"{_route(analysis_id)}/cancel")
        raise


async def _follow(
    api: Api[Mode], analysis_id: str, on_progress: ProgressHandler | None
) -> Analysis[Mode]:
    response = await api.open("GET", f"{_route(analysis_id)}/events", is_patient=True)
    async with aclosing(resumed(api, _COLLECTION, response, analysis_id)) as messages:
        async for message in messages:
            if message.name == "progress":
                progress = load(Progress, message.data, api)
                if on_progress:
                    await api.io.call(partial(on_progress, progress))
                if progress.approval_id:
                    await settle(api, progress.approval_id)
    return load(Analysis, message.data, api)


def _route(analysis_id: str) -> str:
    return f"{_COLLECTION}/{segment(analysis_id)}"
