// One run's state, and the helpers that its rewritten code calls.
"use strict";

const { AsyncResource, executionAsyncId } = require("node:async_hooks");
const { types } = require("node:util");
const errors = require("./errors.js");
const { importNames, lendVariables } = require("./globals.js");
const { constants, declare } = require("./scope.js");

const { Promise } = globalThis;

/**
 * @typedef {{ id: number, code: string, language: string, env?: Record<string, string>,
 *   one_shot: boolean, max_value_bytes: number, max_tool_argument_bytes: number,
 *   main?: import("./fastgpt.js").MainCall }} Request
 * @typedef {ReturnType<Cell["helpers"]>} Helpers
 */

class Cell {
  /** @type {unknown} */
  value;
  /** @type {{ code: number, error: import("./errors.js").Failure | null } | undefined} */
  ending;
  /** @type {{ text: string | null, truncated: boolean } | undefined} In place of `value`. */
  encoded;
  hasReturned = false;
  /** @type {{ thrown: unknown, line: number } | undefined} */
  lastRejection;
  /** Whatever has a lower id was started by an earlier cell. */
  asyncId = new AsyncResource("Cell").asyncId();

  /**
   * @param {Request} request
   * @param {number} number
   */
  constructor(request, number) {
    this.request = request;
    this.number = number;
    this.code = request.code;
    this.filename = `<cell ${number}>`;
    this.restoreVariables = lendVariables(request.env ?? {});
  }

  /** What the rewritten code calls. */
  helpers() {
    /** @type {(value: unknown, line: number) => unknown} */
    const guard = (value, line) => this.#guard(value, line);
    /** @type {(specifier: string, names: string[], line: number) => unknown} */
    const load = (specifier, names, line) => guard(importNames(specifier, names), line);
    /** @type {(value: any, awaited: boolean) => unknown} */
    const result = (value, awaited) => {
      this.hasReturned = true;
      if (awaited && types.isPromise(value)) return value;
      if (typeof value?.hasRef !== "function") this.value = value; // A timer is no result.
      return undefined;
    };
    return { constants, declare, guard, import: load, result };
  }

  /**
   * Keeps a cell that has ended from resuming, and notes where a rejection was awaited.
   *
   * @param {unknown} value
   * @param {number} line
   */
  #guard(value, line) {
    if (!types.isPromise(value)) return value;
    const never = () => new Promise(() => {});
    return value.then(
      (settled) => (this.ending ? never() : settled),
      (thrown) => {
        this.lastRejection = { thrown, line };
        if (this.ending) return never();
        throw thrown;
      },
    );
  }

  /**
   * Whether the callback that is running, or what it threw, belongs to an earlier cell.
   *
   * @param {unknown} [thrown]
   */
  isLeftover(thrown) {
    if (this.request.one_shot) return false;
    const running = executionAsyncId();
    const isOlder = running > 1 && running < this.asyncId;
    return isOlder || errors.isFromEarlierCell(thrown, this);
  }

  /** @param {unknown} thrown */
  describe(thrown) {
    const rejection = this.lastRejection;
    return errors.describe(thrown, this, rejection?.thrown === thrown ? rejection?.line : null);
  }
}

module.exports = { Cell };
