"""The command line."""

import json
import subprocess
from subprocess import PIPE

from .environment import BINARY, scaled
from .installation import Installation


class Cli(Installation):
    """Runs commands in `self.home`, which is also where relative paths lead."""

    def start(self, *arguments, **options):
        """Starts `fumehood ARGUMENTS` with its three streams on pipes."""
        return self.spawn(BINARY, *arguments, stdin=PIPE, stdout=PIPE, stderr=PIPE, **options)

    def invoke(self, *arguments, stdin="", env=None):
        """Runs `fumehood ARGUMENTS` to its end; the streams come back as text."""
        process = self.start(*arguments, env=env)
        data = stdin.encode() if isinstance(stdin, str) else stdin
        stdout, stderr = process.communicate(data, timeout=scaled(120))
        return subprocess.CompletedProcess(
            arguments, process.returncode, stdout.decode(), stderr.decode()
        )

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
