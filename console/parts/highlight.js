// Where code has keywords, strings and comments. Only places are given, so that highlighting
// cannot change what an approver reads.

import bash from "../vendor/refractor/bash.js";
import clike from "../vendor/refractor/clike.js";
import javascript from "../vendor/refractor/javascript.js";
import json from "../vendor/refractor/json.js";
import { Prism } from "../vendor/refractor/prism-core.js";
import python from "../vendor/refractor/python.js";
import typescript from "../vendor/refractor/typescript.js";

/** @typedef {{kind: string, start: number, end: number}} Token */
/** @typedef {string | Parts | {type: string, content: Parsed}} Parsed */
/** @typedef {Parsed[]} Parts */

/** The grammars backtrack, and the policy allows no worker, so only a bounded start is coloured. */
const MAX_CHARACTERS = 20_000;
/** A long line, or one with a break inside, which a language and its grammar may read differently. */
const UNSAFE_LINE = /^(?:.{1001}|.*(?:\r(?!\n)|[\u2028\u2029]))/m;

/** By Prism's names. Code inside a string, as in an f-string, must not look like text. */
const KINDS = new Map([
  ["comment", "comment"],
  ["string", "string"],
  ["template-punctuation", "string"],
  ["string-property", "string"],
  ["property", "string"],
  ["regex-source", "string"],
  ["number", "constant"],
  ["boolean", "constant"],
  ["null", "constant"],
  ["keyword", "keyword"],
  ["function", "function"],
  ["class-name", "function"],
  ["builtin", "function"],
]);

// A grammar asks to register those that it extends, but this order has loaded them already.
const host = Object.assign(Object.create(Prism), { register() {} });
for (const add of [bash, clike, javascript, json, python, typescript]) add(host);
/** @type {Record<string, any>} */
const GRAMMARS = Prism.languages;

// Prism's own patterns miss calls in Python, and take `launch()` for a comment in these:
// `echo a#b; launch`, `"""\""" #"""; launch()`, and a string that a backslash continues.
const PYTHON_STRING = String.raw`(?:("""|''')(?:\\.|[^\\])*?\1|("|')(?:\\\r\n|\\.|(?!\2)[^\\\r\n])*\2)`;
GRAMMARS.python.builtin = /\b[a-z_]\w*(?=\()/i;
GRAMMARS.python["string-interpolation"].pattern = RegExp(`\\b(?:f|fr|rf)${PYTHON_STRING}`, "is");
GRAMMARS.python.string.pattern = RegExp(`(?:\\b(?:[rub]|br|rb))?${PYTHON_STRING}`, "is");
delete GRAMMARS.python["triple-quoted-string"];
GRAMMARS.bash.comment.pattern = /(^|(?<!\\)[\s;&|])#.*/;

/**
 * In order, counted in UTF-16 units.
 * @param {string} code
 * @param {string} language
 */
export function tokensOf(code, language) {
  /** @type {Token[]} */
  const tokens = [];
  let end = 0;
  /** @type {(parsed: Parsed, kind?: string) => void} */
  const walk = (parsed, kind) => {
    if (Array.isArray(parsed)) {
      for (const part of parsed) walk(part, kind);
    } else if (typeof parsed === "string") {
      if (kind) tokens.push({ kind, start: end, end: end + parsed.length });
      end += parsed.length;
    } else {
      walk(parsed.content, KINDS.get(parsed.type));
    }
  };
  const start = code.slice(0, MAX_CHARACTERS);
  const safe = start.slice(0, UNSAFE_LINE.exec(start)?.index);
  if (Object.hasOwn(GRAMMARS, language)) walk(Prism.tokenize(safe, GRAMMARS[language]));
  return tokens;
}
