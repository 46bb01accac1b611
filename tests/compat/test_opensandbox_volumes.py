"""Volumes in OpenSandbox's sandboxes, and FastGPT's use of them."""

import base64
import shlex

import pytest
from opensandbox.models.execd import RunCommandOpts
from opensandbox.models.sandboxes import PVC, Host, Volume

from harness import expect
from harness.data_folder import files_holding
from harness.session import Session

from .opensandbox_host import assert_error, complaint, hosting, output, refused


@pytest.fixture(scope="module")
def host(built_template):
    with hosting() as running:
        yield running


def claim(name, path, **fields):
    return Volume(name="volume", pvc=PVC(claimName=name), mountPath=path, **fields)


def as_fastgpt_runs(script):
    piped = f"printf %s {base64.b64encode(script.encode()).decode()} | base64 -d | /bin/bash"
    limited = f"{piped} > >(tail -c 8192) 2> >(tail -c 8192 >&2)"
    return f"/bin/bash -c {shlex.quote(limited)}"


def test_a_conversation_resumes_with_its_files_and_packages(host):
    ensured = expect(host.client.post("/v1/volumes/ensure", json={"sessionId": "Chat-1"}), 201)
    assert ensured == {"claimName": "fastgpt-session-chat-1", "created": True}

    def conversation(path):
        user_base = {"PYTHONUSERBASE": f"{path}/.fastgpt/python", "PIP_BREAK_SYSTEM_PACKAGES": "1"}
        return host.sandbox(
            "fastgpt-agent-sandbox:latest",
            entrypoint=["/home/sandbox/entrypoint.sh"],
            timeout=None,
            env={"HOME": "/home/sandbox"} | user_base,
            volumes=[claim(ensured["claimName"], path)],
        )

    with conversation("/workspace") as first:
        first.files.write_file("/workspace/user_files/销售.csv", "region,total\nEMEA,7\n")
        options = RunCommandOpts(working_directory="/workspace")
        output(first, as_fastgpt_runs("pip install alpha"), opts=options)
        assert "beta" in complaint(first, "pip install beta")
        assert_error(host.client.delete("/v1/volumes/Chat-1"), 409, "uses this volume")
    installs = len(host.client.audit(action="install"))

    use = "python -c 'import alpha; print(alpha.VERSION)'; alpha; tail -n1 user_files/销售.csv"
    with conversation("/home/sandbox") as second:
        assert output(second, use) == ["1.0", "alpha ran", "EMEA,7"]
    assert len(host.client.audit(action="install")) == installs
    with host.sandbox(volumes=[claim("another", "/workspace")]) as other:
        assert "No module named 'alpha'" in complaint(other, "python -c 'import alpha'")

    host.allow_packages("beta")
    host.restart()
    with conversation("/workspace") as tightened:
        assert "No module named 'alpha'" in complaint(tightened, "python -c 'import alpha'")
        output(tightened, "pip install beta && test -e user_files/销售.csv")

    assert host.client.delete("/v1/volumes/Chat-1").status_code == 204
    assert files_holding(host.data_dir, "EMEA,7") == []
    assert list(host.data_dir.glob("volume-packages/**/beta")) == []
    assert_error(host.client.delete("/v1/volumes/Chat-1"), 404)


def test_erasing_a_user_removes_the_packages_of_their_volume(host):
    client = host.connect(host.key, "ada")
    expect(client.put("/v1/named-volumes/own"), 201)
    volumes = [{"name": "own", "path": "/workspace"}]
    Session(client, profile="boxes", volumes=volumes).shell("echo private-words > note.txt")
    result = Session(client, profile="boxes", volumes=volumes).ok("open('note.txt').read()")
    assert (result["value"], result["artifacts"]) == ("private-words\n", [])
    kept = set(host.data_dir.glob("volume*/volume_*"))
    expect(host.client.delete("/v1/users/ada"), 200)
    removed = kept - set(host.data_dir.glob("volume*/volume_*"))
    assert {path.parent.name for path in removed} == {"volumes", "volume-packages"}


def test_long_claim_names_stay_apart(host):
    for name in ("a" * 200 + "-1", "a" * 200 + "-2"):
        body = {"claimName": name, "storageSize": "1Gi"}
        assert expect(host.client.post("/v1/volumes/ensure", json=body), 201)["claimName"] == name
    assert expect(host.client.post("/v1/volumes/ensure", json=body), 200)["created"] is False
    assert host.client.delete(f"/v1/volumes/{name}").status_code == 204
    assert_error(host.call("POST", "/v1/volumes/ensure", {}, json=body), 401)


