"""Runs in a sandbox, which has openpyxl and pyarrow."""

import datetime
import decimal

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq

book = openpyxl.Workbook()
book.active.title = "Empty"
book.create_sheet("Cover").append(["Read me first"])
sheet = book.create_sheet("销售")
for row in [
    ["2024年销售统计表"],
    [None, None, None, None, None, "单位：万元"],
    ["地区", "日期", "收入", None, "增长", "邮编"],
    [None, None, "计划", "实际"],
    ["华东", datetime.date(2024, 6, 15), 100, 110.5, 0.12, 123],
    [None, datetime.date(2024, 6, 16), 200, "=D5*2", 0.5, 45678],
    ["华北", datetime.date(2024, 6, 17), 300, 290.25, 1, 7],
    ["合计", None, 600, 400.75],
    ["备注：未经审计"],
]:
    sheet.append(row)
for area in ["A1:F1", "A3:A4", "B3:B4", "C3:D3", "E3:E4", "F3:F4", "A5:A6"]:
    sheet.merge_cells(area)
for row in (5, 6, 7):
    sheet[f"E{row}"].number_format = "0%"
    sheet[f"F{row}"].number_format = "00000"
sheet.row_dimensions[7].hidden = True
shifts = book.create_sheet("Shifts")
shifts.append(["start", "length", "paid"])
shifts.append([datetime.datetime(2024, 1, 2, 8, 30), datetime.time(7, 45), True])
shifts.sheet_state = "hidden"
book.save("report.xlsx")

moment = datetime.datetime(2024, 1, 2, 3, 4, 5)
table = pa.table(
    {
        "id": pa.array([2**62 + 1, None]),
        "code": ["123", "NA"],
        "price": pa.array([decimal.Decimal("1.50"), decimal.Decimal("-0.05")]),
        "ratio": [2.0, float("nan")],
        "day": [moment.date(), None],
        "at": pa.array([moment, None], pa.timestamp("ns")),
        "tags": [[1, 2], None],
    }
)
for codec in ("snappy", "zstd", "gzip", "lz4", "brotli"):
    pq.write_table(table, f"{codec}.parquet", compression=codec)

secrets = pa.array([[("ssn", "CANARY")]], pa.map_(pa.string(), pa.string()))
nested = {"id": [1], "people": [[{"name": "Ada", "ssn": "CANARY"}]], "facts": secrets}
pq.write_table(pa.table(nested), "nested.parquet")
