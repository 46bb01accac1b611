"""Writes each fuzz target's first inputs and its dictionary, beneath the target folder.

python -m fuzz.seeds
"""

import contextlib
import json
import os
import runpy
import ssl
import subprocess
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

from bench.errors import BenchError
from bench.template import Template

_ROOT = Path(__file__).parent.parent

# Compression would hide the values from mutation.
_PLAIN_PARQUET = """
import pyarrow.parquet as pq
for name in ("snappy", "nested"):
    table = pq.read_table(f"{name}.parquet")
    for version in ("1.0", "2.0"):
        pq.write_table(
            table, f"plain-{name}-{version}.parquet", compression="none", store_schema=False,
            data_page_version=version, use_dictionary=version == "1.0", write_statistics=False,
        )
"""

_TEXT_TABLES = (
    'id,name,ssn,paid\n1,"CANARY, A",x1,true\n2,"say ""hi""\nagain",x2,FALSE\n3,NA,,\n',
    "Datum;Betrag;Anteil\r\n15.06.2024;1.200,50 €;12%\r\n01.02.24;(3,5);0,5%\r\n;-;#DIV/0!\r\n",
    "销售表\n单位：万元\n\n地区,日期,收入\n华东,2024年6月15日,1.2亿\n华北,2024-06-16,￥３００\n"
    "合计,,12300\n\n备注：CANARY\n",
    ",sales,,mass\nregion,Q1,Q2,\n,,,kg\nEast,1,2,3\nWest,4,5,6\nTotal,5,7,9\nSource: CANARY\n",
    "at\tcode\tsize\n2024-06-15T08:30:00.5+02:00\t00123\t1e3\nJun 15, 2024 8:30 PM\t=A1\t-0.5\n",
    "a|b\n9223372036854775807|6/15/24\n-1 200|12/1/1999 23:59\n# note\na|b\n3|4|5\n",
    '[{"id": 1, "user": {"ssn": "x", "tags": [1, {"ssn": 2}]}}, {"id": NaN, "b": "CANARY"}]',
    '{"a": 1.5, "b": "2024-06-15"}\n{"a": null, "b": "\\u9500", "c": true}\n',
    '{"columns": [["a", "x"], "b"], "index": [5, 6], "data": [[1, "CANARY"], [2, null]]}',
    '{"a": {"1": 1, "2": 2}, "b": {"1": "x", "2": "y"}}',
    '{"rows": [{"a": 1}, {"a": 2}], "more": [["h", "i"], [1, 2]]}',
)

_REQUESTS = (
    "GET http://a.open.test/a?b=c HTTP/1.1\r\nHost: vault.test\r\nFumehood_User: eve\r\n\r\n",
    "GET /v1/x/../%61 HTTP/1.1\r\nHost: vault.test\r\nX-HTTP-Method-Override: PUT\r\n\r\n",
    "POST http://vault.test/v1/ HTTP/1.1\r\nTransfer-Encoding: chunked\r\nTrailer: A\r\n\r\n"
    "2;x=y\r\nab\r\n0\r\nA: b\r\n\r\n",
    "PUT http://u:p@192.0.2.1:80/ HTTP/1.0\r\nContent-Length: 2\r\nExpect: 100-continue\r\n"
    "Connection: keep-alive, content-length\r\nProxy-Authorization: x\r\n\r\nab",
    "CONNECT vault.test:80 HTTP/1.1\r\n\r\nGET /v1/a HTTP/1.1\r\nRange: bytes=0-1\r\n\r\n",
    "HEAD https://read.test/ HTTP/1.1\r\nUpgrade: websocket\r\nConnection: upgrade\r\n\r\n",
    "GET http://own.open.test/ HTTP/1.1\r\n\r\nGET http://closed.open.test/ HTTP/1.1\r\n\r\n"
    "GET http://denied.open.test/ HTTP/1.1\r\n\r\nGET http://[::ffff:c000:201]/ HTTP/1.1\r\n\r\n",
)
_SERVICE_REQUEST = "POST /api/a//./b HTTP/1.1\r\nFumehood-User: eve\r\nContent-Length: 1\r\n\r\na"
_REPLIES = (
    "HTTP/1.1 200 <echo>\r\nSeen: <echo>\r\nTransfer-Encoding: chunked\r\n\r\n"
    "13\r\n<echo>\r\n0\r\nLate: <echo>\r\n\r\n",
    "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 302 Found\r\nLocation: /internal/b?c\r\n"
    "Content-Encoding: identity\r\nContent-Length: 2\r\n\r\nok",
    "HTTP/1.0 200 OK\r\nAlt-Svc: h3\r\n\r\nyou sent <echo>",
)

_WORDS = {
    "protocol": ["\\u0000", "\\ud800", '\\"', "\\n", "1e999", "[" * 32, "]" * 32, "null", "…"],
    "proxy": [
        *("<next>", "<echo>", "\r\n", "\r\n\r\n", "%2e", "%2f", "%25", "/..", ";", "@", ":443"),
        *("Content-Length: 3\r\n", "Transfer-Encoding: chunked\r\n", "gzip, ", "Connection: "),
        *("Content-Encoding: gzip\r\n", "HTTP/1.1 101 x\r\n", "OPTIONS * ", "0\r\n\r\n"),
    ],
    "tables": [
        *("CANARY", "ssn", "Total", "Subtotal", "合计", "万", "亿", "%", "$", "\ufeff", "\u3000"),
        *("1e308", "1e-320", "9223372036854775808", "0000-01-01", "9999-12-31", "23:59:60", "NaN"),
        *("(in thousands of USD)", "T00:00:00-23:59", "XFD1048576", "4294967295", ' t="e"'),
    ],
}


