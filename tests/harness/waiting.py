"""Waiting for something that happens in another process."""

import time

from .environment import scaled


def wait_until(condition, what, seconds=20):
    """Returns the first true value of `condition()`. The deadline only guards against a hang."""
    deadline = time.monotonic() + scaled(seconds)
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(scaled(0.02))
    return value
