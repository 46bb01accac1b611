"""Runs, files and errors."""

import io
import pickle
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

import fumehood
from fumehood import Fumehood, Output, RunResult, Status


def test_a_result_is_typed_and_its_integers_are_exact(hood):
    result = hood.run("print('a\\u2028b\\x85 销售'); {'big': 2**70 + 1, 'nan': float('nan')}")

    assert result.raise_for_status().ok
    assert (result.stdout, result.value) == ("a\u2028b\x85 销售\n", {"big": 2**70 + 1, "nan": None})
    assert result.usage.peak_memory_bytes > 0
    assert result.created_at <= datetime.now(UTC)
    assert (result.findings, result.session_id) == ([], None)
    assert hood.runs.get(result.id) == result
    assert [run.id for run in hood.runs.list()] == [result.id]
    assert hood.api_key.encode() not in pickle.dumps(result)
    assert pickle.loads(pickle.dumps(result)) == result


def test_code_that_fails_raises_only_when_asked(hood):
    result = hood.run("class ApprovalDenied(Exception): pass\nraise ApprovalDenied('mine')")

    assert (result.ok, result.error.name, result.error.line) == (False, "ApprovalDenied", 2)
    with pytest.raises(fumehood.RunFailedError, match="ApprovalDenied: mine") as raised:
        result.raise_for_status()
    assert raised.type is fumehood.RunFailedError
    assert raised.value.result is result


def test_refused_code_has_findings(hood):
    check = hood.check("x = 1\neval('x')", profile="analyst")
    result = hood.run("x = 1\neval('x')", profile="analyst")

    assert (check.ok, [finding.line for finding in check.findings]) == (False, [2])
    assert result.findings == check.findings
    assert hood.check("x = 1", profile="analyst").ok
    with pytest.raises(fumehood.CodeRefusedError):
        result.raise_for_status()


def test_paths_bytes_and_stored_files_are_inputs(hood, tmp_path):
    (tmp_path / "销售.txt").write_text("path")
    stored = hood.files.upload(io.BytesIO(b"stored"), 'a "quoted".txt')
    code = "import glob; sorted({open(path).read() for path in glob.glob('input/*')})"

    mixed = hood.run(code, files=[tmp_path / "销售.txt", ("b.txt", b"bytes"), stored])

    assert mixed.value == ["bytes", "path", "stored"]
    assert [each.name for each in mixed.inputs] == ["销售.txt", "b.txt", 'a "quoted".txt']
    assert hood.run(code, files={"empty.txt": b""}).value == [""]
    assert hood.run(code, files=("one.txt", b"pair")).value == ["pair"]
    assert hood.run(code, files=str(tmp_path / "销售.txt")).value == ["path"]
    with pytest.raises(ValueError, match="need a file name"):
        hood.run(code, files=[b"nameless"])
    with pytest.raises(FileNotFoundError):
        hood.run(code, files=[tmp_path / "missing.csv"])


def test_artifacts_save_themselves_unless_they_are_held(hood, tmp_path):
    result = hood.run(
        "import os; os.mkdir('output/deep')\n"
        "open('output/deep/a.txt', 'w').write('text')\n"
        "open('output/run.exe', 'wb').write(b'MZ' + bytes(200))"
    )
    text, held = sorted(result.artifacts, key=lambda artifact: artifact.path)

    assert result.save(tmp_path / "all") == [tmp_path / "all/deep/a.txt"]
    assert text.save(tmp_path) == tmp_path / "deep/a.txt"
    assert text.save(tmp_path / "b.txt").read_bytes() == text.read() == b"text"
    assert hood.run("open('input/a.txt').read()", files=[text]).value == "text"
    with pytest.raises(fumehood.HeldForReviewError):
        held.save(tmp_path / "b.txt")
    assert (tmp_path / "b.txt").read_bytes() == b"text"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["all", "b.txt", "deep"]

    (tmp_path / "linked").mkdir()
    (tmp_path / "linked/deep").symlink_to(tmp_path / "all")
    with pytest.raises(fumehood.FumehoodError, match="outside"):
        result.save(tmp_path / "linked")


