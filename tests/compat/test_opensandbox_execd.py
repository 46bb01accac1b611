"""Commands, code and files in one sandbox, through OpenSandbox's Python SDKs."""

import json
from datetime import timedelta

import httpx
import pytest
from code_interpreter import CodeInterpreterSync
from hypothesis import given, settings
from hypothesis import strategies as st
from opensandbox.models.execd import RunCommandOpts
from opensandbox.models.execd_sync import ExecutionHandlersSync
from opensandbox.models.filesystem import (
    ContentReplaceEntry,
    DirectoryListEntry,
    MoveEntry,
    SearchEntry,
    SetPermissionEntry,
    WriteEntry,
)

from harness import wait_until

from .opensandbox_host import KEY_HEADER, assert_error, hosting, output, refused


@pytest.fixture(scope="module")
def host(built_template):
    with hosting() as running:
        yield running


@pytest.fixture(scope="module")
def sandbox(host):
    with host.sandbox(entrypoint=["/opt/code-interpreter/code-interpreter.sh"]) as created:
        yield created


@pytest.fixture(scope="module")
def execd(sandbox):
    return f"/v1/sandboxes/{sandbox.id}/proxy/44772"


@pytest.fixture(scope="module")
def codes(sandbox):
    return CodeInterpreterSync.create(sandbox=sandbox).codes


def texts(messages):
    return [message.text for message in messages]


def test_output_comes_line_by_line_and_then_the_exit_code(sandbox):
    execution = sandbox.commands.run(
        r"printf 'a\r\n\nb\rc'; sleep 0.05; printf 'é'; echo no >&2; exit 7"
    )
    assert texts(execution.logs.stdout) == ["a", "\n", "b", "cé"]
    assert texts(execution.logs.stderr) == ["no"]
    assert (execution.error.name, execution.exit_code) == ("CommandExecError", 7)
    assert execution.complete is None
    assert output(sandbox, ["echo", "$HOME; two"]) == ["$HOME; two"]
    assert output(sandbox, "pwd", opts=RunCommandOpts(working_directory="~/output")) == [
        "/home/sandbox/output"
    ]


def test_output_beyond_what_is_kept_arrives_whole(sandbox):
    lines = output(sandbox, "head -c 6000000 /dev/zero | tr '\\0' x | fold -w 10000")
    assert lines == ["x" * 10_000] * 600


def test_a_command_ends_at_its_time_out_an_interrupt_or_a_hang_up(host, sandbox, execd):
    commands = sandbox.commands
    late = commands.run("sleep 300", opts=RunCommandOpts(timeout=timedelta(milliseconds=50)))
    assert late.exit_code == -1
    assert "0.05 s" in late.error.traceback[0]
    handlers = ExecutionHandlersSync(on_init=lambda init: commands.interrupt(init.id))
    assert commands.run("sleep 300", handlers=handlers).exit_code == 143

    options = {"headers": {KEY_HEADER: host.key}, "trust_env": False, "verify": False}
    url = f"{host.url}{execd}/command"
    with httpx.stream("POST", url, json={"command": "sleep 300"}, **options) as response:
        abandoned = json.loads(next(response.iter_lines()))["text"]
    wait_until(lambda: not commands.get_command_status(abandoned).running, "it is killed")


def test_a_background_command_has_a_status_and_logs(sandbox):
    commands = sandbox.commands
    script = "echo one; until [ -e /tmp/go ]; do sleep 0.02; done; echo two >&2; exit 4"
    started = commands.run(script, opts=RunCommandOpts(background=True)).id
    first = wait_until(
        lambda: (logs := commands.get_background_command_logs(started)).content and logs,
        "it prints",
    )
    assert (first.content, commands.get_command_status(started).running) == ("one\n", True)
    sandbox.files.write_file("/tmp/go", "")
    wait_until(lambda: not commands.get_command_status(started).running, "it ends")
    assert commands.get_command_status(started).exit_code == 4
    assert commands.get_background_command_logs(started, first.cursor).content == "two\n"


@settings(max_examples=10)
@given(st.text("a'\"\\\nnt=$ é", max_size=12))
def test_a_variable_that_is_set_reaches_later_commands_unchanged(sandbox, value):
    sandbox.commands.set_env("KEPT", value)
    [shown] = output(sandbox, 'printf "[%s]" "$KEPT" | od -An -v -tx1 -w200')
    assert bytes.fromhex(shown).decode() == f"[{value}]"


def test_variables_that_code_sets_neither_hide_nor_block_commands(host):
    with host.sandbox() as sandbox:
        output(sandbox, "seq 400 | sed 's/.*/V&=1/' >$EXECD_ENVS; echo 'A=echo seen' >>$EXECD_ENVS")
        assert output(sandbox, "echo seen $V400") == ["seen 1"]
        sandbox.commands.run_in_session(sandbox.commands.create_session(), "echo seen too")
    assert host.client.audit(action="command")[0]["code"] == "echo seen $V400"
    assert host.client.audit(action="run")[0]["code"] == "echo seen too"


def test_a_shell_keeps_its_state(sandbox):
    commands = sandbox.commands
    shell = commands.create_session(working_directory="/tmp")
    assert commands.run_in_session(shell, 'mkdir "it\'s"; WORD=kept; exit 3').exit_code == 3
    moved = commands.run_in_session(shell, "echo $WORD $PWD", working_directory="it's")
    assert texts(moved.logs.stdout) == ["kept /tmp/it's"]
    lost = commands.run_in_session(shell, "echo ran", working_directory="/absent")
    assert (lost.exit_code, lost.logs.stdout) == (1, [])
    commands.delete_session(shell)
    with refused(404):
        commands.run_in_session(shell, "true")


