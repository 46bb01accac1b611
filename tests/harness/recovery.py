"""A session that tests crash on purpose."""

from textwrap import dedent

from .client import expect

SEGFAULT = "import ctypes; ctypes.string_at(0)"


class Session:
    def __init__(self, client, **settings):
        self.client = client
        self.path = f"/v1/sessions/{expect(client.post('/v1/sessions', json=settings), 201)['id']}"

    def run(self, code, **fields):
        body = {"code": dedent(code), **fields}
        return expect(self.client.post(f"{self.path}/runs", json=body), 200)

    def value(self, code):
        result = self.run(code)
        outcome = (result["status"], result["variables"], result["stderr"])
        assert outcome == ("success", "kept", ""), result
        return result["value"]

    def crash(self, first=""):
        result = self.run(f"{dedent(first)}\n{SEGFAULT}")
        assert (result["status"], result["variables"]) == ("crashed", "rolled_back"), result
        return result
