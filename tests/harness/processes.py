"""Finds the processes of a test as the host sees them."""

import secrets
import signal
from contextlib import suppress

import psutil

from .waiting import wait_until


def unique_name():
    """Short enough to be a process name, which children inherit."""
    return f"t{secrets.token_hex(6)}"


def sleep_as(name):
    """A shell command that becomes a sleeping process with this name."""
    return f"ln -s $(command -v sleep) /tmp/{name}; exec /tmp/{name} 100"


def named(name):
    return [p for p in psutil.process_iter(["name"]) if p.info["name"] == name and is_alive(p)]


def wait_for_named(name):
    return wait_until(lambda: named(name), f"the process {name} appears")[0]


def descendants(pid):
    return psutil.Process(pid).children(recursive=True)


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def wait_until_gone(processes):
    wait_until(lambda: not any(map(is_alive, processes)), f"{processes} are gone")


def fork_servers(pid):
    """The fork servers beneath `pid`. Interpreters have the same command line, but sit deeper."""
    found = []
    for process in descendants(pid):
        with suppress(psutil.NoSuchProcess, FileNotFoundError, ProcessLookupError):
            is_python = "fumehood_guest.forkserver" in " ".join(process.cmdline())
            if is_python and pid_namespace_depth(process.pid) == pid_namespace_depth(pid) + 1:
                found.append(process)
    return found


def pid_namespace_depth(pid):
    with open(f"/proc/{pid}/status") as lines:
        return next(len(line.split()) for line in lines if line.startswith("NSpid:"))


def wake(process):
    process.send_signal(signal.SIGUSR1)
