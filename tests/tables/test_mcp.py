"""The `inspect` tool."""

import re

import pytest

from mcp_server.clients import call, over_http

pytestmark = pytest.mark.anyio

TABLE = "单位：万元\n地区,收入\n华东,10\n华北,20\n合计,30\n"
SUM = "import pandas as pd\nint(pd.read_parquet('sales.clean.parquet')['收入'].sum())"


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.mark.parametrize("profile", ["agent", "standard"])
async def test_a_model_inspects_a_table_and_loads_its_clean_copy(server, owner, profile):
    async with over_http(server, owner.key, {"profile": profile}) as client:
        await call(client, "write_file", path="sales.csv", content=TABLE)
        summary = await call(client, "inspect", path="sales.csv")
        assert '- "收入": integer, 10 to 20' in summary
        assert 'unit: "万元"' in summary
        assert "nothing is summed twice" in summary
        stored = re.findall(r"\(id (\w+)\)", summary)
        assert "value: 30" in await call(client, "run_code", code=SUM, input_files=stored)
        assert "`header_row`" in await call(client, "inspect", True, path="sales.csv", header_row=9)
        assert "no file" in await call(client, "inspect", True, path="absent.csv")