def protocol() -> Iterator[bytes]:
    error = {"name": "OSError", "message": "满" * 1365, "line": 1, "traceback": "t"}
    done = {"value": None, "value_truncated": False, "exit_code": 0, "error": None}
    deep = json.loads("[" * 98 + "]" * 98)
    events = [
        {"rehearsed": {}},
        {"awake": {}},
        {"standby": {"pid": 7, "lost_threads": 0, "reason": None}},
        {"variables": {"variables": [{"name": "x", "type": "ndarray", "shape": [2, 3]}]}},
        {"display": {"text": "é", "html": "<b>", "table": {"a": [1.5]}, "image": "a.png"}},
        {"display": {"text": "", "json": deep, "is_value": True}},
        {"warning": {"code": "missing_glyph", "message": "m"}},
        {"tool_call": {"id": 1, "name": "f", "arguments": '{"a": 1}'}},
        {"done": done | {"value": json.dumps({"a": ['"[\\', -1.5e3, None]})}},
        {"done": done | {"value": json.dumps([[deep]])}},
        {"done": done | {"exit_code": 1, "error": error | {"errno": "ENOSPC"}}},
    ]
    frames = [json.dumps(event, ensure_ascii=False).encode() for event in events]
    for frame in frames:
        yield b"\x21" + frame
    for run in (1, 2):
        stream = (len(frame).to_bytes(4) + run.to_bytes(4) + frame for frame in frames[:5])
        yield b"\x04" + b"".join(stream)


def proxy() -> Iterator[bytes]:
    def script(choices: int, *parts: str | bytes) -> bytes:
        encoded = (part.encode() if isinstance(part, str) else part for part in parts)
        return bytes([choices]) + b"<next>".join(encoded)

    connected = "HTTP/1.1 200 OK\r\n\r\n"
    for reply in _REPLIES:
        yield script(1, _SERVICE_REQUEST, reply)
        for request in _REQUESTS:
            yield script(0b10_00_0, request * 2, reply, reply)
            yield script(0b00_10_0, request, connected, reply)
            yield script(0b00_11_0, request, reply)
    # Just past the limit on a body, which mutation would be slow to reach.
    long = f"Transfer-Encoding: chunked\r\n\r\n801\r\n{'a' * 0x801}\r\n0\r\n\r\n"
    yield script(0, f"POST http://vault.test/v1/ HTTP/1.1\r\n{long}", _REPLIES[0])
    yield script(0, _REQUESTS[1] * 7, *[f"HTTP/1.1 200 OK\r\n{long}"] * 2)
    for host in ("a.open.test", "read.test"):
        opening = f"CONNECT {host}:443 HTTP/1.1\r\n\r\n".encode() + _tls_hello(host)
        yield script(0, opening, b"\x16\x03\x03\x00\x01\x02", "")


def _tls_hello(host: str) -> bytes:
    sent = ssl.MemoryBIO()
    client = ssl.create_default_context().wrap_bio(ssl.MemoryBIO(), sent, server_hostname=host)
    with contextlib.suppress(ssl.SSLWantReadError):
        client.do_handshake()
    return sent.read()


def tables() -> Iterator[bytes]:
    contents = [text.encode() for text in _TEXT_TABLES]
    contents += [_TEXT_TABLES[2].encode(encoding) for encoding in ("gb18030", "utf-16")]
    contents.append((_ROOT / "examples/sales.csv").read_bytes())
    xls = runpy.run_path(str(_ROOT / "tests/tables/old_workbook.py"))["xls"]
    contents.append(xls("库存", [["名称", "ssn", "单价"], ["CANARY", 3, 7.4], ["蛋糕", 5, 12]]))
    with tempfile.TemporaryDirectory() as folder:
        code = (_ROOT / "tests/tables/make_files.py").read_text() + _PLAIN_PARQUET
        subprocess.run([Template.newest().python, "-c", code], cwd=folder, check=True)
        contents += [path.read_bytes() for path in sorted(Path(folder).iterdir())]
        contents.append(_unzipped(Path(folder, "report.xlsx")))
    for content in contents:
        yield b"\0\0" + content
        if b"ssn" in content:
            yield b"\0\x10" + content


def _unzipped(workbook: Path) -> bytes:
    """In the form that targets/tables/workbook.rs reads."""
    with zipfile.ZipFile(workbook) as archive:
        names = [name for name in archive.namelist() if not name.startswith(("doc", "xl/theme"))]
        return b"XLSX" + b"".join(f"\x1e{name}\n".encode() + archive.read(name) for name in names)


def main() -> None:
    corpus = Path(os.environ.get("CARGO_TARGET_DIR") or _ROOT / "fuzz/target", "corpus")
    for name, seeds in {"protocol": protocol, "proxy": proxy, "tables": tables}.items():
        (corpus / name).mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate(seeds()):
            (corpus / name / f"seed-{number}").write_bytes(seed)
        escaped = ("".join(f"\\x{byte:02x}" for byte in word.encode()) for word in _WORDS[name])
        (corpus / f"{name}.dict").write_text("".join(f'"{word}"\n' for word in escaped))


if __name__ == "__main__":
    try:
        main()
    except BenchError as error:
        raise SystemExit(f"error: {error}") from None
