/** Requests: the address and key, retries, pages and errors. */

import { BusyError, ConnectionFailedError, errorFor, isTransient } from "./errors.js";
import type { APIError, Problem } from "./errors.js";
import { decode, encode, snakeCase } from "./json.js";

const MAX_PAUSE_MS = 2000;
const MAX_QUOTED_CHARACTERS = 200;

/** Every field may be left out or undefined. */
export type Options<Fields> = { [Name in keyof Fields]?: Fields[Name] | undefined };

export type Abortable = Options<{ signal: AbortSignal }>;

export interface Connection {
  url: string;
  apiKey: string;
  user: string | undefined;
  maxRetries: number;
  reconnectSeconds: number;
  fetch: typeof fetch | undefined;
}

export type Request = Options<{
  query: object;
  json: object;
  body: Blob | FormData;
  headers: Record<string, string>;
  signal: AbortSignal;
  /** Ends the retries, but not a request that is under way. */
  giveUp: AbortSignal;
  /** Sending it twice does no harm. By default only a GET is. */
  repeatable: boolean;
  /** The server may hold its reply for long, as until a person decides. */
  held: boolean;
}>;

type Method = "GET" | "POST" | "PUT" | "DELETE";

/** A path in which each value stays one segment. */
export function route(parts: TemplateStringsArray, ...values: string[]): string {
  const segments = values.map((value) => {
    if (/^\.{0,2}$/.test(value)) throw new TypeError(`"${value}" is not an id or a name`);
    return encodeURIComponent(value);
  });
  return String.raw(parts, ...segments);
}

export function sleep(milliseconds: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const abort = () => {
      clearTimeout(timer);
      reject(signal?.reason as Error);
    };
    const timer = setTimeout(() => {
      signal?.removeEventListener("abort", abort);
      resolve();
    }, milliseconds);
    signal?.addEventListener("abort", abort, { once: true });
  });
}

/** A controller that aborts with `parent`, or `delayMs` later. Aborting it frees its listener. */
export function childOf(parent: AbortSignal | undefined, delayMs = 0): AbortController {
  const child = new AbortController();
  let timer: ReturnType<typeof setTimeout> | undefined;
  const abort = () => {
    child.abort(parent?.reason);
  };
  const follow = delayMs ? () => (timer = setTimeout(abort, delayMs)) : abort;
  parent?.addEventListener("abort", follow);
  child.signal.addEventListener("abort", () => {
    clearTimeout(timer);
    parent?.removeEventListener("abort", follow);
  });
  if (parent?.aborted) abort();
  return child;
}

export function backoff(attempt: number): number {
  return Math.min(50 * 2 ** attempt, MAX_PAUSE_MS) * (0.5 + Math.random() / 2);
}

export class Http {
  readonly #connection: Connection;

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  get reconnectSeconds(): number {
    return this.#connection.reconnectSeconds;
  }

  get user(): string | undefined {
    return this.#connection.user;
  }

