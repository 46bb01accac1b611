"""Each class of artifact, made by real code in a sandbox."""

import csv
import io
from contextlib import suppress

import psutil
import pytest
from PIL import Image

from harness import data_folder, processes, wait_until

from .snippets import artifacts, png, sha256, warnings, write

ACTIVE_SVG = """<svg xmlns="http://www.w3.org/2000/svg" onload="steal()" width="9" height="9">
<script>steal()</script><rect width="9" height="9" fill="teal"/>
<image href="http://outside.invalid/a.png"/>
<foreignObject><p xmlns="http://www.w3.org/1999/xhtml">steal()</p></foreignObject></svg>"""
LITERAL = {
    "active.svg": ACTIVE_SVG,
    "short.txt": "短",
    "short.md": "# Title",
    "tool.py": "print(1)",
    "tool.sh": "ls",
    "page.html": "<p>page</p>",
    "book.ipynb": '{"cells": [], "nbformat": 4, "metadata": {}}',
    "data.unknown": "what",
    "no_extension": "what",
    "text.png": "not a picture",
    "picture.csv": png(),
    "cut.png": png(300, 300)[:100],
    "page.txt": "<!DOCTYPE html><html><script>1</script></html>",
}
CODE = """
import os, shutil, tarfile, zipfile
import matplotlib.pyplot as plt, pandas as pd
from PIL import Image
os.chdir("output")
plt.figure(figsize=(8, 4), dpi=100).gca().bar(["a", "b"], [1, 2])
for kind in ("png", "jpg", "webp", "svg", "pdf"):
    plt.savefig(f"chart.{kind}", dpi=100)
table = pd.DataFrame({"name": ["=1+1", "@SUM(A1)", "北京"], "amount": [-5, 2.5, 3]})
table.to_csv("table.csv", index=False)
table.to_json("table.json", orient="records")
table.to_excel("table.xlsx", index=False, sheet_name="销售")
open("long.txt", "w").write("line\\n" * 300_000)
shutil.copy("/usr/bin/true", "program")
with zipfile.ZipFile("all.zip", "w") as archive:
    archive.write("short.md")
with tarfile.open("all.tar.gz", "w:gz") as archive:
    archive.add("short.md")
Image.new("1", (9000, 9000)).save("huge.png")
"""


@pytest.fixture(scope="module")
def result(server):
    result = server.run(write(LITERAL) + CODE)
    assert result["status"] == "success", result["error"]
    return result


@pytest.fixture(scope="module")
def made(result):
    return artifacts(result)


@pytest.mark.parametrize(
    ("path", "handling", "media_type"),
    [
        ("chart.png", "preview", "image/png"),
        ("chart.jpg", "preview", "image/jpeg"),
        ("chart.webp", "preview", "image/webp"),
        ("chart.svg", "preview", "image/svg+xml"),
        ("chart.pdf", "preview", "application/pdf"),
        ("short.txt", "preview", "text/plain"),
        ("short.md", "preview", "text/markdown"),
        ("long.txt", "download", "text/plain"),
        ("table.csv", "download", "text/csv"),
        ("table.json", "download", "application/json"),
        ("table.xlsx", "download", "spreadsheetml.sheet"),
    ],
)
def test_a_safe_file_is_offered_as_it_was_checked(server, made, path, handling, media_type):
    artifact = made[path]
    assert (artifact["handling"], artifact["review_reason"]) == (handling, None)
    assert artifact["type"].endswith(media_type)
    content = server.download(artifact["id"])
    assert (len(content), sha256(content)) == (artifact["size_bytes"], artifact["sha256"])


RISKY = ["tool.py", "tool.sh", "page.html", "book.ipynb", "program", "all.zip", "all.tar.gz"]
UNKNOWN = ["data.unknown", "no_extension"]
NOT_AS_NAMED = ["text.png", "picture.csv", "page.txt", "cut.png", "huge.png"]


@pytest.mark.parametrize("path", RISKY + UNKNOWN + NOT_AS_NAMED)
def test_any_other_file_is_held_with_a_reason(server, made, path):
    artifact = made[path]
    assert (artifact["handling"], artifact["has_thumbnail"]) == ("review", False)
    refusal = server.client.get(f"/v1/files/{artifact['id']}/content").json()
    assert artifact["review_reason"] in refusal["detail"]


@pytest.mark.parametrize("path", ["chart.png", "chart.jpg", "chart.webp"])
def test_a_picture_has_a_thumbnail(server, made, path):
    assert made[path]["summary"] == {"kind": "image", "width": 800, "height": 400}
    thumbnail = Image.open(io.BytesIO(server.download(made[path]["id"], "thumbnail")))
    assert (thumbnail.format, thumbnail.size) == ("PNG", (256, 128))


def test_a_table_has_no_thumbnail(server, made):
    assert server.client.get(f"/v1/files/{made['table.csv']['id']}/thumbnail").status_code == 404


@pytest.mark.parametrize("part", ["content", "thumbnail"])
def test_svg_is_sanitised(server, result, made, part):
    clean = server.download(made["active.svg"]["id"], part).decode()
    assert "teal" in clean
    assert not any(text in clean for text in ("steal", "script", "outside.invalid", "foreign"))
    assert "active.svg" in warnings(result, "svg_sanitized")


def test_tables_are_summarised(made):
    [sheet] = made["table.xlsx"]["summary"]["sheets"]
    assert sheet["name"] == "销售"
    for summary in (made["table.csv"]["summary"], made["table.json"]["summary"], sheet):
        assert (summary["rows"], summary["columns"]) == (3, ["name", "amount"])


def test_formulas_are_escaped_in_csv_and_reported_in_workbooks(server, result, made):
    text = server.download(made["table.csv"]["id"]).decode("utf-8-sig")
    rows = [["'=1+1", "-5.0"], ["'@SUM(A1)", "2.5"], ["北京", "3.0"]]
    assert list(csv.reader(io.StringIO(text)))[1:] == rows
    assert made["table.csv"]["summary"]["escaped_formulas"] == 2
    assert made["table.xlsx"]["summary"]["sheets"][0]["formulas"] == 1
    assert list(warnings(result, "formulas_escaped")) == ["table.csv"]
    assert list(warnings(result, "formulas_found")) == ["table.xlsx"]


@pytest.mark.parametrize("path", ["all.zip", "all.tar.gz"])
def test_an_archives_entries_are_listed(made, path):
    assert made[path]["summary"]["entries"] == [{"name": "short.md", "size_bytes": 7}]


def test_a_file_that_ends_its_checker_is_held_and_the_next_is_still_checked(start_server):
    server = start_server({"sandbox": {"pool_size": 1}})

    def ready_checkers():
        with suppress(psutil.NoSuchProcess):
            return [p for p in processes.descendants(server.pid) if p.name() == "worker"]

    # No known file crashes the checker, so it is frozen, handed the first file, and killed.
    [checker] = wait_until(ready_checkers, "a checker is ready")
    server.run("1")  # By now the checker has finished starting.
    checker.suspend()
    run = server.client.submit(write({"a.png": png(), "b.png": png()}))
    wait_until(lambda: len(data_folder.scratch_files(server.data_dir)) == 3, "a.png is copied out")
    assert server.client.get(f"/v1/runs/{run['id']}", params={"wait_seconds": 1}).status_code == 202
    checker.kill()

    first, second = server.client.result(run)["artifacts"]
    assert (first["handling"], first["type"]) == ("review", "application/octet-stream")
    assert "could not be checked" in first["review_reason"]
    assert (second["handling"], second["has_thumbnail"]) == ("preview", True)
