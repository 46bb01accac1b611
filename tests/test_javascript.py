"""JavaScript and TypeScript, as a script and in a session."""

import json
import os
import shutil
import tempfile
import time
from contextlib import closing
from pathlib import Path

import pytest

from harness import Cli, scaled
from harness.contexts import Context, needs_node
from harness.environment import CACHE_DIR

pytestmark = needs_node

SLEEP = "new Promise(done => setTimeout(done, 20))"


@pytest.fixture
def node(server):
    with closing(Context(server, "javascript")) as context:
        yield context


@pytest.fixture
def script(server):
    return lambda code, **fields: server.run(code, **{"language": "javascript"} | fields)


@pytest.fixture(params=["script", "session"])
def run(request, script):
    return script if request.param == "script" else request.getfixturevalue("node").run


def value_of(result):
    assert (result["status"], result["stderr"]) == ("success", ""), result
    return result["value"]


VALUES = {
    "const a=1;a+1": 2,
    "'text'": "text",
    "{a: 1, b: [2]}": {"a": 1, "b": [2]},
    "{ let inner = 1 }": None,
    "2n ** 70n": 2**70,
    "[undefined, NaN, 1 / 0, new Date(NaN)]": [None] * 4,
    "new Date(0)": "1970-01-01T00:00:00.000Z",
    "new Map([[1, new Set('ab')], ['1', 2]])": {"1": ["a", "b"], "1 (2)": 2},
    "const loop = {}; loop.self = loop; loop": {"self": "<circular reference>"},
    "[Buffer.from('a'), /x/g, Math.max]": [[97], "/x/g", "[Function: max]"],
    "'\\ud800销售'": "\ufffd销售",
    "({ get bad() { throw 1 } })": "{ bad: [Getter] }",
    f"await {SLEEP}; 5 // five": 5,
    f"{SLEEP}.then(() => 6)": 6,
    "\ufeff#!/usr/bin/env node\r\n7\r\n": 7,
    "twice(4)\nfunction twice(n) { return 2 * n }\ntwice(4)": 8,
    "const a = 1, b = viaA(); function viaA() { return a }; b": 1,
    "let n = 0, next = () => ++n\n;[next(), n]": [1, 1],
    "for (var i = 0, sum = 0; i < 3; i++) for (var k of [i]) sum += k\nsum": 3,
    "'use strict'; let {p, q = 2} = {p: 1}; var r; [p, q, r]": [1, 2, None],
    "export const one = 1; export default function two() { return 2 }; one + two()": 3,
    "require.main === module && import.meta.url.startsWith('file:///workspace/')": True,
    "const [Map, JSON, Object, process, URL] = 'abcde'; [Map, {JSON}]": ["a", {"JSON": "b"}],
}


@pytest.mark.parametrize(("code", "value"), VALUES.items(), ids=range(len(VALUES)))
def test_the_last_expression_is_strict_json(run, code, value):
    assert value_of(run(code)) == value


@pytest.mark.parametrize(
    "code",
    ["Array(2e6).fill('word')", "'é'.repeat(2e6)", "Array(99).fill().reduce(a => [a], 0)"],
)
def test_a_value_is_bounded(script, code):
    result = script(code)
    assert value_of(result)
    assert result["truncated"] == ["value"]


def test_modules_resolve_from_the_workspace(node):
    node.ok("""
        const fs = require("fs");
        fs.mkdirSync("node_modules/common", { recursive: true });
        fs.writeFileSync("node_modules/common/index.js", "exports.a = 1");
        fs.writeFileSync("modern.mjs", "export const b = 2; export default 3");
        fs.writeFileSync("typed.ts", "export const d: number = 4");
        fs.writeFileSync("data.json", "[5]");
    """)
    code = """
        import c, { b as renamed } from "./modern.mjs";
        import * as path from "node:path";
        import { d } from "./typed";
        import data from "./data.json" with { type: "json" };
        [require("common").a, (await import("common")).a, renamed, c, d, data, path.sep]
    """
    assert value_of(node.run(code)) == [1, 1, 2, 3, 4, [5], "/"]
    assert value_of(node.run("renamed")) == 2


def test_output_is_whole_and_in_order(run):
    result = run("""
        console.log("x".repeat(300000));
        require("child_process").execSync("echo child", { stdio: "inherit" });
        process.stdout.write("last");
        console.error({ a: 1 });
    """)
    assert result["stdout"] == "x" * 300000 + "\nchild\nlast"
    assert result["stderr"] == "{ a: 1 }\n"


def test_a_stream_can_be_piped_to_stdout(run):
    code = "await require('stream/promises').pipeline(['a', 'b'], process.stdout); console.log('c')"
    assert run(code)["stdout"] == "abc\n"


