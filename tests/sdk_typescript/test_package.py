"""The TypeScript SDK, installed from its tarball outside the checkout, against the real server."""

import json
import re
import shutil
import tomllib
from pathlib import Path

import pytest

from harness.environment import CHECKOUT
from harness.model import plan, script
from harness.npm_package import call, compile_typescript

HERE = Path(__file__).parent
SUITES = sorted(path.name.removesuffix(".test.ts") for path in HERE.glob("*.test.ts"))

COMMONJS = """
import { Fumehood, NotFoundError } from "fumehood";

async function main() {
  const fumehood = new Fumehood();
  const value: number = (await fumehood.run<number>("6 * 7")).value;
  const missing = await fumehood.runs.get("run_none").catch((error: unknown) => error);
  const { name } = await fumehood.files.upload("package.json");
  // @ts-expect-error The declarations are not `any`.
  void (() => fumehood.run("1", { timeoutSeconds: "1" }));
  console.log(value, missing instanceof NotFoundError, name);
}
void main();
"""

# The package in a context that has only what the web gives it.
WITHOUT_NODE = """
import { readFileSync } from "node:fs";
import vm from "node:vm";

const web = { AbortController, AbortSignal, Blob, FormData, Headers, TextDecoder, URLSearchParams };
const context = vm.createContext({ ...web, fetch, crypto, setTimeout, clearTimeout });
const modules = new Map();
function load(name) {
  const source = () => readFileSync(`node_modules/fumehood/dist/esm/${name}`, "utf8");
  if (!modules.has(name)) modules.set(name, new vm.SourceTextModule(source(), { context }));
  return modules.get(name);
}
const index = load("./index.js");
await index.link(load);
await index.evaluate();

const { FUMEHOOD_URL: url, FUMEHOOD_API_KEY: apiKey } = process.env;
const fumehood = new index.namespace.Fumehood({ url, apiKey });
const files = [{ name: "a.txt", data: "hello" }];
console.log((await fumehood.run("open('a.txt').read()", { files })).value);
console.log(await fumehood.files.upload("package.json").catch((error) => error.message));
"""


def access(server):
    return {"FUMEHOOD_URL": server.url, "FUMEHOOD_API_KEY": server.key}


@pytest.fixture(scope="module")
def suites(project):
    for source in HERE.glob("*.ts"):
        shutil.copy(source, project)
    # scripts/test checks their types.
    names = [f"{name}.test.ts" for name in SUITES]
    compile_typescript(project, "--noCheck", "--noResolve", "--lib", "es2022", "support.ts", *names)
    return project


@pytest.fixture(scope="module")
def consumers(project):
    """The manual's examples as one ES module, and a CommonJS program, both type-checked."""
    manual = (CHECKOUT / "docs/typescript-sdk.md").read_text(encoding="utf-8")
    (project / "manual.mts").write_text("".join(re.findall(r"```ts\n(.*?)```", manual, re.DOTALL)))
    (project / "common.cts").write_text(COMMONJS)
    shutil.copy(CHECKOUT / "examples/sales.csv", project)
    compile_typescript(project, "--skipLibCheck", "manual.mts", "common.cts")
    return project


@pytest.mark.parametrize("name", SUITES)
def test_suite(name, suites, server, restarter, model):
    extra = {"RESTARTER_URL": restarter, "RUN_ONLY_KEY": ""}
    if name == "approvals":
        extra["RUN_ONLY_KEY"] = server.create_key("--role", "run")["key"]
    if name == "analyses":
        code = """
open('output/top.txt', 'w').write('EMEA')
save_summary({'top_price': df.unit_price.max()})
"""
        outline = plan(columns=["unit_price"])
        model.will_say(*[outline, script(code), "It is 1,200.5."] * 2, outline)
    command = ("node", "--test-reporter=tap", f"{name}.test.js")

    report = call(*command, cwd=suites, env=access(server) | extra)

    declared = len(re.findall(r"^test\(", (HERE / f"{name}.test.ts").read_text(), re.MULTILINE))
    assert f"\n# pass {declared}\n" in report, report


def test_the_manuals_examples_compile_and_run(consumers, server):
    output = call("node", "manual.mjs", cwd=consumers, env=access(server))

    assert output.splitlines() == [
        "24",
        "0",
        "1",
        "2",
        "42",
        "hello",
        "[ 'ada: order 1', 'ada: order 2' ]",
        "orders are kept for a year",
        "tool status: success",
    ]
    assert (consumers / "out/regions.txt").read_text().strip()


def test_commonjs_loads_it_with_and_without_require_of_es_modules(consumers, server):
    known = call("node", "--help", cwd=consumers)
    switches = [s for s in ["--no-experimental-require-module"] if s in known]
    for flags in ([], switches):
        output = call("node", *flags, "common.cjs", cwd=consumers, env=access(server))
        assert output == "42 true package.json\n"


def test_it_works_without_nodes_modules_and_globals(project, server):
    (project / "web.mjs").write_text(WITHOUT_NODE)

    output = call("node", "--experimental-vm-modules", "web.mjs", cwd=project, env=access(server))

    assert output == "hello\nthis runtime has no disk: use a Blob or bytes, not a path\n"


def test_it_has_no_dependencies_and_the_servers_version(project):
    installed = project / "node_modules/fumehood"
    manifest = json.loads((installed / "package.json").read_text())
    workspace = tomllib.loads((CHECKOUT / "Cargo.toml").read_text())["workspace"]

    assert [key for key in manifest if key.lower().endswith("dependencies")] == []
    assert manifest["version"] == workspace["package"]["version"]
    assert {path.name for path in installed.iterdir()} == {"README.md", "dist", "package.json"}
