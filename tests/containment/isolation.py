"""The isolation under test, and how the host finds a sandbox's processes in it.

FUMEHOOD_TEST_ISOLATION  `namespaces` (the default) or `gvisor`

The host cannot see a process under gVisor. There a probe that takes a name also leaves a file of
that name in /tmp, and the name stands for every host process of that sandbox.
"""

import os
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from harness import processes
from harness.waiting import wait_until

from .probes import probe

ISOLATION = os.environ.get("FUMEHOOD_TEST_ISOLATION", "namespaces")
GVISOR = ISOLATION == "gvisor"
VARIABLES = {"FUMEHOOD_PROFILES__STANDARD__ISOLATION": ISOLATION}


only_gvisor = pytest.mark.isolation("gvisor")
only_namespaces = pytest.mark.isolation("namespaces")


def take_name(name):
    return probe("take_name", name=name, mark=GVISOR)


def pause(name, seconds):
    return probe("pause", name=name, seconds=seconds, mark=GVISOR)


def runtimes():
    """Each sandbox's `runsc run`, which has the sandbox's own mounts."""
    return [process for process in processes.named("runsc") if _is_runtime(process)]


def _is_runtime(process):
    with suppress(psutil.Error):
        return process.cmdline()[:1] == ["/opt/gvisor/runsc"]
    return False


def part(running, name):
    """A sandbox's kernel, `runsc-sandbox`, or its file server, `runsc-gofer`."""
    return next(child for child in running.process.children() if child.cmdline()[0] == name)


def writable_mounts(process):
    """Those that the process can reach, as the host's kernel has them."""
    lines = Path(f"/proc/{process.pid}/mounts").read_text().splitlines()
    paths = {point: f"/proc/{process.pid}/root{point}" for _, point, *_ in map(str.split, lines)}
    reachable = {point: path for point, path in paths.items() if os.path.exists(path)}
    return {point for point in reachable if not os.statvfs(paths[point]).f_flag & os.ST_RDONLY}


def cpu_seconds(running):
    return sum(sum(process.cpu_times()[:2]) for process in named(running.name))


def status(process):
    lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
    return {key: value.strip() for key, value in (line.split(":", 1) for line in lines)}


def _mark(runtime, name):
    return Path(f"/proc/{runtime.pid}/root/tmp/{name}")


def named(name):
    if not GVISOR:
        return processes.named(name)
    found = []
    for runtime in runtimes():
        with suppress(OSError, psutil.Error):
            if os.path.lexists(_mark(runtime, name)):
                found += [runtime, *runtime.children(recursive=True)]
    return found


def wait_for_named(name):
    return wait_until(lambda: named(name), f"the process {name} appears")


def wake(process, name):
    if GVISOR:
        _mark(process, name).unlink()
    else:
        processes.wake(process)
