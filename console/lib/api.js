// The /v1 routes, by the sign-in's cookie.

import { pause } from "./dom.js";

/** @import { MessageRef } from "./messages.js" */
/** @typedef {Record<string, string | number | null | undefined>} Query */

const HEADERS = { "Fumehood-Console": "1" };
const RETRY_MILLISECONDS = 2000;

export class ApiError extends Error {
  /**
   * @param {number} status 0 if the server could not be reached.
   * @param {{code?: string, detail?: string, detail_ref?: MessageRef}} [problem]
   */
  constructor(status, problem = {}) {
    super(problem.detail ?? "");
    this.reference = problem.detail_ref;
    this.status = status;
    this.code = problem.code ?? "unreachable";
  }
}

/**
 * @param {unknown} error
 * @param {number[]} statuses
 */
export function hasStatus(error, ...statuses) {
  return error instanceof ApiError && statuses.includes(error.status);
}

/**
 * Relative to the page, so that a proxy may add a prefix.
 * @param {string} path
 * @param {Query} [query]
 */
export function address(path, query = {}) {
  const url = new URL(`../v1/${path}`, location.href);
  for (const [name, value] of Object.entries(query)) {
    if (value) url.searchParams.set(name, String(value));
  }
  return url.href;
}

/**
 * Keeps the digits of a large integer, so that an approver sees the id that will be used.
 * @param {string} text
 */
export function parse(text) {
  /** @type {(key: string, value: unknown, context?: {source?: string}) => unknown} */
  const exactly = (_, value, context) => {
    if (!Number.isInteger(value) || Number.isSafeInteger(value)) return value;
    // An older browser has lost the digits by now, and must not pass the rest off as exact.
    return context?.source ? Reflect.get(JSON, "rawJSON")(context.source) : `≈${value}`;
  };
  return JSON.parse(text, /\d{16}/.test(text) ? exactly : undefined);
}

/**
 * @param {number} status
 * @param {string} text
 */
function outcome(status, text) {
  if (status >= 200 && status < 300) return text ? parse(text) : null;
  let problem;
  try {
    problem = JSON.parse(text);
  } catch {
    // A proxy's own error page.
  }
  if (status === 401) dispatchEvent(new Event("unauthorized"));
  throw new ApiError(status, problem ?? {});
}

/**
 * @param {string} method
 * @param {string} path
 * @param {{query?: Query, body?: unknown, headers?: Record<string, string>, signal?: AbortSignal}} [options]
 * @returns {Promise<any>}
 */
export async function request(method, path, { query, body, headers, signal } = {}) {
  let response, text;
  try {
    response = await fetch(address(path, query), {
      method,
      signal,
      headers: { ...HEADERS, ...headers },
      body: body === undefined ? undefined : JSON.stringify(body),
    });
    text = await response.text();
  } catch {
    throw new ApiError(0);
  }
  return outcome(response.status, text);
}

/** @type {(path: string, query?: Query) => Promise<any>} */
export const get = (path, query) => request("GET", path, { query });
/** @type {(path: string, body?: unknown, query?: Query) => Promise<any>} */
export const post = (path, body, query) => request("POST", path, { body, query });
/** @type {(path: string, query?: Query) => Promise<any>} */
export const remove = (path, query) => request("DELETE", path, { query });

/**
 * The items of every page.
 * @param {string} path
 * @param {Query} query
 * @returns {Promise<any[]>}
 */
export async function every(path, query) {
  const items = [];
  let cursor;
  do {
    const page = await get(path, { ...query, limit: 500, cursor });
    items.push(...page.items);
    cursor = page.next_cursor;
  } while (cursor);
  return items;
}

/**
 * Only XMLHttpRequest reports the progress of an upload.
 * @param {File} file
 * @param {(fraction: number) => void} onProgress
 * @param {AbortSignal} signal
 * @returns {Promise<{id: string, name: string, size_bytes: number}>}
 */
export async function upload(file, onProgress, signal) {
  const [sending, form] = [new XMLHttpRequest(), new FormData()];
  form.append("name", file.name);
  form.append("file", file, "upload");
  sending.open("POST", address("files"));
  Object.entries(HEADERS).forEach(([name, value]) => sending.setRequestHeader(name, value));
  sending.upload.onprogress = (event) => onProgress(event.loaded / event.total);
  signal.addEventListener("abort", () => sending.abort());
  await new Promise((resolve) => {
    sending.onloadend = resolve;
    sending.send(form);
  });
  return outcome(sending.status, sending.responseText);
}

/**
 * Follows a run or an analysis to its end, through lost connections and restarts.
 * @param {string} path
 * @param {Record<string, (data: any) => void>} listeners `again` comes before events are replayed.
 * @param {AbortSignal} signal
 * @returns {Promise<any>} The result, or null once `signal` is aborted.
 */
export async function follow(path, listeners, signal) {
  while (!signal.aborted) {
    const source = new EventSource(address(`${path}/events`));
    const result = await new Promise((resolve) => {
      for (const [name, listener] of Object.entries({ ...listeners, result: resolve })) {
        source.addEventListener(name, (event) => listener(parse(event.data)));
      }
      source.onerror = () => resolve(null);
      signal.addEventListener("abort", () => resolve(null));
    });
    source.close();
    if (result || signal.aborted) return result;
    // An EventSource does not say why it failed.
    await get(path).catch((error) => {
      if (error.status >= 400 && error.status < 500) throw error;
    });
    await pause(RETRY_MILLISECONDS);
    listeners.again?.(null);
  }
  return null;
}
