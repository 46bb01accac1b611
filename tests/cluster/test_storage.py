"""The settings of shared storage, and copying one machine's installation into it."""

import json
from contextlib import closing

import pytest

from harness import expect, oss
from harness.environment import NO_POOL, settings_as_variables
from harness.programs import free_ports
from harness.session import Session
from harness.shared_storage import SharedStorage
from service.snippets import png, write

from .replicas import via, warning_codes

PREFIX = "FUMEHOOD_STORAGE__"


@pytest.fixture
def storage():
    with closing(SharedStorage()) as shared:
        yield shared


def refusal(cli, storage, *command, **changes):
    env = settings_as_variables(storage.settings()) | settings_as_variables(changes, PREFIX)
    finished = cli.invoke(*command, env=env)
    assert finished.returncode == 2, finished.stderr
    assert storage.postgres.password not in finished.stderr
    assert storage.bucket.keys["secret_access_key"] not in finished.stderr
    return finished.stderr


def test_each_mistake_in_the_settings_names_its_fix(cli, storage):
    url, [closed] = storage.postgres.url, free_ports(1)
    storage.postgres.execute(
        "postgres", f"CREATE DATABASE {storage.name}_latin ENCODING 'LATIN1' TEMPLATE template0"
    )
    for changes, fix in [
        ({"database_url": ""}, "Set storage.database_url too"),
        ({"database_url": "mysql://127.0.0.1/a"}, "must start with postgres://"),
        ({"database_url": url("absent")}, "Check storage.database_url"),
        ({"database_url": f"postgres://a@127.0.0.1:{closed}/a"}, "Check storage.database_url"),
        ({"database_url": url(f"{storage.name}_latin")}, "ENCODING 'UTF8'"),
        ({"encryption_key": ""}, "Set storage.encryption_key to the same on each"),
        ({"s3": {"options": {"bulk": "no"}}}, 'there is no option "bulk"'),
        ({"s3": {"options": {"disable_bulk_delete": "perhaps"}}}, "Check storage.s3"),
        ({"s3": {"bucket": ""}}, "Set storage.s3.bucket too"),
        ({"s3": {"secret_access_key": ""}}, "or neither"),
        ({"s3": {"secret_access_key": "wrong"}}, "Check storage.s3"),
    ]:
        assert fix in refusal(cli, storage, "key", "list", **changes)


def test_a_bucket_of_another_database_or_a_newer_database_is_refused(cli, storage, start_server):
    start_server(NO_POOL | storage.settings()).upload("a.txt", b"a")
    assert "is not the key" in refusal(cli, storage, "key", "list", encryption_key="w" * 32)
    assert "does not hold" in refusal(cli, storage, "key", "list", s3={"prefix": "elsewhere"})
    with closing(SharedStorage()) as other:
        assert "another database" in refusal(cli, other, "key", "list", s3={"prefix": storage.name})
    storage.execute("INSERT INTO _sqlx_migrations VALUES (9999, '', now(), true, '', 0)")
    assert "newer release" in refusal(cli, storage, "key", "list")


def test_a_bucket_without_path_style_or_bulk_deletes_works_by_options(cli, storage, start_server):
    with closing(oss.Oss()) as bucket:
        assert "403" in refusal(cli, storage, "key", "list", s3={"endpoint": bucket.endpoint})
        settings = storage.settings()
        settings["storage"]["s3"] |= {"endpoint": bucket.endpoint, "options": oss.OPTIONS}
        server = start_server(NO_POOL | settings)
        upload = server.upload("a.txt", b"a")
        assert server.download(upload["id"]) == b"a"
        assert server.client.delete(f"/v1/files/{upload['id']}").status_code == 204
        assert list(bucket.objects) == [f"{storage.name}/installation"]


def test_commits_wait_for_the_disk_even_if_the_database_is_set_not_to(storage, start_server):
    storage.execute(f"ALTER DATABASE {storage.name} SET synchronous_commit = off")
    server = start_server(NO_POOL | storage.settings())
    storage.execute(
        "ALTER TABLE files ADD commits TEXT DEFAULT current_setting('synchronous_commit')"
    )
    server.upload("a.txt", b"a")
    assert storage.query("SELECT commits FROM files") == [("on",)]


def test_a_copied_installation_has_every_record_file_and_workspace(storage, start_server):
    single = start_server(NO_POOL)
    client = single.connect(single.new_tenant().key, "张三")
    upload = client.upload("表.csv", bytes(12 * 2**20))
    results = [
        client.run(write({"a.png": png(), "b.csv": "=1"}) + "'\\0'"),
        *map(client.run, "1" * 3),
    ]
    small = [client.upload(f"{number}.txt", b"a") for number in range(70)]
    link = expect(client.post(f"/v1/files/{upload['id']}/links"), 201)["url"]
    link = link.removeprefix(single.url)
    expect(client.put("/v1/named-volumes/kept"), 201)
    session = Session(
        client, volumes=[{"name": "kept"}], input_files=[upload["id"]], env={"A": "a"}
    )
    session.ok("open('kept/a', 'w').write('a'); open('b', 'w').write('b')")
    audit, env = client.audit(), settings_as_variables(storage.settings())
    assert "Stop it first" in refusal(single, storage, "storage", "copy")
    assert single.stop() == 0

    finished = single.invoke("storage", "copy", "--json", env=env)

    assert finished.returncode == 0, finished.stderr
    assert json.loads(finished.stdout)["folders"] == 2
    assert "holds records already" in refusal(single, storage, "storage", "copy")
    replica = start_server(NO_POOL | storage.settings())
    moved = replica.connect(client.key, "张三")
    assert moved.audit() == audit
    assert {moved.download(record["id"]) for record in small} == {b"a"}
    assert [moved.result(result) for result in results] == results
    assert moved.download(results[0]["artifacts"][0]["id"], "thumbnail").startswith(b"\x89PNG")
    export = results[0]["artifacts"][1]["id"]
    assert (moved.download(export), moved.download(export, "original")) == (b"'=1", b"=1")
    assert moved.run("open('input/b.csv').read()", input_files=[export])["value"] == "=1"
    assert replica.connect().get(link).content == bytes(12 * 2**20)
    result = via(moved, session).ok(
        "[len(open(name).read()) for name in ('kept/a', 'b', '表.csv')]"
    )
    assert (result["value"], warning_codes(result)) == ([1, 1, 12 * 2**20], ["variables_reset"])
    assert via(moved, session).value("import os; os.environ['A']") == "a"
    assert single.start().connect(client.key, "张三").result(results[0]) == results[0]
