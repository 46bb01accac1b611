/** The client. */

import { Analyses, analyze } from "./analyses.js";
import type { Analysis, AnalyzeOptions } from "./analyses.js";
import { Approvals } from "./approvals.js";
import { FumehoodError } from "./errors.js";
import { Files } from "./files.js";
import type { Upload } from "./files.js";
import { follow, newRun, resultOf } from "./following.js";
import { HostTools } from "./host-tools.js";
import { Http, route } from "./http.js";
import type { Abortable, Options } from "./http.js";
import type { Json } from "./json.js";
import type { RunResult } from "./result.js";
import { Runner, Runs } from "./runs.js";
import type { RunOptions } from "./runs.js";
import type { Scope, ScopeOptions } from "./scope.js";
import { narrow } from "./scope.js";
import type { Session } from "./session.js";
import { createSession, Sessions } from "./sessions.js";
import type { SessionOptions } from "./sessions.js";
import { inspect } from "./tables.js";
import type { InspectOptions } from "./tables.js";
import type { Tool } from "./tool.js";
import { Toolkit } from "./toolkit.js";
import type { ToolkitOptions } from "./toolkit.js";
import type { CheckResult, Inspection, Language } from "./types.js";

const DEFAULT_URL = "http://127.0.0.1:7878";

export type ClientOptions = ScopeOptions &
  Options<{
    /** By default FUMEHOOD_URL, or else http://127.0.0.1:7878. */
    url: string;
    /** By default FUMEHOOD_API_KEY. */
    apiKey: string;
    /** How often a request is repeated, where that is safe. By default 2. */
    maxRetries: number;
    /** How long a run that has started is followed without a connection. By default 60. */
    reconnectSeconds: number;
    fetch: typeof fetch;
  }>;

export type CallOptions = ScopeOptions &
  Abortable &
  Options<{ profile: string; idempotencyKey: string }>;

export class Fumehood extends Runner<RunOptions> {
  readonly runs: Runs;
  readonly sessions: Sessions;
  readonly files: Files;
  readonly approvals: Approvals;
  readonly analyses: Analyses;
  readonly hostTools: HostTools;
  readonly #scope: Scope;
  readonly #options: ClientOptions;

  constructor(options: ClientOptions = {}) {
    const {
      user,
      conversation,
      onApproval,
      maxRetries = 2,
      reconnectSeconds = 60,
      fetch,
    } = options;
    const url = checkedUrl(options.url ?? variable("FUMEHOOD_URL") ?? DEFAULT_URL);
    const apiKey = checkedKey(options.apiKey ?? variable("FUMEHOOD_API_KEY"));
    const http = new Http({ url, apiKey, user, maxRetries, reconnectSeconds, fetch });
    const scope = { http, conversation, onApproval };
    super(scope);
    this.runs = new Runs(scope);
    this.sessions = new Sessions(scope);
    this.files = new Files(scope);
    this.approvals = new Approvals(http);
    this.analyses = new Analyses(scope);
    this.hostTools = new HostTools(http);
    this.#scope = scope;
    this.#options = { ...options, url, apiKey };
  }

  /** The same client for a user or a conversation, or with another approval callback. */
  scoped(options: ScopeOptions): Fumehood {
    const [{ http, conversation, onApproval }] = narrow(this.#scope, options);
    return new Fumehood({ ...this.#options, user: http.user, conversation, onApproval });
  }

  /** Close it when done, or declare it with `await using`. */
  session(options: SessionOptions = {}): Promise<Session> {
    return createSession(this.#scope, options);
  }

  /** Calls a tool without code, through the same checks. The result's `value` is the tool's. */
  async callTool<Value = Json>(
    tool: Tool | string,
    args: object = {},
    options: CallOptions = {},
  ): Promise<RunResult<Value>> {
    const [scope, { signal, idempotencyKey, ...fields }] = narrow(this.#scope, options);
    const { name, ...served } = typeof tool === "string" ? { name: tool } : tool.definition;
    const definition = typeof tool === "string" ? undefined : served;
    const json = { ...fields, arguments: args, definition, conversation: scope.conversation };
    const source = newRun(scope.http, route`/v1/host-tools/${name}/calls`, json, idempotencyKey);
    return resultOf(follow<Value>(scope, source, { tools: [tool], signal }));
  }

  /** What the profile's code rules find, without running anything. */
  check(
    code: string,
    { signal, ...fields }: Abortable & Options<{ language: Language; profile: string }> = {},
  ): Promise<CheckResult> {
    const request = { json: { ...fields, code }, signal, repeatable: true };
    return this.#scope.http.forUser(undefined).json("POST", "/v1/check", request);
  }

  /** Describes a table, and stores a clean copy. What is local is uploaded first. */
  inspect(file: Upload | { id: string }, options: InspectOptions = {}): Promise<Inspection> {
    return inspect(this.#scope, file, options);
  }

  /** Asks about tables, and waits for the end, whether or not that is an answer: see `ok`. */
  analyze(question: string, options: AnalyzeOptions = {}): Promise<Analysis> {
    return analyze(this.#scope, question, options);
  }

  toolkit(options: ToolkitOptions = {}): Toolkit {
    return new Toolkit(this.#scope, options);
  }
}

function variable(name: string): string | undefined {
  const value = (globalThis as Partial<typeof globalThis>).process?.env[name];
  return value === "" ? undefined : value;
}

function checkedUrl(url: string): string {
  if (/^https?:\/\/[^/?#@\s]+(\/[^?#\s]*)?$/i.test(url)) return url.replace(/\/+$/, "");
  throw new FumehoodError(`url, or FUMEHOOD_URL, must be an address such as ${DEFAULT_URL}`);
}

/** fetch would quote a key that it cannot send. */
function checkedKey(given: string | undefined): string {
  const key = given?.trim();
  if (!key) throw new FumehoodError("no key: pass apiKey, or set FUMEHOOD_API_KEY");
  if (!/^[ -~]+$/.test(key)) throw new FumehoodError("the key must be one line of ASCII");
  return key;
}
