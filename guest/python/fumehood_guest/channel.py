"""The two wire formats to the supervisor: packets with descriptors, and a stream of frames.

A packet is the JSON array `[message, names]`, with a name for each descriptor that comes with it.
"""

import _socket
import json
import os
import struct
from typing import Any

_MAX_PACKET_BYTES = 16384
_ANCILLARY_BYTES = _socket.CMSG_SPACE(32 * 4)

_encode = json.JSONEncoder(separators=(",", ":")).encode
_decode = json.JSONDecoder().raw_decode

# Several may share a name.
Descriptors = list[tuple[str, int]]


def receive_packet(channel: _socket.socket) -> tuple[Any, Descriptors]:
    """Returns a message and its descriptors, or None when the supervisor has hung up."""
    data, ancillary, _, _ = channel.recvmsg(
        _MAX_PACKET_BYTES, _ANCILLARY_BYTES, _socket.MSG_CMSG_CLOEXEC
    )
    if not data:
        return None, []
    packed = ancillary[0][2] if ancillary else b""
    message, names = _decode(data.decode())[0]
    return message, list(zip(names, memoryview(packed).cast("i"), strict=True))


def report(channel: int, number: int, process: int | None = None) -> None:
    """Sends a number, and perhaps a descriptor. The supervisor may no longer be listening."""
    try:
        if process is None:
            os.write(channel, b'[{"Ok":%d},[]]' % number)
        else:
            sender = _socket.socket(_socket.AF_UNIX, _socket.SOCK_SEQPACKET, 0, channel)
            rights = (_socket.SOL_SOCKET, _socket.SCM_RIGHTS, struct.pack("i", process))
            sender.sendmsg([b'[{"Ok":%d},["process"]]' % number], [rights])
            sender.detach()
    except ConnectionError:
        pass


def report_value(channel: int, value: object) -> None:
    _send_packet(channel, {"Ok": value})


def report_failure(channel: int, error: BaseException) -> None:
    _send_packet(channel, {"Err": f"{type(error).__name__}: {error}"})


def _send_packet(channel: int, message: dict[str, Any]) -> None:
    try:
        os.write(channel, _encode([message, []]).encode())
    except ConnectionError:
        return


class Frames:
    """JSON objects with one key each, after a four-byte length.

    In those to the supervisor the length is followed by the id of their run, or else by 0.
    """

    def __init__(self, file: int) -> None:
        self.file = file

    def receive(self) -> tuple[str, Any]:
        """Raises EOFError when the supervisor has hung up."""
        length = int.from_bytes(self._read(4))
        ((kind, body),) = _decode(self._read(length).decode())[0].items()
        return kind, body

    def send(self, kind: str, body: dict[str, Any], run_id: int = 0) -> None:
        data = _encode({kind: body}).encode()
        remaining = memoryview(len(data).to_bytes(4) + run_id.to_bytes(4) + data)
        while remaining:
            remaining = remaining[os.write(self.file, remaining) :]

    def _read(self, count: int) -> bytes:
        parts = []
        while count:
            part = os.read(self.file, count)
            if not part:
                raise EOFError
            parts.append(part)
            count -= len(part)
        return b"".join(parts)
