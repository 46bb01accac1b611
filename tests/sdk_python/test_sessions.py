"""Sessions, their commands and their workspace."""

import pytest

import fumehood


def test_a_session_keeps_variables_until_with_ends(hood):
    with hood.session(files={"a.txt": b"1"}, labels={"k": "v"}, conversation="c") as session:
        session.run("numbers = [int(open('a.txt').read())]")
        assert [each.name for each in session.attach({"b.txt": b"2"})] == ["a.txt", "b.txt"]
        result = session.run(
            "numbers + [int(open(n).read()) for n in 'b.txt c.txt'.split()]", files={"c.txt": b"3"}
        )
        assert (result.value, result.variables, result.session_id) == (
            [1, 2, 3],
            "kept",
            session.id,
        )
        assert ("numbers", [1]) in [(each.name, each.shape) for each in session.variables()]
        assert session.run("numbers", context=session.create_context()).error.name == "NameError"

        assert [each.id for each in hood.sessions.list(labels={"k": "v"})] == [session.id]
        assert not list(hood.sessions.list(labels={"k": "other"}))
        assert hood.sessions.get(session.id).attach({"d.txt": b""})
        assert {file.conversation for file in hood.files.list()} == {"c"}

        assert session.pause().state == "paused"
        with pytest.raises(fumehood.ConflictError):
            session.run("1")
        assert session.resume().state == "active"
        assert session.extend(2 * 86_400).expires_at > session.expires_at
        assert session.reset().variables() == []

    with pytest.raises(fumehood.NotFoundError):
        session.run("1")
    session.close()


def test_commands_run_to_their_end_or_in_the_background(hood):
    with hood.session(profile="agent") as session:
        assert session.command("echo $A", env={"A": "1"}).raise_for_status().stdout == "1\n"
        assert session.command(["echo", "$A; b"]).stdout == "$A; b\n"
        with pytest.raises(fumehood.RunFailedError, match="exit code 3\nbad"):
            session.command("echo bad >&2; exit 3").raise_for_status()

        echo = session.start("cat", stdin=True)
        echo.write("销售", close=True)
        assert "".join(piece.text for piece in echo.output()) == echo.wait().stdout == "销售"

        terminal = session.start("read; stty size; sleep 100", pty={"rows": 5, "columns": 5})
        terminal.resize(30, 90)
        terminal.write("\n")
        assert any("30 90" in piece.text for piece in terminal.output())
        assert [each.id for each in session.processes() if each.status == "running"] == [
            terminal.id
        ]
        terminal.signal("SIGKILL")
        assert not terminal.wait().ok


def test_the_workspace_is_read_and_written(hood, tmp_path):
    content = bytes(range(256)) * 3000
    (tmp_path / "big.bin").write_bytes(content)
    with hood.session(profile="agent") as session:
        workspace = session.workspace
        assert workspace.upload(tmp_path / "big.bin").size_bytes == len(content)
        workspace.write("a b/#1+.txt", "销售")
        workspace.mkdir("empty")
        workspace.move("big.bin", "a b/moved.bin")

        assert session.run("open('a b/#1+.txt').read()").value == "销售"
        assert workspace.read("a b/#1+.txt") == "销售".encode()
        assert workspace.download("a b/moved.bin", tmp_path).read_bytes() == content
        assert sorted(each.path for each in workspace.list("a b")) == [
            "a b/#1+.txt",
            "a b/moved.bin",
        ]
        assert workspace.stat("empty").kind == "folder"
        workspace.delete("a b")
        with pytest.raises(fumehood.NotFoundError):
            workspace.stat("a b")
        with pytest.raises(fumehood.ForbiddenError):
            workspace.read("../outside")
