// Turns TypeScript into JavaScript with the same line numbers. Types are not checked.
"use strict";

const { Error, Object, SyntaxError } = globalThis;
const COMPILER = "/opt/template/node/node_modules/sucrase";
const NAMESPACE = /^[ \t]*(?:export\s+)?namespace\s+([\w$.]+)\s*\{/gm;
const EXPORTS_VALUE = /\bexport\s+(?:const|let|var|function|async|class|enum)\b/;

/** @returns {typeof import("sucrase")} */
function loadCompiler() {
  try {
    return require(COMPILER);
  } catch (error) {
    if (/** @type {NodeJS.ErrnoException} */ (error).code !== "MODULE_NOT_FOUND") throw error;
    const message =
      "This template has no TypeScript compiler. Send JavaScript instead, or have the operator " +
      "install npm and run `fumehood template build` with access to an npm registry.";
    throw Object.assign(new Error(message), { name: "TypeScriptUnavailable" });
  }
}

/**
 * @param {string} code
 * @param {{ commonJs?: boolean, keepImports?: boolean }} options
 */
function toJavaScript(code, { commonJs = false, keepImports = false }) {
  const result = loadCompiler().transform(code, {
    transforms: commonJs ? ["typescript", "imports"] : ["typescript"],
    disableESTransforms: true,
    keepUnusedImports: keepImports,
    preserveDynamicImport: true,
  });
  refuseDroppedNamespace(code, result.code);
  return result.code;
}

/**
 * The compiler removes every namespace, which is right only for one that holds just types.
 *
 * @param {string} code
 * @param {string} compiled
 */
function refuseDroppedNamespace(code, compiled) {
  for (const found of code.matchAll(NAMESPACE)) {
    const body = code.slice(found.index).split(/^\}/m)[0];
    // If it is still there, it was in a string or a comment.
    if (!EXPORTS_VALUE.test(body) || compiled.includes(found[0])) continue;
    const message = `Namespaces that hold values are not supported. Make ${found[1]} an object.`;
    const line = code.slice(0, found.index).split("\n").length;
    throw Object.assign(new SyntaxError(message), { loc: { line } });
  }
}

module.exports = { toJavaScript };
