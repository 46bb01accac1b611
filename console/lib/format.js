// Numbers, times and values, for reading.

import { h } from "./dom.js";
import { language, t, word } from "./language.js";

/** @param {number} amount */
const short = (amount) =>
  amount.toLocaleString(language, { maximumFractionDigits: amount < 10 ? 1 : 0 });

/** @param {number} bytes */
export function size(bytes) {
  const power = Math.min(3, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  return `${short(bytes / 1024 ** power)} ${["B", "KiB", "MiB", "GiB"][power]}`;
}

/** @param {number} milliseconds */
export function duration(milliseconds) {
  if (milliseconds < 1000) return t("time.milliseconds", { amount: milliseconds });
  if (milliseconds < 120_000) return t("time.seconds", { amount: short(milliseconds / 1000) });
  return t("time.minutes", { amount: short(milliseconds / 60_000) });
}

/** @param {number} fraction */
export function percent(fraction) {
  return fraction > 0 && fraction < 0.001 ? "<0.1%" : `${short(fraction * 100)}%`;
}

/** @param {string} time */
export function moment(time) {
  return new Date(time).toLocaleString(language, { dateStyle: "medium", timeStyle: "medium" });
}

/** @type {[Intl.RelativeTimeFormatUnit, number][]} */
const UNITS = [
  ["day", 86_400],
  ["hour", 3600],
  ["minute", 60],
];

/** @param {string} time */
export function fromNow(time) {
  const seconds = (Date.parse(time) - Date.now()) / 1000;
  const [unit, length] = UNITS.find(([, length]) => Math.abs(seconds) >= length) ?? [];
  if (!unit || !length) return t(seconds > 5 ? "time.soon" : "time.now");
  return new Intl.RelativeTimeFormat(language).format(Math.round(seconds / length), unit);
}

/** @param {string} time */
export function when(time) {
  return h("time", { datetime: time, title: moment(time) }, fromNow(time));
}

/** @param {unknown} value */
export function cellText(value) {
  if (typeof value === "string") return value;
  // Hides the noise of binary fractions, as in 0.30000000000000004.
  if (typeof value === "number" && !Number.isInteger(value)) return `${+value.toPrecision(15)}`;
  return value === null || value === undefined ? "" : JSON.stringify(value);
}

const USUAL_DECIMALS = 4;

/**
 * How to write a column's cells: its numbers all get the same decimals, so that they line up.
 * @param {unknown[]} values
 * @returns {(value: unknown) => string}
 */
export function columnText(values) {
  const decimals = (/** @type {unknown} */ value) =>
    typeof value === "number" ? (/\.(\d+)$/.exec(cellText(value))?.[1].length ?? 0) : 0;
  const most = values.reduce(
    (/** @type {number} */ most, value) => Math.max(most, decimals(value)),
    0,
  );
  const places = Math.min(most, USUAL_DECIMALS);
  return (value) => {
    if (typeof value !== "number" || Math.abs(value) >= 1e11) return cellText(value);
    const fixed = value.toFixed(places);
    // A small number keeps three significant digits, and never looks like zero.
    return Math.abs(value) < 0.01 && +fixed !== value ? `${+value.toPrecision(3)}` : fixed;
  };
}

/**
 * A key's id, or the name of one of the callers that have none.
 * @param {string} id
 */
export function actor(id) {
  return word("actor", id);
}

/** @param {(string | null | undefined | false)[]} parts */
export function dotted(...parts) {
  return parts.filter(Boolean).join(" · ");
}
