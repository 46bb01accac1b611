// A plain text area, with a highlighted copy of its text behind it.

import { fill, h } from "../lib/dom.js";
import { t } from "../lib/language.js";
import { colouredLines } from "./code.js";

const INDENT = "    ";

/**
 * Unlike setting the value, this can be undone.
 * @param {string} text
 */
const type = (text) => document.execCommand(text ? "insertText" : "delete", false, text);

/**
 * @param {HTMLTextAreaElement} area
 * @param {boolean} isOutward
 */
function indent(area, isOutward) {
  const { value, selectionStart, selectionEnd } = area;
  if (selectionStart === selectionEnd && !isOutward) return void type(INDENT);
  const start = value.slice(0, selectionStart).lastIndexOf("\n") + 1;
  const old = value.slice(start, selectionEnd);
  const changed = isOutward ? old.replace(/^( {1,4}|\t)/gm, "") : old.replace(/^(?=.)/gm, INDENT);
  if (changed === old) return;
  area.setSelectionRange(start, selectionEnd);
  type(changed);
  if (selectionStart < selectionEnd) area.setSelectionRange(start, start + changed.length);
}

/**
 * @param {string} code
 * @param {string} language
 * @param {{onChange: (code: string) => void, onRun: () => void}} listeners
 */
export function editor(code, language, { onChange, onRun }) {
  let isLeaving = false;
  const copy = h("pre", { class: "code numbered", "aria-hidden": "true" });
  const draw = () => {
    const lines = colouredLines(code, language, (text) => text);
    fill(
      copy,
      lines.map((line) => h("span", "line", line, "\n")),
    );
  };
  const oninput = () => {
    code = area.value;
    draw();
    onChange(code);
  };
  /** @param {KeyboardEvent} event */
  const onkeydown = (event) => {
    const wasLeaving = isLeaving;
    if (event.key !== "Shift") isLeaving = event.key === "Escape";
    if (event.isComposing) return;
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
      onRun();
    } else if (event.key === "Enter") {
      const line = code.slice(0, area.selectionStart).split("\n").pop() ?? "";
      type(`\n${/^[ \t]*/.exec(line)?.[0]}${/[:{[(]$/.test(line) ? INDENT : ""}`);
    } else if (event.key === "Tab" && !wasLeaving) {
      indent(area, event.shiftKey);
    } else {
      return;
    }
    event.preventDefault();
  };
  const area = h("textarea", {
    "aria-label": t("code"),
    "aria-description": t("code.keys"),
    "data-key": "code",
    spellcheck: "false",
    autocapitalize: "off",
    autocorrect: "off",
    value: code,
    oninput,
    onkeydown,
    // Whoever arrives by Tab is passing through, until they press another key.
    onfocus: () => (isLeaving = true),
    onclick: () => (isLeaving = false),
  });
  code = area.value;
  draw();
  return h("div", "editor", h("div", null, copy, area));
}
