import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { test } from "node:test";

import { ApprovalDeniedError, ConflictError, NotFoundError } from "fumehood";
import type { Approval } from "fumehood";

import { all, client, until } from "./support.js";

test("a session keeps variables and inputs, until its block ends", async () => {
  const fumehood = client({ conversation: "c" });
  let id;
  {
    const files = [{ name: "a.txt", data: "40" }];
    await using session = await fumehood.session({ files, labels: { myTeam: "a_b" } });
    id = session.id;
    await session.attach([{ name: "b.txt", data: "2" }]);
    await session.run("x = int(open('a.txt').read())");
    const result = await session.run("x + int(open('b.txt').read())", { inputFiles: ["b.txt"] });

    assert.deepEqual([result.value, result.variables, result.sessionId], [42, "kept", id]);
    assert.deepEqual(
      (await session.variables()).map(({ name }) => name),
      ["x"],
    );
    const [found] = await all(fumehood.sessions.list({ labels: { myTeam: "a_b" } }));
    assert.deepEqual([found?.id, found?.labels, found?.conversation], [id, { myTeam: "a_b" }, "c"]);
  }
  await assert.rejects(fumehood.sessions.get(id), NotFoundError);
});

test("a session is paused, extended, reset and closed twice", async () => {
  await using session = await client().session({ lifetimeSeconds: 600 });
  const { expiresAt } = session;
  const { id: context } = await session.createContext("bash");

  await session.pause();
  assert.equal(session.state, "paused");
  await assert.rejects(session.run("1"), ConflictError);
  await session.resume();
  await session.extend(6000);
  assert.ok(session.expiresAt > expiresAt);
  await session.run("X=1", { context });
  await session.reset();
  assert.equal((await session.run('echo "[$X]"', { context })).stdout, "[]\n");
  await session.close();
});

test("commands run to their end, take input, and are killed by an abort", async () => {
  await using session = await client().session({ profile: "agent" });

  const failed = await session.command("echo $myName; exit 3", { env: { myName: "ada" } });
  assert.deepEqual([failed.ok, failed.exitCode, failed.stdout], [false, 3, "ada\n"]);
  assert.equal((await session.command(["echo", "$HOME; ls"])).stdout, "$HOME; ls\n");

  const cat = await session.start("cat", { stdin: true });
  await cat.write("typed", { close: true });
  assert.deepEqual(await all(cat.output()), [{ type: "stdout", text: "typed" }]);

  const terminal = await session.start("read; stty size; exec sleep 25", {
    pty: { rows: 5, columns: 20 },
  });
  await terminal.resize(7, 33);
  await terminal.write("\n");
  for await (const { text } of terminal.output()) if (text.includes("7 33")) break;
  await terminal.signal();
  assert.equal((await terminal.wait()).exitCode, 143);

  const controller = new AbortController();
  const aborted = assert.rejects(session.command("sleep 24", { signal: controller.signal }), {
    name: "AbortError",
  });
  const sleeper = await until(async () =>
    (await session.processes()).find(({ command }) => command === "sleep 24"),
  );
  controller.abort();
  await aborted;
  assert.equal((await sleeper.wait()).exitCode, 137);
});

test("workspace files are written, listed, moved, read and deleted", async () => {
  await using session = await client().session({ profile: "agent" });
  const { workspace } = session;
  const odd = "a b/100% & é?.txt";

  assert.equal((await workspace.write(odd, "héllo")).sizeBytes, 6);
  await workspace.upload("package.json");
  await workspace.mkdir("kept");
  await workspace.move(odd, "kept/x.txt");
  await workspace.download("package.json", "copies/package.json");

  assert.deepEqual(
    (await workspace.list("kept")).map(({ kind }) => kind),
    ["file"],
  );
  assert.equal(await workspace.file("kept/x.txt").text(), "héllo");
  assert.deepEqual(
    await readFile("copies/package.json"),
    Buffer.from(await workspace.read("package.json")),
  );
  await workspace.delete("kept");
  await assert.rejects(workspace.stat("kept/x.txt"), NotFoundError);
});

test("packages are installed on approval, by a call or by a command", async () => {
  const asked: Approval[] = [];
  const onApproval = (approval: Approval) => asked.push(approval) > 2;
  await using session = await client({ onApproval }).session({ profile: "installing" });
  const wanted = { pip: ["tiny"], reason: "a test" };

  await assert.rejects(session.install(wanted), ApprovalDeniedError);
  assert.equal((await session.command("pip install tiny")).ok, false);
  const installed = await session.install(wanted);

  assert.deepEqual(
    asked.map(({ subject }) => subject.kind),
    ["install", "install", "install"],
  );
  assert.deepEqual(
    installed.map(({ name, version }) => [name, version]),
    [["tiny", "1.0"]],
  );
  assert.deepEqual(await session.packages(), installed);
  assert.equal(
    (await session.command("python -c 'import tiny; print(tiny.ANSWER)'")).stdout,
    "42\n",
  );
});
