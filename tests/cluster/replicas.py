"""Replicas of one installation."""

import copy
import itertools
import secrets

from harness import Server, scaled, wait_until
from harness.client import Client
from harness.environment import ANY_TOOL_ORIGIN, NO_POOL
from harness.shared_storage import SharedStorage

PROFILES = {"always": {"extends": "agent", "approvals": {"runs": "always"}}}
LEASE_SECONDS = scaled(6)


class Cluster:
    def __init__(self, count, postgres=None, **settings):
        self.storage, self.key = SharedStorage(postgres), secrets.token_hex(16)
        usual = NO_POOL | ANY_TOOL_ORIGIN | {"admin_key": self.key, "profiles": PROFILES}
        self.settings = usual | settings
        self.settings["storage"] = self.storage.settings()["storage"] | settings.get("storage", {})
        self.settings["replica"] = {"lease_seconds": LEASE_SECONDS} | settings.get("replica", {})
        self.replicas = []
        for _ in range(count):
            self.add()

    def add(self):
        self.replicas.append(Server(self.settings))
        return self.replicas[-1].start()

    def alive(self):
        return [replica for replica in self.replicas if replica.process.poll() is None]

    def clients(self, user=None):
        """One for each replica, with the same key of a new tenant."""
        key = self.alive()[0].new_tenant().key
        return [replica.connect(key, user) for replica in self.alive()]

    def holder(self, session):
        """The replica that the database says holds it."""
        [(instance,)] = self.storage.query(f"SELECT instance FROM sessions WHERE id = '{session}'")
        found = [it for it in self.replicas if (it.data_dir / f"tmp/fumehood-{instance}").exists()]
        return found[0] if found else None

    def wait_for_leases(self, count):
        def have_settled():
            return self.storage.query("SELECT COUNT(*) FROM instances") == [(count,)]

        wait_until(have_settled, f"{count} replicas have a lease")

    def close(self):
        for replica in self.replicas:
            replica.process.kill()
        for replica in self.replicas:
            replica.close()
        self.storage.close()


class Balanced(Client):
    """Sends each request to the next of `urls()`, as a load balancer would."""

    def __init__(self, urls, key, user=None):
        super().__init__(key, user)
        self.urls, self.turns = urls, itertools.count()

    def build_request(self, method, url, **options):
        urls = self.urls()
        return super().build_request(method, urls[next(self.turns) % len(urls)] + url, **options)


def via(client, session):
    """The same session through another client."""
    other = copy.copy(session)
    other.client = client
    return other


def warning_codes(result):
    return [warning["code"] for warning in result["warnings"]]
