// The console's words, and the server's, in the reader's language.

import english from "../strings/en.js";
import chinese from "../strings/zh-CN.js";
import { phrases, sentences } from "../strings/zh-CN-server/index.js";
import { recall, remember } from "./identity.js";
import { loadCatalogue, render } from "./messages.js";

/** @import { MessageRef } from "./messages.js" */
/** @typedef {keyof typeof english} Key */

const MAX_NESTING = 5;
const preferred = navigator.languages.find((tag) => /^(en|zh)\b/.test(tag));

export let language = recall(
  "language",
  preferred?.startsWith("zh") ? "zh-CN" : "en",
  "localStorage",
);

if (language !== "en") await loadCatalogue();

export async function switchLanguage() {
  if (language === "en") await loadCatalogue();
  language = language === "en" ? "zh-CN" : "en";
  remember("language", language, "localStorage");
}

/**
 * `{name}` is filled in from `values`. A bar parts the form for one `count` from that for others.
 * @param {Key} key
 * @param {Record<string, string | number>} [values]
 */
export function t(key, values = {}) {
  const [one, other = one] = (language === "en" ? english : chinese)[key].split("|");
  return (values.count === 1 ? one : other).replace(/\{(\w+)\}/g, (_, name) =>
    values[name].toLocaleString(language),
  );
}

/**
 * Names one of the API's values. One that the tables lack is shown as it is, or as `fallback`.
 * @param {string} group
 * @param {string} value
 */
export function word(group, value, fallback = value) {
  const key = `${group}.${value}`;
  return Object.hasOwn(english, key) ? t(/** @type {Key} */ (key)) : fallback;
}

/** @param {string[]} items */
export function listed(items) {
  return items.join(language === "en" ? ", " : "、");
}

/** @param {string[]} pair */
const pattern = ([from, to]) => ({ fixed: from.split("{}"), to });
const [outer, inner] = [sentences.map(pattern), [...phrases, ...sentences].map(pattern)];

/**
 * What stands between the fixed parts. It never backtracks, since the text may be hostile.
 * @param {string[]} fixed
 * @param {string} text
 */
function gaps(fixed, text) {
  const [first, last] = [fixed[0], fixed[fixed.length - 1]];
  if (fixed.length === 1) return text === first ? [] : null;
  if (!text.startsWith(first) || !text.slice(first.length).endsWith(last)) return null;
  let rest = text.slice(first.length, text.length - last.length);
  const found = [];
  for (const part of fixed.slice(1, -1)) {
    const place = rest.indexOf(part);
    if (place < 0) return null;
    found.push(rest.slice(0, place));
    rest = rest.slice(place + part.length);
  }
  return [...found, rest];
}

/**
 * @param {string} text
 * @param {number} depth
 * @returns {string | undefined}
 */
function rendered(text, depth) {
  if (depth > MAX_NESTING) return;
  for (const { fixed, to } of depth === 0 ? outer : inner) {
    const parts = gaps(fixed, text);
    if (!parts) continue;
    return to.replace(/\{(\d)\}|\[(\d)\]|<(\d)>/g, (_, plain, phrase, list) => {
      const part = parts[plain ?? phrase ?? list];
      if (list) return part === "none" ? "无" : part.replace(/, | and /g, "、");
      return phrase ? (rendered(part, depth + 1) ?? part) : part;
    });
  }
}

/**
 * A sentence from the server. Without a reference that the catalogue can fill, it stays as it is.
 * @param {string} text
 * @param {MessageRef | null} [reference]
 */
export function said(text, reference) {
  if (language === "en") return text;
  // Its argument is still only text, which the patterns can translate.
  if (reference?.id === "analyst-plan-refused") return rendered(text, 0) ?? text;
  return (reference && render(reference)) || rendered(text, 0) || text;
}

/**
 * The values of a group that the tables name.
 * @param {string} group
 */
export function valuesOf(group) {
  const keys = Object.keys(english).filter((key) => key.startsWith(`${group}.`));
  return keys.map((key) => key.slice(group.length + 1));
}
