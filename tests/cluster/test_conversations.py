"""A conversation has one default session, whichever replicas its calls reach."""

import re
from concurrent.futures import ThreadPoolExecutor

from harness import wait_until
from mcp_server.messages import INITIALIZE
from models.calls import Model

COUNT = "n = globals().get('n', 0) + 1\nprint(f'call {n}')"
BLOCKED = """SELECT COUNT(*) FROM pg_stat_activity
    WHERE datname = current_database() AND wait_event_type = 'Lock'"""


def counts(replies):
    return sorted(re.findall(r"call (\d)", "\n".join(replies)))


def test_first_calls_through_both_replicas_make_one_session(cluster):
    clients = cluster.clients()
    for conversation in "abc":
        models = [Model(client, conversation=conversation) for client in clients] * 2
        with ThreadPoolExecutor() as threads:
            replies = list(threads.map(lambda model: model.python(COUNT), models))
        assert counts(replies) == ["1", "2", "3", "4"], replies
        assert len(clients[0].every("/v1/sessions", conversation=conversation)) == 1


def test_replicas_that_each_think_themselves_its_home_make_one_session(start_cluster):
    cluster = start_cluster(2, replica={"lease_seconds": 600})
    clients, storage = cluster.clients(), cluster.storage
    # Each is then as blind to the other as to one that joins a moment later.
    storage.execute("UPDATE instances SET address = '?' || address")
    with ThreadPoolExecutor() as threads:
        with storage.unwritable("sessions"):
            calls = [threads.submit(Model(it, conversation="c").python, COUNT) for it in clients]
            wait_until(lambda: storage.query(BLOCKED) == [(2,)], "both are about to make one")
            storage.execute("UPDATE instances SET address = ltrim(address, '?')")
        replies = [call.result() for call in calls]
    assert counts(replies) == ["1", "2"], replies
    assert len(clients[0].every("/v1/sessions", conversation="c")) == 1
    actions = [entry["action"] for entry in clients[0].every("/v1/audit")]
    assert [action for action in actions if "session" in action] == ["session_created"]


def test_mcp_sessions_meet_at_one_replica_as_soon_as_another_has_joined(start_cluster):
    clients = start_cluster(2, replica={"lease_seconds": 600}).clients()

    def home(client, conversation):
        headers = {"Accept": "application/json, text/event-stream"}
        opened = client.post(f"/mcp?conversation={conversation}", json=INITIALIZE, headers=headers)
        return opened.headers["Mcp-Session-Id"].partition(".")[0]

    for conversation in range(12):
        assert len({home(client, conversation) for client in clients}) == 1
