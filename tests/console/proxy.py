"""A reverse proxy that puts a server at http://box.test:PORT/fumehood."""

import http.client
import threading
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PREFIX = "/fumehood"


class Proxy(ThreadingHTTPServer):
    def __init__(self, server):
        super().__init__(("127.0.0.1", 0), Handler)
        self.target = server.url.removeprefix("http://")
        self.url = f"http://box.test:{self.server_port}{PREFIX}"
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if not self.path.startswith(PREFIX):
            self.send_error(404)
            return
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        with closing(http.client.HTTPConnection(self.server.target)) as onward, suppress(OSError):
            onward.request(self.command, self.path.removeprefix(PREFIX), body, self.headers)
            reply = onward.getresponse()
            self.send_response_only(reply.status)
            for name, value in reply.getheaders():
                if name != "transfer-encoding":
                    self.send_header(name, value)
            self.end_headers()
            self.wfile.write(reply.read())

    def do_POST(self):
        self.do_GET()

    def log_message(self, *_):
        pass
