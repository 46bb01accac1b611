"""`fumehood inspect`."""

import json

TABLE = "Bericht\nTag;Preis;Kunde\n01.02.2024;1,5;\x1b[2Ja\n03.04.2024;;b\n"


def test_the_json_report_and_the_clean_copy(cli):
    (cli.home / "a.csv").write_text(TABLE, "utf-16")
    flags = ["--date-order", "month-first", "--exclude", "Kunde", "--clean", "b.parquet"]
    finished = cli.invoke("inspect", "a.csv", "--json", *flags)
    assert (finished.returncode, finished.stderr) == (0, "")
    report = json.loads(finished.stdout)
    facts = [report[key] for key in ("file", "encoding", "delimiter", "rows")]
    assert facts == ["a.csv", "utf-16le", ";", 2]
    keys = ("name", "type", "null_rate", "sample_values")
    assert [[column[key] for key in keys] for column in report["columns"]] == [
        ["Tag", "date", 0, ["2024-01-02", "2024-03-04"]],
        ["Preis", "number", 0.5, [1.5]],
    ]
    assert [warning["code"] for warning in report["warnings"]] == ["title_rows"]
    assert "sheets" not in report
    copy = json.loads(cli.invoke("inspect", "b.parquet", "--json").stdout)
    assert copy["columns"] == report["columns"]


def test_a_person_is_told_of_flags_and_shown_no_escape_sequence(cli):
    (cli.home / "a.csv").write_text(TABLE)
    finished = cli.invoke("inspect", "a.csv")
    assert finished.returncode == 0
    assert "2024-02-01 to 2024-04-03" in finished.stdout
    assert "\x1b" not in finished.stdout
    assert "Set --date-order" in finished.stderr


def test_a_refusal_changes_no_file(cli):
    (cli.home / "a.csv").write_text("a,b;c\nd,e;f\n")
    (cli.home / "kept").write_text("old")
    for arguments, code, cause in [
        (["a.csv", "--clean", "kept"], 1, "Set --delimiter"),
        (["a.csv", "--delimiter", ";", "--clean", "a.csv"], 2, "the table itself"),
        (["absent.csv"], 2, "could not read absent.csv"),
        (["."], 2, "not a regular file"),
    ]:
        finished = cli.invoke("inspect", *arguments)
        assert (finished.returncode, finished.stdout) == (code, "")
        assert cause in finished.stderr
    assert (cli.home / "kept").read_text() == "old"
    assert (cli.home / "a.csv").read_text() == "a,b;c\nd,e;f\n"
