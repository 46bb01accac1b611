import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import {
  ApprovalDeniedError,
  ConflictError,
  ForbiddenError,
  Fumehood,
  RunDeniedError,
} from "fumehood";
import type { Approval, Subject, Verdict } from "fumehood";

import { all, client, spy, until } from "./support.js";

/** Gives each verdict in turn, and records what it was asked. */
function scripted(...verdicts: Verdict[]) {
  const asked: Approval[] = [];
  return {
    asked,
    onApproval: (approval: Approval) =>
      verdicts[asked.push(approval) - 1] ?? assert.fail("asked too often"),
  };
}

const codeOf = (subject: Subject) => (subject.kind === "run" ? subject.code : undefined);

test("a call is denied once and approved once, and runs once", async () => {
  const remove = spy("remove", { risk: "side_effect" });
  const { asked, onApproval } = scripted({ decision: "deny", reason: "not that one" }, true);
  const code =
    "try:\n    call_tool('remove', order_id=1)\nexcept Exception as error:\n    print(error.reason)\ncall_tool('remove', order_id=2)";

  const result = await client().run(code, { tools: [remove], onApproval });

  assert.deepEqual([result.stdout, remove.calls], ["not that one\n", [{ order_id: 2 }]]);
  const shown = asked.map(({ subject }) => subject.kind === "tool_call" && subject.arguments);
  assert.deepEqual(shown, [{ order_id: 1 }, { order_id: 2 }]);
});

test("a denied run is rejected with the reason", async () => {
  const { asked, onApproval } = scripted({ decision: "deny", reason: "too early" });

  const result = await client({ onApproval }).run("print(1)", { profile: "asking" });

  assert.deepEqual(
    [result.status, asked.map(({ subject }) => codeOf(subject))],
    ["rejected", ["print(1)"]],
  );
  assert.throws(() => result.throwForStatus(), {
    constructor: RunDeniedError,
    message: /too early/,
  });
});

test("an irreversible call is asked about twice, and needs both answers", async () => {
  const wipe = spy("wipe", { risk: "irreversible" });
  const [wavering, sure] = [scripted(true, false), scripted(true, true)];

  const denied = await client(wavering).callTool(wipe, { n: 1 });
  const done = await client(sure).callTool(wipe, { n: 2 });

  assert.deepEqual([denied.status, done.value, wipe.calls], ["rejected", { n: 2 }, [{ n: 2 }]]);
  assert.deepEqual(
    sure.asked.map(({ needsConfirmation }) => needsConfirmation),
    [false, true],
  );
});

test("a decision is remembered, listed and revoked", async () => {
  const send = spy("send", { risk: undefined });
  const { asked, onApproval } = scripted("always", false);
  const fumehood = client({ conversation: "c", onApproval });

  await fumehood.run("call_tool('send', n=1), call_tool('send', n=2)", { tools: [send] });
  const [remembered] = await all(fumehood.approvals.remembered());
  assert.deepEqual(
    [remembered?.tool, remembered?.scope, remembered?.approvalId],
    ["send", "tool", asked[0]?.id],
  );
  await fumehood.approvals.revoke(remembered?.id ?? "");
  await fumehood.callTool(send, { n: 3 });

  assert.deepEqual([asked.length, send.calls], [2, [{ n: 1 }, { n: 2 }]]);
});

test("someone else decides, and the callback is told to stop asking", async () => {
  const fumehood = client();
  let asking: AbortSignal | undefined;
  const running = fumehood.run("6 * 7", {
    profile: "asking",
    onApproval: (_, { signal }) => once((asking = signal), "abort").then(() => false),
  });

  const pending = (await fumehood.approvals.next({ waitSeconds: 60 })) ?? assert.fail();
  await until(() => Promise.resolve(asking));
  await assert.rejects(fumehood.approvals.decide({ ...pending, digest: "0" }, true), ConflictError);
  await fumehood.approvals.decide(pending, "approve");

  assert.deepEqual([(await running).value, asking?.aborted], [42, true]);
  assert.equal(await fumehood.approvals.next(), undefined);
  assert.deepEqual(
    (await all(fumehood.approvals.list())).map(({ status }) => status),
    ["approved"],
  );
});

test("a question that one follower leaves open is put to the next", async () => {
  const [fumehood, controller] = [client(), new AbortController()];
  const { id } = await fumehood.submit("6 * 7", { profile: "asking" });
  const onApproval = () =>
    new Promise<never>(() => {
      controller.abort();
    });

  await assert.rejects(fumehood.runs.wait(id, { onApproval, signal: controller.signal }), {
    name: "AbortError",
  });

  assert.equal((await fumehood.runs.wait(id, scripted(true))).value, 42);
});

