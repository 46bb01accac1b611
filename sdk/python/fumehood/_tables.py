"""What an inspection finds in a table."""

from collections.abc import Sequence
from typing import Any, Literal, TypedDict

from ._api import Api, given, segment
from ._files import Content, InputFile, stage
from ._wire import Inspection

TableFile = InputFile | tuple[str, Content]


class Reading(TypedDict, total=False):
    """How to read a table. What is left out is detected."""

    encoding: str | None
    delimiter: str | None
    sheet: str | None
    header_row: int | None
    date_order: Literal["day_first", "month_first"] | None
    decimal_mark: Literal["point", "comma"] | None
    keep_totals: bool


class InspectOptions(Reading, total=False):
    excluded_columns: Sequence[str]
    sample_rows: int | None
    clean_copy: bool
    user: str | None
    conversation: str | None


async def inspect(api: Api[Any], file: TableFile, fields: dict[str, Any]) -> Inspection:
    api = api.narrowed(fields)
    staged: dict[str, Any] = {"files": [file]}
    await stage(api, staged)
    route = f"/v1/files/{segment(staged['input_files'][0])}/inspection"
    query = {"clean_copy": fields.pop("clean_copy", None)}
    return await api.record(
        Inspection, "POST", route, json=given(fields), query=query, is_held=True
    )
