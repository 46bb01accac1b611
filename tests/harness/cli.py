"""The command line."""

import json
from subprocess import PIPE

from .environment import BINARY
from .installation import Installation


class Cli(Installation):
    """Runs commands in `self.home`, which is also where relative paths lead."""

    def start(self, *arguments, **options):
        """Starts `fumehood ARGUMENTS` with its three streams on pipes."""
        return self.spawn(BINARY, *arguments, stdin=PIPE, stdout=PIPE, stderr=PIPE, **options)

    def run(self, code, *flags, env=None):
        """The result of `fumehood run - --json FLAGS`."""
        finished = self.invoke("run", "-", "--json", *flags, stdin=code, env=env)
        assert finished.returncode in (0, 1), finished.stderr
        return json.loads(finished.stdout)

    def doctor(self):
        """The checks of `fumehood doctor --json`, by name."""
        finished = self.invoke("doctor", "--json")
        assert finished.returncode in (0, 1), finished.stderr
        return {check["name"]: check for check in json.loads(finished.stdout)["checks"]}
