"""Bash, as a script and in a session."""

from contextlib import closing

import pytest

from harness import scaled
from harness.contexts import Context
from harness.environment import NO_POOL, limits

SET_STATE = """
mkdir -p "a b" && cd "a b"
text=$'two\\nlines é' list=(1 "2 3")
declare -A map=([key]=value) empty_map
declare -i count=2
export EXPORTED=yes
greet() { echo "hello $1"; }
"""
SHOW_STATE = """
empty_map[a]=1 empty_map[b]=2
echo "$PWD|$text|${list[1]}|${map[key]}|${#empty_map[@]}|$count|$(printenv EXPORTED)|$(greet you)"
"""
STATE = "/workspace/a b|two\nlines é|2 3|value|2|2|yes|hello you\n"


@pytest.fixture
def shell(server):
    with closing(Context(server, "bash")) as context:
        yield context


@pytest.fixture(params=["script", "session"])
def run(request, server):
    if request.param == "session":
        return request.getfixturevalue("shell").run
    return lambda code, **fields: server.run(code, language="bash", **fields)


def test_output_and_files_come_back(run):
    result = run("echo out; echo err >&2; echo made > output/note.txt")
    assert (result["status"], result["stdout"], result["stderr"]) == ("success", "out\n", "err\n")
    assert [artifact["path"] for artifact in result["artifacts"]] == ["note.txt"]


@pytest.mark.parametrize(
    ("code", "status"),
    [("false; true", 0), ("true; false", 1), ("exit 3; echo no", 3), ("exit 0", 0), ("", 0)],
)
def test_the_exit_code_is_the_last_commands(run, code, status):
    result = run(code)
    assert (result["exit_code"], result["stdout"]) == (status, "")
    assert result["status"] == ("error" if status else "success")


def test_bash_names_the_right_line(run):
    result = run("true\n\nno_such_command")
    assert result["exit_code"] == 127
    assert "line 3: no_such_command" in result["stderr"]


def test_code_with_a_syntax_error_does_not_start(run):
    result = run("echo started\nif then")
    assert (result["stdout"], result["exit_code"]) == ("", 2)
    assert (result["error"]["name"], result["error"]["line"]) == ("SyntaxError", 2)


def test_a_nul_character_is_refused(run):
    assert "NUL" in run("echo a\0b")["error"]["message"]


def test_windows_text_is_accepted(run):
    assert run("\ufeffif true; then\r\n  echo yes\r\nfi\r\n")["stdout"] == "yes\n"


def test_quotes_and_backslashes_arrive_unchanged(run):
    text = 'it\'s \\n \\\\ "$HOME" `x` 销售\n'
    assert run(f"cat <<'END'\n{text}END")["stdout"] == text


def test_stdin_is_empty(run):
    assert run("cat; read -r line; echo $?")["stdout"] == "1\n"


def test_a_background_job_does_not_hold_up_the_run(run):
    assert run("sleep 600 & echo started")["stdout"] == "started\n"


def test_a_closed_pipe_ends_its_writer_quietly(run):
    result = run("yes | head -1")
    assert (result["stdout"], result["stderr"]) == ("y\n", "")


@pytest.mark.parametrize(("ending", "status"), [("true", 0), ("set -e; false", 1), ("exit 4", 4)])
def test_an_exit_trap_runs_when_the_code_ends(run, ending, status):
    result = run(f"trap 'echo ended with $?' EXIT; {ending}")
    assert (result["stdout"], result["exit_code"]) == (f"ended with {status}\n", status)


def test_a_signal_that_kills_bash_is_a_crash(run):
    result = run("kill -SEGV $$")
    assert result["status"] == "crashed"
    assert "SIGSEGV" in result["error"]["message"]


def test_filling_the_disk_names_the_limit(start_server):
    server = start_server(limits(disk_mib=8) | NO_POOL)
    result = server.run("head -c 6M /dev/zero > .a; head -c 6M /dev/zero > .b", language="bash")
    assert (result["status"], result["limit"]) == ("limit_exceeded", "disk_mib")


@pytest.mark.parametrize(
    "code",
    [
        "true",
        "exit 3",
        "set -euo pipefail; false; echo no",
        "set -u; echo $missing",
        "inner() { local text=shadow; exit 1; }; inner",
        "trap : EXIT; exit 1",
        "list=(1",
        "break",
    ],
)
def test_state_outlives_a_cell(shell, code):
    shell.ok(SET_STATE)
    ended = shell.run(code)
    assert (ended["variables"], ended["stdout"]) == ("kept", "")
    assert shell.ok(SHOW_STATE)["stdout"] == STATE


@pytest.mark.parametrize("code", ["while true; do :; done", "sleep 600", "sleep 600 & wait"])
def test_a_time_out_stops_the_cell_and_keeps_state(shell, code):
    result = shell.run(f"{SET_STATE}{code}; echo carried on", timeout_seconds=scaled(1))
    assert (result["status"], result["variables"], result["stdout"]) == ("timeout", "kept", "")
    assert shell.ok(SHOW_STATE)["stdout"] == STATE


def test_strict_mode_ends_with_its_cell(shell):
    shell.ok("set -eu")
    assert shell.ok("false; echo $missing on")["stdout"] == "on\n"


def test_a_background_job_lasts_between_cells(shell):
    shell.ok("(sleep 0.1; exit 7) &")
    assert shell.run("wait $!")["exit_code"] == 7


@pytest.mark.parametrize("ending", ["true", "exit"])
def test_a_runs_variables_hold_for_that_run_only(shell, ending):
    assert shell.ok(f"printenv ONCE; {ending}", env={"ONCE": "a'b"})["stdout"] == "a'b\n"
    assert shell.ok("echo ${ONCE-gone}")["stdout"] == "gone\n"


def test_replacing_bash_resets_the_context(shell):
    result = shell.run("kept=yes; exec echo replaced")
    assert (result["stdout"], result["variables"]) == ("replaced\n", "reset")
    assert shell.ok("echo ${kept-no}")["stdout"] == "no\n"


def test_variables_are_listed(shell):
    shell.ok(SET_STATE.replace(" empty_map", ""))
    assert shell.variables() == {
        "text": ("string", None),
        "list": ("array", [2]),
        "map": ("associative array", [1]),
        "count": ("integer", None),
        "EXPORTED": ("string", None),
        "greet": ("function", None),
    }
