import assert from "node:assert/strict";
import { once } from "node:events";
import { json } from "node:stream/consumers";
import { test } from "node:test";

import { NotFoundError, tool, ToolError } from "fumehood";
import type { Caller, Json } from "fumehood";
import { z } from "zod";
import * as zodMini from "zod/mini";

import { client, httpServer, seeded, spy } from "./support.js";

const attempt = (call: string) =>
  `try:\n    x = ${call}\nexcept Exception as error:\n    x = str(error)\nx`;

test("code calls a function a hundred times, and the function is told who calls", async () => {
  const callers: Caller[] = [];
  const square = spy("square", {
    execute: ({ n }, caller) => (callers.push(caller), Number(n) ** 2),
  });
  const warnings: Error[] = [];
  process.on("warning", (warning) => warnings.push(warning));
  await using session = await client({ user: "ada", conversation: "c" }).session();

  const result = await session.run("sum(call_tool('square', n=n) for n in range(100))", {
    tools: [square],
  });

  assert.deepEqual([result.value, square.calls.length, warnings], [328350, 100, []]);
  const { user, conversation, runId, sessionId, signal } = callers[0] ?? assert.fail();
  assert.deepEqual([user, conversation, runId, sessionId], ["ada", "c", result.id, session.id]);
  assert.ok(signal.aborted);
});

test("a Zod schema types the arguments, and its defaults and refinements apply", async () => {
  const parameters = z.object({
    firstName: z.string().refine((name) => name !== "x", "too odd"),
    times: z.int().default(2),
  });
  const tools = [
    tool({
      name: "greet",
      description: "Greets",
      risk: "read_only",
      parameters,
      execute: ({ firstName, times }) => firstName.repeat(times),
    }),
  ];
  const call = async (args: string) =>
    (await client().run<string>(attempt(`call_tool('greet', ${args})`), { tools })).value;

  assert.equal(await call("firstName='ab'"), "abab");
  assert.match(await call("firstName='x'"), /firstName: too odd/);
  assert.match(await call("firstName=1"), /string/);
  const mini = {
    name: "m",
    description: "",
    parameters: zodMini.object({}) as never,
    execute: () => 1,
  };
  assert.throws(() => tool(mini), /cannot give a JSON Schema/);
});

test("any JSON goes to the code and back unchanged", async () => {
  const below = seeded(7);
  const pieces = [
    '"',
    "\\",
    "\n",
    "销",
    "😀",
    "9007199254740993",
    "a_b",
    "cD",
    "__proto__",
    "\u2028",
    "-",
  ];
  const text = () => Array.from({ length: below(4) }, () => pieces[below(pieces.length)]).join("");
  const some = (depth: number) => Array.from({ length: below(4) }, () => any(depth - 1));
  const any = (depth: number): Json => {
    const kinds = [
      text,
      () => null,
      () => below(1e9) / 7 + 0.01,
      () => BigInt(below(2) ? 1 : -1) * (2n ** BigInt(53 + below(10)) + BigInt(below(9))),
      () => some(depth),
      () => Object.fromEntries(some(depth).map((value) => [text(), value])),
    ];
    return kinds[below(depth ? 6 : 4)]?.() ?? null;
  };
  const samples = Array.from({ length: 300 }, () => any(3));
  const tools = [spy("give", { execute: () => samples }), spy("echo")];

  const result = await client().run("call_tool('echo', my_data=call_tool('give'))", { tools });

  assert.deepEqual(result.error, null);
  assert.deepEqual(tools[1]?.calls, [{ my_data: samples }]);
  assert.deepEqual(result.value, { my_data: samples });
});

test("only a ToolError's message reaches the code", async (t) => {
  const logged = t.mock.method(console, "error", () => undefined);
  const circle: unknown[] = [];
  circle.push(circle);
  const outcome = async (execute: () => unknown) =>
    (await client().run<string>(attempt("call_tool('f')"), { tools: [spy("f", { execute })] }))
      .value;

  assert.match(
    await outcome(() => Promise.reject(new ToolError("no such order \ud83d"))),
    /no such order/,
  );
  const hidden = await outcome(() => Promise.reject(new RangeError("postgres://me:secret@db")));
  assert.match(hidden, /RangeError/);
  assert.doesNotMatch(hidden, /secret/);
  assert.match(String(logged.mock.calls[0]?.arguments[1]), /secret/);
  assert.match(await outcome(() => circle), /not JSON/);
  assert.match(await outcome(() => "x".repeat(9 << 20)), /large|limit|at most/);
  assert.equal(await outcome(() => undefined), null);
});

test("a function that outlasts its time does not hold up the run", async () => {
  const slow = spy("slow", {
    timeoutSeconds: 0.2,
    execute: (_, { signal }) => once(signal, "abort"),
  });

  const result = await client().run<string>(attempt("call_tool('slow')"), { tools: [slow] });

  assert.match(result.value, /0\.2/);
});

test("two followers of one run execute each call once", async () => {
  const [fumehood, tools] = [client(), [spy("echo")]];
  const { id } = await fumehood.submit("[call_tool('echo', n=n)['n'] for n in range(20)]", {
    tools,
  });

  const results = await Promise.all(
    [fumehood, fumehood.scoped({})].map(({ runs }) => runs.wait<number[]>(id, { tools })),
  );

  assert.deepEqual(
    results.map(({ value }) => value.length),
    [20, 20],
  );
  assert.equal(tools[0]?.calls.length, 20);
});

test("a registered tool is called from code and directly, and keeps its credentials", async () => {
  const received: unknown[] = [];
  using endpoint = await httpServer((request, response) => {
    void json(request).then(() => {
      received.push(request.headers["x-mykey"]);
      response.setHeader("content-type", "application/json").end('{"in_stock": 3}');
    });
  });
  const fumehood = client();
  const parameters = {
    type: "object",
    properties: { item_id: { type: "string" } },
    additionalProperties: false,
  };
  const http = { url: endpoint.url, headers: { "X-myKey": "secret" } };

  await fumehood.hostTools.register("stock", {
    description: "Stock",
    parameters,
    risk: "read_only",
    http,
  });
  const fromCode = await fumehood.run("call_tool('stock', item_id='a')", { tools: ["stock"] });
  const direct = await fumehood.callTool("stock", { item_id: "a" });
  const listed = await fumehood.hostTools.list();
  await fumehood.hostTools.delete("stock");

  assert.deepEqual(
    [fromCode.value, direct.value, direct.tool],
    [{ in_stock: 3 }, { in_stock: 3 }, "stock"],
  );
  assert.deepEqual(received, ["secret", "secret"]);
  assert.deepEqual(
    listed.map((each) => [each.name, each.parameters]),
    [["stock", parameters]],
  );
  assert.doesNotMatch(JSON.stringify(listed), /secret/);
  await assert.rejects(fumehood.hostTools.get("stock"), NotFoundError);
});
