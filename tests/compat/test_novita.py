"""Novita's clients, which speak E2B's protocol under other names."""

import pytest
from novita_sandbox import code_interpreter, core

from .e2b import run_javascript, tenant  # noqa: F401


class Sandbox(code_interpreter.Sandbox):
    """The override that the docs give: these calls ignore NOVITA_SANDBOX_URL."""

    @property
    def _jupyter_url(self):
        return self.envd_api_url


@pytest.fixture(scope="module")
def sandbox():
    with Sandbox.create(metadata={"from": "novita ü"}) as shared:
        yield shared


def test_code_runs_in_contexts(sandbox):
    context = sandbox.create_code_context()
    execution = sandbox.run_code("print('hi'); 6 * 7", context=context)
    assert (execution.logs.stdout, execution.text) == (["hi\n"], "42")


def test_files_and_commands_work_with_only_the_token(sandbox):
    connected = Sandbox.connect(sandbox.sandbox_id)
    connected.files.write("folder/a.txt", "text")
    assert [entry.name for entry in connected.files.list("folder")] == ["a.txt"]
    assert [connected.files.exists("none"), connected.files.make_dir("folder")] == [False, False]
    assert connected.commands.run("cat folder/a.txt").stdout == "text"
    assert not connected.commands.kill(999_999)


def test_the_lifecycle(sandbox):
    [listed] = Sandbox.list(core.SandboxQuery(metadata={"from": "novita ü"})).next_items()
    assert listed.sandbox_id == sandbox.get_info().sandbox_id
    sandbox.set_timeout(100)
    sandbox.pause()
    assert not sandbox.is_running()
    assert sandbox.connect().is_running()
    assert sandbox.get_metrics()[-1].mem_total == 1 << 30


@pytest.mark.parametrize(
    "attempt",
    [
        lambda sandbox: sandbox.clone(1),
        lambda sandbox: sandbox.reset(),
        lambda sandbox: sandbox.hotplug_memory(512),
    ],
)
def test_novitas_own_features_are_refused_by_name(sandbox, attempt):
    with pytest.raises(Exception, match=r"(?i)support"):
        attempt(sandbox)


def test_the_javascript_client():
    run_javascript("novita.test.mjs")
