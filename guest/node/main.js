// The life of one confined Node: it answers the supervisor's frames until it is killed.
"use strict";

const { mkdirSync } = require("node:fs");
const { Runner } = require("./runner.js");
const { Frames } = require("./channel.js");
const { installGlobals } = require("./globals.js");
const { makeOutputSynchronous } = require("./output.js");
const scope = require("./scope.js");
require("./packages.js");
const { Tools } = require("./tools.js");

const { Object, process } = globalThis;
const CONTROL_FILE = 15;

makeOutputSynchronous();
const frames = new Frames(CONTROL_FILE, answer);
const tools = new Tools(frames);
const runner = new Runner(frames, tools);
const display = (/** @type {unknown} */ value) => runner.display(value);
installGlobals({ display, ...tools.globals() });
scope.markBuiltIns();

/**
 * @param {string} kind
 * @param {any} body
 */
function answer(kind, body) {
  if (body?.env?.HTTPS_PROXY) require("./network.js");
  if (kind === "run") {
    runner.run(body);
  } else if (kind === "tool_result") {
    tools.receive(body);
  } else if (kind === "variables") {
    frames.send("variables", { variables: scope.variables() });
  } else if (kind === "rehearse") {
    frames.send("rehearsed", {});
  } else if (kind === "setup") {
    Object.assign(process.env, body.env);
    if (body.cwd) enter(body.cwd);
  }
}

/** @param {string} directory */
function enter(directory) {
  try {
    mkdirSync(directory, { recursive: true });
    process.chdir(directory);
  } catch (error) {
    process.stderr.write(`fumehood: cannot enter ${directory}: ${error}\n`);
  }
}
