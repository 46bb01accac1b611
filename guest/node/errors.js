// Describes a thrown value briefly, in terms of the user's code alone.
"use strict";

const { inspect, types } = require("node:util");
const { shorten } = require("./text.js");

const { Error, Number, String } = globalThis;
const MAX_MESSAGE = 2000;
const MAX_RELATED_MESSAGE = 300;
const MAX_NAME = 100;
const MAX_LINE = 200;
const MAX_FRAMES = 8;
const MAX_CAUSES = 3;
const FRAME = /^ {4}at (?:async )?(?:(.+) \()?(<cell \d+>):(\d+):\d+\)?$/gm;
// How V8 starts the stack of a syntax error that the parser let through.
const COMPILE_PLACE = /^(<cell \d+>):(\d+)\n/;

/**
 * @typedef {{ name: string, message: string, line: number | null, traceback: string,
 *   errno: string | null }} Failure
 * @typedef {{ filename: string, code: string }} Source
 */

/**
 * @param {any} thrown
 * @param {Source} source The cell that is running. `line` is always one of its lines.
 * @param {number | null} knownLine For when the stack has none of them.
 * @returns {Failure}
 */
function describe(thrown, source, knownLine = null) {
  try {
    const frames = userFrames(thrown);
    const own = frames.find((frame) => frame.filename === source.filename);
    const line = own?.line ?? syntaxLine(thrown) ?? knownLine;
    if (!own && line) frames.push({ name: "", filename: source.filename, line });
    const { name, message } = summary(thrown, MAX_MESSAGE);
    const lines = [`${name}: ${message}`, ...stack(frames, source)];
    const chain = causes(thrown);
    for (const cause of chain.slice(1)) {
      const related = summary(cause, MAX_RELATED_MESSAGE);
      lines.push(`Caused by ${related.name}: ${related.message}`);
    }
    const errno = chain.map(systemError).find((code) => code) ?? null;
    return { name, message, line, traceback: `${lines.join("\n")}\n`, errno };
  } catch {
    const message = "The code threw a value that cannot be read.";
    return { name: "Error", message, line: knownLine, traceback: "", errno: null };
  }
}

/**
 * Whether `thrown` came through earlier cells' code and none of this one's.
 *
 * @param {unknown} thrown
 * @param {Source} source
 */
function isFromEarlierCell(thrown, source) {
  const frames = types.isNativeError(thrown) ? userFrames(thrown) : [];
  return frames.length > 0 && frames.every((frame) => frame.filename !== source.filename);
}

/**
 * @param {any} thrown
 * @param {number} limit
 */
function summary(thrown, limit) {
  if (!types.isNativeError(thrown) && !(thrown instanceof Error)) {
    const text = typeof thrown === "string" ? thrown : inspect(thrown);
    return { name: "Error", message: shorten(text, limit) };
  }
  const name = (thrown.name === "Error" && thrown.constructor.name) || thrown.name;
  let message = String(thrown.message).replace(/\nRequire stack:[^]*/, "");
  if ("loc" in thrown) message = message.replace(/ \(\d+:\d+\)$/, "");
  return { name: shorten(String(name), MAX_NAME), message: shorten(message, limit) };
}

/** @param {any} thrown */
function userFrames(thrown) {
  return [...String(thrown?.stack).matchAll(FRAME)].map(([, name, filename, line]) => ({
    name: name ?? "",
    filename,
    line: Number(line),
  }));
}

/**
 * @param {any} thrown
 * @returns {number | null}
 */
function syntaxLine(thrown) {
  if (thrown?.name !== "SyntaxError") return null;
  const line = Number(thrown.loc?.line ?? COMPILE_PLACE.exec(thrown.stack)?.[2]);
  return Number.isInteger(line) && line > 0 && line < 2 ** 31 ? line : null;
}

/**
 * @param {ReturnType<typeof userFrames>} frames
 * @param {Source} source
 */
function stack(frames, source) {
  const code = source.code.split("\n");
  const entries = frames.map(({ name, filename, line }) => {
    const place = `${filename}:${line}`;
    const entry = `    at ${name ? `${shorten(name, MAX_NAME)} (${place})` : place}`;
    const quoted = filename === source.filename && code[line - 1]?.trim();
    return quoted ? `${entry}\n      ${shorten(quoted, MAX_LINE)}` : entry;
  });
  return entries.filter((entry, index) => entry !== entries[index - 1]).slice(0, MAX_FRAMES);
}

/** @param {any} thrown */
function causes(thrown) {
  const chain = [thrown];
  while (chain.length <= MAX_CAUSES) {
    const cause = chain.at(-1)?.cause ?? chain.at(-1)?.errors?.[0];
    if (cause === undefined || chain.includes(cause)) break;
    chain.push(cause);
  }
  return chain;
}

/** @param {any} error */
function systemError(error) {
  if (error?.message === "Array buffer allocation failed") return "ENOMEM";
  const code = error?.code === "ERR_WORKER_INIT_FAILED" ? error.message : error?.code;
  return (typeof code === "string" && /\bE[A-Z0-9]{2,15}$/.exec(code)?.[0]) || null;
}

module.exports = { describe, isFromEarlierCell };
