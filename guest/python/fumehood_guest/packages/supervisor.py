"""Asks the supervisor to install. It decides, and the install happens in another sandbox."""

import json
import socket
from typing import TypedDict

from . import RefusalError

_ADDRESS = ("127.0.0.127", 3127)
_MAX_REQUEST_BYTES = 64 * 1024


class Package(TypedDict):
    name: str
    version: str


class InstallsDisabledError(RefusalError):
    """Nobody listens where the profile allows no installs."""

    def __init__(self, manager: str, requirements: list[str], hints: str = "") -> None:
        super().__init__(
            f"Cannot install {', '.join(requirements)}: this profile allows no installs. {hints}"
            f"Use the packages that `{manager} list` shows, or ask for a template that has more."
        )


def install(manager: str, requirements: list[str], upgrade: bool = False) -> list[Package]:
    """Returns what is new, which is nothing if the sandbox had it all."""
    request = {"manager": manager, "requirements": requirements, "upgrade": upgrade}
    line = f"{json.dumps(request)}\n".encode()
    if len(line) > _MAX_REQUEST_BYTES:
        raise RefusalError("That is too much for one install. Ask for fewer packages at a time.")
    try:
        connection = socket.create_connection(_ADDRESS)
    except OSError:
        raise InstallsDisabledError(manager, requirements) from None
    try:
        with connection, connection.makefile("rb") as replies:
            connection.sendall(line)
            reply = json.loads(replies.readline())
    except (OSError, ValueError):
        raise RefusalError("The install got no answer. Try it again.") from None
    if "error" in reply:
        raise RefusalError(reply["error"])
    installed: list[Package] = reply["installed"]
    return installed
