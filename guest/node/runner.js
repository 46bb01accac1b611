// Runs one cell at a time, and reports the first way in which it ends.
"use strict";

const { inspect } = require("node:util");
const { Cell } = require("./cell.js");
const { compile } = require("./compile.js");
const errors = require("./errors.js");
const interrupts = require("./interrupts.js");
const { block } = require("./output.js");
const { encode } = require("./values.js");

const { Error, Math, Number, Object, process, setImmediate } = globalThis;
const INTERRUPTED = 130;
const UNSETTLED_AWAIT = 13;
const FRAME_ALLOWANCE = 64;

/** @typedef {import("./cell.js").Request} Request */

class Runner {
  #frames;
  #tools;
  #count = 0;
  #maxDisplayBytes = 0;
  /** @type {Cell | undefined} */
  #current;

  /**
   * @param {import("./channel.js").Frames} frames
   * @param {import("./tools.js").Tools} tools
   */
  constructor(frames, tools) {
    this.#frames = frames;
    this.#tools = tools;
    process.on("uncaughtException", (thrown) => this.#uncaught(thrown));
    process.on("unhandledRejection", (thrown) => {
      if (process.listenerCount("unhandledRejection") === 1) this.#uncaught(thrown);
    });
    // As in Python, a file over its size limit is an error and not a crash.
    process.on("SIGXFSZ", () => {});
    process.exit = (code) => this.#exitNow(code ?? process.exitCode);
  }

  /** @param {Request} request */
  run(request) {
    const cell = new Cell(request, ++this.#count);
    // A turn later, so that a SIGINT that came while idle is heard first.
    const start = () => setImmediate(() => this.#start(cell));
    if (cell.number > 1 || request.one_shot) start();
    else interrupts.listen((number) => this.#interrupt(number), start);
  }

  /**
   * @param {unknown} value
   * @param {boolean} [isValue] whether it is the last expression
   */
  display(value, isValue = false) {
    if (!this.#current) return;
    const { id } = this.#current.request;
    const room = this.#maxDisplayBytes - FRAME_ALLOWANCE;
    const text = typeof value === "string" ? value : inspect(value, { depth: 4 });
    const isData = typeof value === "object" && value !== null;
    const share = isData ? Math.floor(room / 2) : room;
    const json = isData ? encode(value, share) : undefined;
    const data = json && !json.truncated ? `,"json":${json.text}` : "";
    const body = `{"text":${encode(text, share).text}${data},"is_value":${isValue}}`;
    interrupts.undisturbed(() => this.#frames.sendText("display", body, id));
  }

  /** @param {Cell} cell */
  async #start(cell) {
    this.#current = cell;
    this.#maxDisplayBytes = cell.request.max_value_bytes;
    this.#tools.open(cell.request);
    interrupts.setRunningCell(cell.number);
    if (cell.request.one_shot) this.#endWhenIdle(cell);
    try {
      if (cell.request.main) {
        cell.encoded = await require("./fastgpt.js").callMain(cell, cell.request.main);
        return this.#end(cell, 0, null);
      }
      const settled = await compile(cell.request, cell.filename)(cell.helpers());
      cell.hasReturned = true;
      if (settled !== undefined) cell.value = settled;
      // A turn later, since only then does Node report rejections that nothing handles.
      if (!cell.request.one_shot) this.#tools.whenIdle(() => this.#exit(cell, process.exitCode));
    } catch (thrown) {
      this.#end(cell, 1, cell.describe(thrown));
    }
  }

  /**
   * A script ends as under plain Node: when nothing is pending.
   *
   * @param {Cell} cell
   */
  #endWhenIdle(cell) {
    this.#frames.release();
    process.once("exit", () => {
      if (cell.hasReturned) return this.#exit(cell, process.exitCode);
      const message = "The code awaits a promise that nothing is left to settle.";
      this.#end(cell, UNSETTLED_AWAIT, cell.describe(new Error(message)));
    });
  }

  /** @param {unknown} thrown */
  #uncaught(thrown) {
    if (process.listenerCount("uncaughtException") > 1) return; // The code has its own handler.
    const cell = this.#current;
    if (cell && !cell.ending && !cell.isLeftover(thrown)) {
      return this.#end(cell, 1, cell.describe(thrown));
    }
    const { traceback } = errors.describe(thrown, { filename: "", code: "" });
    process.stderr.write(`Uncaught in the background: ${traceback}`);
  }

  /**
   * @param {unknown} code
   * @returns {never}
   */
  #exitNow(code) {
    const cell = this.#current;
    if (cell && !cell.isLeftover()) {
      interrupts.cancelTimersSince(cell.asyncId);
      // An exit handler may exit too, before the result is sent.
      if (cell.ending) this.#report(cell);
      else this.#exit(cell, code);
    }
    return interrupts.unwind();
  }

  /** @param {number} number */
  #interrupt(number) {
    const cell = this.#current;
    if (cell?.number !== number) return;
    interrupts.cancelTimersSince(cell.asyncId);
    const error = Object.assign(new Error("The code was interrupted."), { name: "Interrupted" });
    cell.ending = { code: INTERRUPTED, error: cell.describe(error) };
    this.#report(cell);
  }

  /**
   * @param {Cell} cell
   * @param {unknown} code
   */
  #exit(cell, code) {
    if (cell.ending) return;
    const status = Number(code ?? 0) & 0xff;
    const error = Object.assign(new Error(`The code exited with status ${status}`), {
      name: "SystemExit",
    });
    this.#end(cell, status, status ? cell.describe(error) : null);
  }

  /**
   * @param {Cell} cell
   * @param {number} code
   * @param {import("./errors.js").Failure | null} error
   */
  #end(cell, code, error) {
    if (cell.ending) return;
    cell.ending = { code, error };
    if (cell.request.one_shot) runExitHandlers(code);
    this.#report(cell);
  }

  /** @param {unknown} value */
  #displayValue(value) {
    try {
      this.display(value, true);
    } catch {
      // An object's own way to inspect it can throw, and the cell must still end.
    }
  }

  /** @param {Cell} cell */
  #report({ value, encoded, ending, request, restoreVariables }) {
    const hasValue = !ending?.error && value !== undefined && value !== null;
    if (hasValue) encoded = encode(value, request.max_value_bytes);
    if (hasValue && request.env?.FUMEHOOD_NOTEBOOK) this.#displayValue(value);
    interrupts.undisturbed(() => {
      restoreVariables();
      process.exitCode = undefined;
      this.#current = undefined;
      this.#tools.close();
      interrupts.setRunningCell(0);
      const done = {
        value: encoded?.text ?? null,
        value_truncated: encoded?.truncated ?? false,
        exit_code: ending?.code,
        error: ending?.error,
      };
      this.#frames.send("done", done, request.id);
    });
    // The supervisor ends the sandbox. Until then, nothing more of the script may run.
    while (request.one_shot) block(Number.POSITIVE_INFINITY);
  }
}

/** @param {number} code */
function runExitHandlers(code) {
  try {
    process.emit("exit", code);
  } catch (thrown) {
    process.stderr.write(`Exception ignored at exit: ${inspect(thrown)}\n`);
  }
}

module.exports = { Runner };
