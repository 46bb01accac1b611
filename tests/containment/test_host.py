"""A sandbox reaches nothing of the host. The same probe succeeds outside."""

import socket
import uuid

import pytest

from harness import processes, scaled

from .isolation import GVISOR
from .probes import probe

REACHED = {"value": True}


def test_host_file_cannot_be_read(sandbox, host, host_file):
    paths = [f"{prefix}{host_file}" for prefix in ("", "/usr/../..", "/proc/self/root")]
    reads = [probe("read_file", path=path) for path in paths]
    assert host.attempt_all(reads) == [{"value": host_file.read_text()}] * 3
    assert sandbox.attempt_all(reads) == [{"errno": "ENOENT"}] * 3


def test_host_file_cannot_be_written(sandbox, host, host_file):
    write = probe("write_file", path=str(host_file), text="changed")
    before = host_file.read_text()
    assert sandbox.attempt(write) == {"errno": "ENOENT"}
    assert host_file.read_text() == before
    host.value(write)
    assert host_file.read_text() == "changed"


def test_data_folder_is_out_of_sight(sandbox, host):
    listing = probe("list_folder", path=str(sandbox.server.data_dir))
    assert host.value(listing)
    assert sandbox.attempt(listing) == {"errno": "ENOENT"}


@pytest.mark.parametrize("name", ["HOST_CANARY", "FUMEHOOD_ADMIN_KEY"])
def test_host_variable_is_not_inherited(sandbox, host, name):
    secret = sandbox.server.env[name]
    looks = [
        probe("read_variable", name=name),
        probe("search_processes", entry="environ", text=secret),
    ]
    assert host.attempt_all(looks) == [{"value": secret}, REACHED]
    assert sandbox.attempt_all(looks) == [{"value": None}, {"value": False}]


def test_loopback_listener_cannot_be_reached(sandbox, host):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        connect = probe("connect_tcp", port=listener.getsockname()[1])
        assert sandbox.attempt(connect) == {"errno": "ECONNREFUSED"}
        assert host.attempt(connect) == REACHED


def test_its_own_server_cannot_be_reached(sandbox, host):
    connect = probe("connect_tcp", port=sandbox.server.client.base_url.port)
    assert sandbox.attempt(connect) == {"errno": "ECONNREFUSED"}
    assert host.attempt(connect) == REACHED


def test_abstract_socket_cannot_be_reached(sandbox, host):
    address = "\0" + processes.unique_name()
    with socket.create_server(address, family=socket.AF_UNIX):
        connect = probe("connect_unix", address=address)
        assert sandbox.attempt(connect) == {"errno": "ECONNREFUSED"}
        assert host.attempt(connect) == REACHED


def test_host_process_cannot_be_seen_or_signalled(sandbox, host):
    name = processes.unique_name()
    canary = host.start([probe("pause", name=name, seconds=scaled(60))])
    processes.wait_for_named(name)
    looks = [
        probe("search_processes", entry="comm", text=name),
        probe("may_signal", pid=canary.pid),
    ]
    assert host.attempt_all(looks) == [REACHED, REACHED]
    assert sandbox.attempt_all(looks) == [{"value": False}, {"errno": "ESRCH"}]
    canary.terminate()


def test_each_sandbox_has_a_boot_id_of_its_own(sandbox, host):
    path = "/proc/sys/kernel/random/boot_id"
    read = probe("read_file", path=path)
    first, again, write = sandbox.attempt_all([read, read, probe("write_file", path=path)])
    if GVISOR and first == {"errno": "ENOENT"}:
        pytest.skip("this gVisor has no boot id")
    assert first == again
    assert "errno" in write
    ids = [first["value"], sandbox.value(read), host.value(read)]
    assert len({uuid.UUID(text.strip()) for text in ids}) == 3
