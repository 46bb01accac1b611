/** Server-sent events, and following a run or a command across lost connections. */

import { ConnectionFailedError, errorFor, isTransient } from "./errors.js";
import type { Problem } from "./errors.js";
import { backoff, sleep } from "./http.js";
import type { Http } from "./http.js";
import { decode } from "./json.js";
import type { Outcome } from "./types.js";

/** A later server may send others. */
const KNOWN_EVENTS = new Set(["status", "stdout", "stderr", "tool_call", "progress", "result"]);

export interface ServerEvent {
  name: string;
  id: string | undefined;
  data: unknown;
}

export type OutputEvent = { type: "stdout"; text: string } | { type: "stderr"; text: string };

async function* lines(body: AsyncIterable<Uint8Array>): AsyncGenerator<string> {
  const decoder = new TextDecoder();
  let partial = "";
  for await (const chunk of body) {
    const [first = "", ...rest] = decoder.decode(chunk, { stream: true }).split("\n");
    partial += first;
    for (const next of rest) {
      yield partial.endsWith("\r") ? partial.slice(0, -1) : partial;
      partial = next;
    }
  }
}

/** The events of one reply. An `error` event is thrown. */
export async function* readEvents(
  http: Http,
  response: Response,
  signal?: AbortSignal,
): AsyncGenerator<ServerEvent, void> {
  let fields = new Map<string, string>();
  for await (const line of lines(http.chunks(response, signal))) {
    if (line) {
      const [, field = "", value = ""] = /^([^:]*):? ?(.*)$/s.exec(line) ?? [];
      const earlier = field === "data" ? fields.get(field) : undefined;
      fields.set(field, earlier === undefined ? value : `${earlier}\n${value}`);
      continue;
    }
    const [name = "message", id, data] = ["event", "id", "data"].map((field) => fields.get(field));
    fields = new Map();
    if (!data) continue;
    if (name === "error") throw errorFor(decode(data) as Problem);
    if (KNOWN_EVENTS.has(name)) yield { name, id, data: decode(data) };
  }
}

/**
 * Events up to `result`, from `first` and then from as many connections to `path` as it takes.
 * Each piece of output comes once.
 */
export async function* resumable(
  http: Http,
  path: string,
  signal: AbortSignal,
  first?: AsyncIterable<ServerEvent>,
): AsyncGenerator<ServerEvent, void> {
  const given = { stdout: 0, stderr: 0 };
  const headers: Record<string, string> = {};
  const connect = async () =>
    readEvents(http, await http.send("GET", path, { headers, signal }), signal);
  function* output(name: keyof typeof given, text: string): Generator<ServerEvent> {
    given[name] += text.length;
    if (text) yield { name, id: undefined, data: { text } };
  }

  let [attempt, lostAt] = [0, 0];
  for (let events = first; ; events = undefined) {
    try {
      const isResumed = !events && "last-event-id" in headers;
      let last: ServerEvent | undefined;
      for await (const event of events ?? (await connect())) {
        const { name, id, data } = event;
        signal.throwIfAborted();
        lostAt = 0;
        if (name === "stdout" || name === "stderr") {
          const { text } = data as { text: string };
          if (id) [headers["last-event-id"], attempt] = [id, 0];
          // Without an id, it is a finished run's whole stream.
          yield* output(name, id ? text : text.slice(given[name]));
        } else if (name === "result") {
          // Reading on to the end leaves the connection fit for another request.
          last = event;
        } else {
          yield event;
        }
      }
      if (!last) throw new ConnectionFailedError("the events ended before the result");
      // A run that finished while the connection was down has the rest only in its result.
      const result = last.data as Outcome;
      for (const stream of ["stdout", "stderr"] as const) {
        const missed = isResumed && !result.truncated.includes(stream);
        if (missed) yield* output(stream, result[stream].slice(given[stream]));
      }
      yield last;
      return;
    } catch (error) {
      signal.throwIfAborted();
      lostAt ||= Date.now();
      if (!isTransient(error) || Date.now() - lostAt >= http.reconnectSeconds * 1000) throw error;
      await sleep(backoff(attempt++), signal);
    }
  }
}
