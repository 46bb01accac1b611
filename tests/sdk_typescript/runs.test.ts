import assert from "node:assert/strict";
import { getEventListeners } from "node:events";
import { mkdtemp, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";

import { CodeRefusedError, HeldForReviewError, NotFoundError, RunFailedError } from "fumehood";

import { all, client, stdoutOf } from "./support.js";

const SLEEP = "import time\nprint('asleep', flush=True)\ntime.sleep(25)";

test("a result is in camel case, and the code's own keys are left alone", async () => {
  const code =
    "import os\nprint('hi')\n{'best_region': os.environ['myName'], 'a': [{'b_c': None}]}";
  const result = await client().run(code, { env: { myName: "EMEA" }, memoryMib: 256 });

  assert.deepEqual(result.value, { best_region: "EMEA", a: [{ b_c: null }] });
  assert.deepEqual([result.ok, result.stdout, result.exitCode], [true, "hi\n", 0]);
  assert.equal(result.limits.memoryMib, 256);
  assert.equal(result.throwForStatus(), result);
});

test("code that fails gives a result, and throws only on request", async () => {
  const result = await client().run("class CodeRefused(Exception): pass\nraise CodeRefused('no')");

  assert.deepEqual([result.ok, result.status, result.error?.line], [false, "error", 2]);
  assert.throws(() => result.throwForStatus(), {
    constructor: RunFailedError,
    result,
    message: /CodeRefused: no/,
  });
});

test("large integers are exact, and all else stays as it is", async () => {
  const { value } = await client().run(
    "[2**53 - 1, 2**53 + 1, -2**70, 1e22, 0.1234567890123456, str(2**70)]",
  );

  const exact = [2 ** 53 - 1, 2n ** 53n + 1n, -(2n ** 70n)];
  assert.deepEqual(value, [...exact, 1e22, 0.1234567890123456, "1180591620717411303424"]);
});

test("inputs are paths, Files, bytes, text and stored files", async () => {
  const fumehood = client({ conversation: "c" });
  const path = join(await mkdtemp("inputs-"), '销售 "Q3".txt');
  await writeFile(path, "path");
  await fumehood.files.upload(new Blob(["by name"]), { name: "named.txt" });
  const files = [
    path,
    new File(["file"], "b.txt"),
    { name: "c.txt", data: Buffer.from("[bytes]").subarray(1, 6) },
    { name: "d.txt", data: "text" },
    await fumehood.files.upload({ name: "e.txt", data: new Blob(["stored"]) }),
  ];

  const code = "import glob\nsorted({open(path).read() for path in glob.glob('input/*')})";
  const result = await fumehood.run(code, { files, inputFiles: ["named.txt"] });

  assert.deepEqual(result.value, ["by name", "bytes", "file", "path", "stored", "text"]);
  assert.equal(result.inputs[0]?.name, '销售 "Q3".txt');
});

test("inputs that cannot be used say why", async () => {
  const fumehood = client();

  await assert.rejects(fumehood.run("1", { files: ["absent.csv"] }), { code: "ENOENT" });
  await assert.rejects(fumehood.run("1", { files: ["."] }), /not a regular file/);
  await assert.rejects(fumehood.run("1", { files: "a.csv" as never }), /must be arrays/);
  await assert.rejects(fumehood.files.upload(new Uint8Array(1)), /need a name/);
  await assert.rejects(
    fumehood.files.upload({ name: "a.json", data: {} as never }),
    /must be a string/,
  );
  await assert.rejects(fumehood.files.delete(".."), /not an id/);
  assert.deepEqual(await all(fumehood.runs.list()), []);
});

test("artifacts download themselves, unless they are held", async () => {
  const fumehood = client();
  const code = `mkdir output/a; echo '{"n": 9007199254740993}' > output/a/n.json; echo '<script>' > output/x.html`;
  const result = await fumehood.run(code, { language: "bash" });
  const [artifact, text] = [result.artifact("a/n.json"), '{"n": 9007199254740993}\n'];
  const folder = await mkdtemp("saved-");

  assert.deepEqual(await artifact.json(), { n: 9007199254740993n });
  assert.equal(await new Response(await artifact.stream()).text(), text);
  assert.equal(await (await fetch((await artifact.link()).url)).text(), text);
  assert.deepEqual(await result.save(folder), [join(folder, "a/n.json")]);
  assert.equal(await readFile(join(folder, "a/n.json"), "utf8"), text);
  assert.equal(
    (await fumehood.run("len(open('n.json').read())", { files: [artifact] })).value,
    text.length,
  );
  await assert.rejects(result.artifact("x.html").bytes(), HeldForReviewError);
  assert.throws(() => result.artifact("b.json"), /a\/n\.json/);
});

test("files are listed through every page, and only for their user", async () => {
  const fumehood = client();
  const upload = (_: unknown, n: number) =>
    fumehood.files.upload({ name: `${String(n)}.txt`, data: "x" });
  const [first] = await Promise.all(Array.from({ length: 53 }, upload));
  assert.ok(first);

  assert.equal(new Set((await all(fumehood.files.list())).map(({ name }) => name)).size, 53);
  assert.deepEqual(await fumehood.files.download(first.id), new Uint8Array([120]));
  await assert.rejects(fumehood.scoped({ user: "a&b=c" }).files.get(first.id), NotFoundError);
  await first.accept();
  assert.equal((await fumehood.files.get(first.id)).expiresAt, null);
  await first.delete();
  await assert.rejects(first.text(), NotFoundError);
});

test("a stream gives the status, the output and then the result", async () => {
  const events = await all(
    client().stream("import sys\nprint('é\\n\\ndata: 销' * 9000)\nsys.stderr.write('e')"),
  );

  assert.deepEqual([events[0]?.type, events.at(-1)?.type], ["status", "result"]);
  assert.equal(stdoutOf(events), `${"é\n\ndata: 销".repeat(9000)}\n`);
  assert.ok(events.some((event) => event.type === "stderr" && event.text === "e"));
});

test("an abort cancels the run, whenever it comes", async () => {
  for (const moment of ["while it is sent", "while it runs"]) {
    const [controller, reason] = [new AbortController(), new Error("enough")];
    const fumehood = client({
      fetch(...request) {
        if (moment === "while it is sent") controller.abort(reason);
        return fetch(...request);
      },
    });

    await assert.rejects(async () => {
      for await (const event of fumehood.stream(SLEEP, { signal: controller.signal })) {
        if (event.type === "stdout")
          setTimeout(() => {
            controller.abort(reason);
          });
      }
    }, reason);

    const [run] = await all(fumehood.runs.list());
    assert.equal((await fumehood.runs.wait(run?.id ?? "")).status, "cancelled", moment);
    assert.deepEqual(getEventListeners(controller.signal, "abort"), []);
  }
});

test("a signal that has aborted starts nothing", async () => {
  const fumehood = client();

  await assert.rejects(fumehood.run("1", { signal: AbortSignal.abort() }), { name: "AbortError" });
  assert.deepEqual(await all(fumehood.runs.list()), []);
});

test("leaving a stream cancels its run, and leaving another's events does not", async () => {
  const fumehood = client();
  for await (const event of fumehood.stream(SLEEP)) if (event.type === "stdout") break;
  const { id, finished } = await fumehood.submit(SLEEP);
  for await (const event of fumehood.runs.events(id)) if (event.type === "stdout") break;

  assert.equal(finished, false);
  assert.deepEqual(
    (await all(fumehood.runs.list())).map(({ status }) => status),
    ["running", "cancelled"],
  );
  assert.equal((await fumehood.runs.cancel(id)).status, "cancelled");
  assert.equal((await fumehood.runs.get(id)).stdout, "asleep\n");
});

test("a check gives findings, and a run is refused with the same", async () => {
  const [fumehood, code] = [client(), "x = 1\neval('x')"];

  const checked = await fumehood.check(code, { profile: "strict" });
  const refused = await fumehood.run(code, { profile: "strict" });

  assert.deepEqual([checked.ok, checked.findings[0]?.line], [false, 2]);
  assert.deepEqual(refused.findings, checked.findings);
  assert.throws(() => refused.throwForStatus(), CodeRefusedError);
  assert.deepEqual(await fumehood.check(code), { ok: true, findings: [] });
});

test("an export is read as its download, or as it was written", async () => {
  const file = (await client().run("open('a.csv', 'w').write('=1')")).artifact("a.csv");

  assert.deepEqual([await file.text(), file.sizeBytes], ["'=1", 3]);
  assert.deepEqual([await file.originalContent().text(), file.original?.sizeBytes], ["=1", 2]);
});
