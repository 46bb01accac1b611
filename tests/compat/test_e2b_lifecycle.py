"""E2B's control plane, through its Python client."""

import pytest
from e2b import (
    AuthenticationException,
    SandboxException,
    SandboxNotFoundException,
    SandboxQuery,
    SandboxState,
    Template,
    Volume,
)
from e2b_code_interpreter import Sandbox

from harness import wait_until

from .e2b import access, create, sandbox, tenant  # noqa: F401

# ruff: noqa: F811


def listed(**query):
    return [each.sandbox_id for each in Sandbox.list(SandboxQuery(**query)).next_items()]


def test_a_list_is_filtered_and_paged(create):
    odd = {"a b&%41": "销售=+%2F"}
    first, second = (create(metadata=odd | {"n": number}).sandbox_id for number in "12")
    Sandbox.pause(first)
    assert listed(metadata=odd) == [second, first]
    assert listed(metadata=odd, state=[SandboxState.PAUSED]) == [first]
    assert listed(metadata={"n": "2"}, template="code-interpreter-v1") == [second]
    pages = Sandbox.list(SandboxQuery(metadata=odd), limit=1, order="asc")
    assert [each.sandbox_id for each in pages.next_items()] == [first]
    Sandbox.kill(first)
    assert [each.metadata["n"] for each in pages.next_items()] == ["2"]
    assert not pages.has_next


def test_a_time_out_moves_either_way_and_connecting_only_extends_it(create):
    made = create(timeout=100)
    end = made.get_info().end_at
    assert Sandbox.connect(made.sandbox_id, timeout=5).get_info().end_at == end
    assert Sandbox.connect(made.sandbox_id, timeout=500).get_info().end_at > end
    made.set_timeout(10**9)
    info = made.get_info()
    assert (info.end_at - info.started_at).days == 7
    made.set_timeout(0)
    wait_until(lambda: not made.is_running(), "it has ended")
    assert not made.kill()
    with pytest.raises(SandboxNotFoundException):
        Sandbox.connect(made.sandbox_id)


def test_a_pause_keeps_variables_unless_told_not_to(create):
    made = create()
    made.run_code("kept = 1; open('file', 'w').write('text')")
    assert [made.pause(), made.pause(), made.is_running()] == [True, False, False]
    assert made.connect().run_code("kept").text == "1"
    made.pause(mode="filesystem")
    assert made.connect().run_code("kept").error.name == "NameError"
    assert made.files.read("file") == "text"


def test_a_sandbox_can_pause_at_its_time_out_and_wake_for_traffic(create):
    made = create(timeout=1, lifecycle={"on_timeout": "pause", "auto_resume": True})
    wait_until(lambda: made.get_info().state == SandboxState.PAUSED, "it pauses")
    assert made.commands.run("echo awake").stdout == "awake\n"


def test_the_profile_bounds_a_sandbox_and_metrics_measure_it(create):
    made = create(memory_mb=10**6, cpu_count=64)
    made.run_code("held = b'x' * 50_000_000")
    info, latest = made.get_info(), made.get_metrics()[-1]
    assert (info.memory_mb, info.cpu_count) == (4096, 2)
    assert 50_000_000 < latest.mem_used < latest.mem_total == 4096 << 20
    assert 0 < latest.cpu_used_pct <= 100
    assert made.get_metrics(end=info.started_at.replace(year=2020)) == []


def test_an_idempotency_key_makes_one_sandbox(create):
    assert create(idempotency_key="once").sandbox_id == create(idempotency_key="once").sandbox_id
    with pytest.raises(SandboxException, match="different sandbox"):
        create(idempotency_key="once", metadata={"other": "request"})


def test_a_key_works_in_e2bs_form_and_only_for_its_tenant(server, tenant, sandbox):
    assert sandbox.get_info(api_key=tenant.key.replace("fh_", "e2b_"))
    with pytest.raises(AuthenticationException):
        sandbox.get_info(api_key="e2b_" + "0" * 48)
    other = server.new_tenant().key
    assert Sandbox.list(api_key=other).next_items() == []
    assert not Sandbox.kill(sandbox.sandbox_id, api_key=other)


def test_only_contexts_and_health_take_the_id_alone(server, sandbox, create):
    private = create(network={"allow_public_traffic": False})
    assert private.list_code_contexts()

    def status(method, path, headers):
        return (
            server.connect().request(method, path, json={"code": ""}, headers=headers).status_code
        )

    named = {"E2b-Sandbox-Id": sandbox.sandbox_id}
    assert status("GET", "/contexts", named) == 200
    assert status("GET", "/contexts", {"E2b-Sandbox-Id": private.sandbox_id}) == 401
    for method, path in [
        ("POST", "/execute"),
        ("GET", "/files"),
        ("POST", "/process.Process/List"),
    ]:
        assert status(method, path, named) == status(method, path, access(private) | named) == 401
    assert status("GET", "/health", {"E2b-Sandbox-Id": sandbox.sandbox_id[:-4] + "0000"}) == 502


def test_revoking_the_key_closes_its_sandboxes(server):
    client = server.new_tenant()
    made = Sandbox.create(api_key=client.key, timeout=20)
    assert server.invoke("key", "revoke", client.record["id"]).returncode == 0
    with pytest.raises(AuthenticationException):
        made.commands.run("true")


def test_no_address_leads_to_the_vendor(sandbox):
    assert sandbox.get_host(8000).endswith(".invalid")


@pytest.mark.parametrize(
    "attempt",
    [
        lambda sandbox: sandbox.create_snapshot(),
        lambda sandbox: sandbox.fork(),
        lambda _: Sandbox.list_snapshots().next_items(),
        lambda _: Template.exists("any"),
        lambda _: Volume.create("any"),
        lambda _: Sandbox.create("base", mcp={"any": {}}),
        lambda _: Sandbox.create(volume_mounts={"/data": "any"}),
        lambda _: Sandbox.create(network={"mask_request_host": "any"}),
    ],
)
def test_what_is_not_supported_is_refused_by_name(sandbox, attempt):
    with pytest.raises(Exception, match="501: Fumehood does not support"):
        attempt(sandbox)
