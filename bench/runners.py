"""The ways to run a job. Each yields a function that runs it once and checks the answer."""

import ast
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from subprocess import PIPE

from . import bubblewrap
from .errors import BenchError
from .jobs import Job
from .server import Server
from .template import Template

Run = Callable[[], None]

_WARM_LOOP = """
import sys
job = compile(sys.argv[1], "job", "exec")
for _ in sys.stdin:
    exec(job, {})
    sys.stdout.flush()
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")
"""


@contextmanager
def fresh_sandbox(server: Server, job: Job, file_ids: Sequence[str]) -> Iterator[Run]:
    """`POST /v1/runs` on a connection of its own."""
    with closing(server.connect()) as client:

        def run() -> None:
            result = client.run(job.cell, input_files=file_ids)
            artifacts = tuple(artifact["path"] for artifact in result["artifacts"])
            if result["status"] != "success" or artifacts != job.artifacts:
                raise BenchError(f"Fumehood failed {job.name}: {result}")
            job.check("Fumehood", result["value"])

        yield run


@contextmanager
def cold_bubblewrap(template: Template, job: Job) -> Iterator[Run]:
    """A new bubblewrap sandbox and interpreter each time."""
    # A job that needs no package can skip `site`, which is the baseline at its best.
    flags = [] if "import" in job.statements else ["-S"]
    command = [*bubblewrap.command(template, job.inputs), *flags, "-c", job.script]

    def run() -> None:
        finished = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
        if finished.returncode != 0 or finished.stderr:
            raise BenchError(f"bubblewrap failed {job.name}: {finished.stderr.decode()}")
        job.check("bubblewrap", ast.literal_eval(finished.stdout.decode()))

    yield run


@contextmanager
def warm_process(template: Template, job: Job) -> Iterator[Run]:
    """One interpreter that repeats the job on request: the limit for any sandbox."""
    command = [*bubblewrap.command(template, job.inputs), "-c", _WARM_LOOP, job.script]
    with subprocess.Popen(command, stdin=PIPE, stdout=PIPE, text=True) as process:

        def run() -> None:
            assert process.stdin is not None
            assert process.stdout is not None
            print(file=process.stdin, flush=True)
            job.check("the warm process", ast.literal_eval(process.stdout.readline() or "None"))

        yield run
