// Saying what is going on, what went wrong, and that there is nothing to show.

import { ApiError } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { said, t, word } from "../lib/language.js";
import { icon } from "./icons.js";

/** @import { Children, Child } from "../lib/dom.js" */
/** @import { Warning } from "../types.js" */

const TOAST_MILLISECONDS = 6000;
const TONES = {
  good: ["success", "answered", "approved", "active", "ok", "read_only"],
  busy: ["queued", "running"],
  warning: [
    "awaiting_approval",
    "pending",
    "paused",
    "warning",
    "sensitive",
    "side_effect",
    "undeclared",
  ],
  plain: ["cancelled", "expired", "interrupted", "unanswerable"],
};

/** @param {string} value */
export function toneOf(value) {
  return Object.entries(TONES).find(([, values]) => values.includes(value))?.[0] ?? "bad";
}

/**
 * @param {string} value
 * @param {"status" | "risk"} [group]
 */
export function badge(value, group = "status") {
  return h("span", `badge ${toneOf(value)}`, word(group, value));
}

/**
 * @param {"info" | "warning" | "error"} kind
 * @param {Children} content
 */
export function notice(kind, ...content) {
  const attributes = { class: `notice ${kind}`, role: kind === "error" && "alert" };
  return h("div", attributes, icon(kind), h("div", null, content));
}

/**
 * The server names an option of its API, where the reader sees a field.
 * @param {string} text
 */
function withFieldNames(text) {
  const options = /`(sheet|header_row|encoding|delimiter|date_order|decimal_mark|keep_totals)`/g;
  return text.replace(options, (_, name) => `“${word("dataset", name)}”`);
}

/** @param {Warning[]} all */
export function warnings(all) {
  const items = all.map((warning) =>
    h(
      "li",
      null,
      warning.file && `${warning.file}: `,
      ticked(withFieldNames(said(warning.message, warning.message_ref))),
    ),
  );
  return all.length > 0 && notice("warning", h("ul", "bare", items));
}

/** @param {unknown} error */
function explanation(error) {
  if (!(error instanceof ApiError)) {
    console.error(error);
    return [h("strong", null, t("problem.internal")), h("p", null, String(error))];
  }
  const detail = withFieldNames(said(error.message, error.reference)).replace(
    /^[a-z]+ /,
    (first) => first[0].toUpperCase() + first.slice(1),
  );
  const title = word("problem", error.code, t("problem.other"));
  return [h("strong", null, title), detail && h("p", null, ticked(detail))];
}

/**
 * Sets what stands between backticks as code.
 * @param {string} text
 */
export function ticked(text) {
  return text.split("`").map((part, index) => (index % 2 ? h("code", null, part) : part));
}

/**
 * @param {unknown} error
 * @param {() => void} [retry]
 */
export function failure(error, retry) {
  const again = retry && h("button", { class: "button small", onclick: retry }, t("retry"));
  return notice("error", explanation(error), again);
}

/** @param {Children} content */
export function toast(...content) {
  const shown = h("div", "toast", content);
  // An open dialog covers everything outside it.
  (document.querySelector("dialog[open] .toasts") ?? document.getElementById("toasts"))?.append(
    shown,
  );
  setTimeout(() => shown.remove(), TOAST_MILLISECONDS);
}

/** @param {unknown} error */
export function toastFailure(error) {
  toast(icon("error"), h("div", null, explanation(error)));
}

export function waiting(label = t("loading")) {
  return h("p", { class: "waiting", role: "status" }, h("span", "spinner"), label);
}

/**
 * @param {import("./icons.js").Icon} picture
 * @param {string} title
 * @param {string} [text]
 * @param {Children} actions
 */
export function empty(picture, title, text, ...actions) {
  const heading = h("p", "title", title);
  return h("div", "empty", icon(picture), heading, text && h("p", null, ticked(text)), actions);
}

/**
 * Shows a spinner, and then the content or an error with a way to try again.
 * @param {() => Promise<Child>} load
 */
export function loaded(load, label = t("loading")) {
  const place = h("div", "stack");
  const attempt = () => {
    fill(place, waiting(label));
    load().then(
      (content) => fill(place, content),
      (error) => fill(place, failure(error, attempt)),
    );
  };
  attempt();
  return place;
}
