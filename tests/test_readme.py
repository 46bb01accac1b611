"""Runs every example in README.md. A block or a command that this does not know fails the test."""

import json
import re
import shlex
import shutil
import socket
import subprocess
import sys
from contextlib import closing
from subprocess import PIPE

import pytest

from harness import scaled
from harness.environment import BINARY, CHECKOUT, NO_POOL
from harness.installation import Installation
from harness.model import Model, plan

README = (CHECKOUT / "README.md").read_text(encoding="utf-8")
BLOCKS = list(re.finditer(r"^ *```(.*)\n((?:.*\n)*?) *```$", README, re.MULTILINE))

# Commands that would build, install or test the project, and what runs them instead.
COVERED_ELSEWHERE = {
    r"scripts/test": "CI",
    r"(uv )?pip install \S+": "scripts/test-install",
    r"cargo install .+": "scripts/test-install",
    r"cargo build --release": "scripts/test-install",
    r"npm (install|pack) .+": "the TypeScript SDK's packing test",
}
PROGRAMS = {"curl", "echo", "export", "fumehood", "python"}
# The README's server, which gets a free port here.
ADDRESS = "127.0.0.1:7878"
# The README's model, which is a scripted one here.
MODEL_URL = "http://localhost:11434/v1"

PRELUDE = """
set -eo pipefail
trap 'started=$(jobs -p); [ -z "$started" ] || kill $started; wait' EXIT
curl() { command curl --silent --show-error --fail-with-body --noproxy '*' "$@"; }
until_ready() {
    until curl "$FUMEHOOD_LISTEN/readyz" >/dev/null 2>&1; do kill -0 $!; sleep 0.05; done
}
"""
TRANSPILE = """
const [ts, fs] = [require("typescript"), require("node:fs")];
const options = { module: ts.ModuleKind.ES2022, target: ts.ScriptTarget.ES2022 };
fs.writeFileSync("example.mjs", ts.transpile(fs.readFileSync("example.mts", "utf8"), options));
"""


@pytest.fixture
def reader(built_template):
    """A machine where Fumehood is installed, in a folder with the repository's examples."""
    with closing(Installation(NO_POOL)) as place:
        (place.home / "bin").mkdir()
        (place.home / "bin/fumehood").symlink_to(BINARY)
        (place.home / "bin/python").write_text(
            f'#!/bin/sh\nexec {shlex.quote(sys.executable)} "$@"'
        )
        (place.home / "bin/python").chmod(0o755)
        (place.home / "examples").symlink_to(CHECKOUT / "examples")
        place.env["PATH"] = f"{place.home / 'bin'}:{place.env['PATH']}"
        place.env["PYTHONPATH"] = str(CHECKOUT / "sdk/python")
        yield place


def output_of(reader, *command, env=None):
    process = reader.spawn(
        *command, env=env, stdin=subprocess.DEVNULL, stdout=PIPE, stderr=PIPE, text=True
    )
    stdout, stderr = process.communicate(timeout=scaled(200))
    assert process.returncode == 0, stdout + stderr
    return stdout


@pytest.fixture
def model():
    with closing(Model()) as running:
        best = "summary = {'best': df.groupby('region').revenue.sum().idxmax()}"
        running.will_say(plan(), best, "华东最高。")
        yield running


def run_shell(reader, text, request):
    if MODEL_URL in text:
        text = text.replace(MODEL_URL, request.getfixturevalue("model").url)
    with socket.create_server(("127.0.0.1", 0)) as vacant:
        address = f"127.0.0.1:{vacant.getsockname()[1]}"
    script = []
    for line in text.replace("\\\n", " ").splitlines():
        line = re.sub(r"(^|\s+)# .*", "", line).strip()
        if not line or any(re.fullmatch(pattern, line) for pattern in COVERED_ELSEWHERE):
            continue
        line = re.sub(r"cargo run --release --|target/release/fumehood", "fumehood", line)
        program = next(word for word in shlex.split(line) if not re.match(r"\w+=", word))
        assert program in PROGRAMS, f"add `{line}` to PROGRAMS or to COVERED_ELSEWHERE"
        script.append(line.replace(ADDRESS, address))
        if line.endswith("&"):
            script.append("until_ready")
    return output_of(
        reader, "bash", "-c", PRELUDE + "\n".join(script), env={"FUMEHOOD_LISTEN": address}
    )


def client_variables(text, request):
    if ".local(" in text:
        return {}
    server = request.getfixturevalue("server")
    return {"FUMEHOOD_URL": server.url, "FUMEHOOD_API_KEY": server.new_tenant().key}


def run_python(reader, text, request):
    return output_of(reader, sys.executable, "-c", text, env=client_variables(text, request))


def run_typescript(reader, text, request):
    modules = reader.home / "node_modules"
    package = modules / "fumehood"
    shutil.copytree(CHECKOUT / "sdk/typescript", package)
    shutil.copy(CHECKOUT / "LICENSE", reader.home)
    for installed in (CHECKOUT / "node_modules").glob("[!.]*"):
        (modules / installed.name).symlink_to(installed)
    subprocess.run(["node", "build.js"], cwd=package, check=True)
    (reader.home / "example.mts").write_text(text)
    output_of(reader, "node", "-e", TRANSPILE)
    return output_of(reader, "node", "example.mjs", env=client_variables(text, request))


def load_settings(reader, text, _request):
    (reader.home / "fumehood.toml").write_text(text)
    return output_of(reader, "fumehood", "key", "list")


RUNNERS = {
    "sh": run_shell,
    "python": run_python,
    "ts": run_typescript,
    "typescript": run_typescript,
    "js": run_typescript,
    "toml": load_settings,
    "json": lambda _reader, text, _request: json.dumps(json.loads(text)),
}


def test_every_fence_belongs_to_a_block():
    assert BLOCKS
    assert len(re.findall(r"```|~~~", README)) == 2 * len(BLOCKS)


@pytest.mark.parametrize("block", BLOCKS, ids=[f"{n}-{b[1]}" for n, b in enumerate(BLOCKS, 1)])
def test_an_example_does_what_the_readme_says(block, reader, request):
    language, text = block.groups()
    assert language in RUNNERS, f"nothing runs a block marked {language!r}"

    printed = RUNNERS[language](reader, text, request)

    for promised in re.findall(r"(?:print|console\.log)\(.*\);? +(?:#|//) (.+)", text):
        assert promised in printed.splitlines()
    next_paragraph = README[block.end() :].strip().split("\n\n")[0]
    for name, value in re.findall(r'`("\w+"): ([^`]+)`', next_paragraph):
        assert re.search(rf"{name}: ?{re.escape(value)}[,}}\n]", printed)


def test_the_chinese_readme_has_only_examples_that_are_run_here():
    translated = (CHECKOUT / "README.zh-CN.md").read_text(encoding="utf-8")
    examples = set(re.findall(r"```.*?```", translated, re.DOTALL))
    assert examples
    assert examples <= {block[0] for block in BLOCKS}
