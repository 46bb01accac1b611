import assert from "node:assert/strict";
import { test } from "node:test";
import { inspect } from "node:util";

import {
  APIError,
  AuthenticationError,
  BusyError,
  ConnectionFailedError,
  Fumehood,
  InvalidRequestError,
  ServerError,
  TooLargeError,
} from "fumehood";

import { all, client, httpServer, seeded, stdoutOf } from "./support.js";

test("a problem document becomes an error of its kind", async () => {
  await assert.rejects(client({ apiKey: "wrong" }).run("1"), {
    constructor: AuthenticationError,
    status: 401,
    code: "unauthorized",
  });
  await assert.rejects(client().run("1", { memoryMb: 1 } as never), {
    constructor: InvalidRequestError,
    message: /memory_mb/,
  });
  await assert.rejects(client({ user: "" }).run("1"), InvalidRequestError);
  await assert.rejects(client().run("#".repeat(6 << 20)), TooLargeError);
});

test("bad settings say what to fix, and the key is never shown", () => {
  assert.throws(() => new Fumehood({ apiKey: "" }), /FUMEHOOD_API_KEY/);
  assert.throws(() => new Fumehood({ apiKey: "se\ncret" }), {
    message: "the key must be one line of ASCII",
  });
  assert.throws(() => new Fumehood({ url: "localhost:7878" }), /FUMEHOOD_URL/);
  assert.doesNotMatch(
    inspect(new Fumehood({ apiKey: "secret" }), { depth: 9, showHidden: true }),
    /secret/,
  );
});

test("a request is repeated only where that is safe", async () => {
  const seen: string[] = [];
  using server = await httpServer((request, response) => {
    const reply = request.url?.split("/")[1] ?? "";
    seen.push(reply);
    if (reply === "cut") return void request.socket.destroy();
    if (reply === "gateway") return void response.writeHead(502).end("<html>Bad gateway</html>");
    response
      .writeHead({ busy: 429, unavailable: 503 }[reply] ?? 418)
      .end(JSON.stringify({ code: reply, detail: "why" }));
  });
  const at = (prefix: string) => client({ url: `${server.url}/${prefix}/`, maxRetries: 1 });

  await assert.rejects(at("busy").session(), BusyError);
  await assert.rejects(at("cut").session(), ConnectionFailedError);
  await assert.rejects(at("gateway").runs.get("x"), {
    constructor: ServerError,
    message: /Bad gateway/,
  });
  await assert.rejects(at("novel").runs.get("x"), {
    constructor: APIError,
    code: "novel",
    message: "why",
  });

  assert.deepEqual(seen, ["busy", "busy", "cut", "gateway", "gateway", "novel"]);

  await assert.rejects(at("unavailable").session(), ServerError);
  assert.equal(seen.length, 7);
  await assert.rejects(at("unavailable").runs.get("x"), ServerError);
  assert.equal(seen.length, 9);
});

test("a later server's fields and events do no harm, however the bytes are split", async () => {
  const real = await fetch(`${process.env.FUMEHOOD_URL ?? ""}/v1/runs`, {
    method: "POST",
    headers: { authorization: `Bearer ${process.env.FUMEHOOD_API_KEY ?? ""}` },
    body: JSON.stringify({ code: "print('销 😀')\nopen('a.txt', 'w').write('a')", stream: true }),
  });
  const later = (await real.text())
    .replaceAll('{"id":', '{"ok":0,"text":0,"save":0,"new_field":1,"id":')
    .replaceAll("\n\n", "\n\n: a comment\n\nevent: novel\ndata: not\ndata: JSON\n\n");
  const below = seeded(11);

  for (let round = 0; round < 30; round++) {
    let bytes = Buffer.from(round % 2 ? later : later.replaceAll("\n", "\r\n"));
    const body = new ReadableStream({
      pull(controller) {
        const size = 1 + below(40);
        if (bytes.length) controller.enqueue(bytes.subarray(0, size));
        else controller.close();
        bytes = bytes.subarray(size);
      },
    });
    const events = await all(
      client({ fetch: () => Promise.resolve(new Response(body)) }).stream(""),
    );

    const last = events.at(-1);
    assert.ok(last?.type === "result" && last.result.ok);
    assert.equal(stdoutOf(events), "销 😀\n");
    assert.equal(Reflect.get(last.result, "newField"), 1);
    assert.equal(typeof last.result.artifact("a.txt").text, "function");
  }
});
