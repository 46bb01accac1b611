"""The application behind HTTP tools. It records each call, and its path decides the reply."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from .environment import scaled

# Far past any limit that a test sets, yet finite.
FLOOD_CHUNKS = 4096


class Application(ThreadingHTTPServer):
    def __init__(self, tls=None, address=("127.0.0.1", 0)):
        super().__init__(address, Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://{address[0]}:{self.server_port}"
        self.calls = []
        # For each flood, whether all of it was taken.
        self.floods = []
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        call = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.calls.append(call | {"headers": self.headers, "path": self.path})
        action = getattr(self, urlsplit(self.path).path.split("/")[1])
        with suppress(ConnectionError):
            action(call["arguments"])

    def echo(self, arguments):
        self.send(200, json.dumps(arguments))

    def reply(self, arguments):
        self.send(**arguments)

    def refuse(self, _arguments):
        self.send(401, f"no access to {self.path} with {self.headers['Authorization']}")

    def hang(self, _arguments):
        self.server.closing.wait(scaled(60))
        self.close_connection = True

    def drop(self, _arguments):
        self.close_connection = True

    def flood(self, _arguments):
        self.send_response(200)
        self.end_headers()
        self.close_connection, is_whole = True, False
        with suppress(ConnectionError):
            for _ in range(FLOOD_CHUNKS):
                self.wfile.write(b"x" * 65536)
            is_whole = True
        self.server.floods.append(is_whole)

    def send(self, status=200, body="", media_type="application/json", location=None):
        content = body.encode("utf-8", "surrogateescape")
        self.send_response(status)
        headers = {"Content-Type": media_type, "Content-Length": len(content), "Location": location}
        for name, value in headers.items():
            if value is not None:
                self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass
