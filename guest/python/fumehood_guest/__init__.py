"""The Python side of a Fumehood sandbox: the fork server, and the interpreter that it forks."""

from . import unpatched

unpatched.install()
