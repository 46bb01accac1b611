"""A full disk gives a clear error, and the service recovers when space returns."""

import errno
import os
from pathlib import Path

import pytest

from harness import assert_problem, data_folder, wait_until
from harness.environment import NO_POOL

from .snippets import Gate, artifacts, warnings, write

MIB = 2**20
DISK_MIB = 24

pytestmark = [
    data_folder.only_in_a_folder,
    pytest.mark.skipif(os.geteuid() != 0, reason="mounting a small disk needs root"),
]


class SmallDisk:
    """The server's data folder, which is mounted only in the server's own namespace."""

    def __init__(self, server):
        self.folder = Path(f"/proc/{server.pid}/root{server.data_dir}")
        self.ballast = self.folder / "ballast"
        size = os.statvfs(self.folder)
        assert size.f_blocks * size.f_frsize == DISK_MIB * MIB

    def fill(self, leave_mib=0):
        with self.ballast.open("ab", buffering=0) as ballast:
            try:
                for _ in range(DISK_MIB + 1):
                    ballast.write(bytes(MIB))
            except OSError as error:
                if error.errno != errno.ENOSPC:
                    raise
            ballast.truncate(ballast.tell() - leave_mib * MIB)

    def free(self):
        self.ballast.unlink()


@pytest.fixture
def server(start_server):
    return start_server(NO_POOL, disk_mib=DISK_MIB)


def test_a_full_disk_gives_a_clear_error_and_the_service_recovers(server):
    client, disk = server.client, SmallDisk(server)
    kept, earlier = client.upload("kept.txt", b"kept"), client.run("1")
    gate = Gate()
    caught = client.submit(gate.code + write({"late.txt": "late"}))
    gate.reached()
    disk.fill()

    for content in (b"", b"small", bytes(4 * MIB)):
        assert_problem(client.try_upload("a.bin", content), 507, "is full", "disk_full")
    for fields in ({}, {"background": True}, {"input_files": [kept["id"]]}):
        assert_problem(client.try_run("1", **fields), 507, "Free some space", "disk_full")
    assert client.download(kept["id"]) == b"kept"
    assert client.result(earlier) == earlier
    gate.open()
    wait_until(lambda: caught["id"] in server.log, "the run under way has ended")

    disk.free()
    fresh = client.upload("fresh.bin", bytes(4 * MIB))
    result = client.run(write({"a.txt": "a"}), input_files=[fresh["id"]])
    assert client.download(artifacts(result)["a.txt"]["id"]) == b"a"
    assert client.result(caught)["status"] in ("success", "interrupted")
    assert client.audit_of(caught)["status"] == client.status(caught)

    assert client.every("/v1/runs", status="running") == []
    assert client.audit(status="running") == []
    assert data_folder.scratch_files(disk.folder) == []
    assert data_folder.blobs(disk.folder) == {file["id"] for file in client.every("/v1/files")}
    assert server.process.poll() is None


def test_an_artifact_that_does_not_fit_is_left_out_with_its_reason(server):
    disk = SmallDisk(server)
    disk.fill(leave_mib=3)
    code = write({"a.txt": "a", "z.txt": "z"}) + "open('output/m.txt', 'w').write('m' * 2**23)"
    result = server.run(code)
    assert (result["status"], list(artifacts(result))) == ("success", ["a.txt", "z.txt"])
    assert "is full" in warnings(result, "file_left_out")["m.txt"]
    disk.free()
    assert list(artifacts(server.run(code))) == ["a.txt", "m.txt", "z.txt"]


def test_deleting_a_file_makes_room_on_a_full_disk(server):
    large = server.upload("large.bin", bytes(8 * MIB))
    SmallDisk(server).fill()
    assert server.client.try_run("1").status_code == 507
    response = server.client.delete(f"/v1/files/{large['id']}")
    assert response.status_code == 204, response.text
    assert server.run("1")["value"] == 1
