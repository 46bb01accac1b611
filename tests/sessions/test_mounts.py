"""Named volumes, and the host folders that a profile offers."""

import pytest

from harness import assert_problem, expect
from harness.session import Session

VOLUME = "/v1/named-volumes/数据"
MOUNTED = [{"name": "数据"}]


def test_a_volume_outlives_its_sessions_and_the_server(serve):
    server = serve()
    client = server.client
    volume = expect(client.put(VOLUME), 201)
    assert expect(client.put(VOLUME), 200) == volume
    first, second = (Session(client, volumes=MOUNTED) for _ in range(2))
    first.shell("echo kept > 数据/a.txt")
    assert second.shell("cat 数据/a.txt") == "kept\n"
    first.delete()
    second.delete()
    server.restart()

    assert client.fetch("/v1/named-volumes")["items"] == [volume]
    later = Session(client, volumes=MOUNTED)
    assert later.shell("cat 数据/a.txt") == "kept\n"
    assert_problem(client.delete(VOLUME), 409, later.id)
    later.delete()
    assert client.delete(VOLUME).status_code == 204
    assert list((server.data_dir / "volumes").iterdir()) == []
    assert_problem(client.delete(VOLUME), 404)
    actions = [entry["action"] for entry in client.audit() if "volume" in entry["action"]]
    assert actions == ["volume_deleted", "volume_created"]


def test_each_owner_has_volumes_of_their_own(server, tenant):
    alice = server.connect(tenant.key, "alice")
    expect(alice.put(VOLUME), 201)
    hers = Session(alice, volumes=MOUNTED)
    hers.shell("touch 数据/hers")
    for other in (tenant, server.connect(server.new_tenant().key, "alice")):
        assert_problem(other.post("/v1/sessions", json={"volumes": MOUNTED}), 404, "no volume")
        expect(other.put(VOLUME), 201)
        theirs = Session(other, volumes=MOUNTED)
        assert theirs.shell("ls 数据") == ""
        theirs.delete()
    hers.delete()


@pytest.mark.parametrize("name", ["input", "output", "a.b", "a%2Fb", "a b", "x" * 65])
def test_a_volume_needs_a_plain_name(server, name):
    assert_problem(server.client.put(f"/v1/named-volumes/{name}"), 400)


def test_a_volume_counts_towards_the_workspaces_limit(serve):
    client = serve(profiles={"standard": {"limits": {"workspace_mib": 8}}}).client
    expect(client.put(VOLUME), 201)
    command = "head -c 5M /dev/zero | tee own 数据/kept > /dev/null"
    assert Session(client, volumes=MOUNTED).command(command)["limit"] == "workspace_mib"


def test_host_folders_are_offered_by_profile(serve, tmp_path):
    shelf, desk = tmp_path / "shelf", tmp_path / "desk"
    for folder in (shelf, desk):
        folder.mkdir()
        folder.chmod(0o777)
        (folder / "a.txt").write_text(folder.name)
    mounts = {"shelf": {"source": shelf}, "desk": {"source": desk, "writable": True}}
    client = serve(profiles={"agent": {"mounts": mounts}}).client
    assert Session(client).shell("ls") == "input\noutput\n"

    session = Session(client, profile="agent")
    result = session.ok("cat shelf/a.txt desk/a.txt | tee desk/b.txt", language="bash")
    assert (result["stdout"], result["artifacts"]) == ("shelfdesk", [])
    assert "Read-only" in session.command("touch shelf/b.txt")["stderr"]
    session.write("desk/c.txt", b"c")
    assert_problem(session.try_remove("desk"), 409, "mount")
    session.delete()
    assert sorted(path.name for path in desk.iterdir()) == ["a.txt", "b.txt", "c.txt"]
    assert [path.name for path in shelf.iterdir()] == ["a.txt"]
    assert client.run("open('shelf/a.txt').read()", profile="agent")["value"] == "shelf"
