"""A database and a part of a bucket, and what they hold, read without Fumehood's help."""

import atexit
import json
import secrets
from contextlib import contextmanager
from functools import cache
from subprocess import PIPE, Popen

from .storage_servers import BUCKET, Postgres, Seaweed

# Where an installation with that data folder keeps its records and files instead.
BY_DATA_DIR = {}
ENCRYPTION_KEY = "the-key-that-the-tests-replicas-share"


@cache
def running(kind):
    server = kind()
    atexit.register(server.close)
    return server


class SharedStorage:
    def __init__(self, postgres=None):
        self.postgres, self.bucket = postgres or running(Postgres), running(Seaweed)
        self.name = f"test_{secrets.token_hex(6)}"
        self.postgres.execute("postgres", f"CREATE DATABASE {self.name}")

    def settings(self):
        s3 = {"endpoint": self.bucket.endpoint, "bucket": BUCKET, "prefix": self.name}
        url = self.postgres.url(self.name)
        storage = {"database_url": url, "encryption_key": ENCRYPTION_KEY}
        return {"storage": storage | {"s3": s3 | self.bucket.keys}}

    def execute(self, sql):
        return self.postgres.execute(self.name, sql)

    def query(self, sql):
        rows = self.execute(f"SELECT row_to_json(found) FROM ({sql}) AS found").splitlines()
        return [tuple(json.loads(row).values()) for row in rows]

    @contextmanager
    def unwritable(self, table):
        """Writes to it wait until the block ends."""
        command = [self.postgres.programs / "psql", "-XAtq", "-d", self.postgres.url(self.name)]
        with Popen(command, stdin=PIPE, stdout=PIPE, text=True, bufsize=1) as holder:
            holder.stdin.write(f"BEGIN; LOCK {table} IN SHARE MODE; SELECT 'held';\n")
            assert holder.stdout.readline() == "held\n"
            yield

    def objects(self, folder):
        return self.bucket.names_in(f"{self.name}/{folder}")

    def contents(self):
        found = {"database": self.postgres.client("pg_dump", self.name, "--data-only").encode()}
        for folder in ("files", "workspaces"):
            for name in self.objects(folder):
                response = self.bucket.files.get(f"/{self.name}/{folder}/{name}")
                found[name] = response.content if response.is_success else b""
        return found

    def close(self):
        self.postgres.execute("postgres", f"DROP DATABASE {self.name} WITH (FORCE)")
        self.bucket.files.delete(f"/{self.name}", params={"recursive": "true"})
