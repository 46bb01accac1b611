/** Functions of this process that a model, or its code, may call. */

import { ToolError } from "./errors.js";
import type { Json } from "./json.js";
import type { JsonSchema, Risk, ToolCall } from "./types.js";

/** A Standard Schema that can give its JSON Schema, as those of Zod 4.2 and later can. */
export interface Schema<Output> {
  readonly "~standard": {
    readonly jsonSchema: { readonly input: (options: { target: "draft-2020-12" }) => JsonSchema };
    readonly validate?: (value: unknown) => Validation<Output> | Promise<Validation<Output>>;
    readonly types?: { readonly output: Output } | undefined;
  };
}

type Validation<Output> =
  { readonly value: Output; readonly issues?: undefined } | { readonly issues: readonly Issue[] };

interface Issue {
  readonly message: string;
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined;
}

/** The server says who makes a call; code cannot. */
export interface Caller extends Omit<ToolCall, "name" | "arguments" | "tenant" | "keyId"> {
  /** Aborts once the run has ended, or is no longer followed. */
  signal: AbortSignal;
}

export interface ToolDefinition {
  name: string;
  description: string;
  parameters: JsonSchema;
  /** Left out, each call needs approval. */
  risk?: Risk | undefined;
  timeoutSeconds?: number | undefined;
}

export interface ToolOptions<Arguments> extends Omit<ToolDefinition, "parameters"> {
  /** Left out, the tool takes no arguments. */
  parameters?: Schema<Arguments> | (JsonSchema & { "~standard"?: never });
  /** Its value goes to the code as JSON, and so does the message of a `ToolError`, but of no other error. */
  execute: (args: Arguments, caller: Caller) => unknown;
}

export interface Tool {
  readonly definition: ToolDefinition;
  readonly execute: (args: Record<string, Json>, caller: Caller) => Promise<unknown>;
}

/** A function served by this process, or the name of a registered host tool. */
export type Tools = readonly (Tool | string)[];

const NO_ARGUMENTS = { type: "object", properties: {}, additionalProperties: false };

export function tool<Arguments = Record<string, Json>>(options: ToolOptions<Arguments>): Tool {
  const { parameters = NO_ARGUMENTS, execute, ...described } = options;
  if (typeof execute !== "function")
    throw new TypeError(`the tool ${options.name} needs an execute function`);
  const standard = (parameters as Partial<Schema<Arguments>>)["~standard"];
  if (standard && !("jsonSchema" in standard)) {
    throw new TypeError(
      `the parameters of ${options.name} cannot give a JSON Schema. Use Zod 4.2 or later, or pass one`,
    );
  }
  const schema =
    standard?.jsonSchema.input({ target: "draft-2020-12" }) ?? (parameters as JsonSchema);
  return {
    definition: { ...described, parameters: schema },
    async execute(args, caller) {
      // The server has checked the JSON Schema. Defaults, refinements and transforms remain.
      const checked = (await standard?.validate?.(args)) ?? { value: args as Arguments };
      if (checked.issues) throw new ToolError(checked.issues.map(describe).join("; "));
      return execute(checked.value, caller);
    },
  };
}

function describe({ path = [], message }: Issue): string {
  const keys = path.map((step) => String(typeof step === "object" ? step.key : step));
  return `${keys.join(".") || "arguments"}: ${message}`;
}

/** Tools as a request names them. */
export function definitions(tools: Tools | undefined): (ToolDefinition | string)[] | undefined {
  return tools?.map((entry) => {
    if (typeof entry === "string") return entry;
    if (!("definition" in entry))
      throw new TypeError("each of tools must be a name, or made by tool()");
    return entry.definition;
  });
}
