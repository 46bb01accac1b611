// FastGPT's code node: the names that its code expects, and how its `main` is called.
"use strict";

const { compileFunction } = require("node:vm");

const { Buffer, Date, Error, JSON, Math, Object, Promise, String, process, setTimeout } = globalThis;
const MAX_DELAY_MS = 10_000;
const CHARACTERS_PER_TOKEN = 4;
const CONSOLE_METHODS = ["log", "info", "warn", "error", "debug", "trace", "dir", "table"];

/** @typedef {{ variables: string, allowed_imports: string[], blocked_imports: string[] }} MainCall */

/**
 * Gives the JSON text of what `main` returns, or none if that is too large: a part would mislead.
 *
 * @param {import("./cell.js").Cell} cell
 * @param {MainCall} call
 */
async function callMain({ code, filename, request }, call) {
  const variables = JSON.parse(call.variables);
  furnish(variables, call);
  const source = `"use strict";${code}\n;return typeof main === "function" && main;`;
  const main = compileFunction(source, [], { filename })();
  if (typeof main !== "function") throw new Error("No 'main' function defined");
  const text = JSON.stringify(await main(variables)) ?? "null";
  const truncated = Buffer.byteLength(text) > request.max_value_bytes;
  return { text: truncated ? null : text, truncated };
}

/**
 * @param {unknown} variables
 * @param {MainCall} call
 */
function furnish(variables, call) {
  /** @type {typeof import("./fastgpt-web.js").httpRequest} */
  const httpRequest = (url, options) => require("./fastgpt-web.js").httpRequest(url, options);
  Object.assign(globalThis, {
    variables,
    require: guard(globalThis.require, call),
    module: undefined,
    SystemHelper: Object.freeze({ httpRequest }),
    httpRequest,
    countToken,
    strToBase64,
    createHmac,
    delay,
  });
  process.mainModule = undefined;
  Object.assign(console, Object.fromEntries(CONSOLE_METHODS.map((name) => [name, log])));
  // What a timer throws is logged, and `main` goes on.
  process.on("uncaughtException", (thrown, origin) => {
    if (origin === "uncaughtException") log(thrown?.message ?? thrown);
  });
}

/**
 * @param {NodeJS.Require} load
 * @param {MainCall} call
 */
function guard(load, { allowed_imports: allowed, blocked_imports: blocked }) {
  /** @param {unknown} specifier */
  const checked = (specifier) => {
    const name = String(specifier);
    const parts = name.replace(/^node:/, "").split("/");
    if (!parts.includes("..") && bestMatch(allowed, parts) > bestMatch(blocked, parts)) return name;
    throw new Error(`Module '${name}' is not allowed in sandbox`);
  };
  const resolve = (/** @type {unknown} */ name) => load.resolve(checked(name));
  return Object.assign((/** @type {unknown} */ name) => load(checked(name)), { resolve });
}

/**
 * Ranks entries as the review of code does: by parts, then by having no `*`, then by length.
 *
 * @param {string[]} entries
 * @param {string[]} parts
 */
function bestMatch(entries, parts) {
  /** @type {(pattern: string, index: number) => boolean} */
  const fits = (pattern, index) => {
    const [part, [start, end]] = [parts[index], pattern.split("*")];
    if (part === undefined || end === undefined) return part === pattern;
    return part.startsWith(start) && part.slice(start.length).endsWith(end);
  };
  const ranks = entries
    .filter((entry) => entry.split("/").every(fits))
    .map((entry) => (entry.split("/").length * 2 + +!entry.includes("*")) * 2 ** 20 + entry.length);
  return Math.max(0, ...ranks);
}

/** @param {unknown[]} parts */
function log(...parts) {
  const texts = parts.map((part) => (typeof part === "object" ? JSON.stringify(part) : String(part)));
  process.stdout.write(`${texts.join(" ")}\n`);
}

/** @param {unknown} text */
function countToken(text) {
  return Math.ceil(String(text).length / CHARACTERS_PER_TOKEN);
}

/** @param {string} text */
function strToBase64(text, prefix = "") {
  return prefix + Buffer.from(text).toString("base64");
}

/**
 * @param {string} algorithm
 * @param {string} secret
 */
function createHmac(algorithm, secret) {
  const timestamp = String(Date.now());
  const signer = require("node:crypto").createHmac(algorithm, secret);
  const digest = signer.update(`${timestamp}\n${secret}`).digest("base64");
  return { timestamp, sign: encodeURIComponent(digest) };
}

/** @param {number} ms */
function delay(ms) {
  if (ms > MAX_DELAY_MS) throw new Error(`Delay must be <= ${MAX_DELAY_MS}ms`);
  return new Promise((resolve) => setTimeout(resolve, ms));
}

module.exports = { callMain };