@pytest.mark.parametrize(
    ("code", "name", "line"),
    [
        ("let a\nfunction f() {\n  return a.b\n}\nf()", "TypeError", 3),
        ("1\nlet = = 2", "SyntaxError", 2),
        ("1\n\nJSON.parse('{')", "SyntaxError", 3),
        ("const fixed = 1\nfixed = 2", "TypeError", 2),
        ("class Mine extends Error {}\nthrow new Mine('x')", "Mine", 2),
        ("1\nawait require('fs/promises').readFile('missing')", "Error", 2),
        ("1\nrequire('missing')", "Error", 2),
        ("1\nimport missing from 'missing'", "Error", 2),
        ("1\nimport { missing } from 'fs'", "SyntaxError", 2),
        ("1\nPromise.reject(new RangeError('unhandled')); 2", "RangeError", 2),
        ("await new Promise(() =>\n  setTimeout(() => missing))", "ReferenceError", 2),
        ("1\nconst deep = () => deep()\ndeep()", "RangeError", 2),
        ("throw 'text'", "Error", None),
    ],
)
def test_an_error_names_the_users_line_only(run, code, name, line):
    result = run(code)
    error = result["error"]
    assert (result["status"], result["exit_code"]) == ("error", 1)
    assert (error["name"], error["line"]) == (name, line), error
    assert "node:internal" not in error["traceback"]
    assert "/opt/" not in error["traceback"]
    assert len(error["traceback"]) < 500


@pytest.mark.parametrize(
    ("code", "status"),
    [
        ("process.exit()", 0),
        ("try { process.exit(3) } catch {} console.log('no')", 3),
        (f"await {SLEEP}; process.exit(4); console.log('no')", 4),
        ("await new Promise(() => setTimeout(process.exit, 1, 5))", 5),
        ("process.exitCode = 6", 6),
    ],
)
def test_exit_ends_the_cell_and_not_the_session(node, script, code, status):
    for result in (script(code), node.run(f"let kept = 1; {code}")):
        assert (result["exit_code"], result["stdout"]) == (status, "")
        assert result["status"] == ("error" if status else "success")
    assert value_of(node.run(f"await {SLEEP}; kept")) == 1


def test_a_script_finishes_its_pending_work(script):
    result = script(f"""
        process.on("exit", () => console.log("exit"));
        async function main() {{ await {SLEEP}; return "main" }}
        main().then(console.log);
        setTimeout(() => console.log("timer"), 100);
    """)
    assert (value_of(result), result["stdout"]) == (None, "main\ntimer\nexit\n")


def test_a_script_that_waits_for_nothing_says_so(script):
    assert "nothing is left" in script("await new Promise(() => {})")["error"]["message"]


def test_a_script_can_start_itself_in_a_worker(script):
    result = script("""
        const { Worker, isMainThread, parentPort } = require("worker_threads");
        if (isMainThread) new Worker(__filename).on("message", console.log);
        else parentPort.postMessage("from the worker");
    """)
    assert result["stdout"] == "from the worker\n"


def test_display(run):
    displays = run("display('plain'); display({ a: [1] })")["displays"]
    assert [display["text"] for display in displays] == ["plain", "{ a: [ 1 ] }"]
    assert displays[1]["json"] == {"a": [1]}


def test_the_sandboxs_memory_limit_is_the_only_one(script):
    fill = "const all = []; for (let i = 0; i < 40; i++) all.push(Array(1e6).fill(0.5)); all.length"
    assert value_of(script(fill, memory_mib=512)) == 40
    assert script(fill, memory_mib=128)["status"] == "out_of_memory"


def test_any_declaration_can_replace_any_other(node):
    forms = ["let x = {}", "const x = {}", "var x = {}", "class x {{ static n = {} }}"]
    forms += ["const x = {}", "function x() {{}}; x.n = {}", "const x = {}", "let x = {}"]
    node.ok("function read() { return x.n ?? x }")
    for number, form in enumerate(forms):
        node.ok(form.format(number))
        assert value_of(node.run("read()")) == number


def test_a_failed_cell_keeps_what_it_had_done(node):
    node.ok("const old = 1")
    assert node.run("let fresh = 2; const old = missing")["variables"] == "kept"
    assert value_of(node.run("[old, fresh]")) == [1, 2]


