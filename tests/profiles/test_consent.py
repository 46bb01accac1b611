"""`fumehood run` under a profile that asks first."""

import os
import pty
import re

import pytest

from harness.environment import BINARY, scaled

ASKS = {"FUMEHOOD_PROFILES__STANDARD__APPROVALS__RUNS": "always"}


def test_yes_approves_and_the_request_is_shown_as_it_is(cli):
    finished = cli.invoke("run", "-", "--yes", stdin="print(6 * 7)  # \x1b[2K\u202e", env=ASKS)
    assert (finished.returncode, finished.stdout) == (0, "42\n")
    assert r"1 | print(6 * 7)  # \u{1b}[2K\u{202e}" in finished.stderr


@pytest.mark.parametrize(("answer", "exit_code"), [(b"y\n", 0), (b"\n", 1)])
def test_a_terminal_is_asked(cli, answer, exit_code):
    (cli.home / "job.py").write_text("1")
    ours, theirs = pty.openpty()
    with open(ours, "r+b", buffering=0) as terminal:
        process = cli.spawn(BINARY, "run", "job.py", stdin=theirs, stderr=theirs, env=ASKS)
        os.close(theirs)
        seen = b""
        while b"[y/N]" not in seen:
            seen += terminal.read(4096)
        terminal.write(answer)
        assert process.wait(scaled(60)) == exit_code


def test_without_a_terminal_it_waits_for_a_decision_from_elsewhere(cli):
    (cli.home / "job.py").write_text("print('ran')")
    process = cli.start("run", "job.py", env=ASKS, text=True)
    asked = next(line for line in process.stderr if line.startswith("Waiting for"))
    approval = re.search(r"approval_\w+", asked)[0]
    assert cli.invoke("approval", "deny", approval, "--reason", "not today").returncode == 0
    stdout, stderr = process.communicate(timeout=scaled(60))
    assert (process.returncode, stdout) == (1, "")
    assert "not today" in stderr
