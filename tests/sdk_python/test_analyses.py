"""Inspecting tables, and asking about them."""

import asyncio
from contextlib import closing

import pytest

from analyst.desk import ANSWER, SALES, TOTALS, model_settings
from fumehood import APIError, AsyncFumehood, Fumehood
from harness import Server
from harness.environment import NO_POOL
from harness.model import HANG, Model, plan

TABLE = {"sales.csv": SALES.encode()}


@pytest.fixture(scope="module")
def model():
    with closing(Model()) as endpoint:
        yield endpoint


@pytest.fixture(scope="module")
def sdk_server(built_template, model):
    with closing(Server(model_settings(model) | NO_POOL)) as server:
        yield server.start()


def test_inspect_uploads_a_table_or_takes_a_stored_one(hood: Fumehood):
    found = hood.inspect(("sales.csv", SALES.encode()), excluded_columns=["owner"], sample_rows=1)
    assert [(each.name, each.type) for each in found.columns] == [
        ("region", "string"),
        ("revenue", "number"),
    ]
    assert (found.rows, found.sample_rows, found.sheets) == (4, [["EMEA", 1200.5]], [])
    again = hood.inspect(hood.files.get(found.clean_file), clean_copy=False)
    assert (again.file, again.rows, again.clean_file) == ("sales.clean.parquet", 4, None)
    with pytest.raises(APIError, match="delimiter") as refused:
        hood.inspect(("a.csv", b"a,b;c\nd,e;f\n"))
    assert refused.value.code == "table_ambiguous"


def test_a_question_its_approval_and_a_follow_up(hood: Fumehood, model):
    stages, asked = [], []
    model.will_say(plan(), TOTALS, ANSWER)
    first = hood.analyze(
        "Which region sold most?",
        files=TABLE,
        approve_plan=True,
        privacy={"excluded_columns": ["owner"]},
        on_approval=lambda approval: asked.append(approval.subject.kind) or True,
        on_progress=lambda progress: stages.append(progress.stage),
    )
    assert (first.ok, first.answer, first.summary["best"], asked) == (
        True,
        ANSWER,
        "EMEA",
        ["plan"],
    )
    assert stages == [progress.stage for progress in first.progress]
    assert "awaiting_approval" in stages
    assert [claim.text for claim in first.claims if claim.source] == ["1,500.5", "60%"]
    assert first.datasets[0].schema.excluded_columns == ["owner"]
    assert len(hood.analyses.transcript(first.id)) == 3

    model.will_say(plan(), TOTALS, ANSWER)
    second = first.ask("By how much?", approve_plan=False)
    assert (second.ok, second.conversation) == (True, first.conversation)
    assert second.excluded_columns == ["owner"]
    assert hood.analyses.wait(second.id) == hood.analyses.get(second.id) == second
    hood.analyses.delete(first.id)
    assert [each.id for each in hood.analyses.list()] == [second.id]


def test_giving_up_cancels_the_analysis(connection, model):
    async def give_up():
        async with AsyncFumehood(**connection) as hood:
            started = asyncio.Event()

            async def on_progress(_):
                started.set()

            task = asyncio.create_task(hood.analyze("Why?", files=TABLE, on_progress=on_progress))
            await started.wait()
            task.cancel()
            await asyncio.wait([task])
            [listed] = [each async for each in hood.analyses.list()]
            return await hood.analyses.wait(listed.id)

    model.will_say(HANG)
    assert asyncio.run(give_up()).status == "cancelled"
