"""Watches, delays or fails a server's system calls, with strace."""

import re
import shutil
import signal
import subprocess
from contextlib import contextmanager

import pytest

SYNCS = "fsync,fdatasync,syncfs"
TRACED = f"{SYNCS},rename,renameat,renameat2,unlink,unlinkat,pwrite64,write,writev,sendto"


class Trace:
    def __init__(self, path):
        self.path = path

    def calls(self):
        """Each call that has returned, in that order."""
        begun, calls = {}, []
        for thread, text in re.findall(r"^(\d+) +(.*)\n", self.path.read_text(), re.MULTILINE):
            if text.endswith("<unfinished ...>"):
                begun[thread] = text
            elif text.startswith("<..."):
                calls.append(begun.pop(thread, "") + text)
            else:
                calls.append(text)
        return calls

    def matching(self, pattern):
        return [call for call in self.calls() if re.search(pattern, call)]

    def assert_order(self, *patterns):
        remaining = iter(self.calls())
        for pattern in patterns:
            assert any(re.search(pattern, call) for call in remaining), (pattern, self.calls())


def synced(ending):
    """The pattern for a sync of a path that ends this way."""
    return rf"^f(data)?sync\(\d+<[^>]*{ending}>.* = 0"


@contextmanager
def traced(server, each_sync=None):
    """`each_sync` is what strace does to them, such as `error=EIO`."""
    if not shutil.which("strace"):
        pytest.skip("strace is not installed")
    trace = Trace(server.home / "trace.txt")
    command = ["strace", "-f", "-y", "-e", f"trace={TRACED}", "-o", trace.path, "-p", server.pid]
    command += ["-e", f"inject={SYNCS}:{each_sync}"] if each_sync else []
    with subprocess.Popen(list(map(str, command)), stderr=subprocess.PIPE, text=True) as tracer:
        try:
            if "attached" not in (line := tracer.stderr.readline()):
                pytest.skip(f"strace cannot attach here: {line}")
            yield trace
        finally:
            tracer.send_signal(signal.SIGINT)
            tracer.communicate()
