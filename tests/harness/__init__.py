"""Starts the real binary for the tests, and cleans up after it."""

from .cli import Cli
from .client import assert_problem, expect
from .environment import scaled
from .server import Server
from .waiting import wait_until

__all__ = ["Cli", "Server", "assert_problem", "expect", "scaled", "wait_until"]
