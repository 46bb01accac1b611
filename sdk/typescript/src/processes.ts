/** Commands in a session. */

import { attend, watch } from "./asking.js";
import type { Filter } from "./asking.js";
import { toBlob } from "./content.js";
import type { Bytes } from "./content.js";
import { ConnectionFailedError } from "./errors.js";
import { resumable } from "./events.js";
import type { OutputEvent, ServerEvent } from "./events.js";
import { childOf, route } from "./http.js";
import type { Abortable, Options } from "./http.js";
import { launch, stop } from "./launch.js";
import { withFields } from "./record.js";
import { narrow } from "./scope.js";
import type { Scope, ScopeOptions } from "./scope.js";
import type { ProcessRecord, Word } from "./types.js";

/** Short, since a request that awaits approval has no id to wait for. */
const PROCESS_ID_PATIENCE_MS = 1000;

/** A line for bash, or a program and its arguments. */
export type Command = string | readonly string[];

export type CommandOptions = Abortable &
  Pick<ScopeOptions, "onApproval"> &
  Options<{ cwd: string; env: Record<string, string>; timeoutSeconds: number }>;

export type ProcessOptions = CommandOptions &
  Options<{ stdin: boolean; pty: { rows: number; columns: number } }>;

export type Process = ProcessHandle & ProcessRecord;

/** Its fields are as they were when it was fetched. An abort here only stops the waiting. */
export class ProcessHandle {
  declare readonly status: ProcessRecord["status"];
  readonly #scope: Scope;
  readonly #sessionId: string;
  readonly #path: string;

  constructor(scope: Scope, sessionId: string, id: string) {
    this.#scope = scope;
    this.#sessionId = sessionId;
    this.#path = route`/v1/sessions/${sessionId}/processes/${id}`;
  }

  get ok(): boolean {
    return this.status === "success";
  }

  /** The process once it has ended, with its output. */
  wait({ signal }: Abortable = {}): Promise<Process> {
    return ended(this.#scope, this.#sessionId, this.#events(signal));
  }

  /** What it has written so far, and then what it writes until it ends. */
  async *output({ signal }: Abortable = {}): AsyncGenerator<OutputEvent, void> {
    for await (const { name, data } of this.#events(signal)) {
      if (name === "stdout" || name === "stderr")
        yield { type: name, text: (data as OutputEvent).text };
    }
  }

  /** Writes to its input, and with `close` then ends that. */
  async write(
    data: Bytes | string,
    { signal, close }: Abortable & Options<{ close: boolean }> = {},
  ): Promise<void> {
    await this.#scope.http.json("POST", `${this.#path}/stdin`, {
      query: { close },
      body: toBlob(data),
      signal,
    });
  }

  async signal(name: Word<"SIGTERM" | "SIGINT" | "SIGKILL"> = "SIGTERM"): Promise<void> {
    await this.#scope.http.json("POST", `${this.#path}/signal`, { json: { signal: name } });
  }

  async resize(rows: number, columns: number): Promise<void> {
    await this.#scope.http.json("POST", `${this.#path}/resize`, {
      json: { rows, columns },
      repeatable: true,
    });
  }

  #events(signal: AbortSignal | undefined): AsyncGenerator<ServerEvent> {
    const source = (life: AbortSignal) => resumable(this.#scope.http, `${this.#path}/events`, life);
    return watched(this.#scope, neededBy(this.#sessionId), signal, source);
  }
}

export function toProcess(scope: Scope, sessionId: string, record: ProcessRecord): Process {
  return withFields(new ProcessHandle(scope, sessionId, record.id), record);
}

/** Runs a command to its end. An abort kills it. */
export function runCommand(
  parent: Scope,
  sessionId: string,
  command: Command,
  options: CommandOptions,
): Promise<Process> {
  const [scope, { signal, ...fields }] = narrow(parent, options);
  const path = route`/v1/sessions/${sessionId}/processes`;
  const job = {
    path,
    request: { json: { ...fields, ...spell(command), stream: true }, held: true },
    graceMs: PROCESS_ID_PATIENCE_MS,
    eventsPath: (id: string) => path + route`/${id}/events`,
    cancel: (id: string) => stop(scope.http, path + route`/${id}/signal`, { signal: "SIGKILL" }),
  };
  const events = watched(scope, neededBy(sessionId, command), signal, (life) =>
    launch(scope.http, job, life),
  );
  return ended(scope, sessionId, events);
}

export async function startProcess(
  parent: Scope,
  sessionId: string,
  command: Command,
  options: ProcessOptions,
): Promise<Process> {
  const [scope, { signal, ...fields }] = narrow(parent, options);
  const path = route`/v1/sessions/${sessionId}/processes`;
  const json = { ...fields, ...spell(command), background: true };
  const record = await attend(scope, neededBy(sessionId, command), signal, (request) =>
    scope.http.json<ProcessRecord>("POST", path, { json, ...request }),
  );
  return toProcess(scope, sessionId, record);
}

function spell(command: Command): object {
  return typeof command === "string" ? { command } : { argv: command };
}

/** The command itself, and what it installs. */
function neededBy(sessionId: string, command?: Command): Filter {
  return ({ sessionId: its, subject }) => {
    if (its !== sessionId) return false;
    if (subject.kind !== "run") return subject.kind === "install";
    if (command === undefined || subject.origin !== "command") return false;
    // The server shows a change of folder first, and quotes a program's arguments.
    const quoted = (word: string) => `'${word.replaceAll("'", String.raw`'\''`)}'`;
    const line = typeof command === "string" ? command : command.map(quoted).join(" ");
    return subject.code === line || subject.code.endsWith(`'\n${line}`);
  };
}

async function* watched(
  scope: Scope,
  isItsOwn: Filter,
  signal: AbortSignal | undefined,
  source: (life: AbortSignal) => AsyncIterable<ServerEvent>,
): AsyncGenerator<ServerEvent> {
  const life = childOf(signal);
  watch(scope, isItsOwn, life);
  try {
    yield* source(life.signal);
  } finally {
    life.abort();
  }
}

async function ended(
  scope: Scope,
  sessionId: string,
  events: AsyncIterable<ServerEvent>,
): Promise<Process> {
  for await (const { name, data } of events) {
    if (name === "result") return toProcess(scope, sessionId, data as ProcessRecord);
  }
  throw new ConnectionFailedError("the events ended before the result");
}
