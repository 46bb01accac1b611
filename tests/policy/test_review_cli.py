"""`fumehood check`."""

import json
from contextlib import closing

import pytest

from harness import Cli

SCRIPT = "import os\n销售 = os.system('ls')\n"


@pytest.fixture
def cli(tmp_path):
    """With no template, to show that none is needed."""
    with closing(Cli({"cache_dir": tmp_path / "cache"})) as commands:
        yield commands
        assert not (tmp_path / "cache").exists()
        assert not commands.data_dir.exists()


def test_findings_are_printed_as_editors_expect(cli):
    (cli.home / "job.py").write_text(SCRIPT)
    finished = cli.invoke("check", "--profile", "strict", "--", "job.py")
    assert finished.returncode == 1
    assert finished.stdout == (
        "job.py:2:9: attribute: The attribute `os.system` is not allowed.\n"
        "  Do the work in this process, with the libraries that are installed.\n"
    )


@pytest.mark.parametrize(
    "saved",
    [
        SCRIPT.replace("\n", "\r\n").encode("utf-8-sig"),
        SCRIPT.replace("\n", "\r").encode(),
        SCRIPT.encode("utf-16"),
        SCRIPT.replace("import os", "# coding: gbk").encode("gbk"),
    ],
    ids=["windows", "old mac", "utf-16", "gbk"],
)
def test_places_are_the_same_however_the_script_was_saved(cli, saved):
    finished = cli.invoke("check", "-", "--profile", "strict", "--json", stdin=saved)
    [finding] = json.loads(finished.stdout)["findings"]
    assert (finding["line"], finding["column"]) == (2, 9)


def test_clean_code_passes_and_is_not_run(cli):
    finished = cli.invoke("check", "-", "--profile", "analyst", "--json", stdin="open('ran', 'w')")
    assert (finished.returncode, json.loads(finished.stdout)) == (0, {"ok": True, "findings": []})
    assert not (cli.home / "ran").exists()


def test_a_profile_without_rules_says_so(cli):
    finished = cli.invoke("check", "-", stdin=SCRIPT)
    assert finished.returncode == 0
    assert "has no code rules" in finished.stderr


def test_the_extension_gives_the_language(cli):
    (cli.home / "step.ts").write_text("const n: number = eval('1')")
    assert "step.ts:1:19: builtin" in cli.invoke("check", "step.ts", "--profile=code-node").stdout


def test_source_that_ends_the_parser_is_a_finding(cli):
    flags = ("--profile", "code-node", "--language", "javascript")
    finished = cli.invoke("check", "-", *flags, stdin="[" * 200_000)
    assert finished.returncode == 1
    assert "too_complex" in finished.stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["absent.py"], "could not read the script absent.py"),
        (["-", "--profile", "strcit"], "strict"),
        (["-", "--profile", "strict", "--language", "bash"], "does not run bash"),
    ],
)
def test_what_cannot_be_checked_exits_with_2(cli, arguments, cause):
    finished = cli.invoke("check", *arguments)
    assert finished.returncode == 2
    assert cause in finished.stderr
