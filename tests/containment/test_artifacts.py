"""Only regular files come out, and only as many and as large as the limits allow."""

import pytest

from .isolation import GVISOR
from .probes import probe

pytestmark = pytest.mark.needs("result")


def paths(result):
    return sorted(artifact["path"] for artifact in result["artifacts"])


def left_out(result):
    assert result["status"] == "success", result
    return " ".join(w["message"] for w in result["warnings"] if w["code"] == "file_left_out")


@pytest.mark.parametrize("folder", ["output", "."])
def test_links_and_fifos_are_never_collected(sandbox, host_file, folder):
    result = sandbox.run(
        [
            probe("write_file", path=f"{folder}/plain.txt"),
            probe("make_link", path=f"{folder}/to_host.txt", target=str(host_file)),
            probe("make_link", path=f"{folder}/to_folder", target=str(host_file.parent)),
            probe("make_link", path=f"{folder}/to_plain.txt", target="plain.txt"),
            probe("make_fifo", path=f"{folder}/fifo.txt"),
            probe("listen_unix", address=f"{folder}/socket.txt"),
        ]
    )
    assert paths(result) == ["plain.txt"]
    # gVisor keeps a FIFO to itself, so there is none to warn of.
    for name in ["to_host.txt", "to_folder", "to_plain.txt"] + ["fifo.txt"] * (not GVISOR):
        assert name in left_out(result)


def test_a_link_in_place_of_the_output_folder_is_not_followed(sandbox, host_file):
    swap = probe("replace_folder_with_link", path="output", target=str(host_file.parent))
    result = sandbox.run([swap, probe("write_file", path="plain.txt")])
    assert result["status"] == "success"
    assert paths(result) == ["plain.txt"]


def test_a_device_cannot_be_made(sandbox):
    outcome = sandbox.attempt(probe("make_device", path="output/null"))
    assert outcome.get("errno") in ("EPERM", "EACCES")


def test_artifact_count(tight):
    def write(count):
        return tight.run([probe("fill_files", paths=[f"output/{n}" for n in range(count)], kib=1)])

    within, beyond = write(5), write(9)
    assert (len(paths(within)), left_out(within)) == (5, "")
    assert len(paths(beyond)) == 5
    assert "5" in left_out(beyond)


def test_artifact_size(tight):
    result = tight.run(
        [
            probe("fill_files", paths=["output/fits.bin"], kib=1024),
            probe("fill_files", paths=["output/large.bin"], kib=1088),
        ]
    )
    assert paths(result) == ["fits.bin"]
    assert "large.bin" in left_out(result)
    assert "1 MiB" in left_out(result)
    assert tight.server.download(result["artifacts"][0]["id"], "review") == b"x" * 1024 * 1024


def test_artifact_total_size(tight):
    names = ["a.bin", "b.bin", "c.bin"]
    result = tight.run([probe("fill_files", paths=[f"output/{n}" for n in names], kib=896)])
    [missing] = set(names) - set(paths(result))
    assert missing in left_out(result)
    assert "2 MiB" in left_out(result)
