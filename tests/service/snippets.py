"""Code for the tests to run, and ways to read what comes back."""

import hashlib
import io

from PIL import Image

from harness import processes

# Holds a slot until it is cancelled.
SLEEP = "import time; time.sleep(25)"


def write(files):
    """Code that writes each `{path: text or bytes}` beneath `output/`."""
    contents = {path: c.encode() if isinstance(c, str) else c for path, c in files.items()}
    return f"""
from pathlib import Path
for path, content in {contents!r}.items():
    Path("output", path).parent.mkdir(parents=True, exist_ok=True)
    Path("output", path).write_bytes(content)
"""


class Gate:
    """A point in a run's code where it waits until the test lets it pass."""

    def __init__(self):
        self.name = processes.unique_name()
        self.code = f"""
import ctypes, signal
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
ctypes.CDLL(None).prctl(15, b{self.name!r})
signal.sigwait([signal.SIGUSR1])
"""

    def reached(self):
        return processes.wait_for_named(self.name)

    def open(self):
        processes.wake(self.reached())


def png(width=8, height=8):
    content = io.BytesIO()
    Image.new("RGB", (width, height), "teal").save(content, "PNG")
    return content.getvalue()


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def ids(records):
    return [record["id"] for record in records]


def artifacts(result):
    return {artifact["path"]: artifact for artifact in result["artifacts"]}


def warnings(result, code):
    """The message for each path that has a warning with this code."""
    return {w.get("path"): w["message"] for w in result["warnings"] if w["code"] == code}
