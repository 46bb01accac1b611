"""Reads server-sent events."""

import json


def events(response):
    assert response.status_code == 200
    assert response.headers["content-type"] == "text/event-stream"
    fields = {}
    for line in response.iter_lines():
        if line and not line.startswith(":"):
            name, value = line.split(":", 1)
            fields[name] = value.strip()
        elif fields:
            yield fields | {"data": json.loads(fields["data"])}
            fields = {}


def text(received, stream="stdout"):
    return "".join(event["data"]["text"] for event in received if event["event"] == stream)


def read_until(stream, wanted):
    received = []
    while text(received) != wanted:
        received.append(next(stream))
    return received
