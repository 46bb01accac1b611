"""POST /v1/files/{id}/inspection, and its clean copy in a real sandbox."""

import io
import zipfile

import pytest

from harness.client import assert_problem, expect

from .old_workbook import xls

SALES = """销售明细
编号,日期,时间,金额,数量,退货,已付,已发,电话
00123,2024年6月15日,2024-06-15 08:30,"￥2,257,592.00",3,1,true,true,CANARY
00124,2024年6月16日,2024-06-16 09:00,"(1,200.50)",4,,false,,CANARY
合计,,,"￥2,256,391.50",7,,,,
"""
LOAD = """
import pandas as pd
table = pd.read_parquet({name!r})
[table.dtypes.astype(str).to_dict(), table.astype(object).values.tolist()]
"""


def attempt(owner, file_id, query=None, **options):
    return owner.post(f"/v1/files/{file_id}/inspection", json=options, params=query)


def inspect(owner, file_id, query=None, **options):
    return expect(attempt(owner, file_id, query, **options), 200)


def types(report):
    return {column["name"]: column["type"] for column in report["columns"]}


def codes(report):
    return {warning["code"] for warning in report["warnings"]}


def load(owner, report):
    """The name of the clean copy, its dtypes and its rows, as pandas has them in a sandbox."""
    name = owner.fetch(f"/v1/files/{report['clean_file']}")["name"]
    result = owner.run(LOAD.format(name=name), input_files=[report["clean_file"]])
    assert result["status"] == "success", result
    return name, *result["value"]


def test_pandas_loads_the_clean_copy_with_the_reported_types(owner):
    content = SALES.encode("gb18030")
    upload = owner.upload("销售.csv", content, conversation="c1")
    report = inspect(owner, upload["id"], excluded_columns=["电话"])
    assert (report["encoding"], report["delimiter"], report["rows"]) == ("gb18030", ",", 2)
    assert report["excluded_columns"] == ["电话"]
    assert "CANARY" not in str(report)

    name, dtypes, rows = load(owner, report)
    assert name == "销售.clean.parquet"
    assert list(dtypes) == list(types(report))
    assert list(zip(types(report).values(), dtypes.values(), strict=True)) == [
        ("string", "str"),
        ("date", "datetime64[us]"),
        ("datetime", "datetime64[us]"),
        ("number", "float64"),
        ("integer", "int64"),
        ("integer", "float64"),
        ("boolean", "bool"),
        ("boolean", "boolean"),
    ]
    assert rows == [
        ["00123", "2024-06-15T00:00:00", "2024-06-15T08:30:00", 2257592, 3, 1, True, True],
        ["00124", "2024-06-16T00:00:00", "2024-06-16T09:00:00", -1200.5, 4, None, False, None],
    ]
    clean = owner.fetch(f"/v1/files/{report['clean_file']}")
    assert (clean["conversation"], clean["handling"]) == ("c1", "download")
    assert owner.download(upload["id"]) == content


def test_a_workbook_is_read_as_its_author_sees_it(owner, made):
    report = inspect(owner, made["report.xlsx"])
    assert [tuple(sheet.values()) for sheet in report["sheets"]] == [
        ("Empty", True, False),
        ("Cover", False, False),
        ("销售", False, False),
        ("Shifts", False, True),
    ]
    assert (report["sheet"], report["header_row"], report["unit"]) == ("销售", 3, "万元")
    assert list(types(report)) == ["地区", "日期", "收入_计划", "收入_实际", "增长", "邮编"]
    assert report["sample_rows"] == [
        ["华东", "2024-06-15", 100, 110.5, 0.12, "00123"],
        ["华东", "2024-06-16", 200, None, 0.5, "45678"],
        ["华北", "2024-06-17", 300, 290.25, 1, "00007"],
    ]
    assert report["columns"][4]["unit"] == "%"
    aside = {rows["reason"]: rows["rows"] for rows in report["set_aside"]}
    assert aside == {"title": [1, 2], "total": [8], "note": [9]}
    assert codes(report) >= {"hidden_rows", "formulas_without_value", "other_sheets"}
    assert owner.fetch(f"/v1/files/{report['clean_file']}")["name"] == "report.销售.clean.parquet"

    shifts = inspect(owner, made["report.xlsx"], sheet="Shifts")
    assert shifts["sample_rows"] == [["2024-01-02T08:30:00", "07:45:00", True]]
    missing = attempt(owner, made["report.xlsx"], sheet="Costs")
    assert_problem(missing, 422, '"销售", "Shifts"', "table_option_mismatch")


