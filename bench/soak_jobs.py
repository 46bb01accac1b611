"""The soak's runs. Each prints a marker of its own, and says what its result must hold."""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

SESSION_MEMORY_MIB = 64
OUTPUT_KIB = 16

# Small, so that reaching a limit is cheap.
LIMITS = f"""
[profiles.small.limits]
disk_mib = 2
processes = 8
output_kib = {OUTPUT_KIB}
"""


@dataclass(frozen=True)
class Job:
    code: str
    # Fields of the result, over those of a success that printed only its marker.
    expected: dict[str, object] = field(default_factory=dict)
    request: dict[str, object] = field(default_factory=dict)
    # The content of input/in.txt, and of the artifact out.txt.
    upload: str | None = None
    artifact: str | None = None
    draws_chart: bool = False


@dataclass(frozen=True)
class Kind:
    # From the marker, and whether the run is in a session.
    make: Callable[[str, bool], Job]
    # Of every 200 runs.
    alone: int
    in_session: int
    hits_limit: bool = False


def _python(marker: str, code: str) -> str:
    return f"marker = {marker!r}\nprint(marker, flush=True)\n{code}"


def _trivial(marker: str, _in_session: bool) -> Job:
    return Job(_python(marker, "marker"), {"value": marker})


def _files(marker: str, _in_session: bool) -> Job:
    code = "with open('output/out.txt', 'w') as out:\n    out.write(open('in.txt').read() + marker)"
    return Job(_python(marker, code), upload=f"{marker} ", artifact=f"{marker} {marker}")


def _pandas(marker: str, _in_session: bool) -> Job:
    code = (
        "import pandas as pd\n"
        "pd.DataFrame({'key': marker, 'n': range(100)}).groupby('key')['n'].sum().to_dict()"
    )
    return Job(_python(marker, code), {"value": {marker: 4950}})


def _chart(marker: str, _in_session: bool) -> Job:
    code = "import matplotlib.pyplot as plt\nplt.bar([marker], [1])\nplt.show()"
    return Job(_python(marker, code), draws_chart=True)


def _error(marker: str, _in_session: bool) -> Job:
    expected: dict[str, object] = {"status": "error", "error.message": marker}
    return Job(_python(marker, "raise ValueError(marker)"), expected)


def _crash(marker: str, _in_session: bool) -> Job:
    return Job(_python(marker, "import os\nos.abort()"), {"status": "crashed"})


def _javascript(marker: str, _in_session: bool) -> Job:
    code = f"console.log({marker!r}); {marker!r}"
    return Job(code, {"value": marker}, {"language": "javascript"})


def _bash(marker: str, _in_session: bool) -> Job:
    return Job(f"echo {marker}", request={"language": "bash"})


def _time(marker: str, _in_session: bool) -> Job:
    expected: dict[str, object] = {"status": "timeout", "limit": "timeout_seconds"}
    return Job(_python(marker, "import time\ntime.sleep(20)"), expected, {"timeout_seconds": 0.1})


def _memory(marker: str, in_session: bool) -> Job:
    mib = SESSION_MEMORY_MIB if in_session else 16
    code = f"import time\nhoard = b'x' * ({mib + 8} << 20)\ntime.sleep(20)"
    request: dict[str, object] = {} if in_session else {"memory_mib": mib}
    return Job(_python(marker, code), {"status": "out_of_memory", "limit": "memory_mib"}, request)


def _output(marker: str, _in_session: bool) -> Job:
    code = f"print((marker + '\\n') * {4 * OUTPUT_KIB * 1024 // len(marker)}, end='')"
    return Job(_python(marker, code), {"truncated": ["stdout"]})


def _processes(marker: str, _in_session: bool) -> Job:
    code = """\
import os
children = []
try:
    for _ in range(20):
        children.append(os.posix_spawnp("sleep", ["sleep", "20"], {}))
finally:
    for child in children:
        os.kill(child, 9)
        os.waitpid(child, 0)"""
    return Job(_python(marker, code), {"status": "limit_exceeded", "limit": "processes"})


def _disk(marker: str, _in_session: bool) -> Job:
    code = """\
import os
try:
    with open("/tmp/large", "wb") as large:
        large.write(bytes(3 << 20))
finally:
    os.remove("/tmp/large")"""
    return Job(_python(marker, code), {"status": "limit_exceeded", "limit": "disk_mib"})


KINDS = {
    "trivial": Kind(_trivial, 96, 40),
    "files": Kind(_files, 12, 4),
    "pandas": Kind(_pandas, 5, 2),
    "chart": Kind(_chart, 1, 0),
    "error": Kind(_error, 8, 3),
    "crash": Kind(_crash, 2, 1),
    "javascript": Kind(_javascript, 3, 0),
    "bash": Kind(_bash, 3, 0),
    "time": Kind(_time, 3, 1, hits_limit=True),
    "memory": Kind(_memory, 3, 1, hits_limit=True),
    "output": Kind(_output, 3, 1, hits_limit=True),
    "processes": Kind(_processes, 3, 1, hits_limit=True),
    "disk": Kind(_disk, 3, 1, hits_limit=True),
}


def mix() -> Iterator[tuple[str, bool]]:
    """Each run's kind and whether it is in a session, without end and always in one order."""
    deck = [
        (name, in_session)
        for name, kind in KINDS.items()
        for in_session in [False] * kind.alone + [True] * kind.in_session
    ]
    generator = random.Random(0)
    while True:
        generator.shuffle(deck)
        yield from deck
