/** Tool definitions for a model, and the answers to its calls. */

import { abandon, existingRun, follow, once, resultOf, RUN_ID_PATIENCE_MS } from "./following.js";
import { childOf } from "./http.js";
import type { Abortable, Options } from "./http.js";
import { parse } from "./json.js";
import type { RunResult } from "./result.js";
import { narrow } from "./scope.js";
import type { Scope, ScopeOptions } from "./scope.js";
import { definitions } from "./tool.js";
import type { Tools } from "./tool.js";
import type { JsonSchema } from "./types.js";

const PATH = "/v1/tool-calls";

export type ToolkitOptions = ScopeOptions &
  Options<{ tools: Tools; profile: string; template: string; maxCharacters: number }>;

type Parameters = JsonSchema & { type: "object" };

/** These and the messages are spelt as the model's vendor spells them. */
export interface Definitions {
  openai: {
    type: "function";
    function: { name: string; description: string; parameters: Parameters };
  };
  openai_responses: {
    type: "function";
    name: string;
    description: string;
    parameters: Parameters;
    strict: boolean;
  };
  anthropic: { name: string; description: string; input_schema: Parameters };
}

export type ToolMessage<Call> = Call extends { type: "tool_use" }
  ? { type: "tool_result"; tool_use_id: string; content: string; is_error?: boolean }
  : Call extends { type: "function_call" }
    ? { type: "function_call_output"; call_id: string; output: string }
    : { role: "tool"; tool_call_id: string; content: string };

export interface Reply<Call> {
  /** To send to the model, in the format of its call. */
  message: ToolMessage<Call>;
  /** Undefined if nothing ran, as when the model named a tool that does not exist. */
  run: RunResult | undefined;
}

/** With a conversation, the model's code keeps its variables and finds the uploads by name. */
export class Toolkit {
  readonly #scope: Scope;
  readonly #options: Omit<ToolkitOptions, keyof ScopeOptions>;

  constructor(scope: Scope, options: ToolkitOptions) {
    [this.#scope, this.#options] = narrow(scope, options);
  }

  /** The `tools` of a model's request: `run_python`, `execute_code` and each host tool. */
  async definitions<Format extends keyof Definitions = "openai">(
    format?: Format,
    { signal }: Abortable = {},
  ): Promise<Definitions[Format][]> {
    const { http, conversation } = this.#scope;
    const { profile, template, tools } = this.#options;
    const json = { format, profile, template, conversation, tools: definitions(tools) };
    const response = await http.send("POST", "/v1/tools", { json, signal, repeatable: true });
    return (parse(await http.text(response, signal)) as { tools: Definitions[Format][] }).tools;
  }

  /** Carries out a tool call as it came from the model. An abort cancels it. */
  async answer<const Call extends object>(
    call: Call,
    { signal }: Abortable = {},
  ): Promise<Reply<Call>> {
    const { http, conversation } = this.#scope;
    const { tools, ...place } = this.#options;
    const query = { ...place, conversation };
    const json = { call, tools: definitions(tools) };
    const start = { query, json: { ...json, background: true }, ...once(), giveUp: signal };
    const connection = childOf(signal, RUN_ID_PATIENCE_MS);
    let first: unknown, runId: string | null;
    try {
      const response = await http.send("POST", PATH, { ...start, signal: connection.signal });
      first = parse(await http.text(response, connection.signal));
      runId =
        response.status === 202
          ? (first as { id: string }).id
          : response.headers.get("fumehood-run");
    } finally {
      connection.abort();
    }
    if (runId === null) return { message: first as ToolMessage<Call>, run: undefined };

    const events = follow<RunResult["value"]>(this.#scope, existingRun(http, runId), {
      tools,
      signal,
    });
    const run = await resultOf(events).catch(async (error: unknown) => {
      await abandon(http, runId);
      throw error;
    });
    const fetchMessage = async () =>
      http.text(await http.send("POST", PATH, { query, json: { ...json, runId }, signal }), signal);
    return { message: parse(await http.persist(fetchMessage, signal)) as ToolMessage<Call>, run };
  }
}
