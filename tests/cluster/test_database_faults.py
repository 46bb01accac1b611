"""A database that is slow, drops a query, or has just swept something away."""

from concurrent.futures import ThreadPoolExecutor

from harness import expect, wait_until
from harness.session import Session

from .replicas import warning_codes


def test_a_request_for_approval_outlasts_a_query_that_is_cut_off(cluster):
    client = cluster.clients()[0]
    run = client.submit("6 * 7", profile="always")
    client.wait_for_status(run, "awaiting_approval")
    cluster.storage.execute("""DO $$ BEGIN
        LOCK TABLE approvals;
        PERFORM pg_sleep(1);
        PERFORM pg_terminate_backend(pid) FROM pg_locks
            WHERE NOT granted AND relation = 'approvals'::regclass;
    END $$""")

    path = f"/v1/approvals/{run['approval_id']}"
    decision = {"decision": "approve", "digest": client.fetch(path)["digest"]}
    expect(client.post(f"{path}/decision", json=decision), 200)
    client.wait_for_status(run, "success")


def test_a_command_has_not_ended_until_its_files_are_saved(cluster):
    session = Session(cluster.clients()[0], profile="agent")
    command = session.command("read; echo late > late", stdin=True)
    query = cluster.storage.query
    with ThreadPoolExecutor() as threads:
        threads.submit(cluster.storage.execute, "BEGIN; LOCK TABLE packs; SELECT pg_sleep(60)")
        locking = "FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND query LIKE '%packs%'"
        wait_until(lambda: query(f"SELECT 1 {locking}"), "the table is locked")
        session.request("POST", f"/processes/{command['id']}/stdin", content=b"\n")
        saving = "FROM pg_stat_activity WHERE query LIKE 'INSERT INTO packs%' AND state = 'active'"
        wait_until(lambda: query(f"SELECT 1 {saving}"), "the save waits")
        listed = session.fetch("/processes")["items"]
        query(f"SELECT pg_terminate_backend(pid) {locking}")
    assert [process["status"] for process in listed] == ["running"]
    assert session.fetch(f"/processes/{command['id']}")["status"] == "success"
    assert any(b"late\n" in content for content in cluster.storage.contents().values())


def test_a_save_whose_record_was_swept_leaves_no_object(start_cluster):
    cluster = start_cluster(1)
    session = Session(cluster.clients()[0])
    cluster.storage.execute("""
        CREATE FUNCTION sweep() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
        CREATE TRIGGER sweep BEFORE INSERT ON packs FOR EACH ROW EXECUTE FUNCTION sweep()
    """)
    assert warning_codes(session.ok("open('a', 'w').write('a')")) == ["workspace_not_saved"]
    assert not cluster.storage.objects("workspaces")
