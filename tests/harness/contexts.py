"""A session in which every cell has one language."""

import shutil

import pytest

from .client import expect

needs_node = pytest.mark.skipif(not shutil.which("node"), reason="Node is not on PATH")


class Context:
    def __init__(self, server, language, **fields):
        self.client = server.client
        self.language = language
        self.path = (
            "/v1/sessions/" + expect(self.client.post("/v1/sessions", json=fields), 201)["id"]
        )

    def run(self, code, **fields):
        body = {"code": code, "language": self.language} | fields
        return expect(self.client.post(f"{self.path}/runs", json=body), 200)

    def ok(self, code, **fields):
        result = self.run(code, **fields)
        assert result["status"] == "success", result
        return result

    def variables(self):
        listing = self.client.fetch(f"{self.path}/variables", context=self.language)
        return {item["name"]: (item["type"], item["shape"]) for item in listing["items"]}

    def close(self):
        assert self.client.delete(self.path).status_code == 204
