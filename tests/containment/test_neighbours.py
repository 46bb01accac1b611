"""A sandbox reaches nothing of another. The same probe succeeds in the sandbox that owns it."""

import os
import signal

import pytest

from harness import processes, scaled

from . import isolation
from .isolation import GVISOR, only_gvisor, only_namespaces
from .places import neighbour
from .probes import outcomes, probe

PORT = 47123
KEY = 0x46554D45
ADDRESS = "\0neighbour"
FILES = ["/workspace/note", "/workspace/output/note", "/tmp/note", "/dev/shm/note"]


def test_neighbours_files_are_out_of_sight(sandbox):
    upload = sandbox.server.upload("theirs.txt", b"theirs")
    writes = [probe("write_file", path=path, text="theirs") for path in FILES]
    reads = [probe("read_file", path=path) for path in [*FILES, "input/theirs.txt"]]
    with neighbour(sandbox, writes, reads, input_files=[upload["id"]]) as owner:
        assert sandbox.attempt_all(reads) == [{"errno": "ENOENT"}] * len(reads)
    assert owner.outcomes == [{"value": "theirs"}] * len(reads)
    # Nor does a later sandbox inherit them.
    assert sandbox.attempt_all(reads) == [{"errno": "ENOENT"}] * len(reads)


def test_neighbours_ports_cannot_be_reached(sandbox):
    listens = [probe("listen_tcp", port=PORT), probe("listen_unix", address=ADDRESS)]
    connects = [probe("connect_tcp", port=PORT), probe("connect_unix", address=ADDRESS)]
    with neighbour(sandbox, listens, connects) as owner:
        assert sandbox.attempt_all(connects) == [{"errno": "ECONNREFUSED"}] * 2
    assert owner.outcomes == [{"value": True}] * 2


@pytest.mark.parametrize("kind", ["semaphore", "shared_memory"])
def test_neighbours_system_v_objects_are_out_of_sight(sandbox, account, kind):
    create, find = probe(f"create_{kind}", key=KEY), probe(f"find_{kind}", key=KEY)
    if kind == "shared_memory" and not account.has_cgroups:
        # Polling could not count it, so there is none to find.
        assert sandbox.attempt(create) == {"errno": "EPERM"}
        return
    with neighbour(sandbox, [create], [find]) as owner:
        assert sandbox.attempt(find) == {"errno": "ENOENT"}
    assert owner.outcomes == [{"value": True}]


def test_neighbours_processes_cannot_be_seen_or_signalled(sandbox, host):
    with neighbour(sandbox) as other:
        looks = [
            probe("search_processes", entry="comm", text=other.name),
            # Under gVisor the host sees no such name, but it does see the neighbour's kernel.
            *[probe("search_processes", entry="cmdline", text="runsc-sandbox\0")] * GVISOR,
            probe("may_signal", pid=other.process.pid),
        ]
        assert host.attempt_all(looks)[-2:] == [{"value": True}] * 2
        *searches, signalled = sandbox.attempt_all(looks)
    assert (searches, signalled) == ([{"value": False}] * len(searches), {"errno": "ESRCH"})


def test_neighbours_variables_are_not_shared(sandbox):
    read = probe("read_variable", name="THEIRS")
    with neighbour(sandbox, after=[read], env={"THEIRS": "secret"}) as owner:
        assert sandbox.value(read) is None
    assert owner.outcomes == [{"value": "secret"}]


@only_namespaces
def test_all_six_namespaces_are_its_own(sandbox, host):
    look = probe("namespaces")
    # All three exist at once, since the kernel reuses the number of a namespace that has gone.
    with neighbour(sandbox, after=[look]) as one, neighbour(sandbox, after=[look]) as other:
        hosts = host.value(look)
    own, theirs = one.outcomes[0]["value"], other.outcomes[0]["value"]
    assert len(own) == 6
    assert [kind for kind in own if own[kind] in (theirs[kind], hosts[kind])] == []


@only_gvisor
def test_all_six_namespaces_are_its_kernels_own(sandbox, host):
    """Each gVisor numbers the namespaces in it by itself, so these are the ones around it."""
    hosts = host.value(probe("namespaces"))
    with neighbour(sandbox) as one, neighbour(sandbox) as other:
        kernels = [isolation.part(each, "runsc-sandbox").pid for each in (one, other)]
        for kind in hosts:
            own, theirs = (os.readlink(f"/proc/{pid}/ns/{kind}") for pid in kernels)
            assert own not in (theirs, hosts[kind])


def signal_probe(host, pid, number):
    host_namespace = host.value(probe("namespaces"))["pid"]
    return probe("send_signal", pid=pid, number=int(number), host_namespace=host_namespace)


def test_killing_its_process_group_ends_only_that_run(sandbox, host):
    with neighbour(sandbox) as other:
        # Under gVisor all that sandboxes share is the builder, above each one's init.
        shared = [other.process.parent().parent()] if GVISOR else []
        helpers = shared or processes.fork_servers(sandbox.server.pid)
        result = sandbox.run([signal_probe(host, 0, signal.SIGKILL)])
    assert result["status"] == "crashed"
    assert helpers
    assert all(map(processes.is_alive, helpers))


def test_signals_to_pid_1_change_nothing(sandbox, host):
    numbers = [signal.SIGTERM, signal.SIGINT, signal.SIGSTOP, signal.SIGKILL]
    kill = signal_probe(host, 1, 0)
    sends = [probe(kill.name, **kill.arguments | {"number": int(n)}) for n in numbers]
    with neighbour(sandbox):
        *_, init = sandbox.attempt_all([*sends, probe("process_status", pid=1)])
    assert init["value"]["State"][0] in "RS"


@pytest.mark.needs("control socket")
@pytest.mark.parametrize(
    ("data", "repeat"),
    [(b"junk\n", 1), (b"\xff" * 4096, 1024), (b"\0" * 64, 1), (b"\0\0\0\2{}", 100)],
    ids=["text", "huge length", "zeros", "empty objects"],
)
def test_junk_on_the_control_socket_ends_only_that_run(sandbox, data, repeat):
    name = processes.unique_name()
    junk = probe("write_to_control_socket", data=data.hex(), repeat=repeat, then_sleep=scaled(60))
    with neighbour(sandbox):
        result = sandbox.run([isolation.take_name(name), junk])
    assert outcomes(result["stdout"]) == [{"value": None}]
    assert result["status"] == "crashed"
    assert "control socket" in result["error"]["message"]
    processes.wait_until_gone(isolation.named(name))
    assert sandbox.value(probe("host_name")) == "sandbox"


def test_running_out_of_memory_spares_a_neighbour(tight):
    with neighbour(tight):
        result = tight.run([probe("allocate", mib=256, hold_seconds=scaled(10))])
        assert tight.server.client.get("/readyz").status_code == 200
    assert result["status"] == "out_of_memory"
