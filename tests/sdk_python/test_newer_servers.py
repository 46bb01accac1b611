"""Replies that today's server does not give: those of a newer one, or of a proxy before it."""

import json

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fumehood
from fumehood import Fumehood, RunResult, Status
from fumehood._events import Parser


def client_that_gets(*replies, **options):
    queue = list(replies)
    transport = httpx.MockTransport(lambda _: queue.pop(0))
    http = httpx.Client(transport=transport)
    return Fumehood("http://127.0.0.1:1", "key", http_client=http, **options)


def events(*pairs):
    text = "".join(f"event: {name}\ndata: {json.dumps(data)}\n\n" for name, data in pairs)
    return httpx.Response(200, text=text)


def test_unknown_fields_statuses_and_events_break_nothing(hood):
    newer = hood.run("1").raw | {"status": "evaporated", "colour": {"of": "smoke"}}
    newer["usage"]["gpu_ms"] = 3
    reply = events(("status", {"id": "r", "status": "warming"}), ("mood", {}), ("result", newer))

    status, result = client_that_gets(reply).stream("1")

    assert (type(status), status.status, type(result)) == (Status, "warming", RunResult)
    assert (result.ok, result.value, result.raw["colour"]) == (False, 1, {"of": "smoke"})
    with pytest.raises(fumehood.RunFailedError, match="evaporated"):
        result.raise_for_status()


@pytest.mark.parametrize(
    ("reply", "kind", "code"),
    [
        (httpx.Response(403, json={"code": "new", "detail": "x"}), fumehood.ForbiddenError, "new"),
        (httpx.Response(418, json=[]), fumehood.APIError, "unknown"),
        (httpx.Response(302, headers={"Location": "/login"}), fumehood.APIError, "unknown"),
        (httpx.Response(500, text="<h1>Oops</h1>"), fumehood.ServerError, "unknown"),
        (httpx.Response(200, text="<h1>Welcome</h1>"), fumehood.APIError, "unknown"),
    ],
)
def test_an_unknown_error_has_the_class_of_its_status(reply, kind, code):
    with pytest.raises(fumehood.APIError) as raised:
        client_that_gets(reply).files.get("f")
    assert (raised.type, raised.value.code) == (kind, code)


def test_a_busy_server_is_asked_twice_more():
    def busy():
        return httpx.Response(429, json={"code": "busy", "detail": "full"})

    assert client_that_gets(busy(), busy(), httpx.Response(200, json={"ok": True})).check("1").ok
    with pytest.raises(fumehood.BusyError):
        client_that_gets(busy(), busy(), busy()).check("1")


def test_what_may_have_taken_effect_is_repeated_only_where_that_is_safe():
    def unsure():
        return httpx.Response(503, json={"code": "unavailable", "detail": "no answer"})

    with pytest.raises(fumehood.ServerError):
        client_that_gets(unsure(), httpx.Response(201, json={"id": "s"})).session()
    found = client_that_gets(unsure(), httpx.Response(200, json={"id": "f"})).files.get("f")
    assert found.id == "f"


def test_an_approval_that_expired_counts_as_denied():
    expired = httpx.Response(403, json={"code": "approval_expired", "detail": "too late"})
    with pytest.raises(fumehood.ApprovalDeniedError):
        client_that_gets(expired).session()


def test_a_stream_that_keeps_ending_early_is_given_up():
    cut_short = events(("status", {"id": "r", "status": "running"}))
    with pytest.raises(fumehood.ConnectionFailedError, match="before their result"):
        client_that_gets(cut_short, reconnect_seconds=0).run("1")


@given(st.lists(st.text()), st.sampled_from(["\n", "\r\n"]), st.integers(1, 40))
def test_events_are_read_however_they_are_cut(texts, end, size):
    blocks = [
        f":{end}{end}id: 7{end}data: {json.dumps(t, ensure_ascii=False)}{end}{end}" for t in texts
    ]
    stream, parser = "".join(blocks).encode(), Parser()

    read = [m for at in range(0, len(stream), size) for m in parser.feed(stream[at : at + size])]

    assert [(message.id, message.data) for message in read] == [("7", text) for text in texts]