def test_an_old_workbook(owner):
    content = xls("库存", [["名称", "数量", "单价"], ["面包", 3, 7.4], ["蛋糕", 5, 12]])
    report = inspect(owner, owner.upload("stock.xls", content)["id"])
    assert types(report) == {"名称": "string", "数量": "integer", "单价": "number"}
    assert (report["sheet"], report["sample_rows"]) == ("库存", [["面包", 3, 7.4], ["蛋糕", 5, 12]])


@pytest.mark.parametrize("codec", ["snappy", "zstd", "gzip", "lz4"])
def test_parquet_keeps_its_types(owner, made, codec):
    report = inspect(owner, made[f"{codec}.parquet"], {"clean_copy": False})
    assert report["sample_rows"] == [
        [2**62 + 1, "123", 1.5, 2.0, "2024-01-02", "2024-01-02T03:04:05", "[1, 2]"],
        [None, "NA", -0.05, None, None, None, None],
    ]
    assert (types(report)["ratio"], report["clean_file"]) == ("number", None)


def test_an_excluded_key_takes_its_parquet_column_with_it(owner, made):
    report = inspect(owner, made["nested.parquet"], excluded_columns=["ssn"])
    assert report["excluded_columns"] == ["ssn", "people", "facts"]
    assert load(owner, report)[1:] == ({"id": "int64"}, [[1]])


def test_a_long_integer_keeps_its_digits_beside_a_null(owner, made):
    _, dtypes, rows = load(owner, inspect(owner, made["snappy.parquet"]))
    assert (dtypes["id"], rows[0][0]) == ("Int64", 2**62 + 1)


def test_refusals_have_their_own_codes_and_leave_no_file(owner, made):
    bomb = io.BytesIO()
    with zipfile.ZipFile(bomb, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", b" " * 20_000_000)
    parquet = owner.download(made["snappy.parquet"])
    for content, cause, code in [
        (b"a,b;c\nd,e;f\n", "`delimiter`", "table_ambiguous"),
        (b"", "no table", "table_empty"),
        (bomb.getvalue(), "expands too far", "table_too_large"),
        (parquet[:-20], "damaged", "table_unreadable"),
        (owner.download(made["brotli.parquet"]), "Brotli", "table_unreadable"),
        (bytes(range(256)), "not CSV", "table_unreadable"),
    ]:
        file_id = owner.upload("refused.dat", content, conversation="refused")["id"]
        assert_problem(attempt(owner, file_id), 422, cause, code)
    kept = {file["name"] for file in owner.every("/v1/files", conversation="refused")}
    assert kept == {"refused.dat"}


def test_options_are_checked(owner):
    file_id = owner.upload("a.csv", "n\n" + "1\n" * 30)["id"]
    assert len(inspect(owner, file_id, sample_rows=20)["sample_rows"]) == 20
    for options, cause in [
        ({"sample_rows": 21}, "at most 20"),
        ({"encoding": "klingon"}, "not a known encoding"),
        ({"delimiter": ";;"}, "cannot be the delimiter"),
        ({"sheets": "a"}, "sheets"),
    ]:
        assert_problem(attempt(owner, file_id, **options), 400, cause)


def test_the_widest_table_is_reported_whole(owner):
    content = ",".join(f"c{n}" for n in range(4096)) + "\n" + ",".join(["x" * 100] * 4096)
    report = inspect(owner, owner.upload("wide.csv", content)["id"])
    assert (len(report["columns"]), report["rows"]) == (4096, 1)


def test_a_held_file_is_not_inspected(owner):
    [held] = owner.run("open('output/a.sh', 'w').write('a,b')")["artifacts"]
    assert_problem(attempt(owner, held["id"]), 403, code="held_for_review")
