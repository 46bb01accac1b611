"""An unreliable network between a client and the test's own server."""

import socket
import threading
from contextlib import suppress
from urllib.parse import urlsplit


class Relay:
    def __init__(self, server_url):
        self.server_url = server_url
        self.connections = 0
        self.lose_reply_to = None
        """The next request with these bytes arrives, and its reply does not."""
        self._sockets = []
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        while self._sockets:
            hang_up(self._sockets.pop())

    def close(self):
        hang_up(self._listener)
        self._listener.close()
        self.cut()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                self.connections += 1
                threading.Thread(target=self._connect, args=(client,), daemon=True).start()

    def _connect(self, client):
        address = ("127.0.0.1", urlsplit(self.server_url).port)
        with suppress(OSError), client, socket.create_connection(address) as server:
            self._sockets += [client, server]
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            is_doomed = threading.Event()
            replies = threading.Thread(target=pass_replies, args=(server, client, is_doomed))
            replies.start()
            with suppress(OSError):
                while data := client.recv(65536):
                    if self.lose_reply_to and self.lose_reply_to in data:
                        self.lose_reply_to = None
                        is_doomed.set()
                    server.sendall(data)
            hang_up(server)
            replies.join()


def pass_replies(server, client, is_doomed):
    with suppress(OSError):
        while (data := server.recv(65536)) and not is_doomed.is_set():
            client.sendall(data)
    hang_up(client)


def hang_up(end):
    with suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)
