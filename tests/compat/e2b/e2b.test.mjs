// E2B's JavaScript clients. The Python test that starts this points them at its server.
import assert from "node:assert/strict";
import { after, test } from "node:test";

import { Sandbox } from "@e2b/code-interpreter";
import { CommandExitError, Sandbox as PlainSandbox, TimeoutError } from "e2b";

for (const name of ["E2B_API_URL", "E2B_SANDBOX_URL"]) {
  assert.match(process.env[name] ?? "", /^http:\/\/127\.0\.0\.1:/);
}
const metadata = { "from js": "销售&=%41" };
const sandbox = await Sandbox.create({ metadata });
after(() => sandbox.kill());

test("cells give output, results and errors", async () => {
  const text = "销售😀".repeat(20_000);
  const python = await sandbox.runCode("print('销售😀' * 20_000); [1, 2]");
  assert.equal(python.logs.stdout.join(""), `${text}\n`);
  assert.deepEqual([python.text, python.results[0].json], ["[1, 2]", [1, 2]]);
  assert.deepEqual(python.results[0].extra, {});
  const context = await sandbox.createCodeContext({ language: "typescript" });
  const typed = await sandbox.runCode("const a: number = 1; ({ a })", { context });
  assert.deepEqual([typed.text, typed.results[0].json], ["{ a: 1 }", { a: 1 }]);
  assert.equal((await sandbox.runCode("b", { context })).error?.name, "ReferenceError");
  await sandbox.removeCodeContext(context);
});

test("a chart is an image and data", async () => {
  const code = "import matplotlib.pyplot as plt; plt.bar(['a'], [2], label='g'); plt.show()";
  const [{ png, chart }] = (await sandbox.runCode(code)).results;
  assert.match(png, /^iVBOR/);
  assert.deepEqual(chart.elements, [{ label: "a", group: "g", value: 2 }]);
});

test("a time-out interrupts the cell", async () => {
  const slow = sandbox.runCode("import time; time.sleep(500)", { timeoutMs: 300 });
  await assert.rejects(slow, { name: TimeoutError.name });
  assert.equal((await sandbox.runCode("1")).text, "1");
});

test("files are written, watched, listed and linked", async () => {
  await sandbox.files.makeDir("in");
  let report;
  const change = new Promise((resolve) => (report = resolve));
  const watch = await sandbox.files.watchDir("in", report);
  await sandbox.files.write([
    { path: "in/a.txt", data: "one" },
    { path: "in/销售.txt", data: "" },
  ]);
  assert.equal((await change).name, "a.txt");
  await watch.stop();
  await sandbox.files.write("in/packed", "two", { gzip: true });
  const sizes = (await sandbox.files.list("in")).map(({ name, size }) => `${name} ${size}`);
  assert.deepEqual(sizes, ["a.txt 3", "packed 3", "销售.txt 0"]);
  assert.equal(await sandbox.files.exists("none"), false);
  assert.equal(await (await fetch(await sandbox.downloadUrl("in/packed"))).text(), "two");
});

test("commands and terminals", async () => {
  const plain = await PlainSandbox.connect(sandbox.sandboxId);
  await assert.rejects(plain.commands.run("exit 4"), CommandExitError);
  const cat = await plain.commands.run("cat", { background: true, stdin: true });
  await plain.commands.sendStdin(cat.pid, "fed");
  await plain.commands.closeStdin(cat.pid);
  assert.equal((await cat.wait()).stdout, "fed");
  const shown = [];
  const terminal = await plain.pty.create({ cols: 90, rows: 20, onData: (data) => shown.push(data) });
  await plain.pty.sendInput(terminal.pid, Buffer.from("stty size; exit\n"));
  await terminal.wait();
  assert.match(Buffer.concat(shown).toString(), /20 90/);
});

test("the lifecycle", async () => {
  await sandbox.setTimeout(100_000);
  assert.equal((await sandbox.getMetrics()).at(-1).memTotal, 2 ** 30);
  await sandbox.pause();
  const [listed] = await Sandbox.list({ query: { metadata, state: ["paused"] } }).nextItems();
  assert.equal(listed.sandboxId, sandbox.sandboxId);
  assert.equal(await (await sandbox.connect()).isRunning(), true);
  await assert.rejects(sandbox.createSnapshot(), /Fumehood does not support/);
  await sandbox.kill();
  await assert.rejects(sandbox.commands.run("true"), { name: "SandboxNotFoundError" });
});
