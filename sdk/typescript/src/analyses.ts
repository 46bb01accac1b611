/** Questions about tables. */

import { ask } from "./asking.js";
import { ConnectionFailedError } from "./errors.js";
import { resumable } from "./events.js";
import { FileHandle, stageInputs } from "./files.js";
import type { Artifact, InputOptions } from "./files.js";
import { childOf, route } from "./http.js";
import type { Abortable, Options } from "./http.js";
import { stop } from "./launch.js";
import { withFields } from "./record.js";
import { narrow } from "./scope.js";
import type { Scope, ScopeOptions } from "./scope.js";
import type { Reading } from "./tables.js";
import type {
  AnalysisRecord,
  AnalysisSummary,
  ArtifactRecord,
  Exchange,
  Progress,
} from "./wire.js";

export interface Analysis extends AnalysisRecord {
  charts: Artifact[];
  downloads: Artifact[];
  ok: boolean;
  /** A follow-up question, about the same files unless others are given. */
  ask(question: string, options?: AnalyzeOptions): Promise<Analysis>;
}

export type Privacy = Options<{
  sampleRows: number;
  schemaOnly: boolean;
  maskedColumns: readonly string[];
  excludedColumns: readonly string[];
}>;

type WaitOptions = Abortable &
  Pick<ScopeOptions, "onApproval"> &
  Options<{ onProgress: (progress: Progress) => unknown }>;

export type AnalyzeOptions = WaitOptions &
  ScopeOptions &
  Pick<InputOptions, "files"> &
  Options<{
    /** Ids of stored files or their names in the conversation, alone or with how to read them. */
    inputFiles: readonly (string | (Reading & { file: string }))[];
    instructions: string;
    columnDescriptions: Record<string, string>;
    privacy: Privacy;
    approvePlan: boolean;
    code: string;
    profile: string;
  }>;

/** Analyses that have started. Here an abort only stops the waiting. */
export class Analyses {
  readonly #scope: Scope;

  constructor(scope: Scope) {
    this.#scope = scope;
  }

  /** The analysis as it stands, finished or not. */
  async get(id: string, { signal }: Abortable = {}): Promise<Analysis> {
    const { http } = this.#scope;
    return toAnalysis(this.#scope, await http.json("GET", route`/v1/analyses/${id}`, { signal }));
  }

  wait(id: string, options: WaitOptions = {}): Promise<Analysis> {
    const [scope, waiting] = narrow(this.#scope, options);
    return follow(scope, id, waiting);
  }

  async cancel(id: string, { signal }: Abortable = {}): Promise<Analysis> {
    const path = route`/v1/analyses/${id}/cancel`;
    return toAnalysis(this.#scope, await this.#scope.http.json("POST", path, { signal }));
  }

  transcript(id: string, { signal }: Abortable = {}): Promise<Exchange[]> {
    return this.#scope.http.items("GET", route`/v1/analyses/${id}/transcript`, { signal });
  }

  async delete(id: string, { signal }: Abortable = {}): Promise<void> {
    await this.#scope.http.json("DELETE", route`/v1/analyses/${id}`, { signal });
  }

  /** Newest first, through every page. */
  list(
    options: Abortable & Options<{ conversation: string }> = {},
  ): AsyncGenerator<AnalysisSummary, void> {
    const { signal, conversation = this.#scope.conversation } = options;
    return this.#scope.http.pages("/v1/analyses", { conversation }, signal);
  }
}

/** It is cancelled if the signal aborts, or a callback throws. */
export async function analyze(
  outer: Scope,
  question: string,
  options: AnalyzeOptions,
): Promise<Analysis> {
  const [scope, { files, inputFiles = [], signal, onProgress, ...fields }] = narrow(outer, options);
  if (!Array.isArray(inputFiles satisfies object))
    throw new TypeError("inputFiles must be an array");
  const chosen = [...(await stageInputs(scope, { files }, signal)), ...inputFiles];
  const { http, conversation } = scope;
  const json = {
    ...fields,
    question,
    conversation,
    files: chosen.length ? chosen : undefined,
    background: true,
  };
  signal?.throwIfAborted();
  // Aborting this request would lose the id that cancels it.
  const { id } = await http.json<AnalysisRecord>("POST", "/v1/analyses", { json, giveUp: signal });
  try {
    return await follow(scope, id, { signal, onProgress });
  } catch (error) {
    if (!(error instanceof ConnectionFailedError))
      await stop(http, route`/v1/analyses/${id}/cancel`);
    throw error;
  }
}

async function follow(
  scope: Scope,
  id: string,
  { signal, onProgress }: WaitOptions,
): Promise<Analysis> {
  const life = childOf(signal);
  const seen = new Set<string | undefined>();
  let question = childOf(life.signal);
  try {
    for await (const event of resumable(
      scope.http,
      route`/v1/analyses/${id}/events`,
      life.signal,
    )) {
      if (event.name === "result") return toAnalysis(scope, event.data as AnalysisRecord);
      // Each new connection starts from the beginning.
      if (event.name !== "progress" || seen.has(event.id)) continue;
      seen.add(event.id);
      const progress = event.data as Progress;
      question.abort();
      const asking = (question = childOf(life.signal)).signal;
      await onProgress?.(progress);
      if (!progress.approvalId) continue;
      ask(scope, progress.approvalId, asking).catch((error: unknown) => {
        if (!asking.aborted) life.abort(error);
      });
    }
    throw new ConnectionFailedError("the events ended before the result");
  } finally {
    life.abort();
  }
}

function toAnalysis(scope: Scope, record: AnalysisRecord): Analysis {
  const bound = (file: ArtifactRecord) => withFields(new FileHandle(scope.http, file.id), file);
  return {
    ...record,
    charts: record.charts.map(bound),
    downloads: record.downloads.map(bound),
    ok: record.status === "answered",
    ask: (question, options = {}) =>
      analyze({ ...scope, conversation: record.conversation }, question, options),
  };
}
