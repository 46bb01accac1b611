import assert from "node:assert/strict";
import { test } from "node:test";

import { APIError } from "fumehood";

import { all, client } from "./support.js";

const SALES = {
  name: "sales.csv",
  data: "region,unit_price,owner\nEMEA,1200.5,Ada\nAPAC,800,Bo\n",
};

test("inspect uploads a table or takes a stored one", async () => {
  const fumehood = client();
  const found = await fumehood.inspect(SALES, { excludedColumns: ["owner"], sampleRows: 1 });
  const columns = found.columns.map(({ name, type, nullRate }) => [name, type, nullRate]);
  assert.deepEqual(columns, [
    ["region", "string", 0],
    ["unit_price", "number", 0],
  ]);
  assert.deepEqual(found.sampleRows, [["EMEA", 1200.5]]);
  const again = await fumehood.inspect({ id: found.cleanFile ?? "" }, { cleanCopy: false });
  assert.deepEqual([again.file, again.rows, again.cleanFile], ["sales.clean.parquet", 2, null]);
  await assert.rejects(
    fumehood.inspect({ name: "a.csv", data: "a,b;c\nd,e;f\n" }),
    (error) => error instanceof APIError && error.code === "table_ambiguous",
  );
});

test("a question, its approval and a follow-up", async () => {
  const fumehood = client();
  const [stages, asked]: [string[], string[]] = [[], []];
  const first = await fumehood.analyze("What is the top price?", {
    files: [SALES],
    approvePlan: true,
    columnDescriptions: { unit_price: "In euros" },
    onApproval: ({ subject }) => asked.push(subject.kind) > 0,
    onProgress: ({ stage }) => stages.push(stage),
  });
  assert.deepEqual([first.ok, first.answer, asked], [true, "It is 1,200.5.", ["plan"]]);
  assert.deepEqual(
    stages,
    first.progress.map(({ stage }) => stage),
  );
  // The user's own keys keep their spelling.
  assert.deepEqual(first.summary, { top_price: 1200.5 });
  assert.deepEqual(first.columnDescriptions, { unit_price: "In euros" });
  assert.ok(Array.isArray(first.plan?.outputFiles));
  assert.equal(await first.downloads.find(({ path }) => path === "top.txt")?.text(), "EMEA");
  const [exchange] = await fumehood.analyses.transcript(first.id);
  assert.match(JSON.stringify(exchange?.request), /"max_tokens"/);

  const second = await first.ask("Again?", { approvePlan: false });
  assert.deepEqual([second.ok, second.conversation], [true, first.conversation]);
  await fumehood.analyses.delete(first.id);
  assert.deepEqual(
    (await all(fumehood.analyses.list())).map(({ id }) => id),
    [second.id],
  );
});

test("an abort cancels the analysis", async () => {
  const [fumehood, controller] = [client(), new AbortController()];
  const onApproval = () => {
    controller.abort();
    return undefined;
  };
  const options = { files: [SALES], approvePlan: true, onApproval, signal: controller.signal };
  await assert.rejects(fumehood.analyze("Why?", options), { name: "AbortError" });
  const [listed] = await all(fumehood.analyses.list());
  assert.equal((await fumehood.analyses.wait(listed?.id ?? "")).status, "cancelled");
});
