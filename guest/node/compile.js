// Turns a request's code into a function to call.
"use strict";

const { Script } = require("node:vm");
const { importModule, saveScript } = require("./globals.js");
const { rewrite } = require("./rewrite.js");
const scope = require("./scope.js");
const { toJavaScript } = require("./typescript.js");

/**
 * Also defines the cell's hoisted names, once all of it is known to compile.
 *
 * @param {import("./cell.js").Request} request
 * @param {string} filename
 * @returns {(helpers: import("./cell.js").Helpers) => Promise<unknown>}
 */
function compile(request, filename) {
  const { body, hoisted, hoistedNames } = translate(request);
  const [functions, cell] = [hoisted, body].map(
    (text) =>
      new Script(text, {
        filename,
        lineOffset: -1,
        importModuleDynamically: (specifier, _, attributes) => importModule(specifier, attributes),
      }),
  );
  scope.declare(hoistedNames);
  functions.runInThisContext();
  return cell.runInThisContext();
}

/** @param {import("./cell.js").Request} request */
function translate({ code, language, one_shot }) {
  const isTyped = language === "typescript";
  /** @param {string} text */
  const attempt = (text) => {
    // A later cell may use an import that this one does not.
    if (isTyped) text = toJavaScript(text, { keepImports: !one_shot });
    saveScript(text);
    return rewrite(text, { lasting: !one_shot, checkImports: !isTyped });
  };
  code = code.replace(/^#!/, "//");
  if (code.trimStart().startsWith("{") && code.trimEnd().endsWith("}")) {
    try {
      return attempt(`(${code})`);
    } catch {
      // It is a block, not an object.
    }
  }
  return attempt(code);
}

module.exports = { compile };
