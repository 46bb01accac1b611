/** Follows a run: passes on its events, serves its functions and attends to its approvals. */

import { ask } from "./asking.js";
import { ConnectionFailedError } from "./errors.js";
import { resumable } from "./events.js";
import type { OutputEvent, ServerEvent } from "./events.js";
import { childOf, route } from "./http.js";
import type { Abortable, Http, Options, Request } from "./http.js";
import { randomId } from "./json.js";
import type { Json } from "./json.js";
import { launch, stop } from "./launch.js";
import { toResult } from "./result.js";
import type { RunResult } from "./result.js";
import type { Scope, ScopeOptions } from "./scope.js";
import { serve } from "./serving.js";
import type { Tool, Tools } from "./tool.js";
import type { RunRecord, Status, ToolCall } from "./types.js";

/** A run that has started can be cancelled only by its id. */
export const RUN_ID_PATIENCE_MS = 5000;

export interface StatusEvent {
  type: "status";
  id: string;
  status: Status;
  approvalId?: string;
}

export type RunEvent<Value = Json> =
  | StatusEvent
  | OutputEvent
  | { type: "tool_call"; call: ToolCall }
  | { type: "result"; result: RunResult<Value> };

export type FollowOptions = Abortable &
  Pick<ScopeOptions, "onApproval"> &
  Options<{ tools: Tools }>;

type Source = (signal: AbortSignal) => AsyncIterable<ServerEvent>;

/** Lets a request that starts a run be repeated without starting another. */
export function once(idempotencyKey = randomId()): Request {
  return { headers: { "idempotency-key": idempotencyKey }, repeatable: true };
}

export function abandon(http: Http, runId: string): Promise<void> {
  return stop(http, route`/v1/runs/${runId}/cancel`);
}

/** Starts a run, which is cancelled if its events are left early. */
export function newRun(
  http: Http,
  path: string,
  json: object,
  idempotencyKey: string | undefined,
): Source {
  const job = {
    path,
    request: { json: { ...json, stream: true }, ...once(idempotencyKey) },
    graceMs: RUN_ID_PATIENCE_MS,
    eventsPath: (id: string) => route`/v1/runs/${id}/events`,
    cancel: (id: string) => abandon(http, id),
  };
  return (signal) => launch(http, job, signal);
}

export function existingRun(http: Http, id: string): Source {
  return (signal) => resumable(http, route`/v1/runs/${id}/events`, signal);
}

export async function* follow<Value>(
  scope: Scope,
  source: Source,
  { tools = [], signal }: Omit<FollowOptions, "onApproval">,
): AsyncGenerator<RunEvent<Value>, void> {
  const life = childOf(signal);
  const served = tools.filter((entry): entry is Tool => typeof entry !== "string");
  const seenCalls = new Set<string>();
  let latest: StatusEvent | undefined;
  let question = childOf(life.signal);

  function onStatus(event: StatusEvent): void {
    latest = event;
    question.abort();
    const { signal } = (question = childOf(life.signal));
    if (!event.approvalId) return;
    ask(scope, event.approvalId, signal).catch((error: unknown) => {
      if (!signal.aborted) life.abort(error);
    });
  }

  function onCall(call: ToolCall): void {
    seenCalls.add(call.id);
    const tool = served.find(({ definition }) => definition.name === call.name);
    if (!tool) return;
    serve(scope.http, tool, call, life.signal).catch((error: unknown) => {
      life.abort(error);
    });
  }

  try {
    for await (const { name, data } of source(life.signal)) {
      if (name === "stdout" || name === "stderr") {
        yield { type: name, text: (data as OutputEvent).text };
      } else if (name === "status") {
        const event = { ...(data as StatusEvent), type: name } as const;
        // Each new connection repeats it.
        if (event.status === latest?.status && event.approvalId === latest.approvalId) continue;
        onStatus(event);
        yield event;
      } else if (name === "tool_call" && !seenCalls.has((data as ToolCall).id)) {
        onCall(data as ToolCall);
        yield { type: name, call: data as ToolCall };
      } else if (name === "result") {
        life.abort();
        yield { type: name, result: toResult(scope.http, data as RunRecord<Value>) };
      }
    }
  } finally {
    life.abort();
  }
}

export async function resultOf<Result>(
  events: AsyncIterable<
    { type: "result"; result: Result } | { type: "status" | "stdout" | "stderr" | "tool_call" }
  >,
): Promise<Result> {
  for await (const event of events) {
    if (event.type === "result") return event.result;
  }
  throw new ConnectionFailedError("the events ended before the result");
}