def test_a_volume_appears_where_it_is_asked_for(host):
    volumes = [
        claim("placed", "/mnt/all"),
        claim("placed", "/mnt/deep/part", subPath="sets/train", readOnly=True),
        claim("placed", "/home/sandbox/data/train", subPath="sets/train"),
        claim("placed", "/tmp/sets", subPath="sets"),
    ]
    with host.sandbox(volumes=volumes) as sandbox:
        sandbox.files.write_file("/mnt/all/sets/train/a.txt", "one\n")
        output(sandbox, "echo two >> /mnt/all/sets/train/a.txt")
        places = "/mnt/deep/part /workspace/data/train ~/data/train /tmp/sets/train"
        assert output(sandbox, f"for at in {places}; do cat $at/a.txt; done") == ["one", "two"] * 4
        for path in ("/mnt/deep/part/b", "/mnt/b"):
            assert "Read-only" in complaint(sandbox, f"touch {path}")
            with refused(403):
                sandbox.files.write_file(path, "x")
        output(sandbox, f"ln -s {host.folder}/wheels /mnt/all/out")
    linked = {"mountPath": "/mnt/out", "pvc": {"claimName": "placed"}, "subPath": "out"}
    assert_error(host.try_create(volumes=[linked]), 400, "no link")


@pytest.mark.parametrize("name", ["input", "shared"])
def test_a_file_named_like_a_mount_is_never_lost(host, name):
    with host.sandbox(volumes=[claim(f"has-{name}", "/mnt/v")]) as sandbox:
        sandbox.files.write_file(f"/mnt/v/{name}", "kept")
        volume = {"mountPath": "/workspace", "pvc": {"claimName": f"has-{name}"}}
        assert_error(host.try_create(volumes=[volume]), 400, f"a file named `{name}`")
        assert sandbox.files.read_file(f"/mnt/v/{name}") == "kept"


def test_a_host_folder_is_mounted_only_as_the_profile_offers_it(host):
    folder = Host(path=f"{host.folder}/shared/inner")
    with host.sandbox(volumes=[Volume(name="v", host=folder, mountPath="/mnt/in")]) as sandbox:
        assert output(sandbox, "cat /mnt/in/note.txt") == ["from the host"]
        assert "Read-only" in complaint(sandbox, "touch /mnt/in/new")
    for path, status in [("wheels", 403), ("shared/../wheels", 400)]:
        volume = {"mountPath": "/mnt/in", "host": {"path": f"{host.folder}/{path}"}}
        assert_error(host.try_create(volumes=[volume]), status)


@pytest.mark.parametrize("path", ["/workspace", "/mnt/big"])
def test_a_volume_counts_towards_the_workspaces_limit(host, path):
    with host.sandbox(volumes=[claim(f"big{len(path)}", path)]) as sandbox:
        sandbox.files.write_file(f"{path}/first", bytes(5 << 20))
        with refused(413):
            sandbox.files.write_file("second", bytes(5 << 20))


@pytest.mark.parametrize(
    ("volumes", "status", "cause"),
    [
        ([{"mountPath": "/usr/bin"}], 400, "beneath"),
        ([{"mountPath": "/mnt/../opt"}], 400, "beneath"),
        ([{"mountPath": "/workspace/input/a"}], 400, "within another"),
        ([{"mountPath": "/mnt/a"}, {"mountPath": "/mnt/a/b"}], 400, "within another"),
        ([{"mountPath": "/workspace"}, {"mountPath": "/home/sandbox"}], 400, "within another"),
        ([{"mountPath": "/workspace", "readOnly": True}], 400, "writable"),
        ([{"mountPath": "/mnt/a", "subPath": "../a"}], 400, "sub_path"),
        ([{"mountPath": "/mnt/a", "subPath": "/etc"}], 400, "sub_path"),
        ([{"mountPath": "/mnt/a", "pvc": None, "ossfs": {}}], 501, "kind of volume"),
        (
            [{"mountPath": "/mnt/a", "pvc": {"claimName": "no", "createIfNotExists": False}}],
            404,
            "no volume",
        ),
    ],
)
def test_a_volume_that_cannot_be_mounted_is_refused(host, volumes, status, cause):
    volumes = [{"pvc": {"claimName": "refused"}} | volume for volume in volumes]
    assert_error(host.try_create(volumes=volumes), status, cause)
