"""The ways to run code in a sandbox. The suite runs once for each of LANGUAGES."""

import json
import re
import shlex
import shutil
from contextlib import closing
from pathlib import Path

from harness.client import expect
from harness.contexts import Context
from harness.installation import template_pythons

from .probes import MARKER

PROBES = Path(__file__).with_name("probes")
SANDBOX_PYTHON = ["/opt/template/venv/bin/python", "-I", "-S", "-u", "-c"]


class Python:
    name = language = "python"
    needs_node = False
    # What a test may ask for with the `needs` mark.
    features = frozenset({"result", "errno", "control socket", "preloading", "one disk"})
    # Tasks and descriptors that the interpreter takes from the limits, beyond Python's.
    own_tasks = own_files = 0

    sources = tuple(path.read_text() for path in PROBES.glob("python/*.py"))
    reporter = f"""
import errno, json
def report(probe, arguments, uncaught):
    try:
        outcome = {{"value": probe(**arguments)}}
    except OSError as error:
        if uncaught:
            raise
        outcome = {{"errno": errno.errorcode[error.errno]}}
    print({MARKER!r} + json.dumps(outcome), flush=True)
"""

    def python_program(self, probes):
        needed = [s for s in self.sources if any(f"\ndef {p.name}(" in s for p in probes)]
        calls = [f"report({p.name}, {p.arguments!r}, {p.uncaught})" for p in probes]
        return "\n".join([*needed, self.reporter, *calls])

    program = python_program

    def host_command(self, probes):
        return [template_pythons()[0], "-I", "-S", "-c", self.python_program(probes)]

    def run(self, server, probes, **fields):
        return server.run(self.program(probes), language=self.language, **fields)


class JavaScript(Python):
    """Node makes the probes itself if it can make them all, and otherwise starts Python."""

    name = language = "javascript"
    needs_node = True
    features = frozenset({"result", "errno", "control socket", "one disk"})
    own_tasks, own_files = 6, 20

    source = (PROBES / "javascript/probes.js").read_text()
    native = frozenset(re.findall(r"^  (?:async )?(\w+)[:(,]", source, re.MULTILINE))

    def is_native(self, probes):
        return all(p.name in self.native and not p.arguments.get("shared") for p in probes)

    def program(self, probes):
        if not self.is_native(probes):
            return self.start_python(probes)
        calls = json.dumps([[p.name, p.arguments, p.uncaught] for p in probes])
        return f"""{self.source}
(async (probes) => {{
  for (const [name, parameters, uncaught] of {calls}) {{
    let outcome;
    try {{
      outcome = {{ value: (await probes[name](parameters)) ?? null }};
    }} catch (error) {{
      if (uncaught || !error.syscall) throw error;
      outcome = {{ errno: error.code }};
    }}
    console.log({MARKER!r} + JSON.stringify(outcome));
  }}
}})(module.exports);
"""

    def start_python(self, probes):
        """An uncaught refusal comes back as the exit status, and is thrown again."""
        relay = "import sys\nsys.excepthook = lambda _, error, __: sys.exit(error.errno)\n"
        command = json.dumps([*SANDBOX_PYTHON, relay + self.python_program(probes)])
        return f"""
const [python, ...rest] = {command};
const {{ status }} = require("child_process").spawnSync(python, rest, {{ stdio: "inherit" }});
if (status !== 0) {{
  const code = status && require("util").getSystemErrorName(-status);
  throw Object.assign(new Error("the probe failed"), {{ code }});
}}
"""

    def host_command(self, probes):
        if self.is_native(probes):
            return [Path(shutil.which("node")).resolve(), "-e", JavaScript.program(self, probes)]
        return super().host_command(probes)


class TypeScript(JavaScript):
    name = language = "typescript"

    def program(self, probes):
        return f"enum OnlyInTypeScript {{ Yes }}\n{super().program(probes)}"


class Bash(Python):
    """Bash starts Python, and sees only its exit status."""

    name = language = "bash"
    features = frozenset({"result", "one disk"})
    own_tasks = 2

    def program(self, probes):
        return shlex.join([*SANDBOX_PYTHON, self.python_program(probes)])


class PythonSession(Python):
    name = "session"
    features = frozenset({"result", "errno", "control socket", "workspace on disk"})
    own_tasks = 1

    def run(self, server, probes, **fields):
        fixed = {"memory_mib": fields.pop("memory_mib")} if "memory_mib" in fields else {}
        with closing(Context(server, "python", **fixed)) as context:
            return self.run_in(context, probes, **fields)

    def run_in(self, context, probes, **fields):
        return context.run(self.program(probes), **fields)


class Command(PythonSession):
    """A process in a session. Its answer has a status and output, but is not a run's result."""

    name = "command"
    features = frozenset({"workspace on disk"})
    own_tasks = 3

    def run_in(self, context, probes, timeout_seconds, env=None, input_files=()):
        if input_files:
            context.ok("", input_files=input_files)
        variables = [f"{name}={value}" for name, value in (env or {}).items()]
        command = shlex.join(["exec", "env", *variables, *SANDBOX_PYTHON, self.program(probes)])
        body = {"command": command, "timeout_seconds": timeout_seconds}
        return expect(context.client.post(f"{context.path}/processes", json=body), 200, 201)


LANGUAGES = [Python(), JavaScript(), TypeScript(), Bash(), PythonSession(), Command()]
