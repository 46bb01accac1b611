"""`fumehood run` as a person or a script uses it."""

import json

import pytest

from harness import processes

WRITE_REPORT = "open('output/report.txt', 'w').write('done')"


def assert_refused(finished, *causes):
    assert (finished.returncode, finished.stdout) == (2, ""), finished.stderr
    assert "panicked" not in finished.stderr
    for cause in causes:
        assert cause in finished.stderr


@pytest.mark.parametrize(
    ("code", "status", "code_exit", "own_exit"),
    [
        ("pass", "success", 0, 0),
        ("", "success", 0, 0),
        ("raise SystemExit(2)", "error", 2, 1),
        ("1 / 0", "error", 1, 1),
        ("def broken(:", "error", 1, 1),
    ],
)
def test_exit_code_says_whether_the_code_succeeded(cli, code, status, code_exit, own_exit):
    finished = cli.invoke("run", "-", "--json", stdin=code)
    result = json.loads(finished.stdout)
    assert (result["status"], result["exit_code"]) == (status, code_exit)
    assert finished.returncode == own_exit


def test_a_crash_names_its_signal(cli):
    result = cli.run("import ctypes\nprint('before')\nctypes.string_at(0)")
    assert (result["status"], result["stdout"]) == ("crashed", "before\n")
    assert "SIGSEGV" in result["error"]["message"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["absent.py"], "absent.py"),
        (["."], "director"),
        (["-", "--input", "absent.csv"], "absent.csv"),
        (["-", "--timeout", "soon"], "soon"),
        (["-", "--timeout", "0"], "timeout"),
        (["-", "--timeout", "nan"], "timeout"),
        (["-", "--memory", "0"], "memory"),
        (["-", "--language", "cobol"], "cobol"),
        (["-", "--profile", "absent"], "absent"),
        (["-", "--config", "absent.toml"], "absent.toml"),
        (["-", "--no-such-flag"], "--no-such-flag"),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, list) else "",
)
def test_a_bad_argument_is_named(cli, arguments, cause):
    assert_refused(cli.invoke("run", *arguments, stdin="print('ran')"), cause)


def test_a_script_that_is_not_text_is_refused(cli):
    assert_refused(cli.invoke("run", "-", stdin=b"print('\xff\xfe\xfd')"), "UTF-8")


def test_an_oversized_script_is_refused(cli):
    (cli.home / "huge.py").write_text("#" * (5 * 2**20 + 1))
    assert_refused(cli.invoke("run", "huge.py"), "5 MiB")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("colour = 'red'", "colour"),
        ("[sandbox]\npool_sise = 1", "pool_sise"),
        ("[profiles.standard.limits]\nmemory_mib = 'lots'", "memory_mib"),
        ("[sandbox", "fumehood.toml"),
    ],
)
def test_a_bad_setting_is_named(cli, content, cause):
    (cli.home / "fumehood.toml").write_text(content)
    assert_refused(cli.invoke("run", "-", stdin="print('ran')"), cause)


def test_an_unknown_variable_is_only_a_warning(cli):
    finished = cli.invoke("run", "-", "--json", stdin="1", env={"FUMEHOOD_COLOUR": "red"})
    assert json.loads(finished.stdout)["status"] == "success"
    assert "FUMEHOOD_COLOUR" in finished.stderr


def test_a_variable_overrides_the_file_and_a_flag_overrides_both(cli):
    (cli.home / "fumehood.toml").write_text("[profiles.standard.limits]\nmemory_mib = 100")
    variable = {"FUMEHOOD_PROFILES__STANDARD__LIMITS__MEMORY_MIB": "200"}
    results = [cli.run(""), cli.run("", env=variable), cli.run("", "--memory", 300, env=variable)]
    assert [result["limits"]["memory_mib"] for result in results] == [100, 200, 300]


def test_a_short_admin_key_stops_the_server(cli):
    finished = cli.invoke("serve", "--listen", "127.0.0.1:0", env={"FUMEHOOD_ADMIN_KEY": "short"})
    assert_refused(finished, "16")


def test_a_port_in_use_is_named(cli, server):
    address = server.url.removeprefix("http://")
    finished = cli.invoke("serve", "--listen", address, env={"FUMEHOOD_ADMIN_KEY": "k" * 16})
    assert_refused(finished, address)


@pytest.mark.parametrize("mark", [b"", b"\xef\xbb\xbf"], ids=["plain", "BOM"])
@pytest.mark.parametrize("newline", [b"\n", b"\r\n"], ids=["LF", "CRLF"])
def test_scripts_run_however_they_were_saved(cli, mark, newline):
    source = 'text = """销\n售"""\nif text:\n    print(text)\n1 / 0\n'.encode()
    (cli.home / "script.py").write_bytes(mark + source.replace(b"\n", newline))
    result = json.loads(cli.invoke("run", "script.py", "--json").stdout)
    assert result["stdout"] == "销\n售\n"
    assert (result["error"]["name"], result["error"]["line"]) == ("ZeroDivisionError", 5)


