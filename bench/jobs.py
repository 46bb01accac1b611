"""The jobs that are measured, each with its right answer."""

import csv
import datetime
import random
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from .errors import BenchError

NAMES = ("trivial", "pandas", "chart")

_ROWS = 12_448
_REGIONS = ("APAC", "EMEA", "LATAM", "North America", "Oceania")
_PRODUCTS = ("Beaker", "Burette", "Flask", "Funnel", "Pipette", "Tongs")

_GROUP = """\
import pandas as pd
table = pd.read_csv("input/sales.csv")
totals = table.groupby("region")["revenue"].sum()
"""
_DRAW = """\
import os
import matplotlib.pyplot as plt
figure, axes = plt.subplots()
axes.bar(totals.index, totals.to_numpy())
axes.set(title="Revenue by region", xlabel="Region", ylabel="Revenue")
figure.savefig("output/chart.png")
assert os.path.getsize("output/chart.png") > 5000
"""


@dataclass(frozen=True)
class Job:
    name: str
    statements: str
    expression: str
    answer: object
    inputs: tuple[Path, ...] = ()
    artifacts: tuple[str, ...] = ()

    @property
    def cell(self) -> str:
        """For a runner that returns the last expression."""
        return self.statements + self.expression

    @property
    def script(self) -> str:
        """For a plain interpreter."""
        return f"{self.statements}print(repr({self.expression}))"

    def check(self, runner: str, value: object) -> None:
        if value != self.answer:
            raise BenchError(f"{runner} answered {self.name} with {value!r}, not {self.answer!r}")


def create(folder: Path) -> dict[str, Job]:
    """Writes the jobs' input into `folder`, and returns them by name."""
    table = folder / "sales.csv"
    totals = _write_sales(table)
    expression = "totals.round(2).to_dict()"
    jobs = (
        Job("trivial", "x = 1 + 1\n", "x", 2),
        Job("pandas", _GROUP, expression, totals, (table,)),
        Job("chart", _GROUP + _DRAW, expression, totals, (table,), ("chart.png",)),
    )
    return {job.name: job for job in jobs}


def _write_sales(path: Path) -> dict[str, float]:
    """Returns the revenue of each region, summed exactly and without pandas."""
    generator = random.Random(0)
    totals: Counter[str] = Counter()
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["date", "region", "product", "units", "revenue"])
        for _ in range(_ROWS):
            day = datetime.date(2024, 1, 1) + datetime.timedelta(generator.randrange(366))
            region, units = generator.choice(_REGIONS), generator.randint(1, 40)
            cents = units * generator.randint(300, 9000)
            totals[region] += cents
            writer.writerow([day, region, generator.choice(_PRODUCTS), units, f"{cents / 100:.2f}"])
    return {region: cents / 100 for region, cents in totals.items()}
