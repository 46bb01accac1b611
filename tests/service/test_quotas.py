"""Storage quotas, and their refund."""

from concurrent.futures import ThreadPoolExecutor

from harness import assert_problem, data_folder, wait_until

from .snippets import artifacts, ids, warnings, write

MIB = 2**20


def test_users_and_tenants_have_quotas_and_deleting_refunds_them(serve):
    server = serve(storage={"tenant_mib": 2, "user_mib": 1})
    alice, bob, carol = (server.connect(server.key, user) for user in ("alice", "bob", "carol"))
    first = alice.upload("a.bin", bytes(MIB))
    assert_problem(alice.try_upload("empty", b""), 413, "user's storage quota", "quota_exceeded")
    bob.upload("b.bin", bytes(MIB))
    assert_problem(carol.try_upload("c", b"c"), 413, "tenant's storage quota", "quota_exceeded")
    server.new_tenant().upload("d.bin", bytes(2 * MIB))

    server.restart()
    assert_problem(carol.try_upload("c", b"c"), 413)
    alice.delete(f"/v1/files/{first['id']}")
    alice.upload("a.bin", bytes(MIB))
    server.client.delete("/v1/users/bob")
    carol.upload("c.bin", bytes(MIB))


def test_an_artifact_over_the_quota_is_left_out_with_its_reason(serve):
    server = serve(storage={"tenant_mib": 1})
    result = server.run(write({"z.txt": "z"}) + "open('output/a.txt', 'w').write('a' * 2**21)")
    assert (result["status"], list(artifacts(result))) == ("success", ["z.txt"])
    assert "quota of 1 MiB" in warnings(result, "file_left_out")["a.txt"]


def test_uploads_at_once_cannot_pass_the_quota_together(serve):
    server = serve(storage={"tenant_mib": 3})
    with ThreadPoolExecutor(8) as threads:
        replies = list(threads.map(server.client.try_upload, "abcdefgh", [bytes(MIB)] * 8))
    assert sorted(reply.status_code for reply in replies) == [201] * 3 + [413] * 5
    assert data_folder.blobs(server.data_dir) == set(ids(server.client.every("/v1/files")))


def test_expiry_refunds_the_quota(serve):
    server = serve(storage={"tenant_mib": 1}, retention={"upload_hours": 0})
    server.upload("a.bin", bytes(MIB))
    wait_until(lambda: server.client.try_upload("b.bin", bytes(MIB)).is_success, "there is room")
