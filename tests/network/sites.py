"""Web servers for sandboxes to reach. Each keeps what it was asked."""

import gzip
import io
import json
import ssl
import subprocess
import threading
import zipfile
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote

WHEEL_NAME = "greeting-1.0-py3-none-any.whl"


def make_certificates(folder, names):
    """Writes an authority to ca.pem, and returns a context for a server with those names."""

    def issue(name, *options):
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
        files = ["-keyout", f"{name}.key", "-out", f"{name}.pem", "-subj", f"/CN=test {name}"]
        command = ["openssl", "req", "-x509", "-days", "2", *key, *files, *options]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)

    issue("ca", "-addext", "keyUsage=critical,keyCertSign")
    alternatives = ",".join(["IP:127.0.0.1", *(f"DNS:{name}" for name in names)])
    issue(
        *("site", "-CA", "ca.pem", "-CAkey", "ca.key"),
        *("-addext", f"subjectAltName={alternatives}", "-addext", "basicConstraints=CA:FALSE"),
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "site.pem", folder / "site.key")
    return context


def wheel():
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        info = "greeting-1.0.dist-info"
        archive.writestr("greeting.py", "WORD = 'hello'\n")
        archive.writestr(
            f"{info}/METADATA", "Metadata-Version: 2.1\nName: greeting\nVersion: 1.0\n"
        )
        archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr(f"{info}/RECORD", "")
    return packed.getvalue()


@dataclass
class Seen:
    method: str
    target: str
    headers: dict
    body: bytes


class Pages(BaseHTTPRequestHandler):
    """The last segment of the path chooses the page, and the query is its argument."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self):
        headers = {name.lower(): ", ".join(self.headers.get_all(name)) for name in self.headers}
        self.seen = Seen(self.command, self.path, headers, self.read_body())
        self.server.seen.append(self.seen)
        path, _, argument = self.path.partition("?")
        page = "wheel" if path.endswith(".whl") else path.rstrip("/").rpartition("/")[2]
        getattr(self, f"page_{page}", self.page_hello)(argument)

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = answer  # noqa: N815

    def read_body(self):
        if "Transfer-Encoding" not in self.headers:
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body

    def send(self, body, status=200, reason=None, **headers):
        self.send_response(status, reason)
        for name, value in ({"Content_Length": len(body)} | headers).items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def send_chunks(self, chunks):
        self.send_response(200)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for chunk in chunks:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
        self.wfile.write(b"0\r\n\r\n")

    def page_hello(self, _):
        self.send(b"hello" + self.seen.body)

    def page_bytes(self, count):
        self.send(b"x" * int(count))

    def page_stream(self, kib):
        self.send_chunks([b"x" * 1024] * int(kib))

    def page_redirect(self, location):
        self.send(b"", 302, Location=location)

    def page_hang(self, after_head):
        if after_head:
            self.send(b"start", Content_Length=100)
        self.rfile.read(1)
        self.close_connection = True

    def page_echo(self, form):
        given = self.headers.get("Authorization") or self.headers["Proxy-Authorization"]
        text = json.dumps({"raw": given, "quoted": quote(given, safe="")}).encode()
        if form == "bytewise":
            self.send_chunks([bytes([byte]) for byte in text])
        elif form == "gzip":
            self.send(gzip.compress(text), Content_Encoding="gzip")
        else:
            self.send(text, reason=given, X_Echo=given)

    def page_greeting(self, _):
        self.send(f'<a href="../{WHEEL_NAME}">wheel</a>'.encode(), Content_Type="text/html")

    def page_wheel(self, _):
        self.send(wheel())

    def log_message(self, *_):
        pass


class Site(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, address="127.0.0.1", port=0, tls=None, handler=Pages):
        super().__init__((address, port), handler)
        self.port = self.server_address[1]
        self.tls = tls
        self.seen = []
        self.connections = 0
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def server_bind(self):
        """Unlike the inherited one, looks up no name."""
        self.socket.bind(self.server_address)
        self.server_address = self.socket.getsockname()

    def finish_request(self, request, client_address):
        self.connections += 1
        # The proxy cuts many of these connections.
        with suppress(OSError, ValueError):
            if self.tls:
                with self.tls.wrap_socket(request, server_side=True) as secured:
                    super().finish_request(secured, client_address)
            else:
                super().finish_request(request, client_address)

    def close(self):
        self.shutdown()
        self.server_close()
