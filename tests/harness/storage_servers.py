"""A PostgreSQL server and an S3 server of the suite's own, on loopback."""

import json
import os
import pwd
import secrets
import shutil
import signal
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import httpx

from . import programs
from .environment import scaled
from .waiting import wait_until

BUCKET = "fumehood"


class Daemon:
    def __init__(self):
        self.home = Path(tempfile.mkdtemp(prefix="suite-"))
        self.process = None

    def launch(self, command, is_ready, **options):
        log = self.home / "log"
        with log.open("ab") as output:
            self.process = subprocess.Popen(
                list(map(str, command)), stdout=output, stderr=output, cwd=self.home, **options
            )

        def has_started():
            assert self.process.poll() is None, log.read_text()
            return is_ready()

        wait_until(has_started, f"{command[0]} answers", 90)

    def stop(self, how):
        self.process.send_signal(how)
        self.process.wait()


class Postgres(Daemon):
    def __init__(self):
        self.programs = Path(programs.require("initdb", "Debian's postgresql")).resolve().parent
        super().__init__()
        [self.port], self.user = programs.free_ports(1), {}
        # It refuses to run as root.
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            self.user = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            os.chown(self.home, nobody.pw_uid, -1)
        self.password = secrets.token_hex(8)
        (self.home / "password").write_text(self.password)
        options = "-D data -U fumehood -E UTF8 --locale C -A password --pwfile password --no-sync"
        command = [self.programs / "initdb", *options.split()]
        subprocess.run(command, cwd=self.home, check=True, capture_output=True, **self.user)
        self.start()

    def start(self):
        # What it has written survives its own crash without fsync, and the machine does not crash.
        options = f"-D data -h 127.0.0.1 -p {self.port} -k {self.home} -c fsync=off"
        command = [self.programs / "postgres", *options.split()]
        ready = [self.programs / "pg_isready", "-q", "-d", self.url("postgres")]
        self.launch(command, lambda: subprocess.run(ready).returncode == 0, **self.user)

    def crash(self):
        self.stop(signal.SIGQUIT)

    def url(self, database):
        return f"postgres://fumehood:{self.password}@127.0.0.1:{self.port}/{database}"

    def client(self, program, database, *arguments):
        command = [self.programs / program, "-d", self.url(database), *arguments]
        finished = subprocess.run(command, capture_output=True, text=True)
        assert finished.returncode == 0, finished.stderr
        return finished.stdout

    def execute(self, database, sql):
        return self.client("psql", database, "-XAtq", "-v", "ON_ERROR_STOP=1", "-c", sql)

    def close(self):
        self.crash()
        shutil.rmtree(self.home)


class Seaweed(Daemon):
    def __init__(self):
        program = programs.require("weed", "conda-forge's seaweedfs")
        super().__init__()
        parts = ("master", "volume", "filer", "s3")
        names = [f"{part}.port{kind}" for part in parts for kind in ("", ".grpc")]
        ports = dict(zip(names, programs.free_ports(len(names)), strict=True))
        self.endpoint = f"http://127.0.0.1:{ports['s3.port']}"
        self.keys = {"access_key_id": "fumehood", "secret_access_key": secrets.token_hex(16)}
        credentials = dict(zip(("accessKey", "secretKey"), self.keys.values(), strict=True))
        identity = {"name": "fumehood", "credentials": [credentials], "actions": ["Admin"]}
        (self.home / "s3.json").write_text(json.dumps({"identities": [identity]}))
        options = ports | {
            "dir": self.home,
            "ip": "127.0.0.1",
            "s3.config": "s3.json",
            "s3.port.iceberg": 0,
            "s3.localSocket": self.home / "s3.sock",
            "filer.localSocket": self.home / "filer.sock",
            "master.telemetry": "false",
            "master.peers": "none",
            "master.volumeSizeLimitMB": 1024,
            "volume.max": 32,
            "volume.minFreeSpace": "1MiB",
        }
        # The file server beneath the S3 one, through which the tests look.
        self.files = httpx.Client(
            base_url=f"http://127.0.0.1:{ports['filer.port']}/buckets/{BUCKET}",
            headers={"Accept": "application/json"},
            timeout=scaled(60),
            trust_env=False,
        )
        flags = [f"-{name}={value}" for name, value in options.items()]
        self.launch([program, "server", "-s3", *flags], self._takes_objects)

    def _takes_objects(self):
        with suppress(httpx.TransportError):
            is_listening = httpx.get(f"{self.endpoint}/healthz", trust_env=False).is_success
            return is_listening and self.files.put("/ready", content=bytes(4096)).is_success
        return False

    def names_in(self, folder):
        response = self.files.get(f"/{folder}/", params={"limit": 100_000})
        entries = [] if response.status_code == 404 else response.json()["Entries"] or []
        return {entry["FullPath"].rsplit("/", 1)[1] for entry in entries}

    def close(self):
        self.files.close()
        self.stop(signal.SIGKILL)
        shutil.rmtree(self.home)
