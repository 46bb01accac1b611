"""A running `fumehood serve` and a client for it."""

import re
import secrets
import subprocess

import httpx

from .environment import BINARY, scaled
from .installation import Installation, stop
from .waiting import wait_until


class Server(Installation):
    def __init__(self, settings=None, env=None, identity=None):
        self.key = secrets.token_hex(16)
        super().__init__({"admin_key": self.key} | (settings or {}), env, identity)
        self.client = httpx.Client(
            headers={"Authorization": f"Bearer {self.key}"}, timeout=scaled(90), trust_env=False
        )

    def start(self, **options):
        """Starts the server, or starts it again on the same data, and waits until it is ready."""
        announcements = self.home / "stdout.log"
        with announcements.open("wb") as stdout, (self.home / "stderr.log").open("ab") as stderr:
            command = (BINARY, "serve", "--listen", "127.0.0.1:0")
            streams = {"stdin": subprocess.DEVNULL, "stdout": stdout, "stderr": stderr}
            self.process = self.spawn(*command, **streams, **options)
        self.pid = self.process.pid

        def announced():
            assert self.process.poll() is None, f"the server stopped:\n{self.log}"
            return re.search(r"^Listening on (\S+)\n", announcements.read_text(), re.MULTILINE)

        self.url = wait_until(announced, "the server listens", 60)[1]
        self.client.base_url = self.url
        wait_until(lambda: self.client.get("/readyz").status_code == 200, "it is ready", 60)
        return self

    @property
    def log(self):
        return (self.home / "stderr.log").read_text(errors="replace")

    def run(self, code, **fields):
        response = self.client.post("/v1/runs", json={"code": code, **fields})
        assert response.status_code == 200, f"{response.text}\n{self.log[-2000:]}"
        return response.json()

    def upload(self, name, content):
        response = self.client.post("/v1/files", files={"file": (name, content)})
        assert response.status_code == 201, response.text
        return response.json()

    def download(self, file_id):
        response = self.client.get(f"/v1/files/{file_id}/content")
        assert response.status_code == 200, response.text
        return response.content

    def stop(self):
        """Sends SIGTERM and returns the exit code."""
        return stop(self.process)

    def close(self):
        self.client.close()
        super().close()