@pytest.mark.parametrize(
    ("line", "encoding", "text"),
    [
        ("# -*- coding: cp936 -*- 销售", "gbk", "销售"),
        # These two bytes are valid UTF-8 as well.
        ("#!/usr/bin/python\n# coding=gbk", "gbk", "一"),
        ("# coding: cp850", "cp850", "é"),
        ("# Transcoding: videos", "utf-8", "销售"),
    ],
)
def test_a_coding_line_is_read_as_python_reads_it(cli, line, encoding, text):
    (cli.home / "script.py").write_bytes(f"{line}\nprint('{text}')\n".encode(encoding))
    assert json.loads(cli.invoke("run", "script.py", "--json").stdout)["stdout"] == f"{text}\n"


def test_a_script_that_belies_its_coding_line_is_refused(cli):
    (cli.home / "script.py").write_bytes("# coding: ascii\n'é'".encode())
    assert_refused(cli.invoke("run", "script.py"), "coding line")


def test_output_streams_while_the_code_runs(cli):
    name = processes.unique_name()
    (cli.home / "script.py").write_text(f"""
import ctypes, signal, sys
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
ctypes.CDLL(None).prctl(15, b{name!r})
print("first")
print("aside", file=sys.stderr)
signal.sigwait([signal.SIGUSR1])
print("second")
""")
    running = cli.start("run", "script.py", text=True)
    assert running.stdout.readline() == "first\n"
    assert "aside\n" in iter(running.stderr.readline, "")
    processes.wake(processes.wait_for_named(name))
    assert running.stdout.readline() == "second\n"
    running.communicate()
    assert running.returncode == 0


def test_the_summary_names_the_value_and_the_saved_files(cli):
    finished = cli.invoke("run", "-", stdin=f"{WRITE_REPORT}\nprint('hello')\n6 * 7007")
    [saved] = cli.home.glob("fumehood-out/run_*/report.txt")
    assert saved.read_text() == "done"
    assert finished.stdout.startswith("hello\n")
    assert "42042" in finished.stdout + finished.stderr
    assert "report.txt" in finished.stderr


def test_the_summary_shows_an_error_once(cli):
    finished = cli.invoke("run", "-", stdin="x = 1\nraise ValueError('no ' + 'good')")
    assert finished.returncode == 1
    assert finished.stderr.count("ValueError: no good") == 1
    assert "line 2" in finished.stderr


def test_the_summary_explains_a_limit(cli):
    finished = cli.invoke("run", "-", "--timeout", 0.5, stdin="import time\ntime.sleep(60)")
    assert finished.returncode == 1
    assert "time limit of 0.5 s" in finished.stderr


def test_json_saves_files_only_where_asked(cli):
    assert [artifact["path"] for artifact in cli.run(WRITE_REPORT)["artifacts"]] == ["report.txt"]
    assert not (cli.home / "fumehood-out").exists()
    cli.run(WRITE_REPORT, "--out", "new/folder")
    assert (cli.home / "new/folder/report.txt").read_text() == "done"


def test_each_missing_expected_output_is_a_warning(cli):
    result = cli.run(WRITE_REPORT, "--expect", "report.txt", "--expect", "chart.png")
    [warning] = result["warnings"]
    assert (result["status"], warning["code"]) == ("success", "missing_output")
    assert "chart.png" in warning["message"]


def test_a_limit_above_the_maximum_is_lowered(cli):
    result = cli.run("", "--timeout", 100_000, "--memory", 100_000)
    assert (result["limits"]["timeout_seconds"], result["limits"]["memory_mib"]) == (600, 4096)
    assert [warning["code"] for warning in result["warnings"]] == ["limit_lowered"] * 2


def test_words_for_a_person_follow_the_locale_and_json_does_not(cli):
    chinese = {"LC_ALL": "zh_CN.UTF-8"}
    endless = ("run", "-", "--timeout", "0.2")
    assert (
        "运行超过了 0.2 秒的时间限制"
        in cli.invoke(*endless, stdin="while 1: 0", env=chinese).stderr
    )
    result = cli.run("while 1: 0", *endless[2:], env=chinese)
    assert result["error"]["message"].startswith("The run passed its time limit")
    refused = cli.invoke("policy", "show", "{ $known }", env=chinese).stderr
    assert refused.startswith('错误：没有名为 "{ $known }" 的运行策略。可选：agent、analyst、')
    assert "  无法访问网络。\n" in cli.invoke("policy", "show", env=chinese).stdout
