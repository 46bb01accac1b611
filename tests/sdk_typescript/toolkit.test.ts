import assert from "node:assert/strict";
import { test } from "node:test";

import { all, client, spy } from "./support.js";

function chatCall(name: string, args: object) {
  return { id: "call_1", type: "function", function: { name, arguments: JSON.stringify(args) } };
}

test("definitions are spelt as each vendor spells them", async () => {
  const parameters = { type: "object", properties: { order_id: { type: "string" } } };
  const kit = client().toolkit({ tools: [spy("look_up", { parameters })] });

  const [chat, responses, anthropic] = await Promise.all([
    kit.definitions(),
    kit.definitions("openai_responses"),
    kit.definitions("anthropic"),
  ]);

  const names = ["run_python", "execute_code", "look_up"];
  assert.deepEqual(
    chat.map((each) => each.function.name),
    names,
  );
  assert.deepEqual(
    responses.map(({ name }) => name),
    names,
  );
  assert.deepEqual(anthropic[2]?.input_schema.properties, parameters.properties);
});

test("a model's calls share a conversation's variables, and reach served functions", async () => {
  const remove = spy("remove", { risk: "side_effect" });
  const kit = client({ conversation: "c" }).toolkit({ tools: [remove], onApproval: () => true });

  const first = await kit.answer(chatCall("run_python", { code: "x = 41" }));
  const input = { code: "call_tool('remove', n=x + 1)" };
  const second = await kit.answer({ type: "tool_use", id: "toolu_1", name: "execute_code", input });
  const third = await kit.answer({
    type: "function_call",
    call_id: "call_2",
    name: "remove",
    arguments: '{"n": 7}',
  });

  assert.deepEqual([first.message.role, first.message.tool_call_id], ["tool", "call_1"]);
  assert.deepEqual([second.message.tool_use_id, second.run?.value], ["toolu_1", { n: 42 }]);
  assert.match(second.message.content, /42/);
  assert.match(third.message.output, /7/);
  assert.deepEqual(remove.calls, [{ n: 42 }, { n: 7 }]);
});

test("a model's mistake is a message, and a long output is shortened", async () => {
  const kit = client().toolkit({ maxCharacters: 500 });

  const mistake = await kit.answer(chatCall("run_pyhton", {}));
  const long = await kit.answer(chatCall("run_python", { code: "print('x' * 9000)" }));

  assert.equal(mistake.run, undefined);
  assert.match(mistake.message.content, /run_python/);
  assert.ok(long.message.content.length <= 500 && long.run?.stdout.length === 9001);
});

test("an abort cancels a model's call", async () => {
  const [fumehood, controller] = [client(), new AbortController()];
  const stop = spy("stop", {
    execute: () => {
      controller.abort();
    },
  });
  const call = chatCall("execute_code", { code: "call_tool('stop')\nimport time\ntime.sleep(25)" });

  await assert.rejects(fumehood.toolkit({ tools: [stop] }).answer(call, controller), {
    name: "AbortError",
  });

  assert.deepEqual(
    (await all(fumehood.runs.list())).map(({ status }) => status),
    ["cancelled"],
  );
});
