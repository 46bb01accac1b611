// Headings, cards, facts and tables.

import { h } from "../lib/dom.js";
import { cellText, columnText } from "../lib/format.js";
import { t } from "../lib/language.js";

/** @import { Children, Child } from "../lib/dom.js" */

/**
 * @param {string} title
 * @param {string} [lead]
 * @param {Children} actions
 */
export function pageHeading(title, lead, ...actions) {
  const words = h("div", null, h("h1", null, title), lead && h("p", "muted", lead));
  return h("header", "page-heading", words, actions.length > 0 && h("div", "row", actions));
}

/**
 * @param {Child} title
 * @param {Children} content
 */
export function card(title, ...content) {
  return h("section", "card stack", h("h2", null, title), content);
}

/**
 * A pair without a value is left out.
 * @param {[name: string, value: Child][]} pairs
 */
export function facts(...pairs) {
  const shown = pairs.filter(([, value]) => (Array.isArray(value) ? value.length > 0 : value));
  return h(
    "dl",
    "facts",
    shown.map(([name, value]) => [h("dt", null, name), h("dd", null, value)]),
  );
}

/** @param {Child[]} items */
export function chips(items) {
  return (
    items.length > 0 &&
    h(
      "ul",
      "chips",
      items.map((item) => h("li", null, item)),
    )
  );
}

/**
 * A box that scrolls needs the focus, or a keyboard could not scroll it.
 * @param {string} label
 * @param {Children} content
 */
export function scroller(label, ...content) {
  return h("div", { class: "scroller", tabindex: 0, role: "group", "aria-label": label }, content);
}

/**
 * At phone width each row becomes a block, and its cells show their headings.
 * @param {string[]} headings
 * @param {Child[][]} rows
 */
export function records(headings, rows, look = "") {
  const head = h(
    "tr",
    null,
    headings.map((heading) => h("th", { scope: "col" }, heading)),
  );
  const body = h(
    "tbody",
    null,
    rows.map((row) => record(headings, row)),
  );
  return h("table", `records ${look}`, h("thead", null, head), body);
}

/**
 * @param {string[]} headings
 * @param {Child[]} cells
 */
export function record(headings, cells) {
  return h(
    "tr",
    null,
    cells.map((cell, index) => h("td", { "data-heading": headings[index] }, cell)),
  );
}

/** @param {import("../types.js").Table} table */
export function dataTable({ columns, rows, index, total_rows }) {
  const labels = index?.some((label, row) => label !== row) ? index : null;
  const looks = columns.map((_, column) => {
    const isNumeric = rows.every((row) => typeof row[column] !== "string");
    return isNumeric ? "number" : null;
  });
  const writers = columns.map((_, column) => columnText(rows.map((row) => row[column])));
  /** @type {(value: unknown, column: number) => HTMLElement} */
  const cell = (value, column) => {
    const [text, exact] = [(writers[column] ?? cellText)(value), cellText(value)];
    return h("td", { class: looks[column], title: text !== exact && exact }, text);
  };
  const head = columns.map((name, column) => h("th", { scope: "col", class: looks[column] }, name));
  const body = rows.map((row, number) =>
    h(
      "tr",
      null,
      labels && h("th", { scope: "row" }, [labels[number]].flat().map(cellText).join(" / ")),
      row.map(cell),
    ),
  );
  const heading = h("thead", null, h("tr", null, labels && h("td"), head));
  const more =
    total_rows > rows.length && t("table.first", { shown: rows.length, total: total_rows });
  const table = h("table", "data", heading, h("tbody", null, body));
  return h("div", "table", scroller(t("table"), table), more && h("p", "caption", more));
}
