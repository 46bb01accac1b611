// Renders the server's messages in Chinese, from the catalogue that the server itself uses.

/**
 * @typedef {import("../types.js").MessageRef} MessageRef
 * @typedef {string
 *   | {argument: string}
 *   | {quoted: string}
 *   | {list: string, separator: string, last: string}
 *   | {select: string, variants: Record<string, Part[]>, default: string}} Part
 */

/** A worker may send any message, and entries that repeat an argument double it at each level. */
const MAX_CHARACTERS = 1 << 20;

/** @type {Map<string, Part[]>} */
let catalogue = new Map();

/** While the server cannot be reached, its sentences stay in English. */
export async function loadCatalogue() {
  if (catalogue.size > 0) return;
  try {
    const response = await fetch(new URL("../messages/zh-CN.json", import.meta.url));
    if (response.ok) catalogue = new Map(Object.entries(await response.json()));
  } catch {
    // The next change of language tries again.
  }
}

/**
 * Nothing, if the reference is from another version and the catalogue cannot fill it.
 * @param {MessageRef} reference
 */
export function render(reference) {
  try {
    return text(reference);
  } catch {
    return undefined;
  }
}

/**
 * @param {unknown} value A string, a reference, or a list of those.
 * @returns {string}
 */
function text(value, separator = "、", last = separator) {
  if (typeof value === "string") return value;
  if (Array.isArray(value)) {
    const before = (/** @type {number} */ index) => (index + 1 === value.length ? last : separator);
    return value.map((item, index) => (index ? before(index) : "") + text(item)).join("");
  }
  const reference = /** @type {MessageRef} */ (value);
  const parts = catalogue.get(reference.id);
  const whole = parts && filled(parts, reference.arguments);
  if (whole === undefined || whole.length > MAX_CHARACTERS) throw new RangeError(reference.id);
  return whole;
}

/**
 * @param {Part[]} parts
 * @param {Record<string, unknown>} values
 * @returns {string}
 */
function filled(parts, values) {
  const pieces = parts.map((part) => {
    if (typeof part === "string") return part;
    if ("argument" in part) return text(values[part.argument]);
    if ("quoted" in part) return JSON.stringify(text(values[part.quoted]));
    if ("list" in part) return text(values[part.list], part.separator, part.last);
    const key = text(values[part.select]);
    return filled(part.variants[Object.hasOwn(part.variants, key) ? key : part.default], values);
  });
  return pieces.join("");
}
