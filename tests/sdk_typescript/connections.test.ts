import assert from "node:assert/strict";
import { test } from "node:test";

import { ConnectionFailedError } from "fumehood";
import type { RunEvent } from "fumehood";

import { all, client, relay, restartServer, spy, stdoutOf, until } from "./support.js";

test("output comes once, and each call runs once, however often the connection is cut", async () => {
  using way = await relay();
  let connections = 0;
  let announced: () => void;
  const fumehood = client({
    url: way.url,
    async fetch(address, init) {
      const response = await fetch(address, init);
      if ((address as string).includes("/events") && ++connections) setTimeout(announced, 20);
      return response;
    },
  });
  // Each call is still under way when the next connection announces it again.
  const execute = () =>
    new Promise<void>((resolve) => {
      announced = resolve;
      way.cut();
    });
  const tools = [spy("step", { execute })];

  const events = await all(
    fumehood.stream("for n in range(4):\n    print(n)\n    call_tool('step', n=n)", { tools }),
  );

  assert.equal(stdoutOf(events), "0\n1\n2\n3\n");
  assert.deepEqual(tools[0]?.calls, [{ n: 0 }, { n: 1 }, { n: 2 }, { n: 3 }]);
  assert.equal(events.filter(({ type }) => type === "tool_call").length, 4);
  assert.ok(connections >= 4);
});

test("output that was written during an outage still comes", async () => {
  using way = await relay();
  const [direct, tools] = [client({ user: "outage" }), [spy("go")]];
  const { id } = await direct.submit(
    "print('before', flush=True)\ncall_tool('go')\nprint('after')",
    { tools },
  );
  const events: RunEvent[] = [];

  for await (const event of client({ user: "outage", url: way.url }).runs.events(id)) {
    events.push(event);
    if (event.type !== "tool_call") continue;
    way.isShut = true;
    way.cut();
    await direct.runs.wait(id, { tools });
    way.isShut = false;
  }

  assert.equal(stdoutOf(events), "before\nafter\n");
});

test("a lost reply starts no second run, and repeats no call", async () => {
  const lost = new Set<string>();
  const fumehood = client({
    async fetch(address, init) {
      if (init?.method !== "POST" || lost.has(address as string)) return fetch(address, init);
      lost.add(address as string);
      await (await fetch(address, init)).body?.cancel();
      throw new TypeError("fetch failed");
    },
  });
  const tools = [spy("send", { risk: "side_effect" })];

  const result = await fumehood.run("call_tool('send', n=1)", { tools, onApproval: () => true });

  assert.deepEqual([result.value, tools[0]?.calls.length, lost.size], [{ n: 1 }, 1, 3]);
  assert.equal((await all(fumehood.runs.list())).length, 1);
});

test("following gives up when the server stays away", async () => {
  using way = await relay();
  const fumehood = client({ url: way.url, reconnectSeconds: 0.1, maxRetries: 0 });

  await assert.rejects(async () => {
    for await (const event of fumehood.stream("import time\ntime.sleep(1)")) {
      way.isShut = event.type === "status";
      way.cut();
    }
  }, ConnectionFailedError);
});

test("a run that awaits approval outlasts a restart, and its function runs once", async () => {
  using way = await relay();
  for (const how of ["stop", "kill"] as const) {
    let asked = 0;
    const onApproval = () => (asked++, restartServer(how).then(() => true));
    const tools = [spy("echo")];

    const result = await client({ url: way.url }).run("call_tool('echo', n=1)", {
      profile: "asking",
      tools,
      onApproval,
    });

    assert.deepEqual([result.value, tools[0]?.calls.length, asked], [{ n: 1 }, 1, 1], how);
  }
});

test("a function that was under way when the server died is not run again", async () => {
  using way = await relay();
  let isBack = false;
  const tools = [spy("pay", { execute: () => restartServer("kill").then(() => (isBack = true)) })];

  const result = await client({ url: way.url }).run("call_tool('pay')", { tools });

  await until(() => Promise.resolve(isBack));
  assert.deepEqual([result.status, tools[0]?.calls.length], ["interrupted", 1]);
});
