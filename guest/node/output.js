// Output that is in the pipe when a write returns, so that neither a kill nor `done` overtakes it.
"use strict";

const { writeSync } = require("node:fs");
const { Writable } = require("node:stream");

const { Atomics, Buffer, Int32Array, Object, SharedArrayBuffer, process } = globalThis;
const neverSignalled = new Int32Array(new SharedArrayBuffer(4));

/** @param {number} milliseconds */
function block(milliseconds) {
  Atomics.wait(neverSignalled, 0, 0, milliseconds);
}

/**
 * @param {number} file
 * @param {Uint8Array} bytes
 */
function writeAll(file, bytes) {
  for (let written = 0; written < bytes.length; ) {
    try {
      written += writeSync(file, bytes, written);
    } catch (error) {
      // Any process that shares a pipe can make it non-blocking.
      if (/** @type {NodeJS.ErrnoException} */ (error).code !== "EAGAIN") throw error;
      block(1);
    }
  }
}

/** Has no state: an interrupt in an ordinary stream's `write` would stall it for ever. */
class Output extends Writable {
  /** @param {number} fd */
  constructor(fd) {
    super({ emitClose: false });
    this.fd = fd;
    this._isStdio = true;
  }

  /**
   * @param {string | Uint8Array} chunk
   * @param {any} [encoding]
   * @param {any} [callback]
   */
  write(chunk, encoding, callback) {
    if (typeof encoding === "function") [encoding, callback] = [undefined, encoding];
    if (typeof chunk === "string") chunk = Buffer.from(chunk, encoding);
    if (!ArrayBuffer.isView(chunk)) return super.write(chunk); // Throws Node's usual error.
    writeAll(this.fd, chunk);
    if (callback) process.nextTick(callback, null);
    return true;
  }

  /** @param {any[]} parts */
  end(...parts) {
    const callback = typeof parts.at(-1) === "function" ? parts.pop() : undefined;
    this.write(parts[0] ?? "", parts[1], callback);
    // Satisfies `pipeline`, and leaves the stream open for the next cell.
    process.nextTick(() => this.emit("finish"));
    return this;
  }
}

function makeOutputSynchronous() {
  for (const [name, file] of Object.entries({ stdout: 1, stderr: 2 })) {
    Object.defineProperty(process, name, { value: new Output(file), configurable: true });
  }
  // The console would otherwise queue a callback for each line, which a busy loop never runs.
  Object.defineProperty(console, "_ignoreErrors", { value: false });
}

module.exports = { block, makeOutputSynchronous, writeAll };