def test_an_export_is_read_as_its_download_or_as_it_was_written(hood, tmp_path):
    [file] = hood.run("open('a.csv', 'w').write('=1')").artifacts

    assert (file.read(), file.size_bytes) == (b"'=1", 3)
    assert (file.read(original=True), file.original.size_bytes) == (b"=1", 2)
    assert file.save(tmp_path, original=True).read_bytes() == b"=1"


def test_files_belong_to_their_user_and_conversation(hood, sdk_server, monkeypatch):
    monkeypatch.setattr("fumehood._api._PAGE_SIZE", 2)
    chat = hood.scoped(conversation="a&b=c d")
    files = [chat.files.upload(b"x", f"{number}.txt") for number in range(3)]
    hood.files.upload(b"x", "elsewhere.txt")

    assert list(chat.files.list()) == files[::-1]
    assert chat.run("open('1.txt').read()", input_files=["1.txt"]).value == "x"
    assert files[0].accept().expires_at is None
    assert sdk_server.connect().get(files[0].link()).content == b"x"
    with pytest.raises(fumehood.NotFoundError):
        hood.scoped(user="another").files.get(files[0].id)
    hood.files.delete(files[0].id)
    with pytest.raises(fumehood.NotFoundError):
        files[0].read()


def test_a_stream_has_output_before_the_end_and_closing_it_cancels(hood):
    events = hood.stream("print('early', end='', flush=True); import time; time.sleep(100)")

    started = next(events)
    assert isinstance(started, Status)
    assert next(e for e in events if isinstance(e, Output)) == Output("stdout", "early")
    events.close()
    assert hood.runs.wait(started.id).status == "cancelled"


def test_a_submitted_run_is_followed_or_cancelled_later(hood):
    quick = hood.submit("console.log('hi'); 6n * 7n", language="javascript")
    slow = hood.submit("import time; time.sleep(100)")

    *earlier, last = hood.runs.events(quick.id)
    assert "".join(e.text for e in earlier if isinstance(e, Output)) == "hi\n"
    assert isinstance(last, RunResult)
    assert last.value == 42
    assert hood.runs.cancel(slow.id).status == "cancelled"


def test_threads_share_a_client(hood):
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda n: hood.run(f"{n} * 2").value, range(6))) == [0, 2, 4, 6, 8, 10]


def test_problems_become_typed_errors(hood):
    with pytest.raises(fumehood.InvalidRequestError, match="colour") as raised:
        hood.run("1", colour="red")
    assert (raised.value.status, raised.value.code) == (400, "invalid_request")
    assert pickle.loads(pickle.dumps(raised.value)).detail == raised.value.detail
    with pytest.raises(fumehood.TooLargeError):
        hood.run("1", env={"A": "x" * 70_000})
    with pytest.raises(fumehood.NotFoundError):
        hood.runs.get("../files?x=#")
    with pytest.raises(ValueError, match="not an id"):
        hood.runs.get("..")
    with Fumehood(hood.url, "wrong") as stranger, pytest.raises(fumehood.AuthenticationError):
        stranger.run("1")


def test_the_environment_names_the_server_but_no_proxy_to_it(sdk_server, relay, monkeypatch):
    monkeypatch.delenv("FUMEHOOD_API_KEY", raising=False)
    with pytest.raises(fumehood.FumehoodError, match="FUMEHOOD_API_KEY"):
        Fumehood()
    monkeypatch.setenv("FUMEHOOD_URL", sdk_server.url + "/")
    monkeypatch.setenv("FUMEHOOD_API_KEY", sdk_server.key + "\n")
    monkeypatch.setenv("http_proxy", relay.url)
    monkeypatch.setenv("no_proxy", "")

    with Fumehood() as hood:
        assert hood.run("1").value == 1
    assert relay.connections == 0
    with pytest.raises(fumehood.FumehoodError, match="http://"):
        Fumehood("127.0.0.1:7878")
