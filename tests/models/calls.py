"""The model routes, as an application uses them."""

import json

from harness import expect


def openai_call(name, arguments):
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    return {"id": "call_1", "type": "function", "function": {"name": name, "arguments": text}}


class Model:
    def __init__(self, client, **query):
        self.client, self.query = client, query

    def using(self, **query):
        merged = self.query | query
        return Model(self.client, **{name: v for name, v in merged.items() if v is not None})

    def definitions(self, **query):
        return self.client.fetch("/v1/tools", **self.query, **query)["tools"]

    def tools(self):
        return {tool["name"]: tool for tool in self.definitions(format="anthropic")}

    def post(self, body, **options):
        return self.client.post("/v1/tool-calls", params=self.query, json=body, **options)

    def call(self, name, arguments):
        """The text of the tool message."""
        return expect(self.post(openai_call(name, arguments)), 200)["content"]

    def python(self, code, **arguments):
        return self.call("run_python", {"code": code, **arguments})
