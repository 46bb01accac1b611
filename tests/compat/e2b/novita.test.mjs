// Novita's JavaScript client. The Python test that starts this points it at its server.
import assert from "node:assert/strict";
import { test } from "node:test";

import { Sandbox as NovitaSandbox } from "novita-sandbox/code-interpreter";

for (const name of ["NOVITA_API_URL", "NOVITA_SANDBOX_URL"]) {
  assert.match(process.env[name] ?? "", /^http:\/\/127\.0\.0\.1:/);
}

// The override that the docs give.
class Sandbox extends NovitaSandbox {
  get jupyterUrl() {
    return this.envdApiUrl;
  }
}

test("code, files and commands share a sandbox", async () => {
  const sandbox = await Sandbox.create();
  await sandbox.files.write("a.txt", "text");
  const connected = await Sandbox.connect(sandbox.sandboxId);
  assert.equal((await connected.runCode("open('a.txt').read()")).text, "text");
  assert.equal((await connected.commands.run("cat a.txt")).stdout, "text");
  await sandbox.kill();
  assert.equal(await sandbox.isRunning(), false);
});
