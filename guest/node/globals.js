// Makes the process look like `node script.js` started in the workspace.
"use strict";

const { readFileSync, writeFileSync } = require("node:fs");
const Module = /** @type {any} */ (require("node:module"));
const { toJavaScript } = require("./typescript.js");

const { Error, Object, SyntaxError, process } = globalThis;
const WORKSPACE = "/workspace";
const SCRIPT = `${WORKSPACE}/.main.js`;

const main = new Module(".");
Object.assign(main, { filename: SCRIPT, path: WORKSPACE });
main.paths = Module._nodeModulePaths(WORKSPACE);

/** @param {Record<string, unknown>} own What Fumehood adds to Node's names. */
function installGlobals(own) {
  process.mainModule = main;
  process.argv[1] = SCRIPT;
  process.execArgv = [];
  // Enough to reach the code's own frames from deep in a library.
  Error.stackTraceLimit = 30;
  const require = Module.createRequire(SCRIPT);
  require.extensions[".ts"] = (/** @type {any} */ module, /** @type {string} */ path) =>
    module._compile(toJavaScript(readFileSync(path, "utf8"), { commonJs: true }), path);

  const { exports } = main;
  const names = { require, module: main, exports, __filename: SCRIPT, __dirname: WORKSPACE };
  const meta = { url: `file://${SCRIPT}`, filename: SCRIPT, dirname: WORKSPACE, main: true };
  for (const [name, value] of Object.entries({ ...names, ...own, __importMeta: meta })) {
    Object.defineProperty(globalThis, name, { value, writable: true, configurable: true });
  }
}

/** @type {((specifier: string, options?: object) => Promise<any>) | undefined} */
let importFromWorkspace;

/**
 * @param {string} specifier
 * @param {Record<string, string | undefined>} attributes
 * @returns {Promise<any>}
 */
async function importModule(specifier, attributes) {
  // `import()` resolves from the file that it is written in.
  importFromWorkspace ??= new Module(SCRIPT)._compile("return (s, o) => import(s, o)", SCRIPT);
  if (specifier.endsWith(".json")) attributes = { type: "json", ...attributes };
  return importFromWorkspace?.(specifier, { with: attributes });
}

/**
 * Serves an import statement.
 *
 * @param {string} specifier
 * @param {string[]} names Those that must exist.
 */
async function importNames(specifier, names) {
  const found = isTypeScript(specifier)
    ? main.require(specifier)
    : await importModule(specifier, {});
  const missing = names.find((name) => !(name in found));
  if (missing === undefined) return found;
  throw new SyntaxError(`The module '${specifier}' does not provide an export named '${missing}'`);
}

/** @param {string} specifier */
function isTypeScript(specifier) {
  try {
    return /^[./]/.test(specifier) && Module._resolveFilename(specifier, main).endsWith(".ts");
  } catch {
    return false; // The import says what is wrong.
  }
}

/**
 * Saves the code for a worker or child process that runs it again.
 *
 * @param {string} code
 */
function saveScript(code) {
  if (!/__filename|import\.meta|argv\[1\]|cluster/.test(code)) return;
  try {
    writeFileSync(SCRIPT, code);
  } catch {
    // Most code never reads it, so a full workspace is no reason to refuse.
  }
}

/**
 * Sets variables, and returns the function that puts back what they replaced.
 *
 * @param {Record<string, string>} variables
 */
function lendVariables(variables) {
  const before = Object.keys(variables).map((name) => ({ name, value: process.env[name] }));
  Object.assign(process.env, variables);
  return () => {
    for (const { name, value } of before) {
      if (value === undefined) delete process.env[name];
      else process.env[name] = value;
    }
  };
}

module.exports = { importModule, importNames, installGlobals, lendVariables, saveScript };
