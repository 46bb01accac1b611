"""Inputs arrive under names that code can guess, and never collide."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

READ_ALL = """
from pathlib import Path
{str(path): path.read_text() for path in Path("input").iterdir() if not path.is_symlink()}
"""


def run_with(server, names, code=READ_ALL):
    """Uploads one file for each name, holding its position."""
    ids = [server.upload(name, str(n).encode())["id"] for n, name in enumerate(names)]
    result = server.run(code, input_files=ids)
    assert result["status"] == "success", result
    assert [entry["id"] for entry in result["inputs"]] == ids
    return result


def assert_each_at_its_path(result):
    assert result["value"] == {entry["path"]: str(n) for n, entry in enumerate(result["inputs"])}
    assert len(result["value"]) == len(result["inputs"])


def test_letters_of_any_script_survive(server):
    names = ["销售.csv", "库存.csv", "Q3 report (final).csv"]
    result = run_with(server, names)
    assert [entry["name"] for entry in result["inputs"]] == names
    paths = [entry["path"] for entry in result["inputs"]]
    assert paths == ["input/销售.csv", "input/库存.csv", "input/Q3_report_final.csv"]
    assert_each_at_its_path(result)


@pytest.mark.parametrize("folder", ["", "input/", "data/", "user_files/", "/workspace/"])
@pytest.mark.parametrize("name", ["Q3_report_final.csv", "Q3 report (final).csv"])
def test_an_input_is_where_code_looks_for_it(server, folder, name):
    result = run_with(server, ["Q3 report (final).csv"], f"open({folder + name!r}).read()")
    assert result["value"] == "0"
    assert (result["artifacts"], result["warnings"]) == ([], [])


@pytest.mark.parametrize(
    "names",
    [
        ["a.csv", "a.csv", "a_2.csv"],
        ["a b.csv", "a_b.csv", "a  b.csv"],
        ["input", "output", "data", "user_files"],
        ["../../up.csv", "/absolute.csv", "..", ".hidden", "-rf", "销" * 200 + ".csv"],
    ],
    ids=["duplicates", "alike once made safe", "names of folders", "unsafe"],
)
def test_awkward_names_each_get_a_path(server, names):
    assert_each_at_its_path(run_with(server, names))


@given(names=st.lists(st.text(st.characters(exclude_categories=["C"]), min_size=1), max_size=4))
def test_any_names_each_get_a_path(server, names):
    assert_each_at_its_path(run_with(server, names))


def test_an_uploaded_module_can_be_imported_as_beside_a_script(server):
    module = server.upload("helpers.py", b"ANSWER = 42")
    result = server.run("import helpers\nhelpers.ANSWER", input_files=[module["id"]])
    assert (result["value"], result["artifacts"]) == (42, [])


def test_only_the_named_inputs_are_there(server):
    run_with(server, ["earlier.csv"])
    assert run_with(server, [])["value"] == {}


def test_an_artifact_can_be_the_next_runs_input(server):
    [artifact] = server.run("open('output/step.txt', 'w').write('one')")["artifacts"]
    assert server.run("open('step.txt').read()", input_files=[artifact["id"]])["value"] == "one"


def test_the_command_line_takes_private_files_with_the_same_name(cli):
    flags = []
    for position, folder in enumerate(["north", "south"]):
        path = cli.home / folder / "销售 2024.csv"
        path.parent.mkdir(mode=0o700)
        path.write_text(str(position))
        path.chmod(0o600)
        flags += ["--input", path]
    result = cli.run(READ_ALL, *flags)
    assert [entry["name"] for entry in result["inputs"]] == ["销售 2024.csv"] * 2
    assert_each_at_its_path(result)
    assert path.stat().st_mode & 0o777 == 0o600
