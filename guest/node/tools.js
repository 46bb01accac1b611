// `call_tool`: asks the supervisor to call one of the application's tools, one call at a time.
"use strict";

const { undisturbed } = require("./interrupts.js");
const { shorten } = require("./text.js");
const { encode } = require("./values.js");

const { Array, Error, JSON, Math, Promise, TypeError, setImmediate } = globalThis;
const { parse } = JSON;
const MAX_NAME = 200;

/**
 * @typedef {{ kind: string, message: string, reason?: string }} Refusal
 * @typedef {{ id: number, value: string, error?: Refusal }} Result
 * @typedef {{ id: number, name: string, arguments: string }} Call
 */

/** The call gave no value. `kind` says why, and `tool` names the tool. */
class ToolError extends Error {
  constructor(message = "", kind = "failed", tool = "") {
    super(message);
    this.kind = kind;
    this.tool = tool;
  }
}
ToolError.prototype.name = "ToolError";

/** The call was not approved, so the tool did not run. */
class ToolDenied extends ToolError {
  constructor(message = "", reason = "", tool = "") {
    super(message, "denied", tool);
    this.reason = reason;
  }
}
ToolDenied.prototype.name = "ToolDenied";

class Tools {
  #frames;
  #count = 0;
  /** @type {import("./cell.js").Request | undefined} */
  #request;
  /** @type {{ call: Call, isSent: boolean, settle: (result: Result) => void }[]} */
  #waiting = [];
  /** @type {(() => void) | undefined} */
  #onIdle;

  /** @param {import("./channel.js").Frames} frames */
  constructor(frames) {
    this.#frames = frames;
  }

  /** @param {import("./cell.js").Request} request */
  open(request) {
    this.#request = request;
  }

  /** What still waits for a tool never resumes, like the rest of a cell that has ended. */
  close() {
    [this.#request, this.#waiting, this.#onIdle] = [undefined, [], undefined];
  }

  /**
   * Calls `action` in a later turn, once no call is waiting.
   *
   * @param {() => void} action
   */
  whenIdle(action) {
    setImmediate(() => {
      if (this.#waiting.length) this.#onIdle = action;
      else action();
    });
  }

  /**
   * @param {unknown} name
   * @param {unknown} args
   * @returns {Promise<unknown>}
   */
  async call(name, args) {
    const call = this.#prepare(name, args ?? {});
    const site = new Error(); // Only now does the stack hold the code's own line.
    /** @type {Result} */
    const { value, error } = await new Promise((settle) => {
      this.#waiting.push({ call, isSent: false, settle });
      if (this.#waiting.length === 1) this.#advance();
    });
    if (!error) return parse(value);
    const failure =
      error.kind === "denied"
        ? new ToolDenied(error.message, error.reason || error.message, call.name)
        : new ToolError(error.message, error.kind, call.name);
    failure.stack = `${failure.name}: ${failure.message}${site.stack?.replace(/^.*/, "")}`;
    throw failure;
  }

  /** @param {Result} result */
  receive(result) {
    if (this.#waiting[0]?.call.id !== result.id) return;
    this.#waiting.shift()?.settle(result);
    // A turn later, so that a failure which ends the cell also stops the calls queued behind it.
    setImmediate(() => this.#advance());
  }

  /**
   * @param {unknown} name
   * @param {unknown} args
   * @returns {Call}
   */
  #prepare(name, args) {
    if (typeof name !== "string") throw new TypeError("call_tool needs the tool's name first.");
    const tool = shorten(name, MAX_NAME);
    if (!this.#request) throw new ToolError("call_tool works only during a run.", "failed", tool);
    const limit = this.#request.max_tool_argument_bytes;
    const { text, truncated } = encode(args, limit, { omitUndefined: true });
    if (truncated) {
      const message = `The arguments of '${tool}' do not fit: the limit is ${Math.floor(limit / 1024)} KiB of JSON, 60 levels deep. Send less in each call.`;
      throw new ToolError(message, "limit", tool);
    }
    if (!text.startsWith("{")) {
      const given = Array.isArray(args) ? "array" : typeof args;
      throw new TypeError(
        `call_tool takes a tool's arguments in one object, as in call_tool(name, { key: value }), but got: ${given}.`,
      );
    }
    return { id: ++this.#count, name: tool, arguments: text };
  }

  #advance() {
    const [next] = this.#waiting;
    if (next && !next.isSent) {
      next.isSent = true;
      this.#frames.hold();
      undisturbed(() => this.#frames.send("tool_call", next.call, this.#request?.id));
    } else if (!next) {
      if (this.#request?.one_shot) this.#frames.release();
      const onIdle = this.#onIdle;
      this.#onIdle = undefined;
      onIdle?.();
    }
  }

  /** The names that the code sees. */
  globals() {
    /** @type {(name: unknown, args?: unknown) => Promise<unknown>} */
    const call_tool = (name, args) => this.call(name, args);
    return { call_tool, callTool: call_tool, ToolError, ToolDenied };
  }
}

module.exports = { Tools };