@pytest.mark.parametrize(
    "code",
    [
        "while (true) count++",
        "while (true) console.log(count++)",
        "while (true) { count++; await null }",
        "count++; await new Promise(() => {})",
        f"await {SLEEP}; while (true) try {{ count++ }} finally {{}}",
        "await new Promise(() => setTimeout(() => { while (true) count++ }))",
        f"async function poll() {{ while (++count) await {SLEEP} }}; await poll()",
        "while (++count) await require('fs/promises').stat('.')",
    ],
)
def test_a_time_out_stops_the_cell_and_keeps_state(node, code):
    node.ok("let count = 0")
    result = node.run(code, timeout_seconds=scaled(0.5))
    assert (result["status"], result["variables"]) == ("timeout", "kept")
    after = node.run(f"const was = count; await {SLEEP}; await {SLEEP}; console.log(count - was)")
    assert after["stdout"] == "0\n"
    assert value_of(node.run("count")) > 0


def test_an_error_in_a_leftover_timer_spares_later_cells(node):
    node.ok("let go; const timer = setInterval(() => { if (go) throw Error('late') }, 5)")
    result = node.ok(f"go = true; await {SLEEP}; clearInterval(timer)")
    assert "Error: late" in result["stderr"]


def test_an_interrupt_between_cells_does_no_harm(node):
    node.ok("let kept = 1; setTimeout(setTimeout, 1, () => process.kill(0, 'SIGINT'), 20)")
    time.sleep(scaled(0.3))
    assert value_of(node.run(f"await {SLEEP}; kept")) == 1


def test_a_runs_variables_hold_for_that_run_only(node):
    assert value_of(node.run("process.env.ONCE", env={"ONCE": "yes"})) == "yes"
    assert value_of(node.run("'ONCE' in process.env")) is False


def test_variables_are_listed_without_running_code(node):
    node.ok("""
        const rows = [1, 2]; let n = 1; function f() {}; class Point {}; point = new Point()
        const trap = new Proxy({}, { getPrototypeOf() { while (true); } })
    """)
    assert node.variables() == {
        "rows": ("Array", [2]),
        "n": ("number", None),
        "f": ("function", None),
        "Point": ("function", None),
        "point": ("Point", None),
        "trap": ("Proxy", None),
    }


def test_typescript(run):
    code = """
        import { type Stats, existsSync } from "node:fs";
        interface Shape { area(): number }
        enum Color { Red, Green = 5 }
        class Square implements Shape {
            constructor(private readonly side: number) {}
            area(): number { return this.side ** 2 }
        }
        const first = <T,>(items: T[]): T => items[0];
        [first([new Square(3)]).area(), Color.Green, Color[0], existsSync(".")] as const
    """
    assert value_of(run(code, language="typescript")) == [9, 5, "Red", True]


@pytest.mark.parametrize(
    ("code", "name"),
    [
        ("(null as any).x", "TypeError"),
        ("let x: = 1", "SyntaxError"),
        ("namespace N { export const x = 1 }", "SyntaxError"),
    ],
)
def test_a_typescript_error_has_its_own_line(script, code, name):
    error = script(f"type A = {{\n  a: 1\n}}\n{code}", language="typescript")["error"]
    assert (error["name"], error["line"]) == (name, 4)


def test_typescript_and_javascript_share_a_context(node):
    node.ok("const base = 40")
    node.ok("import { sep } from 'path'; const sum: number = base + 2", language="typescript")
    assert value_of(node.run("[sum, sep]")) == [42, "/"]


@pytest.fixture
def cache_without_typescript(built_template):
    """Hard links to the built template, inside its cache so that they are on its file system."""
    with tempfile.TemporaryDirectory(dir=CACHE_DIR) as folder:
        Path(folder).chmod(0o755)
        shutil.copytree(
            CACHE_DIR / "templates",
            Path(folder, "templates"),
            symlinks=True,
            ignore=lambda parent, _: ["node"] if Path(parent, "venv").exists() else [".lock"],
            copy_function=os.link,
        )
        yield folder


def test_typescript_is_added_once_npm_works(cache_without_typescript, tmp_path):
    npm = tmp_path / "npm"
    npm.write_text('#!/bin/sh\necho tried >> "$0.log"; echo no network; exit 1\n')
    npm.chmod(0o755)
    broken = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    with closing(Cli({"cache_dir": cache_without_typescript})) as cli:

        def run(language, env=None):
            flags = ["--language", language, "--json"]
            return json.loads(cli.invoke("run", "-", *flags, stdin="1 + 1", env=env).stdout)

        assert [run(language, broken)["value"] for language in ("python", "javascript")] == [2, 2]
        assert "fumehood template build" in run("typescript", broken)["error"]["message"]
        assert (tmp_path / "npm.log").read_text() == "tried\n"

        failed = cli.invoke("template", "build", env=broken)
        assert (failed.returncode, "no network" in failed.stderr) == (0, True)
        assert cli.invoke("template", "build", "--locked", env=broken).returncode == 2
        assert cli.invoke("template", "build").returncode == 0
        assert run("typescript")["value"] == 2
