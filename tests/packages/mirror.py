"""A package index and an npm registry on loopback."""

import base64
import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote


class Mirror(ThreadingHTTPServer):
    """Serves pip under /simple and npm under /npm, to those who send one of `logins`."""

    def __init__(self, logins=(None,), tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.host = f"{'localhost' if tls else '127.0.0.1'}:{self.server_port}"
        self.url = f"{'https' if tls else 'http'}://{self.host}"
        self.logins, self.pages, self.requests = logins, {}, []
        # A request for the package `stalled` waits for this.
        self.release = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def add_python(self, file_name, content):
        page = f"/simple/{file_name.split('-')[0].replace('_', '-')}/"
        link = f'<a href="/files/{file_name}">{file_name}</a>'
        self.pages[page] = self.pages.get(page, b"") + link.encode()
        self.pages[f"/files/{file_name}"] = content

    def add_npm(self, manifest, content):
        name, version = manifest["name"], manifest["version"]
        page, path = f"/npm/{name}", f"/npm/{name}/-/{version}.tgz"
        versions = json.loads(self.pages.get(page, '{"versions": {}}'))["versions"]
        digest = base64.b64encode(hashlib.sha512(content).digest()).decode()
        download = {"tarball": self.url + path, "integrity": f"sha512-{digest}"}
        versions[version] = manifest | {"dist": download}
        listing = {"name": name, "versions": versions, "dist-tags": {"latest": version}}
        self.pages |= {page: json.dumps(listing).encode(), path: content}

    def close(self):
        self.release.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """A client that was cut off is expected."""


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        mirror, path = self.server, unquote(self.path)
        mirror.requests.append((self.command, path))
        if "stalled" in path:
            mirror.release.wait(60)
        status, body = (200, mirror.pages[path]) if path in mirror.pages else (404, b"{}")
        if self.headers["Authorization"] not in mirror.logins:
            status, body = 401, b"{}"
        self.send_response(status)
        self.send_header("Content-Type", "text/html" if "/simple/" in path else "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    do_HEAD = do_POST = do_GET  # noqa: N815

    def log_message(self, *_):
        pass
