// What a run printed, showed and made.

import { h } from "../lib/dom.js";
import { dotted, duration, size } from "../lib/format.js";
import { said, t } from "../lib/language.js";
import { Artifacts, isPicture } from "./artifacts.js";
import { jsonBlock } from "./code.js";
import { fold } from "./controls.js";
import { dataTable } from "./layout.js";
import { markdown } from "./markdown.js";
import { badge, notice, ticked, warnings } from "./notices.js";

/** @import { CodeError, Display, Finding, Run } from "../types.js" */

const MAX_PIECES = 2000;
const MAX_ERROR_CHARACTERS = 300;
// eslint-disable-next-line no-control-regex -- A terminal's colours and cursor movements.
const TERMINAL_CODES = /\u001b\[[0-9;?]*[A-Za-z]/g;

export function log() {
  const element = h("pre", {
    class: "log",
    tabindex: 0,
    role: "log",
    "aria-label": t("output.log"),
  });
  /** @type {(stream: string, text: string) => void} */
  const write = (stream, text) => {
    const isAtEnd = element.scrollHeight - element.scrollTop - element.clientHeight < 40;
    if (text) element.append(h("span", stream, text.replace(TERMINAL_CODES, "")));
    if (element.childElementCount > MAX_PIECES) element.firstChild?.remove();
    if (isAtEnd) element.scrollTop = element.scrollHeight;
  };
  return { element, write };
}

/** @param {Run} run */
export function printed(run) {
  const { element, write } = log();
  write("stdout", run.stdout);
  write("stderr", run.stderr);
  return element.hasChildNodes() && element;
}

/** @param {number} line */
const lineNumber = (line) => h("span", "muted line-number", t("code.line", { line }));

/**
 * @param {Finding[]} all
 * @param {boolean} withFixes They are for whoever wrote the code, not for an approver.
 */
export function findings(all, withFixes) {
  const items = all.map((finding) => {
    const place = [" ", lineNumber(finding.line), " "];
    const fix = withFixes && ticked(said(finding.fix, finding.fix_ref));
    return h("li", null, ticked(said(finding.message, finding.message_ref)), place, fix);
  });
  return all.length > 0 && h("ul", "bare", items);
}

/**
 * One line, with the rest folded away.
 * @param {CodeError} error
 * @param {Finding[]} [refusals]
 */
export function codeError(error, refusals = []) {
  const message = said(error.message, error.message_ref);
  const first = message.split("\n")[0].slice(0, MAX_ERROR_CHARACTERS);
  const rest = error.traceback || (first !== message && message);
  const place = error.line !== null && [" ", lineNumber(error.line)];
  return notice(
    "error",
    h(
      "p",
      null,
      h("strong", null, error.name),
      refusals.length === 0 && [first && `: ${first}`, place],
    ),
    findings(refusals, true),
    rest && fold(t("output.traceback"), () => h("pre", { class: "log", tabindex: 0 }, rest)),
  );
}

/** @param {Run} run */
export function runSummary(run) {
  const { cpu_ms, peak_memory_bytes } = run.usage;
  const used = dotted(
    duration(run.duration_ms),
    t("output.cpu", { time: duration(cpu_ms) }),
    peak_memory_bytes > 0 && size(peak_memory_bytes),
  );
  return h("p", "row", badge(run.status), run.status !== "rejected" && h("span", "caption", used));
}

/**
 * HTML is never rendered. A display that has nothing better shows it as code.
 * @param {Display} display
 * @param {Run} run
 * @param {Artifacts} files
 */
async function shown(display, run, files) {
  const picture = run.artifacts.find((file) => file.id === display.image?.id && isPicture(file));
  if (picture) return files.chart(picture, display.chart?.title);
  if (Array.isArray(display.table?.rows) && Array.isArray(display.table.columns)) {
    return dataTable(display.table);
  }
  if (display.markdown) return markdown(display.markdown);
  if (display.json !== undefined) return jsonBlock(display.json);
  const { html } = display;
  return [
    h("pre", "log", display.text),
    html && fold(t("output.html"), () => h("pre", { class: "log", tabindex: 0 }, html)),
  ];
}

/**
 * @param {Run} run
 * @param {string | null} [user]
 */
export async function runOutput(run, user) {
  const files = await Artifacts.of(run.artifacts.length > 0 ? run.id : null, user);
  // A display comes from the code unchecked, and may have any shape.
  const displays = await Promise.all(
    run.displays.map((display) =>
      shown(display, run, files).catch(() => h("pre", "log", display.text)),
    ),
  );
  const isDisplayed = (/** @type {string} */ id) =>
    run.displays.some(({ image }) => image?.id === id);
  const others = run.artifacts.filter((file) => !isPicture(file) || !isDisplayed(file.id));
  const hasValue = run.value !== null && !run.displays.some((display) => display.is_value);
  const parts = [
    printed(run),
    run.truncated.length > 0 && h("p", "caption", t("output.truncated")),
    run.error && codeError(run.error, run.findings),
    ...displays,
    hasValue && h("div", "stack tight", h("p", "label", t("output.value")), jsonBlock(run.value)),
    ...others.map((file) => (isPicture(file) ? files.chart(file) : files.card(file))),
    warnings(run.warnings),
  ];
  return parts.some(Boolean) ? parts : h("p", "muted", t("output.nothing"));
}
