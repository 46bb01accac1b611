/** Starting a run or a command that lasts only as long as its caller wants it. */

import { ConnectionFailedError } from "./errors.js";
import { readEvents, resumable } from "./events.js";
import type { ServerEvent } from "./events.js";
import { childOf } from "./http.js";
import type { Http, Request } from "./http.js";

const CANCEL_PATIENCE_MS = 10_000;

export interface Job {
  /** Its reply is a stream of events, of which the first has the job's id. */
  path: string;
  request: Request;
  /** After an abort, how long to wait for that id: without it the job cannot be stopped. */
  graceMs: number;
  eventsPath(id: string): string;
  cancel(id: string): Promise<void>;
}

/** Never fails: the error that led here says more than a failure to cancel would. */
export async function stop(http: Http, path: string, json?: object): Promise<void> {
  const signal = AbortSignal.timeout(CANCEL_PATIENCE_MS);
  await http.json("POST", path, { json, signal, repeatable: true }).catch(() => undefined);
}

/** The job's events. Leaving them before the result, for any reason, cancels it. */
export async function* launch(
  http: Http,
  job: Job,
  signal: AbortSignal,
): AsyncGenerator<ServerEvent, void> {
  const connection = childOf(signal, job.graceMs);
  const disconnect = () => {
    connection.abort(signal.reason);
  };
  let id: string | undefined;
  let finished = false;
  try {
    const request = { ...job.request, signal: connection.signal, giveUp: signal };
    const events = readEvents(http, await http.send("POST", job.path, request), connection.signal);
    const { value: first } = await events.next();
    if (!first) throw new ConnectionFailedError("the reply ended before its first event");
    id = (first.data as { id: string }).id;
    signal.throwIfAborted();
    signal.addEventListener("abort", disconnect);
    yield first;
    for await (const event of resumable(http, job.eventsPath(id), signal, events)) {
      finished = event.name === "result";
      yield event;
    }
  } finally {
    signal.removeEventListener("abort", disconnect);
    disconnect();
    if (id && !finished) await job.cancel(id);
  }
}
