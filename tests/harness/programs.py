"""Finds the programs that some tests need, and ports for them."""

import os
import secrets
import shutil
import socket
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from .environment import CHECKOUT


def require(name, package):
    """Looks on PATH, then where scripts/test installs programs, and otherwise skips the test."""
    installed = [
        *CHECKOUT.glob("target/programs/*/bin"),
        *Path("/usr/lib/postgresql").glob("*/bin"),
    ]
    folders = [os.environ["PATH"], *map(str, sorted(installed, reverse=True))]
    return shutil.which(name, path=os.pathsep.join(folders)) or pytest.skip(
        f"{name} is missing: install {package}"
    )


def free_ports(count):
    """Below those that the kernel hands out, which a client could take in the meantime."""
    with ExitStack() as stack:
        ports = []
        while len(ports) < count:
            probe, port = stack.enter_context(socket.socket()), 10_000 + secrets.randbelow(20_000)
            with suppress(OSError):
                probe.bind(("127.0.0.1", port))
                ports.append(port)
        return ports
