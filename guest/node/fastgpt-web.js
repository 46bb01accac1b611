// FastGPT's HTTP function. The proxy gets the whole URL, so it alone judges, counts and dials.
"use strict";

const http = require("node:http");

const { AbortSignal, Buffer, Error, JSON, Math, Object, Promise, URL, process } = globalThis;
const LONGEST_MS = 2 ** 31 - 1;
const STOPPED = /^Fumehood: (refused by ([^:]+))?/;
/** @type {Record<string, string>} FastGPT's words for the same limits, which code may look for. */
const REFUSALS = {
  "network.max_requests": "Request limit exceeded",
  "network.max_request_mib": "Request body too large",
  "network.max_response_mib": "Response too large",
  "network.private_ranges": "Request to private network not allowed",
  "network.timeout_seconds": "Request timeout",
};

/**
 * @param {string} url
 * @param {{ method?: string, headers?: object, body?: unknown, timeout?: unknown,
 *   timeoutMs?: unknown }} [options]
 */
async function httpRequest(url, { method, headers, body, timeout, timeoutMs } = {}) {
  const { protocol, host, pathname, search } = new URL(url);
  if (!/^https?:$/.test(protocol)) throw new Error("Protocol not allowed: use http or https");
  const proxy = process.env.HTTPS_PROXY;
  if (!proxy) throw new Error("Request not allowed: this profile has no network");
  const text = typeof body === "string" ? body : JSON.stringify(body ?? undefined);
  const wanted = Math.ceil(positive(timeoutMs) || positive(timeout) * 1000);
  const signal = wanted ? AbortSignal.timeout(Math.min(wanted, LONGEST_MS)) : undefined;
  const described = text && {
    "content-type": "application/json",
    "content-length": Buffer.byteLength(text),
  };
  const request = http.request(proxy, {
    method: method || "GET",
    path: `${protocol}//${host}${pathname}${search}`,
    headers: { host, ...described, ...headers },
    signal,
  });
  const { response, data } = await exchange(request, text).catch(() => {
    const cut = "Response too large, too slow or cut short by its host";
    throw new Error(signal?.aborted ? "Request timeout" : cut);
  });
  const { statusCode: status, statusMessage: statusText = "" } = response;
  const stopped = STOPPED.exec(statusText);
  if (!stopped) return { status, statusText, headers: Object.assign({}, response.headers), data };
  const words = stopped[1] ? (REFUSALS[stopped[2]] ?? "Request not allowed") : "Request failed";
  throw new Error(`${words} (${statusText})`);
}

/**
 * @param {http.ClientRequest} request
 * @param {string | undefined} body
 */
async function exchange(request, body) {
  /** @type {http.IncomingMessage} */
  const response = await new Promise((resolve, reject) => {
    request.on("response", resolve).on("error", reject).end(body);
  });
  return { response, data: Buffer.concat(await response.toArray()).toString() };
}

/** @param {unknown} number */
function positive(number) {
  return typeof number === "number" && number > 0 ? number : 0;
}

module.exports = { httpRequest };
