"""One call erases a user's data."""

from harness import assert_problem, data_folder, expect, processes

from .snippets import Gate, png, write

USER = "canary-user/张三"
ADDRESS = "/v1/users/canary-user%2F张三"


def test_nothing_of_an_erased_user_remains_in_the_data_folder(serve):
    server = serve(concurrency={"user": 1}, log={"level": "debug"})
    user, gate = server.connect(server.key, USER), Gate()
    upload = user.upload("canary-name.txt", b"canary-content" * 5000, conversation="canary-talk")
    files = {"canary.csv": "canary-column\n1\n", "canary.sh": "canary", "canary.png": png()}
    result = user.run(
        f"{write(files)}print('canary-output' * 5000)\nraise ValueError('canary-error')",
        input_files=[upload["id"]],
        conversation="canary-talk",
        env={"canary_variable": "1"},
        headers={"Idempotency-Key": "canary-key"},
    )
    user.post(f"/v1/files/{upload['id']}/accept")
    link = expect(user.post(f"/v1/files/{upload['id']}/links"), 201)
    user.submit(write({"canary-late.txt": "canary"}) + gate.code, input_files=[upload["id"]])
    user.submit("'canary-queued'")
    process = gate.reached()
    assert data_folder.files_holding(server.data_dir, "canary")

    erased = expect(server.client.delete(ADDRESS), 200)

    assert data_folder.files_holding(server.data_dir, "canary") == []
    # One entry is the request to release the held file.
    counted = {"files": 5, "runs": 3, "audit_entries": 6}
    assert erased == counted | {"sessions": 0, "volumes": 0, "analyses": 0}
    assert data_folder.blobs(server.data_dir) == set()
    assert "canary" not in server.log
    processes.wait_until_gone([process])
    assert user.every("/v1/files") == user.every("/v1/runs") == user.audit() == []
    assert_problem(user.get(f"/v1/runs/{result['id']}"), 404)
    assert_problem(server.connect().get(link["url"]), 404)
    newest, *stripped = server.client.audit()
    assert (newest["action"], newest["user"]) == ("user_erased", None)
    assert [(e["erased"], e["user"], e["code"]) for e in stripped] == [(True, None, None)] * 6


def test_erasure_touches_no_other_owner(server, tenant):
    others = [tenant, server.connect(tenant.key, "bob")]
    others.append(server.connect(server.new_tenant().key, "alice"))
    results = [other.run(write({"a.txt": "a"})) for other in others]
    tenant.run("1", user="alice")

    assert expect(tenant.delete("/v1/users/alice"), 200)["runs"] == 1
    assert set(expect(tenant.delete("/v1/users/alice"), 200).values()) == {0}
    for other, result in zip(others, results, strict=True):
        assert other.result(result) == result
        assert other.download(result["artifacts"][0]["id"]) == b"a"
        assert other.audit_of(result)["code"]