  forUser(user: string | undefined): Http {
    return new Http({ ...this.#connection, user });
  }

  /** Gives a 2xx response with its body unread, or throws. */
  async send(method: Method, path: string, request: Request = {}): Promise<Response> {
    const repeatable = request.repeatable ?? method === "GET";
    for (let attempt = 0; ; attempt++) {
      try {
        return await this.#sendOnce(method, path, request);
      } catch (error) {
        const busy = error instanceof BusyError;
        const again = busy || (repeatable && isTransient(error));
        if (!again || attempt >= this.#connection.maxRetries) throw error;
        const asked = busy ? (error.retryAfterSeconds ?? 0) * 1000 : 0;
        await sleep(asked + backoff(attempt), request.giveUp ?? request.signal);
      }
    }
  }

  /** The reply's JSON, in camel case; undefined if it has no body. */
  async json<Reply>(method: Method, path: string, request: Request = {}): Promise<Reply> {
    const text = await this.text(await this.send(method, path, request), request.signal);
    return (text ? decode(text) : undefined) as Reply;
  }

  async items<Item>(method: Method, path: string, request?: Request): Promise<Item[]> {
    return (await this.json<{ items: Item[] }>(method, path, request)).items;
  }

  async *pages<Item>(
    path: string,
    query: object,
    signal?: AbortSignal,
  ): AsyncGenerator<Item, void> {
    let cursor: string | null | undefined;
    do {
      const request = { query: { ...query, cursor }, signal };
      const page = await this.json<{ items: Item[]; nextCursor?: string }>("GET", path, request);
      yield* page.items;
      cursor = page.nextCursor;
    } while (cursor);
  }

  text(response: Response, signal?: AbortSignal): Promise<string> {
    return this.guard(response.text(), signal);
  }

  async *chunks(response: Response, signal?: AbortSignal): AsyncGenerator<Uint8Array, void> {
    if (!response.body) return;
    const reader = (response.body as ReadableStream<Uint8Array>).getReader();
    try {
      for (;;) {
        const { done, value } = await this.guard(reader.read(), signal);
        if (done) return;
        yield value;
      }
    } finally {
      await reader.cancel().catch(() => undefined);
    }
  }

  /** Turns a failure of the network into a `ConnectionFailedError`. */
  async guard<Value>(transfer: Promise<Value>, signal?: AbortSignal): Promise<Value> {
    try {
      return await transfer;
    } catch (cause) {
      signal?.throwIfAborted();
      const { message } = ((cause as Error).cause ?? cause) as Error;
      const fix = "Check that `fumehood serve` runs there, or set FUMEHOOD_URL";
      throw new ConnectionFailedError(
        `no reply from ${this.#connection.url} (${message}). ${fix}`,
        { cause },
      );
    }
  }

  /** Repeats a harmless step while the server is away, as during a restart. */
  async persist<Value>(step: () => Promise<Value>, signal?: AbortSignal): Promise<Value> {
    const deadline = Date.now() + this.reconnectSeconds * 1000;
    for (let attempt = 0; ; attempt++) {
      try {
        return await step();
      } catch (error) {
        if (!isTransient(error) || Date.now() >= deadline) throw error;
        await sleep(backoff(attempt), signal);
      }
    }
  }

  async #sendOnce(method: Method, path: string, request: Request): Promise<Response> {
    const { url, apiKey, user, fetch: ownFetch } = this.#connection;
    const { json, signal } = request;
    const query: Options<{ user: string }> = request.query ?? {};
    const headers = new Headers({ ...request.headers, authorization: `Bearer ${apiKey}` });
    if (json) headers.set("content-type", "application/json");
    const init = {
      method,
      headers,
      body: json ? encode(json) : (request.body ?? null),
      signal: signal ?? null,
      ...(request.held && !ownFetch ? withoutHeaderTimeout() : {}),
    };
    const address = url + path + queryString({ ...query, user: query.user ?? user });
    const response = await this.guard((ownFetch ?? fetch)(address, init), signal);
    if (response.ok) return response;
    throw refusal(response, await this.text(response, signal));
  }
}

function queryString(fields: object): string {
  const query = new URLSearchParams();
  for (const [name, given] of Object.entries(fields) as [string, string | string[] | undefined][]) {
    for (const value of [given ?? []].flat()) query.append(snakeCase(name), value);
  }
  return query.size ? `?${query.toString()}` : "";
}

function refusal(response: Response, body: string): APIError {
  const { status, statusText: title, headers } = response;
  const detail = `HTTP ${String(status)}: ${body.slice(0, MAX_QUOTED_CHARACTERS)}`;
  let problem: Problem = { status, title, code: "unknown", detail };
  try {
    const sent = JSON.parse(body) as Partial<Problem>;
    if (sent.code && sent.detail) problem = { ...problem, code: sent.code, detail: sent.detail };
  } catch {
    // Something in front of the server answered.
  }
  return errorFor(problem, Number(headers.get("retry-after")) || undefined);
}

interface Dispatcher {
  dispatch(options: object, handler: unknown): boolean;
}

/**
 * Node's fetch waits 300 s for headers, and a person may take longer. Only its dispatcher can
 * lift that, so this wraps the current one, which keeps any proxy that the application has set.
 */
function withoutHeaderTimeout(): object {
  const undici = (globalThis as Partial<typeof globalThis>).process?.versions.undici;
  if (!undici) return {};
  const key = Symbol.for(`undici.globalDispatcher.${parseInt(undici) < 8 ? "1" : "2"}`);
  const current = Reflect.get(globalThis, key) as Dispatcher | undefined;
  if (!current) return {};
  const dispatcher: Dispatcher = {
    dispatch: (options, handler) => current.dispatch({ ...options, headersTimeout: 0 }, handler),
  };
  return { dispatcher };
}
