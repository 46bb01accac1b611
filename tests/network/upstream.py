"""A company's proxy. Whatever host it is asked for, it connects only to the tests' own sites."""

import select
import socket

from .sites import Pages, Seen, Site


class Relay(Pages):
    """It answers plain requests itself."""

    def do_CONNECT(self):  # noqa: N802
        headers = {name.lower(): value for name, value in self.headers.items()}
        self.server.seen.append(Seen("CONNECT", self.path, headers, b""))
        site = self.server.sites.get(int(self.path.rpartition(":")[2]))
        if not site:
            self.send(b"", 403)
            return
        with socket.create_connection(site.server_address) as onward:
            self.send_response(200)
            self.end_headers()
            other = {self.connection: onward, onward: self.connection}
            while data := (end := select.select(list(other), [], [])[0][0]).recv(65536):
                other[end].sendall(data)
        self.close_connection = True


def start_upstream(sites, tls=None):
    """`sites` holds the site that stands for each port."""
    upstream = Site(tls=tls, handler=Relay)
    upstream.sites = sites
    return upstream
