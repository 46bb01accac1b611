"""A running `fumehood serve` and clients for it."""

import json
import re
import secrets
import subprocess

from .client import Client
from .environment import BINARY
from .installation import Installation, stop
from .waiting import wait_until

ALL_ROLES = "run,approve,administer"


class Server(Installation):
    def __init__(self, settings=None, env=None, identity=None, **disk):
        self.key = (settings or {}).get("admin_key") or secrets.token_hex(16)
        super().__init__({"admin_key": self.key} | (settings or {}), env, identity, **disk)
        self.url = ""
        self._clients = []
        self.client = self.connect(self.key)
        self.run = self.client.run
        self.upload = self.client.upload
        self.download = self.client.download

    def start(self, **options):
        """Starts the server, or starts it again on the same data, and waits until it is ready."""
        with (
            (self.home / "stdout.log").open("wb") as stdout,
            (self.home / "stderr.log").open("ab") as stderr,
        ):
            streams = {"stdin": subprocess.DEVNULL, "stdout": stdout, "stderr": stderr}
            self.process = self.spawn(
                BINARY, "serve", "--listen", "127.0.0.1:0", **streams, **options
            )
        self.pid = self.process.pid

        def announced():
            assert self.process.poll() is None, f"the server stopped:\n{self.log}"
            return re.search(r"^Listening on (\S+)\n", self.stdout, re.MULTILINE)

        self.url = wait_until(announced, "the server listens", 60)[1]
        for client in self._clients:
            client.base_url = self.url
        wait_until(lambda: self.client.get("/readyz").status_code == 200, "it is ready", 60)
        return self

    def connect(self, key=None, user=None):
        """A client that follows this server across restarts."""
        client = Client(key, user)
        client.base_url = self.url
        self._clients.append(client)
        return client

    def new_tenant(self, name=None, roles=ALL_ROLES):
        """A client with a new key. Its `record` describes that key."""
        record = self.create_key("--tenant", name or secrets.token_hex(6), "--role", roles)
        client = self.connect(record["key"])
        client.record = record
        return client

    @property
    def stdout(self):
        return (self.home / "stdout.log").read_text()

    @property
    def log(self):
        return (self.home / "stderr.log").read_text(errors="replace")

    @property
    def log_records(self):
        return [json.loads(line) for line in self.log.splitlines()]

    def stop(self):
        """Sends SIGTERM and returns the exit code."""
        return stop(self.process)

    def kill(self):
        self.process.kill()
        self.process.wait()
        if self.storage:
            # As if its lease had run out, for which tests/cluster does wait.
            self.storage.execute("DELETE FROM instances")

    def restart(self):
        assert self.stop() == 0
        return self.start()

    def close(self):
        for client in self._clients:
            client.close()
        super().close()