def test_contexts_keep_their_own_variables(codes):
    first, second = codes.create_context("python"), codes.create_context("python")
    execution = codes.run("x = 20\nprint('set')\nx + 1", context=first)
    assert ("".join(texts(execution.logs.stdout)), texts(execution.result)) == ("set\n", ["21"])
    assert codes.run("x", context=second).error.name == "NameError"
    interrupt = ExecutionHandlersSync(on_stdout=lambda _: codes.interrupt(first.id))
    stopped = codes.run(
        "import time; print(end='.', flush=True); time.sleep(300)",
        context=first,
        handlers=interrupt,
    )
    assert stopped.error.name == "Cancelled"
    assert texts(codes.run("x", context=first).result) == ["20"]
    assert codes.get_context(second.id).language == "python"
    codes.delete_context(second.id)
    assert [context.id for context in codes.list_contexts("python")] == [first.id]
    codes.delete_contexts("python")
    assert codes.list_contexts("python") == []


def test_each_language_runs_or_is_refused(codes):
    assert texts(codes.run("const n: number = 2; n * 3", language="typescript").result) == ["6"]
    assert texts(codes.run("n + 1", language="javascript").result) == ["3"]
    assert texts(codes.run("{'a': None}").result) == ["{'a': None}"]
    assert texts(codes.run("echo hi", language="bash").logs.stdout) == ["hi\n"]
    with refused(501):
        codes.create_context("java")


def test_an_image_is_a_result(host, execd):
    code = "from PIL import Image\nImage.new('RGB', (4, 4))"
    lines = host.call("POST", f"{execd}/code", json={"code": code}).text.split("\n\n")
    [result] = [event for event in map(json.loads, lines[:-1]) if event["type"] == "result"]
    assert result["results"]["image/png"].startswith("iVBOR")


def test_files_are_written_found_changed_and_removed(sandbox):
    files, folder = sandbox.files, "/tmp/files"
    files.create_directories([WriteEntry(path=f"{folder}/deep", mode=700)])
    files.write_files(
        [
            WriteEntry(path=f"{folder}/deep/a.txt", data="one two one", mode=640),
            WriteEntry(path=f"{folder}/b.bin", data=bytes(range(256)) * 20_000),
        ]
    )
    assert files.read_bytes(f"{folder}/b.bin") == bytes(range(256)) * 20_000
    edit = ContentReplaceEntry(path=f"{folder}/deep/a.txt", old_content="one", new_content="1")
    assert files.replace_contents_detailed([edit])[0].replaced_count == 2
    assert files.read_file(edit.path) == "1 two 1"
    listed = files.list_directory(DirectoryListEntry(path=folder, depth=2))
    assert [(entry.path, entry.entry_type, entry.mode) for entry in listed] == [
        (f"{folder}/b.bin", "file", 755),
        (f"{folder}/deep", "directory", 700),
        (edit.path, "file", 640),
    ]
    for pattern in ("*.txt", "deep/*", "**/a.*"):
        assert [
            entry.path for entry in files.search(SearchEntry(path=folder, pattern=pattern))
        ] == [edit.path]
    files.set_permissions([SetPermissionEntry(path=edit.path, mode=600)])
    files.move_files([MoveEntry(src=edit.path, dest=f"{folder}/c.txt")])
    assert files.get_file_info([f"{folder}/c.txt"])[f"{folder}/c.txt"].mode == 600
    with refused(409):
        files.move_files([MoveEntry(src=f"{folder}/c.txt", dest=f"{folder}/b.bin")])
    with refused(400):
        files.delete_files([folder])
    files.delete_files([f"{folder}/c.txt", f"{folder}/absent"])
    files.delete_directories([folder])
    with refused(404):
        files.get_file_info([folder])


@settings(max_examples=15)
@given(
    st.lists(st.sampled_from(["", "a", "é" * 150_000]), max_size=5),
    st.integers(1, 6),
    st.integers(1, 6),
)
def test_part_of_a_file_is_read_by_line_or_by_byte(sandbox, lines, first, count):
    content = "".join(f"{line}\n" for line in lines).encode() + b"the end"
    sandbox.files.write_file("part.txt", content)
    by_line = sandbox.files.read_bytes("part.txt", offset=first, limit=count)
    assert by_line == b"\n".join(content.split(b"\n")[first - 1 :][:count])
    for text, part in [
        (f"{first}-{first + count}", content[first : first + count + 1]),
        (f"-{count}", content[-count:]),
    ]:
        assert sandbox.files.read_bytes("part.txt", range_header=f"bytes={text}") == part


def test_other_users_paths_and_bad_input_are_refused(host, sandbox, execd):
    with refused(501):
        sandbox.commands.run("id", opts=RunCommandOpts(uid=0))
    with refused(501):
        sandbox.files.write_file("owned.txt", "x", owner="root")
    with refused(403):
        sandbox.files.read_file("/etc/passwd")
    assert output(sandbox, "ln -s /etc/passwd out; test ! -e owned.txt; echo x > x.txt") == []
    with refused(403):
        sandbox.files.read_file("out")
    download = f"{execd}/files/download?path=x.txt"
    assert_error(
        host.call("GET", download, {KEY_HEADER: host.key, "Range": "bytes=9-"}), 416, "2 bytes"
    )
    assert_error(host.call("GET", f"{download}&offset=0"), 400, "offset")
    assert_error(host.call("GET", f"{execd}/files/search?path=/tmp&pattern=[a"), 400, "[a")
    assert_error(host.call("POST", f"{execd}/files/upload", files={"file": b"x"}), 400, "metadata")
    assert_error(
        host.call("POST", f"{execd}/files/permissions", json={"x.txt": {"mode": 999}}), 400, "octal"
    )
    assert_error(host.call("POST", f"{execd}/files/mv", json={}), 400, "array")
