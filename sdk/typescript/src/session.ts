/// <reference lib="esnext.disposable" preserve="true" />

/** A sandbox that lasts. */

import { attend } from "./asking.js";
import { NotFoundError } from "./errors.js";
import { stageInputs } from "./files.js";
import type { InputOptions } from "./files.js";
import { route } from "./http.js";
import type { Abortable, Options, Request } from "./http.js";
import { runCommand, startProcess, toProcess } from "./processes.js";
import type { Command, CommandOptions, Process, ProcessOptions } from "./processes.js";
import { withFields } from "./record.js";
import { Runner } from "./runs.js";
import type { CodeOptions } from "./runs.js";
import { narrow } from "./scope.js";
import type { Scope, ScopeOptions } from "./scope.js";
import type {
  Approval,
  Context,
  Input,
  InstalledPackage,
  Language,
  Packages,
  ProcessRecord,
  SessionRecord,
  Variable,
} from "./types.js";
import { Workspace } from "./workspace.js";

export type SessionRunOptions = CodeOptions & Options<{ context: string }>;

type Attended = Abortable & Pick<ScopeOptions, "onApproval">;

/** Its fields are as they were when it was fetched, or last changed through this object. */
export type Session = SessionHandle & SessionRecord;

export class SessionHandle extends Runner<SessionRunOptions> implements AsyncDisposable {
  readonly workspace: Workspace;
  readonly #scope: Scope;
  readonly #id: string;
  readonly #path: string;

  constructor(scope: Scope, id: string) {
    const path = route`/v1/sessions/${id}`;
    super(scope, path);
    this.workspace = new Workspace(scope.http, path);
    this.#scope = scope;
    this.#id = id;
    this.#path = path;
  }

  /** Runs a command to its end. An abort kills it. */
  command(command: Command, options: CommandOptions = {}): Promise<Process> {
    return runCommand(this.#scope, this.#id, command, options);
  }

  /** Starts a command, and leaves it running. */
  start(command: Command, options: ProcessOptions = {}): Promise<Process> {
    return startProcess(this.#scope, this.#id, command, options);
  }

  async processes({ signal }: Abortable = {}): Promise<Process[]> {
    const records = await this.#scope.http.items<ProcessRecord>("GET", `${this.#path}/processes`, {
      signal,
    });
    return records.map((record) => toProcess(this.#scope, this.#id, record));
  }

  async install(packages: Packages, options: Attended = {}): Promise<InstalledPackage[]> {
    const [scope, { signal }] = narrow(this.#scope, options);
    const isItsOwn = (approval: Approval) =>
      approval.sessionId === this.#id && asksFor(approval, packages);
    return attend(scope, isItsOwn, signal, (request) =>
      scope.http.items<InstalledPackage>("POST", `${this.#path}/packages`, {
        json: packages,
        ...request,
      }),
    );
  }

  packages({ signal }: Abortable = {}): Promise<InstalledPackage[]> {
    return this.#scope.http.items("GET", `${this.#path}/packages`, { signal });
  }

  /** Puts files in `input/`, where they stay. */
  async attach(
    files: NonNullable<InputOptions["files"]>,
    { signal }: Abortable = {},
  ): Promise<Input[]> {
    const json = { inputFiles: await stageInputs(this.#scope, { files }, signal) };
    return this.#scope.http.items("POST", `${this.#path}/inputs`, { json, signal });
  }

  variables(context?: string, { signal }: Abortable = {}): Promise<Variable[]> {
    return this.#scope.http.items("GET", `${this.#path}/variables`, { query: { context }, signal });
  }

  /** Another interpreter, with variables of its own. Give its id to a run as `context`. */
  createContext(
    language?: Language,
    { signal, cwd }: Abortable & Options<{ cwd: string }> = {},
  ): Promise<Context> {
    return this.#scope.http.json("POST", `${this.#path}/contexts`, {
      json: { language, cwd },
      signal,
    });
  }

  /** Drops its variables and processes, and keeps its files. */
  reset({ signal }: Abortable = {}): Promise<void> {
    return this.#change("reset", { signal, held: true });
  }

  pause({ signal }: Abortable = {}): Promise<void> {
    return this.#change("pause", { signal });
  }

  resume({ signal }: Abortable = {}): Promise<void> {
    return this.#change("resume", { signal });
  }

  extend(lifetimeSeconds: number, { signal }: Abortable = {}): Promise<void> {
    return this.#change("extend", { json: { lifetimeSeconds }, signal });
  }

  /** Deletes it and its workspace, unless it has gone already. Artifacts stay. */
  async close({ signal }: Abortable = {}): Promise<void> {
    try {
      await this.#scope.http.json("DELETE", this.#path, { signal, repeatable: true });
    } catch (error) {
      if (!(error instanceof NotFoundError)) throw error;
    }
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  async #change(action: string, request: Request): Promise<void> {
    withFields(
      this,
      await this.#scope.http.json<SessionRecord>("POST", `${this.#path}/${action}`, request),
    );
  }
}

/** What a session uploads belongs to its conversation. */
export function toSession(scope: Scope, record: SessionRecord): Session {
  return withFields(
    new SessionHandle({ ...scope, conversation: record.conversation ?? undefined }, record.id),
    record,
  );
}

export function asksFor({ subject }: Approval, wanted: Packages | undefined): boolean {
  const names = ({ pip = [], npm = [] }: Packages) => JSON.stringify([pip, npm]);
  return (
    subject.kind === "install" && wanted !== undefined && names(subject.packages) === names(wanted)
  );
}