test("a key that cannot decide is refused, or passes the request to one that can", async () => {
  const approver = client({ user: "grace" });
  const fumehood = client({ user: "grace", conversation: "c", apiKey: process.env.RUN_ONLY_KEY });
  const passOn = (approval: Approval) =>
    approver.approvals.decide(approval, true).then(() => undefined);

  await assert.rejects(
    fumehood.run("1", { profile: "asking", onApproval: () => true }),
    ForbiddenError,
  );
  assert.equal((await fumehood.run("2", { profile: "asking", onApproval: passOn })).value, 2);
});

test("a callback that fails, or answers nonsense, cancels the run", async () => {
  const fumehood = client();
  const attempt = (onApproval: () => Promise<Verdict>) =>
    fumehood.run("1", { profile: "asking", onApproval });

  await assert.rejects(
    attempt(() => Promise.reject(new Error("no screen"))),
    /no screen/,
  );
  await assert.rejects(
    attempt(() => Promise.resolve("yes" as never)),
    /must be true, false or one of/,
  );

  assert.deepEqual(
    (await all(fumehood.runs.list())).map(({ status }) => status),
    ["cancelled", "cancelled"],
  );
  assert.equal(await fumehood.approvals.next(), undefined);
});

test("a conversation's requests are shown one at a time, in order", async () => {
  const fumehood = client({ conversation: "c" });
  const runs = [];
  for (const code of ["1", "2", "3"])
    runs.unshift(await fumehood.submit(code, { profile: "asking" }));
  const steps: unknown[] = [];
  async function onApproval({ subject }: Approval) {
    steps.push(codeOf(subject));
    await sleep(50);
    steps.push("decided");
    return true;
  }

  const results = await Promise.all(runs.map(({ id }) => fumehood.runs.wait(id, { onApproval })));

  assert.deepEqual(steps, ["1", "decided", "2", "decided", "3", "decided"]);
  assert.deepEqual(
    results.map(({ value }) => value),
    [3, 2, 1],
  );
});

test("start-up scripts and commands are asked about, and nobody else's are", async () => {
  const startup = { code: "touch started" };
  const other = client();
  const othersSession = assert.rejects(
    other.session({ profile: "asking", startup }),
    ApprovalDeniedError,
  );
  const others = (await other.approvals.next({ waitSeconds: 60 })) ?? assert.fail();
  const { asked, onApproval } = scripted(true, true, false);

  await using session = await new Fumehood({ onApproval }).session({ profile: "asking", startup });
  assert.equal(
    (await session.command(["ls", "started", "it's"], { cwd: "/workspace" })).stdout,
    "started\n",
  );
  await assert.rejects(session.start("rm started"), ApprovalDeniedError);

  assert.deepEqual(
    asked.map(({ user }) => user),
    [null, null, null],
  );
  await other.approvals.decide(others, false);
  await othersSession;
});

test("aborting a command that awaits approval withdraws the request", async () => {
  const [fumehood, controller] = [client(), new AbortController()];
  await using session = await fumehood.session({ profile: "asking" });
  const aborted = assert.rejects(session.command("true", { signal: controller.signal }), {
    name: "AbortError",
  });

  const { id } = (await fumehood.approvals.next({ waitSeconds: 60 })) ?? assert.fail();
  controller.abort();

  await aborted;
  await until(async () => (await fumehood.approvals.get(id)).status === "cancelled");
});

test("work and approvals may take longer than fetch waits for headers", async (t) => {
  // Node's own limit is 300 s. Its timers tick about twice a second.
  const keys = [1, 2].map((version) => Symbol.for(`undici.globalDispatcher.${String(version)}`));
  for (const key of keys.filter((each) => each in globalThis)) {
    const usual = Reflect.get(globalThis, key) as {
      dispatch(options: object, handler: unknown): boolean;
    };
    const dispatch = (options: object, handler: unknown) =>
      usual.dispatch({ headersTimeout: 1500, ...options }, handler);
    Reflect.set(globalThis, key, { dispatch });
    t.after(() => Reflect.set(globalThis, key, usual));
  }
  const impatient = fetch(
    `${process.env.FUMEHOOD_URL ?? ""}/v1/approvals/next?user=nobody&wait_seconds=60`,
    {
      headers: { authorization: `Bearer ${process.env.FUMEHOOD_API_KEY ?? ""}` },
    },
  );
  const timedOut = assert.rejects(
    impatient,
    ({ cause }: Error) => (cause as Error).name === "HeadersTimeoutError",
  );
  const fumehood = client({
    maxRetries: 0,
    onApproval: () => timedOut.then(() => sleep(700, true)),
  });

  const run = fumehood.run("6 * 7", { profile: "asking" });
  await using session = await fumehood.session({ profile: "asking", startup: { code: "true" } });

  assert.deepEqual([(await run).value, session.state], [42, "active"]);
});
