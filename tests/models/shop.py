"""An application's host tools, and whoever approves their calls."""

from harness import expect
from harness.application import Application

ORDER = {"type": "object", "properties": {"order": {"type": "integer"}}, "required": ["order"]}
HOST_TOOLS = {
    "find_orders": {
        "description": "Finds a customer's orders.",
        "risk": "read_only",
        "parameters": {
            "type": "object",
            "properties": {
                "customer": {"type": "string", "description": "The customer's name."},
                "limit": {"type": "integer", "default": 10},
            },
            "required": ["customer"],
        },
    },
    "refund": {"description": "Refunds an order.", "risk": "side_effect", "parameters": ORDER},
    "erase": {"description": "Erases an order.", "risk": "irreversible", "parameters": ORDER},
}


class Shop(Application):
    """Each of its tools gives back its arguments."""

    def register(self, client):
        for name, tool in HOST_TOOLS.items():
            body = tool | {"http": {"url": f"{self.url}/echo"}}
            expect(client.put(f"/v1/host-tools/{name}", json=body), 201)
        return self

    @property
    def called(self):
        return [(call["name"], call["arguments"]) for call in self.calls]


def next_approval(client, **filters):
    return client.fetch("/v1/approvals/next", wait_seconds=30, **filters)


def decide(client, approval, decision="approve", **fields):
    body = {"decision": decision, "digest": approval["digest"], **fields}
    return expect(client.post(f"/v1/approvals/{approval['id']}/decision", json=body), 200)
