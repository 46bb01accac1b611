/** Creating sessions, and finding them again. */

import { attend } from "./asking.js";
import { stageInputs } from "./files.js";
import type { InputOptions } from "./files.js";
import { route } from "./http.js";
import type { Abortable, Options } from "./http.js";
import type { SandboxOptions } from "./runs.js";
import { narrow } from "./scope.js";
import type { Scope } from "./scope.js";
import { asksFor, toSession } from "./session.js";
import type { Session } from "./session.js";
import type { Approval, Language, Packages, SessionRecord, VolumeMount } from "./types.js";

export type SessionOptions = SandboxOptions &
  InputOptions &
  Abortable &
  Options<{
    env: Record<string, string>;
    labels: Record<string, string>;
    packages: Packages;
    allowNetwork: boolean;
    idleTimeoutSeconds: number;
    lifetimeSeconds: number;
    recovery: boolean;
    startup: { code: string; language?: Language; timeoutSeconds?: number };
    volumes: readonly VolumeMount[];
  }>;

export async function createSession(parent: Scope, options: SessionOptions): Promise<Session> {
  const [scope, { files, inputFiles, signal, ...fields }] = narrow(parent, options);
  const { http, conversation } = scope;
  const json = {
    ...fields,
    conversation,
    inputFiles: await stageInputs(scope, { files, inputFiles }, signal),
  };
  // Its id is not known here until its start-up has been approved.
  const isItsOwn = (approval: Approval) =>
    (approval.conversation ?? undefined) === conversation &&
    (asksFor(approval, fields.packages) || startsUp(approval, fields.startup?.code));
  const record = await attend(scope, isItsOwn, signal, (request) =>
    http.json<SessionRecord>("POST", "/v1/sessions", { json, ...request }),
  );
  return toSession(scope, record);
}

function startsUp({ subject }: Approval, code: string | undefined): boolean {
  return subject.kind === "run" && subject.origin === "startup_script" && subject.code === code;
}

export class Sessions {
  readonly #scope: Scope;

  constructor(scope: Scope) {
    this.#scope = scope;
  }

  async get(id: string, { signal }: Abortable = {}): Promise<Session> {
    return toSession(
      this.#scope,
      await this.#scope.http.json("GET", route`/v1/sessions/${id}`, { signal }),
    );
  }

  /** Newest first, through every page. */
  async *list(
    options: Abortable &
      Options<{
        conversation: string;
        state: SessionRecord["state"];
        labels: Record<string, string>;
      }> = {},
  ): AsyncGenerator<Session, void> {
    const { conversation = this.#scope.conversation, state, labels = {}, signal } = options;
    const query = {
      conversation,
      state,
      label: Object.entries(labels).map((pair) => pair.join("=")),
    };
    for await (const record of this.#scope.http.pages<SessionRecord>(
      "/v1/sessions",
      query,
      signal,
    )) {
      yield toSession(this.#scope, record);
    }
  }
}
