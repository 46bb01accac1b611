// Writes any value as strict JSON of bounded size and depth.
"use strict";

const { EventEmitter } = require("node:events");
const { inspect, types } = require("node:util");

const { Array, Buffer, JSON, Map, Math, Number, Object, String, Symbol, Uint8Array } = globalThis;
const { stringify } = JSON;
// A display adds levels of its own, and a frame may have 64.
const MAX_DEPTH = 60;
// Python's JSON parser refuses longer integers, so those travel as strings of digits.
const MAX_DIGITS = 4300;
const FULL = Symbol("nothing more fits");

/**
 * @param {unknown} value
 * @param {number} maxBytes
 * @param {{ omitUndefined?: boolean }} options Whether to leave out such members, or write null.
 */
function encode(value, maxBytes, { omitUndefined = false } = {}) {
  const writer = new Writer(maxBytes, omitUndefined);
  try {
    writer.write(value, "");
  } catch {
    writer.truncated = true;
  }
  return { text: writer.parts.join("") || "null", truncated: writer.truncated };
}

/** Visits only as much of a value as fits, and leaves valid JSON wherever it stops. */
class Writer {
  /** @type {string[]} */
  parts = [];
  truncated = false;
  /** @type {unknown[]} */
  #ancestors = [];
  #room;
  #omitUndefined;

  /**
   * @param {number} room
   * @param {boolean} omitUndefined
   */
  constructor(room, omitUndefined) {
    this.#room = room;
    this.#omitUndefined = omitUndefined;
  }

  /**
   * @param {unknown} value
   * @param {string} prefix A comma or a key, written only if some of `value` fits after it.
   */
  write(value, prefix) {
    if (value === null || value === undefined) {
      this.#append(`${prefix}null`);
    } else if (typeof value === "number" || typeof value === "boolean") {
      this.#append(prefix + stringify(value));
    } else if (typeof value === "bigint") {
      const digits = String(value);
      this.#append(prefix + (digits.length > MAX_DIGITS ? `"${digits}"` : digits));
    } else if (typeof value === "object") {
      this.#writeObject(value, prefix);
    } else {
      this.#writeString(typeof value === "string" ? value : describe(value), prefix);
    }
  }

  /** @param {string} text */
  #append(text) {
    const size = Buffer.byteLength(text);
    if (size > this.#room) throw FULL;
    this.#room -= size;
    this.parts.push(text);
  }

  /**
   * @param {string} text
   * @param {string} prefix
   */
  #writeString(text, prefix) {
    const room = this.#room - Buffer.byteLength(prefix);
    if (text.length <= room) {
      const quoted = quote(text);
      if (Buffer.byteLength(quoted) <= room) return this.#append(prefix + quoted);
    }
    text = text.slice(0, Math.max(room, 0));
    for (let size; text && (size = Buffer.byteLength(quote(`${text}…`))) > room; ) {
      text = text.slice(0, Math.floor((text.length * room) / size));
    }
    if (text) this.#append(prefix + quote(`${text}…`));
    throw FULL;
  }

  /**
   * @param {object} value
   * @param {string} prefix
   */
  #writeObject(value, prefix) {
    if (this.#ancestors.includes(value)) return this.#writeString("<circular reference>", prefix);
    if (this.#ancestors.length === MAX_DEPTH) {
      this.truncated = true;
      return this.#writeString("<nested too deeply>", prefix);
    }
    const [parts, room] = [this.parts.length, this.#room];
    this.#ancestors.push(value);
    try {
      const plain = simplify(value);
      if (plain !== value) this.write(plain, prefix);
      else if (isSequence(value)) this.#writeItems(value, prefix);
      else this.#writeMembers(value, prefix);
    } catch (error) {
      if (error === FULL) throw error;
      // One of the value's getters or methods threw.
      [this.parts.length, this.#room] = [parts, room];
      this.#writeString(describe(value), prefix);
    } finally {
      this.#ancestors.pop();
    }
  }

  /**
   * @param {Iterable<unknown>} items
   * @param {string} prefix
   */
  #writeItems(items, prefix) {
    this.#enclose(`${prefix}[`, "]", () => {
      let separator = "";
      for (const item of items) {
        this.write(item, separator);
        separator = ",";
      }
    });
  }

  /**
   * @param {any} object
   * @param {string} prefix
   */
  #writeMembers(object, prefix) {
    this.#enclose(`${prefix}{`, "}", () => {
      /** @type {Map<string, number>} */
      const uses = new Map();
      for (const [key, member] of types.isMap(object) ? object : Object.entries(object)) {
        if (member === undefined && this.#omitUndefined) continue;
        const separator = uses.size ? "," : "";
        const stem = (typeof key === "string" ? key : describe(key)).toWellFormed();
        let name = stem;
        // 1 and "1" are different keys in a Map.
        while (uses.has(name)) {
          uses.set(stem, (uses.get(stem) ?? 0) + 1);
          name = `${stem} (${uses.get(stem)})`;
        }
        uses.set(name, 1);
        this.write(member, `${separator}${quote(name)}:`);
      }
    });
  }

  /**
   * @param {string} opening
   * @param {string} closing
   * @param {() => void} writeContents
   */
  #enclose(opening, closing, writeContents) {
    this.#room -= closing.length;
    this.#append(opening);
    try {
      writeContents();
    } finally {
      this.parts.push(closing);
    }
  }
}

/**
 * Gives what stands for `value` in JSON, which may be `value` itself.
 *
 * @param {any} value
 * @returns {unknown}
 */
function simplify(value) {
  if (types.isTypedArray(value)) return value;
  if (types.isAnyArrayBuffer(value)) return new Uint8Array(value);
  if (typeof value.toJSON === "function") return value.toJSON();
  if (types.isBoxedPrimitive(value)) return value.valueOf();
  if (types.isNativeError(value)) return { ...value, name: value.name, message: value.message };
  if (types.isRegExp(value)) return String(value);
  // A timer's, server's or stream's members are Node's business.
  const isOpaque = value instanceof EventEmitter || typeof value.hasRef === "function";
  if (isOpaque || types.isPromise(value) || types.isGeneratorObject(value)) {
    return `[${value[Symbol.toStringTag] ?? value.constructor.name}]`;
  }
  return value;
}

/**
 * @param {unknown} value
 * @returns {value is Iterable<unknown>}
 */
function isSequence(value) {
  const kinds = [types.isSet, types.isTypedArray, types.isMapIterator, types.isSetIterator];
  return Array.isArray(value) || kinds.some((is) => is(value));
}

/** @param {unknown} value */
function describe(value) {
  if (types.isDate(value)) return String(value.toJSON());
  if (typeof value === "bigint") return String(value);
  return inspect(value, { breakLength: Number.POSITIVE_INFINITY, customInspect: false });
}

/** @param {string} text */
function quote(text) {
  return stringify(text.toWellFormed());
}

module.exports = { encode };
