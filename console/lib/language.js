// The console's words, and the server's, in the reader's language.

import english from "../strings/en.js";
import chinese from "../strings/zh-CN.js";
import { recall, remember } from "./identity.js";
import { loadCatalogue, render } from "./messages.js";

/** @import { MessageRef } from "./messages.js" */
/** @typedef {keyof typeof english} Key */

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

/**
 * A sentence from the server. Without a reference that the catalogue can fill, it stays as it is.
 * @param {string} text
 * @param {MessageRef | null} [reference]
 */
export function said(text, reference) {
  return (language !== "en" && reference && render(reference)) || text;
}

/**
 * The values of a group that the tables name.
 * @param {string} group
 */
export function valuesOf(group) {
  const keys = Object.keys(english).filter((key) => key.startsWith(`${group}.`));
  return keys.map((key) => key.slice(group.length + 1));
}
