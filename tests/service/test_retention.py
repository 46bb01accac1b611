"""Each retention setting removes its own kind of data, from the disk too, and no other."""

import pytest

from harness import assert_problem, data_folder, expect, scaled, wait_until

from .snippets import Gate, png, write

ONE_SECOND = scaled(1) / 3600
CANARIES = {
    "upload_hours": "canary-upload",
    "artifact_hours": "canary-artifact",
    "log_hours": "canary-log",
    "code_hours": "canary-code",
    "audit_hours": "TRACED_NAME",
}
# Joined at run time, so that only the third canary is in the code.
CODE = """
open("output/a.txt", "w").write("canary-" + "artifact")
print("canary-" + "log")  # canary-code
"""


@pytest.mark.parametrize("setting", CANARIES)
def test_each_retention_setting(serve, setting):
    server = serve(retention={setting: ONE_SECOND})
    client = server.client
    upload = client.upload("u.txt", b"canary-upload")
    result = client.run(CODE, env={"TRACED_NAME": "1"})

    def served():
        entries = client.audit(action="run")
        found = {
            "upload_hours": client.get(f"/v1/files/{upload['id']}/content").is_success,
            "artifact_hours": client.get(f"/v1/files/{result['artifacts'][0]['id']}").is_success,
            "log_hours": client.get(f"/v1/runs/{result['id']}").is_success,
            "code_hours": any(entry["code"] for entry in entries),
            "audit_hours": bool(entries),
        }
        return {name for name in found if found[name]}

    def on_disk():
        return {
            n for n, text in CANARIES.items() if data_folder.files_holding(server.data_dir, text)
        }

    # The code is part of the audit entry.
    kept = set(CANARIES) - {setting} - ({"code_hours"} if setting == "audit_hours" else set())
    wait_until(lambda: on_disk() == kept, f"only {kept} are on disk")
    assert served() == kept


def test_an_artifact_expires_unless_it_is_accepted(serve):
    server = serve(retention={"artifact_hours": 2 * ONE_SECOND})
    client = server.client
    kept, lost = client.run(write({"a.png": png(), "b.png": png()}))["artifacts"]
    assert kept["expires_at"]
    assert expect(client.post(f"/v1/files/{kept['id']}/accept"), 200)["expires_at"] is None
    link = expect(client.post(f"/v1/files/{lost['id']}/links"), 201)

    remaining = {kept["id"], f"{kept['id']}.thumbnail"}
    wait_until(lambda: data_folder.blobs(server.data_dir) == remaining, "b.png is swept")
    assert client.download(kept["id"]) == png()
    assert_problem(client.post(f"/v1/files/{lost['id']}/accept"), 404, "expired")
    assert_problem(client.get(link["url"]), 404)


def test_a_run_under_way_outlasts_its_retention_and_its_inputs(serve):
    server = serve(retention={"log_hours": 0, "upload_hours": ONE_SECOND})
    gate, upload = Gate(), server.upload("a.txt", b"a")
    request = {"code": gate.code + "open('a.txt').read()", "input_files": [upload["id"]]}
    with server.client.stream("POST", "/v1/runs", json=request | {"stream": True}) as response:
        gate.reached()
        wait_until(lambda: not data_folder.blobs(server.data_dir), "the upload is swept")
        assert len(server.client.every("/v1/runs", status="running")) == 1
        gate.open()
        assert b'"value":"a"' in response.read()
