"""A name server that knows only what a test tells it."""

import socket
import socketserver
import struct
import threading

A_RECORD = 1
ANSWER, TRUNCATED, NO_SUCH_NAME = 0x8180, 0x0200, 3


class NameServer:
    def __init__(self):
        # For each name, lists of addresses to give in turn. The last one stays.
        self.answers = {}
        self.only_over_tcp = set()
        self.asked = []
        names = self

        class OverUdp(socketserver.DatagramRequestHandler):
            def handle(self):
                self.wfile.write(names.reply(self.rfile.read(), is_tcp=False))

        class OverTcp(socketserver.StreamRequestHandler):
            def handle(self):
                query = self.rfile.read(int.from_bytes(self.rfile.read(2), "big"))
                reply = names.reply(query, is_tcp=True)
                self.wfile.write(len(reply).to_bytes(2, "big") + reply)

        tcp = socketserver.TCPServer(("127.0.0.1", 0), OverTcp)
        self.servers = [tcp, socketserver.UDPServer(tcp.server_address, OverUdp)]
        self.address = "{}:{}".format(*tcp.server_address)
        for server in self.servers:
            threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()

    def reply(self, query, is_tcp):
        labels, at = [], 12
        while length := query[at]:
            labels.append(query[at + 1 : at + 1 + length].decode())
            at += 1 + length
        name, question = ".".join(labels), query[12 : at + 5]
        flags, addresses = ANSWER, []
        if name in self.only_over_tcp and not is_tcp:
            flags |= TRUNCATED
        elif int.from_bytes(question[-4:-2], "big") == A_RECORD:
            self.asked.append(name)
            turns = self.answers.get(name, [[]])
            addresses = turns.pop(0) if len(turns) > 1 else turns[0]
            flags |= 0 if addresses else NO_SUCH_NAME
        record = struct.pack(">HHHIH", 0xC00C, A_RECORD, 1, 0, 4)
        records = b"".join(record + socket.inet_aton(address) for address in addresses)
        return query[:2] + struct.pack(">5H", flags, 1, len(addresses), 0, 0) + question + records

    def close(self):
        for server in self.servers:
            server.shutdown()
            server.server_close()
