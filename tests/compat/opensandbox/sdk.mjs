// Drives the JavaScript SDK as FastGPT does. Its argument is the port of the test's site.

import assert from "node:assert/strict";

import { Sandbox, SandboxManager } from "@alibaba-group/opensandbox";

assert.match(process.env.OPEN_SANDBOX_DOMAIN, /^http:\/\/127\.0\.0\.1:/);

for (const useServerProxy of [true, false]) {
  const connectionConfig = { useServerProxy };
  const metadata = { sessionId: `chat 100% ${useServerProxy}` };
  const created = await Sandbox.create({
    connectionConfig,
    image: "fastgpt-agent-sandbox:latest",
    entrypoint: ["/home/sandbox/entrypoint.sh"],
    timeoutSeconds: null,
    resource: { cpu: "1", memory: "2048Mi", disk: "1Gi" },
    metadata,
    networkPolicy: {
      defaultAction: "allow",
      egress: ["localhost", "::1/128", "10.0.0.0/8", "*.local"].map((target) => ({ action: "deny", target })),
    },
    volumes: [{ name: "workspace", pvc: { claimName: "script" }, mountPath: "/workspace" }],
  });
  const manager = SandboxManager.create({ connectionConfig });
  const { items } = await manager.listSandboxInfos({ metadata, pageSize: 100 });
  assert.deepEqual(items.map(({ id, status }) => [id, status.state]), [[created.id, "Running"]]);

  await created.pause();
  const sandbox = await Sandbox.resume({ sandboxId: created.id, connectionConfig });
  const { commands, files } = sandbox;
  const printed = async (command, options) =>
    (await commands.run(command, options)).logs.stdout.map(({ text }) => text);

  const options = { workingDirectory: "/workspace", envs: { WORD: "hi" }, timeoutSeconds: 30 };
  assert.deepEqual(await printed("pwd; echo $WORD", options), ["/workspace", "hi"]);
  assert.equal((await commands.run("exit 3")).exitCode, 3);
  const { id } = await commands.run("sleep 300", { background: true });
  await commands.interrupt(id);
  assert.equal((await commands.getCommandStatus(id)).running, false);
  const shell = await commands.createSession({ workingDirectory: "/tmp" });
  await commands.runInSession(shell, "KEPT=yes");
  assert.equal((await commands.runInSession(shell, "echo $KEPT $PWD")).logs.stdout[0].text, "yes /tmp");

  const folder = "/workspace/user_files";
  const stream = async function* () {
    yield* ["one ", "two"].map((text) => new TextEncoder().encode(text));
  };
  await files.createDirectories([{ path: folder }]);
  await files.writeFiles([{ path: `${folder}/销售.txt`, data: stream(), mode: 600 }]);
  await files.writeFiles([{ path: `${folder}/b.bin`, data: Uint8Array.of(0, 255) }]);
  await files.replaceContents([{ path: `${folder}/销售.txt`, oldContent: "two", newContent: "2" }]);
  await files.moveFiles([{ src: `${folder}/销售.txt`, dest: `${folder}/a.txt` }]);
  assert.equal(await files.readFile(`${folder}/a.txt`), "one 2");
  assert.deepEqual([...(await files.readBytes(`${folder}/b.bin`))], [0, 255]);
  const [found] = await files.search({ path: folder, pattern: "*.txt" });
  assert.deepEqual([found.path, found.type, found.mode], [`${folder}/a.txt`, "file", 600]);
  assert.equal((await files.listDirectory({ path: folder })).length, 2);
  await files.deleteDirectories([folder]);
  await assert.rejects(files.readFile(`${folder}/a.txt`), { statusCode: 404 });

  const fetchSite = `curl -s http://one.test:${process.argv[2]}/`;
  assert.deepEqual(await printed(fetchSite), ["hello"]);
  await sandbox.patchEgressRules([{ action: "deny", target: "one.test" }]);
  assert.equal((await sandbox.getEgressPolicy()).egress[0].target, "one.test");
  assert.match((await printed(fetchSite))[0], /refused by session\.network_filter/);

  assert.equal((await sandbox.getMetrics()).memoryTotalMiB, 2048);
  assert.ok((await sandbox.renew(600)).expiresAt > new Date());
  await sandbox.kill();
  await assert.rejects(sandbox.getInfo(), { statusCode: 404 });
  await Promise.all([created, sandbox, manager].map((client) => client.close()));
}
console.log("done");
