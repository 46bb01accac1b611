"""The README's first command."""

import csv
from collections import Counter
from decimal import Decimal

from PIL import Image

from harness.environment import CHECKOUT

SCRIPT = CHECKOUT / "examples/sales_report.py"
TABLE = CHECKOUT / "examples/sales.csv"


def revenue_by_region():
    totals = Counter()
    with TABLE.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            totals[row["region"]] += Decimal(row["revenue"])
    return totals


def test_the_example_leaves_a_chart_and_a_summary(cli):
    finished = cli.invoke("run", SCRIPT, "--input", TABLE, "--out", "out")

    assert finished.returncode == 0, finished.stderr
    assert "Loaded 24 rows" in finished.stdout
    out = cli.home / "out"
    assert sorted(path.name for path in out.iterdir()) == ["revenue_by_region.png", "summary.md"]
    with Image.open(out / "revenue_by_region.png") as chart:
        assert chart.format == "PNG"
        assert chart.convert("L").getextrema() == (0, 255)
    summary = (out / "summary.md").read_text(encoding="utf-8")
    for region, revenue in revenue_by_region().items():
        assert f"| {region} | ¥{revenue:,.2f} |" in summary


def test_the_example_has_the_right_value_and_no_missing_glyph(cli):
    result = cli.run(SCRIPT.read_text(encoding="utf-8"), "--input", TABLE)

    totals = revenue_by_region()
    assert result["value"] == {
        "best_region": max(totals, key=totals.get),
        "total_revenue": float(totals.total()),
    }
    assert (result["stderr"], result["warnings"]) == ("", [])
