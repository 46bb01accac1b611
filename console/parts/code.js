// Code, highlighted. The text shown is always the text given.

import { h } from "../lib/dom.js";
import { t } from "../lib/language.js";
import { copyButton } from "./controls.js";
import { tokensOf } from "./highlight.js";

/** @import { Child } from "../lib/dom.js" */

const MAX_NUMBERED_LINES = 5000;
const INVISIBLE = /(?![\t\n]|\r\n)([\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}])/u;

/**
 * Spells out each character that could hide or reorder what a person reads.
 * @param {string} text
 * @returns {Child[]}
 */
export function revealed(text) {
  return text.split(INVISIBLE).map((part, index) => {
    if (index % 2 === 0) return part;
    const number = (part.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, "0");
    return h("span", { class: "invisible", title: t("code.invisible") }, `U+${number}`);
  });
}

/**
 * The nodes of each line.
 * @param {string} code
 * @param {string} language
 * @param {(text: string) => Child} show
 */
export function colouredLines(code, language, show) {
  /** @type {Child[][]} */
  const lines = [[]];
  let done = 0;
  /** @type {(end: number, kind?: string) => void} */
  const take = (end, kind) => {
    code
      .slice(done, end)
      .split(/\r?\n/)
      .forEach((text, index) => {
        if (index > 0) lines.push([]);
        if (text)
          lines[lines.length - 1].push(kind ? h("span", `is-${kind}`, show(text)) : show(text));
      });
    done = Math.max(done, end);
  };
  for (const { kind, start, end } of tokensOf(code, language)) {
    take(start);
    // A token may end between the two characters of a line break.
    take(code.startsWith("\r\n", end - 1) ? end + 1 : end, kind);
  }
  take(code.length);
  return lines;
}

/**
 * Long lines wrap, so that nothing is out of sight.
 * @param {string} code
 * @param {string} language
 * @param {{marked?: (number | null)[], isNumbered?: boolean}} [options] Marked lines count from 1.
 */
export function codeBlock(code, language, { marked = [], isNumbered = true } = {}) {
  const text = code.replace(/\r?\n$/, "");
  const content =
    text.split("\n", MAX_NUMBERED_LINES).length < MAX_NUMBERED_LINES
      ? colouredLines(text, language, revealed).map((line, index) =>
          h("span", marked.includes(index + 1) ? "line marked" : "line", line, "\n"),
        )
      : revealed(text);
  return h(
    "div",
    "code-block",
    h("pre", isNumbered ? "code numbered" : "code", content),
    copyButton(() => code),
  );
}

/** @param {unknown} value */
export function jsonBlock(value) {
  return codeBlock(JSON.stringify(value, null, 2), "json", { isNumbered: false });
}
