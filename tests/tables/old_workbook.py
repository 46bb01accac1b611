"""A small Excel 97 file, record by record, since no library in the template writes one."""

import struct

SECTOR = 512
END, FREE, TABLE = 0xFFFFFFFE, 0xFFFFFFFF, 0xFFFFFFFD


def record(kind, body=b""):
    return struct.pack("<HH", kind, len(body)) + body


def beginning(kind):
    return record(0x809, struct.pack("<HHHHII", 0x600, kind, 0, 0, 0, 6))


def cell(row, column, value):
    place = struct.pack("<HHH", row, column, 0)
    if isinstance(value, str):
        return record(0x204, place + struct.pack("<HB", len(value), 1) + value.encode("utf-16-le"))
    return record(0x203, place + struct.pack("<d", value))


def entry(name, kind, child, start, size):
    encoded = (name + "\0").encode("utf-16-le")
    links = struct.pack("<HBBIII", len(encoded), kind, 1, FREE, FREE, child)
    return encoded.ljust(64, b"\0") + links + bytes(36) + struct.pack("<IQ", start, size)


def xls(sheet, rows):
    def opening(offset):
        name = struct.pack("<IHBB", offset, 0, len(sheet), 1) + sheet.encode("utf-16-le")
        return (
            beginning(5) + record(0x42, struct.pack("<H", 1200)) + record(0x85, name) + record(10)
        )

    cells = [cell(y, x, value) for y, row in enumerate(rows) for x, value in enumerate(row)]
    stream = opening(len(opening(0))) + beginning(0x10) + b"".join(cells) + record(10)
    # Eight sectors, since a shorter stream would belong in the container's small-block area.
    assert len(stream) <= 8 * SECTOR
    header = bytes.fromhex("d0cf11e0a1b11ae1") + bytes(16)
    header += struct.pack("<5H6x10I", 0x3E, 3, 0xFFFE, 9, 6, 0, 1, 1, 0, 4096, END, 0, END, 0, 0)
    chains = struct.pack("<10I", TABLE, END, *range(3, 10), END)
    unused = bytes(68) + b"\xff" * 12 + bytes(48)
    folder = entry("Root Entry", 5, 1, END, 0) + entry("Workbook", 2, FREE, 2, 8 * SECTOR)
    return (
        header.ljust(SECTOR, b"\xff")
        + chains.ljust(SECTOR, b"\xff")
        + folder
        + unused * 2
        + stream.ljust(8 * SECTOR, b"\0")
    )
