/** Starting runs, and finding them again. */

import { stageInputs } from "./files.js";
import type { InputOptions } from "./files.js";
import { existingRun, follow, newRun, once, resultOf } from "./following.js";
import type { FollowOptions, RunEvent } from "./following.js";
import { route } from "./http.js";
import type { Abortable, Options } from "./http.js";
import type { Json } from "./json.js";
import { toResult } from "./result.js";
import type { RunResult } from "./result.js";
import { narrow } from "./scope.js";
import type { Scope, ScopeOptions } from "./scope.js";
import { definitions } from "./tool.js";
import type { Language, OutputContract, Packages, RunRecord, RunSummary, Status } from "./types.js";

/** What a session fixes for all its runs. */
export type SandboxOptions = ScopeOptions &
  Options<{
    profile: string;
    template: string;
    memoryMib: number;
  }>;

export type CodeOptions = InputOptions &
  FollowOptions &
  Options<{
    language: Language;
    expectedOutputs: readonly string[];
    outputContract: OutputContract;
    timeoutSeconds: number;
    env: Record<string, string>;
    packages: Packages;
    allowNetwork: boolean;
    /** A repeat of the same request with this key gets the first one's run. */
    idempotencyKey: string;
  }>;

export type RunOptions = CodeOptions & SandboxOptions;

/** What a client and a session have in common: a place where code runs. */
export abstract class Runner<Given extends CodeOptions> {
  readonly #scope: Scope;
  readonly #sessionPath: string | undefined;

  protected constructor(scope: Scope, sessionPath?: string) {
    this.#scope = scope;
    this.#sessionPath = sessionPath;
  }

  /** Runs code to its end. Code that fails gives a result too: see `ok` and `throwForStatus()`. */
  run<Value = Json>(code: string, options?: Given): Promise<RunResult<Value>> {
    return resultOf(this.stream<Value>(code, options));
  }

  /** Runs code, and gives its events up to `result`. Leaving the loop early cancels it. */
  async *stream<Value = Json>(
    code: string,
    options?: Given,
  ): AsyncGenerator<RunEvent<Value>, void> {
    const { scope, path, json, idempotencyKey, tools, signal } = await this.#prepare(code, options);
    yield* follow(scope, newRun(scope.http, path, json, idempotencyKey), { tools, signal });
  }

  /** Answers at once. The run's functions and approvals are attended to by `runs.wait()`. */
  async submit(code: string, options?: Given): Promise<RunResult> {
    const { scope, path, json, idempotencyKey, signal } = await this.#prepare(code, options);
    const request = { json: { ...json, background: true }, signal, ...once(idempotencyKey) };
    return toResult(scope.http, await scope.http.json<RunRecord>("POST", path, request));
  }

  async #prepare(code: string, options: RunOptions = {}) {
    const [scope, given] = narrow(this.#scope, options);
    const { files, inputFiles, tools, signal, idempotencyKey, ...fields } = given;
    const json = {
      ...fields,
      code,
      conversation: this.#sessionPath ? undefined : scope.conversation,
      tools: definitions(tools),
      inputFiles: await stageInputs(scope, { files, inputFiles }, signal),
    };
    return {
      scope,
      path: `${this.#sessionPath ?? "/v1"}/runs`,
      json,
      idempotencyKey,
      tools,
      signal,
    };
  }
}

/** Runs that have started. Here an abort only stops the waiting. */
export class Runs {
  readonly #scope: Scope;

  constructor(scope: Scope) {
    this.#scope = scope;
  }

  /** The run as it stands, finished or not. */
  async get<Value = Json>(id: string, { signal }: Abortable = {}): Promise<RunResult<Value>> {
    const { http } = this.#scope;
    return toResult(
      http,
      await http.json<RunRecord<Value>>("GET", route`/v1/runs/${id}`, { signal }),
    );
  }

  wait<Value = Json>(id: string, options?: FollowOptions): Promise<RunResult<Value>> {
    return resultOf(this.events<Value>(id, options));
  }

  /** Its events from the beginning. */
  events<Value = Json>(
    id: string,
    options: FollowOptions = {},
  ): AsyncGenerator<RunEvent<Value>, void> {
    const [scope, following] = narrow(this.#scope, options);
    return follow(scope, existingRun(scope.http, id), following);
  }

  async cancel(id: string, { signal }: Abortable = {}): Promise<RunResult> {
    const { http } = this.#scope;
    const request = { signal, repeatable: true };
    return toResult(
      http,
      await http.json<RunRecord>("POST", route`/v1/runs/${id}/cancel`, request),
    );
  }

  /** Newest first, through every page. */
  list(
    options: Abortable & Options<{ conversation: string; status: Status }> = {},
  ): AsyncGenerator<RunSummary, void> {
    const { signal, conversation = this.#scope.conversation, status } = options;
    return this.#scope.http.pages("/v1/runs", { conversation, status }, signal);
  }
}
