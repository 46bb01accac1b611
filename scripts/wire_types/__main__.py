"""Run `python3 -m scripts.wire_types [BINARY]` in the checkout, after `cargo build`."""

import json
import os
import subprocess
import sys
from tempfile import TemporaryDirectory
from typing import Any
from urllib.request import ProxyHandler, build_opener

from .files import generate
from .schemas import CHECKOUT


def document_of(binary: str) -> Any:
    command = [binary, "serve", "--listen", "127.0.0.1:0", "--stop-on-stdin-close"]
    with TemporaryDirectory() as folder:
        env = {"FUMEHOOD_CACHE_DIR": str(CHECKOUT / "target/test-cache"), **os.environ}
        with subprocess.Popen(
            command,
            cwd=folder,
            env=env | {"FUMEHOOD_DATA_DIR": f"{folder}/data"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        ) as server:
            said = ""
            for line in server.stdout or ():
                said += line
                if line.startswith("Listening on "):
                    url = f"{line.split()[-1]}/openapi.json"
                    document = json.load(build_opener(ProxyHandler({})).open(url))
                    server.communicate()
                    return document
    sys.exit(f"{binary} did not start:\n{said}")


if __name__ == "__main__":
    binary = sys.argv[1] if sys.argv[1:] else CHECKOUT / "target/debug/fumehood"
    for name, text in generate(document_of(os.path.abspath(binary))).items():
        (CHECKOUT / name).write_text(text, encoding="utf-8")
