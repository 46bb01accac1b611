"""Charts revenue by region and writes a short summary. The figures in sales.csv are made up.

fumehood run examples/sales_report.py --input examples/sales.csv --out out
"""

from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd

sales = pd.read_csv("input/sales.csv")
revenue = sales.groupby("region")["revenue"].sum().sort_values(ascending=False)
print(f"Loaded {len(sales):,} rows")

figure, axes = plt.subplots(layout="constrained")
bars = axes.bar(revenue.index, revenue.to_numpy())
axes.bar_label(bars, fmt="{:,.0f}")
axes.set(title="Revenue by region 各地区销售额", ylabel="Revenue (元)")
figure.savefig("output/revenue_by_region.png")

total = revenue.sum()
lines = [
    "# Sales summary",
    "",
    f"Revenue from {sales['date'].min()} to {sales['date'].max()} was ¥{total:,.2f}.",
    "",
    "| Region | Revenue | Share |",
    "|---|--:|--:|",
    *(
        f"| {region} | ¥{amount:,.2f} | {amount / total:.0%} |"
        for region, amount in revenue.items()
    ),
]
Path("output/summary.md").write_text("\n".join(lines) + "\n", encoding="utf-8")

# The last expression is the run's value, as in a notebook.
{"best_region": revenue.idxmax(), "total_revenue": total}
