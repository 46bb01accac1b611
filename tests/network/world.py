"""Everything that the network tests start, and the code that they share."""

import socket
import textwrap
from contextlib import closing
from pathlib import Path
from string import Template

from harness import Server
from harness.environment import NO_POOL

from .names import NameServer
from .sites import Site, make_certificates
from .upstream import start_upstream

TOKEN = "s3cret/vault+token"
PROXY_CREDENTIALS = "fumehood:pr0xy-password"
CERTIFIED = ["open.test", "read.test", "vault.test", "unset.test", "*.wild.test"]

# `ask` gives [status, body], or [None, the error's text].
PRELUDE = """
import http.client, json, os, socket, ssl, urllib.error, urllib.request
from urllib.parse import urlsplit

PROXY = ("127.0.0.127", 3128)
opener = urllib.request.build_opener()
if "SSL_CERT_FILE" in os.environ:
    trust = ssl.create_default_context(cafile=os.environ["NODE_EXTRA_CA_CERTS"])
    opener = urllib.request.build_opener(urllib.request.HTTPSHandler(context=trust))

def ask(url, method=None, data=None, **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    try:
        with opener.open(urllib.request.Request(url, data, headers, method=method)) as response:
            return [response.status, response.read().decode()]
    except urllib.error.HTTPError as error:
        return [error.code, error.read().decode()]
    except (OSError, http.client.HTTPException) as error:
        return [None, repr(error)]

def send(head, to=PROXY):
    with socket.create_connection(to) as connection:
        connection.sendall(head.encode() + b" HTTP/1.1\\r\\nConnection: close\\r\\n\\r\\n")
        return connection.makefile().readline().strip()

def tunnel(host, port):
    connection = socket.create_connection(PROXY)
    connection.sendall(f"CONNECT {host}:{port} HTTP/1.1\\r\\n\\r\\n".encode())
    assert connection.recv(4096).startswith(b"HTTP/1.1 200")
    return connection
"""


class ServerOnPort(Server):
    """A rule can then name the server's own port."""

    port = 0

    def spawn(self, *command, **options):
        chosen = {"127.0.0.1:0": f"127.0.0.1:{self.port}"}
        return super().spawn(*(chosen.get(word, word) for word in command), **options)


class World:
    def __init__(self, folder, stack):
        def own(thing):
            return stack.enter_context(closing(thing))

        self.folder = folder
        self.http = own(Site())
        tls = make_certificates(folder, CERTIFIED)
        self.https = own(Site(tls=tls))
        # On ports that the rules allow, at an address that they do not.
        self.canary = own(Site("127.0.0.2", self.http.port))
        # Stands for the reverse proxy at public_url.
        self.front = own(Site())
        sites = {80: self.http, 443: self.https}
        sites |= {site.port: site for site in sites.values()}
        self.upstream = own(start_upstream(sites))
        self.secure_upstream = own(start_upstream(sites, tls))
        self.names = own(NameServer())
        for name in ("read", "vault", "legacy", "unset", "stranger", "front", "a.wild"):
            self.names.answers[f"{name}.test"] = [["127.0.0.1"]]
        self.names.answers["inner.wild.test"] = [["127.0.0.2"]]
        (folder / "app-key").write_text("first-app-key\n")
        self.server = own(self._configure()).start()
        self.client = self.server.client

    def _configure(self):
        # Bound but not listening, it keeps the port for the server, which may share it.
        self.reserved = socket.socket()
        self.reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.reserved.bind(("127.0.0.1", 0))
        sites = ["http", "https", "front", "upstream", "secure_upstream"]
        self.values = {name: getattr(self, name).port for name in sites}
        self.values |= {
            "own": self.reserved.getsockname()[1],
            "names": self.names.address,
            "folder": self.folder,
        }
        settings = self.folder / "fumehood.toml"
        settings.write_text(self.fill(Path(__file__).with_name("fumehood.toml").read_text()))
        env = {"VAULT_TOKEN": TOKEN, "PROXY_CREDENTIALS": PROXY_CREDENTIALS}
        server = ServerOnPort(NO_POOL, env | {"FUMEHOOD_CONFIG": str(settings)})
        server.port = self.values["own"]
        return server

    def fill(self, text):
        """Puts in the ports, such as `$http`."""
        return Template(textwrap.dedent(text)).safe_substitute(self.values)

    def python(self, code):
        return PRELUDE + self.fill(code)

    def run(self, code, profile="web", **fields):
        """The result of code that succeeds."""
        source = self.fill(code) if "language" in fields else self.python(code)
        result = self.client.run(source, profile=profile, **fields)
        assert result["status"] == "success", result
        return result

    def audited(self, result):
        """A run's requests, oldest first."""
        entries = self.client.audit(run_id=result["id"], action="network_request")
        return [entry["network"] for entry in reversed(entries)]

    def forget(self):
        for site in (self.http, self.https, self.canary, self.front, self.upstream):
            site.seen.clear()
            site.connections = 0
        self.names.asked.clear()


def refusals(result):
    return [each["message"] for each in result["warnings"] if each["code"] == "network_refused"]


def assert_refused(answer, rule):
    """For what `ask` gives: a response, or the failure of a CONNECT."""
    status, text = answer
    assert status == 403 or (status is None and "403" in text), answer
    assert f"refused by {rule}:" in text
