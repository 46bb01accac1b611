"""`save_summary`, with which an analysis reports its findings."""

from . import values
from .environment import WORKSPACE

_MAX_BYTES = 1 << 20


def save_summary(findings: object) -> None:
    """Writes `output/summary.json`. Unlike `json.dump`, it takes NumPy and pandas values."""
    text, _ = values.encode(findings, _MAX_BYTES)
    with open(f"{WORKSPACE}/output/summary.json", "w", encoding="utf-8") as file:
        file.write(text)
