// The variables that a session's cells share, which are properties of the global object.
"use strict";

const { types } = require("node:util");
const { shorten } = require("./text.js");

const { Array, Map, Object, Reflect, Set, TypeError, Uint8Array } = globalThis;
const MAX_VARIABLES = 1000;
const MAX_NAME = 200;

/** @type {Set<string>} */
let builtIns = new Set();
/** @type {Map<string, unknown>} */
const constantValues = new Map();

function markBuiltIns() {
  builtIns = new Set(Object.getOwnPropertyNames(globalThis));
}

/**
 * Makes each name assignable. It keeps its value until the cell gives it another.
 *
 * @param {string[]} names
 */
function declare(names) {
  for (const name of names) {
    const value = ownValue(globalThis, name) ?? constantValues.get(name);
    builtIns.delete(name);
    constantValues.delete(name);
    if (Object.getOwnPropertyDescriptor(globalThis, name)?.writable) continue;
    Reflect.defineProperty(globalThis, name, { value, writable: true, configurable: true });
  }
}

/** @param {Record<string, unknown>} values */
function constants(values) {
  for (const [name, value] of Object.entries(values)) {
    builtIns.delete(name);
    // A read-only property would ignore an assignment silently.
    const accessors = { get: () => value, set: refuseAssignment, configurable: true };
    if (Reflect.defineProperty(globalThis, name, accessors)) constantValues.set(name, value);
    else Reflect.set(globalThis, name, value); // It was a function, whose property is permanent.
  }
}

function refuseAssignment() {
  throw new TypeError("Assignment to constant variable.");
}

/** Runs none of the code's getters or proxy traps. */
function variables() {
  const names = Object.getOwnPropertyNames(globalThis).filter((name) => !builtIns.has(name));
  return names.slice(0, MAX_VARIABLES).map((name) => {
    const value = constantValues.has(name) ? constantValues.get(name) : ownValue(globalThis, name);
    const type = shorten(typeName(value), MAX_NAME);
    return { name: shorten(name, MAX_NAME), type, shape: shape(value) };
  });
}

/**
 * @param {object | null} object
 * @param {string} name
 */
function ownValue(object, name) {
  if (!object || types.isProxy(object)) return undefined;
  return Object.getOwnPropertyDescriptor(object, name)?.value;
}

/** @param {unknown} value */
function typeName(value) {
  if (value === null) return "null";
  if (typeof value !== "object") return typeof value;
  if (types.isProxy(value)) return "Proxy";
  if (types.isModuleNamespaceObject(value)) return "module";
  const name = ownValue(ownValue(Object.getPrototypeOf(value), "constructor"), "name");
  return typeof name === "string" && name ? name : "Object";
}

/** @param {unknown} value */
function shape(value) {
  if (types.isProxy(value)) return null;
  if (Array.isArray(value)) return [value.length];
  if (types.isTypedArray(value)) return [Reflect.get(Uint8Array.prototype, "length", value)];
  if (types.isMap(value)) return [Reflect.get(Map.prototype, "size", value)];
  if (types.isSet(value)) return [Reflect.get(Set.prototype, "size", value)];
  return null;
}

module.exports = { constants, declare, markBuiltIns, variables };
