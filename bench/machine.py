"""Describes what the figures were measured on."""

import os
import platform
import re
from pathlib import Path

from .template import Template


def cores() -> int:
    return len(os.sched_getaffinity(0))


def describe(template: Template) -> str:
    model = re.search(r"^model name\s*: (.+)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    memory_gib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    cgroups = "v2" if Path("/sys/fs/cgroup/cgroup.controllers").exists() else "v1"
    return (
        f"{cores()} cores of {model[1] if model else platform.machine()}, {memory_gib:.0f} GiB, "
        f"Linux {platform.release()}, cgroup {cgroups}, "
        f"as {'root' if os.geteuid() == 0 else 'an ordinary user'}; "
        f"Python {template.python_version}, pandas {template.packages['pandas']}, "
        f"matplotlib {template.packages['matplotlib']}"
    )
