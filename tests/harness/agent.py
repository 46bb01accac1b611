"""One end user of an application that has host tools, and whoever approves for them."""

import secrets

from .client import expect
from .environment import ANY_TOOL_ORIGIN, NO_POOL
from .server import Server

ORDER = {
    "type": "object",
    "properties": {"id": {"type": "integer"}},
    "required": ["id"],
    "additionalProperties": False,
}
# Each gives back its arguments.
TOOLS = {
    "echo": {"risk": "read_only"},
    "lookup": {"risk": "read_only", "parameters": ORDER},
    "salary": {"risk": "sensitive"},
    "delete": {"risk": "side_effect", "parameters": ORDER, "description": "Deletes an order"},
    "undeclared": {},
    "wipe": {"risk": "irreversible"},
}


def configured_server(toml, env=None, settings=NO_POOL):
    """Not yet started. Its settings file is `fumehood.toml` in its home."""
    server = Server(ANY_TOOL_ORIGIN | settings, env)
    (server.home / "fumehood.toml").write_text(toml)
    return server


class Agent:
    """The `try_` helpers return any reply; the others assert that theirs was accepted."""

    def __init__(self, server, application, key, user=None):
        self.application, self.user = application, user or secrets.token_hex(6)
        self.client = server.connect(key, self.user)
        self.run, self.submit, self.result = self.client.run, self.client.submit, self.client.result

    def try_register(self, name, **body):
        return self.client.put(f"/v1/host-tools/{name}", json=body)

    def register(self, name, path="echo", headers=None, **fields):
        http = {"url": f"{self.application.url}/{path}", "headers": headers or {}}
        return expect(self.try_register(name, http=http, **fields), 200, 201)

    def register_usual_tools(self):
        for name, fields in TOOLS.items():
            self.register(name, **fields)
        return self

    def calls(self, name=None):
        """What reached the application for this user."""
        own = [call for call in self.application.calls if call["caller"]["user"] == self.user]
        return [call for call in own if name in (None, call["name"])]

    def arguments(self, name=None):
        return [call["arguments"] for call in self.calls(name)]

    def value(self, code, **fields):
        result = self.run(code, **fields)
        assert result["status"] == "success", result
        return result["value"]

    def try_call(self, name, arguments=None, headers=None, **fields):
        body = {"arguments": arguments or {}, **fields}
        return self.client.post(f"/v1/host-tools/{name}/calls", json=body, headers=headers)

    def call(self, name, arguments=None, **fields):
        return expect(self.try_call(name, arguments, **fields), 200)

    def request_of(self, response):
        """The pending request of a run or call that stopped to ask."""
        waiting = expect(response, 202)
        assert waiting["status"] == "awaiting_approval"
        return self.approval({"id": waiting["approval_id"]})

    def ask(self, code, **fields):
        return self.request_of(self.client.try_run(code, **fields))

    def ask_call(self, name, arguments=None, **fields):
        return self.request_of(self.try_call(name, arguments, **fields))

    def next(self, **filters):
        return self.client.fetch("/v1/approvals/next", wait_seconds=60, **filters)

    def approvals(self, **filters):
        return self.client.every("/v1/approvals", **filters)

    def approval(self, request):
        return self.client.fetch(f"/v1/approvals/{request['id']}")

    def try_decide(self, request, decision="approve", **fields):
        body = {"decision": decision, "digest": request["digest"], **fields}
        return self.client.post(f"/v1/approvals/{request['id']}/decision", json=body)

    def decide(self, request, decision="approve", **fields):
        return expect(self.try_decide(request, decision, **fields), 200)

    def outcome(self, request):
        """The result of the run that made a request."""
        return self.result({"id": request["run_id"]})

    def settle(self, request, decision="approve", **fields):
        self.decide(request, decision, **fields)
        return self.outcome(request)
