"""Has uv install the Python packages that the asking sandbox lacks."""

import compileall
import importlib.util
import py_compile
import re
import shutil
import sys
import sysconfig
from importlib import metadata
from pathlib import Path

from .installer import RESULT, SCRATCH, Order, Report, ToolError, run

_UV = "/workspace/tools/uv"
# What the asking sandbox has installed so far.
_EARLIER = Path("/workspace/earlier")
_DESTINATION = "/opt/packages/python"
_PLACEHOLDER = "placeholder"
_FILES_WORTH_A_SECOND_PROCESS = 200
_MISSING = re.compile(r"(\S+) was not found in the (?:package registry|provided package)")
_RELATIVE_SHEBANG = re.compile(rb"\A#!/bin/sh\n'''exec' .*\n' '''\n")


def install(order: Order) -> Report:
    RESULT.mkdir()
    _add_placeholders(Path(sysconfig.get_path("purelib")))
    earlier = _add_placeholders(_EARLIER)
    _run_uv(order)
    kept = {folder.name for folder in _records(RESULT) if (folder / _PLACEHOLDER).exists()}
    for name in kept:
        shutil.rmtree(RESULT / name)
    (RESULT / ".lock").unlink(missing_ok=True)
    _point_scripts_at_python()
    _compile()
    new = map(metadata.PathDistribution, _records(RESULT))
    return {
        "packages": [{"name": each.name, "version": each.version} for each in new],
        "obsolete": [path for each in earlier if each.name not in kept for path in _files(each)],
    }


def _records(folder: Path) -> list[Path]:
    return sorted(folder.glob("*.dist-info"))


def _add_placeholders(source: Path) -> list[Path]:
    """uv takes these packages as installed, so it neither fetches nor looks for them."""
    records = _records(source)
    for record in records:
        copy = RESULT / record.name
        copy.mkdir(exist_ok=True)
        for name in ("METADATA", "WHEEL"):
            if (record / name).exists():
                shutil.copyfile(record / name, copy / name)
        (copy / _PLACEHOLDER).touch()
        names = ("METADATA", "WHEEL", "RECORD", _PLACEHOLDER)
        (copy / "RECORD").write_text("".join(f"{copy.name}/{name},,\n" for name in names))
    return records


def _run_uv(order: Order) -> None:
    for name in ("requirements", "constraints"):
        (SCRATCH / f"{name}.txt").write_text("\n".join(order[name]))
    options = ["-r", "requirements.txt", "-c", "constraints.txt", "--cache-dir", "cache"]
    options += [] if order["runs_scripts"] else ["--only-binary", ":all:"]
    options += ["--no-index", "--offline"] if order["is_offline"] else []
    options += [f"--default-index={order['index']}"] if order["index"] else []
    for option, key in (
        ("--index", "extra_indexes"),
        ("--find-links", "find_links"),
        ("--allow-insecure-host", "insecure_hosts"),
        ("--upgrade-package", "upgrades"),
    ):
        options += [f"{option}={value}" for value in order[key]]
    uv = (_UV, "--quiet", "--color=never", "--no-config", "--no-python-downloads")
    done = run(*uv, "pip", "install", "--python", sys.executable, "--target", RESULT, *options)
    if done.returncode:
        raise _explain(" ".join(done.stderr.split()).removeprefix("error: "))


def _explain(output: str) -> ToolError:
    # In a conflict, uv also looks in vain for other versions of what is installed.
    present = {
        re.sub(r"[_.]", "-", each.name.partition("-")[0].lower()) for each in _records(RESULT)
    }
    missing = next((name for name in _MISSING.findall(output) if name not in present), None)
    if any(f" {name}==" in output for name in present):
        output += " The template's versions cannot change, so try another version or package."
    return ToolError(output, missing)


def _point_scripts_at_python() -> None:
    """uv looks for the interpreter of a relocatable environment beside the script."""
    for script in RESULT.glob("bin/*"):
        if script.is_file() and not script.is_symlink():
            content = script.read_bytes()
            if shebang := _RELATIVE_SHEBANG.match(content):
                script.write_bytes(f"#!{sys.executable}\n".encode() + content[shebang.end() :])


def _compile() -> None:
    """A sandbox cannot write bytecode. What a wheel brought could differ from its source."""
    for cache in list(RESULT.rglob("__pycache__")):
        shutil.rmtree(cache, ignore_errors=True)
    is_large = sum(1 for _ in RESULT.rglob("*.py")) > _FILES_WORTH_A_SECOND_PROCESS
    compileall.compile_dir(
        RESULT,
        ddir=_DESTINATION,
        rx=re.compile("/tests/"),
        quiet=2,
        workers=2 if is_large else 1,
        invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH,
    )


def _files(record: Path) -> list[str]:
    paths = [str(path) for path in metadata.PathDistribution(record).files or []]
    sources = (path for path in paths if path.endswith(".py"))
    return [*paths, *map(importlib.util.cache_from_source, sources)]
