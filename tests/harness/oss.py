"""A bucket in memory that, like Alibaba's OSS, refuses path-style requests and bulk deletes."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

BUCKET = "fumehood"
OPTIONS = {"virtual_hosted_style_request": True, "disable_bulk_delete": True}


class Oss(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.endpoint, self.objects = f"http://127.0.0.1:{self.server_port}", {}
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def handle_request(self):
        objects, name = self.server.objects, self.path.removeprefix("/")
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, content = 200, b""
        if name.startswith(BUCKET) or self.command == "POST":
            status = 403
        elif self.command == "PUT":
            objects[name] = body
        elif self.command == "DELETE":
            objects.pop(name, None)
        elif name in objects:
            content = objects[name]
        else:
            status = 404
        self.send_response(status)
        self.send_header("ETag", '"1"')
        self.send_header("Content-Length", len(content))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_PUT = do_POST = do_DELETE = handle_request  # noqa: N815

    def log_message(self, *_):
        pass
