"""The figures of `bench.sessions`, and their Markdown tables."""

from dataclasses import dataclass

from .measure import Latency
from .memory import Memory
from .report import against, latency_cell, number, table

# How many times better than a Jupyter kernel a session means to be.
_FIRST_CHART_TARGET = 10
_TRIVIAL_TARGET = 2
_MEMORY_TARGET = 6
_RECOVERY_TARGET_MS = 20


@dataclass
class Figures:
    """Each is keyed by side: `session`, `no_recovery` or `jupyter`."""

    first_chart: dict[str, Latency] | None = None
    trivial: dict[str, Latency] | None = None
    recovery: dict[str, Latency] | None = None
    memory: dict[str, Memory] | None = None

    def markdown(self) -> str:
        return "\n\n".join(filter(None, (self._latency_table(), self._memory_table())))

    def _latency_table(self) -> str:
        def cells(sides: dict[str, Latency]) -> list[str]:
            keys = ("session", "no_recovery", "jupyter")
            return [latency_cell(sides[key]) if key in sides else "" for key in keys]

        rows = []
        if sides := self.first_chart:
            ratio = sides["jupyter"].median_ms / sides["session"].median_ms
            verdict = against(ratio, _FIRST_CHART_TARGET)
            rows.append(["Create, and draw a chart", *cells(sides), *verdict])
        if sides := self.trivial:
            ratio = sides["jupyter"].median_ms / sides["no_recovery"].median_ms
            verdict = against(ratio, _TRIVIAL_TARGET)
            rows.append(["Trivial run, recovery off", *cells(sides), *verdict])
        if sides := self.recovery:
            added = sides["session"].median_ms - sides["no_recovery"].median_ms
            outcome = "met" if added <= _RECOVERY_TARGET_MS else "missed"
            verdict = (f"{added:+.1f} ms", f"at most {_RECOVERY_TARGET_MS} ms ({outcome})")
            rows.append(["What recovery adds to the pandas job", *cells(sides), *verdict])
        if not rows:
            return ""
        header = ["Job", "Session", "Recovery off", "Jupyter", "Result", "Target"]
        return f"Latency in milliseconds: median / p99 (samples).\n\n{table(header, rows)}"

    def _memory_table(self) -> str:
        if not self.memory:
            return ""
        session, kernel = self.memory["session"], self.memory["jupyter"]
        rows = [
            [field, number(mib), number(kernel.mib_each_by_field[field]), "", ""]
            for field, mib in session.mib_each_by_field.items()
        ]
        verdict = against(kernel.mib_each / session.mib_each, _MEMORY_TARGET)
        rows.append(["Total", number(session.mib_each), number(kernel.mib_each), *verdict])
        header = ["/proc/meminfo", "Session", "Jupyter", "Ratio", "Target"]
        return (
            f"MiB each after the pandas job, over {session.count} sessions with recovery on and "
            f"{kernel.count} kernels. Each then returned its own DataFrame.\n\n"
            f"{table(header, rows)}"
        )
