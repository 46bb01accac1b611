"""Fumehood's own work in the interpreter does not pass through the code's patches."""

from harness.session import Session

PATCH = """
import builtins, ctypes, io, json, os, re, struct, subprocess, time, zlib
from unittest import mock
import matplotlib.pyplot as plt
plt.plot([1, 2])
plt.title("A title that runs far over the edge " * 9)
called = []
def refuse(name):
    def patch(*args, **kwargs):
        called.append(name)
        raise RuntimeError(name)
    return patch
targets = [(builtins, "open"), (builtins, "print"), (io, "open"), (plt.Figure, "savefig")]
for module in (os, os.path, json, time, zlib, struct, subprocess):
    targets += [(module, name) for name, value in vars(module).items()
                if callable(value) and not isinstance(value, type) and name != "_get_exports_list"]
patches = [mock.patch.object(owner, name, refuse(name)) for owner, name in targets]
for patch in patches:
    patch.start()
"""
WORK = """
plt.show()
class Rich:
    def _repr_json_(self): return {"a": 1}
display(Rich())
save_summary({"n": 1})
!echo shell
called
"""


def assert_all_done(result):
    assert (result["status"], result["value"]) == ("success", []), result
    assert sorted(each["path"] for each in result["artifacts"]) == ["figure_1.png", "summary.json"]
    assert (result["displays"][1]["json"], result["stdout"]) == ({"a": 1}, "shell\n")


def test_a_run_ends_well_with_everything_patched(server):
    assert_all_done(server.run(PATCH + WORK))


def test_a_session_goes_on_and_keeps_the_patches(tenant):
    session = Session(tenant, profile="agent")
    assert_all_done(session.run(PATCH + WORK))
    assert session.run("1 / 0")["error"]["line"] == 1
    assert session.run("ctypes.string_at(0)")["variables"] == "rolled_back"
    assert session.value("called") == []
    assert session.run("os.makedirs('a')")["error"]["message"] == "makedirs"
    session.delete()


def test_a_file_that_the_code_saves_still_goes_to_its_mock(server):
    code = """
from unittest import mock
import matplotlib.pyplot as plt, os
plt.plot([1])
with mock.patch("builtins.open", mock.mock_open()) as opened:
    plt.savefig("mine.png")
opened.call_args.args[0], os.path.exists("mine.png")
"""
    assert server.run(code)["value"] == ["mine.png", False]


def test_javascript_returns_its_value_with_json_and_files_patched(tenant):
    session = Session(tenant, profile="agent")
    patch = "JSON.stringify = JSON.parse = require('fs').writeSync = () => { throw 1 }; 0"
    session.ok(patch, language="javascript")
    assert session.value("({a: ['b', 1]})", language="javascript") == {"a": ["b", 1]}
    session.delete()
