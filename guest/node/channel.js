// Frames to and from the supervisor: JSON objects with one key each, after a four-byte length.
// In those to the supervisor the length is followed by the id of their run, or else by 0.
"use strict";

const { Socket } = require("node:net");
const { writeAll } = require("./output.js");

// A session's code can redefine any global, so each module keeps those that it needs.
const { Buffer, JSON, Object, process } = globalThis;
const { parse, stringify } = JSON;
const exit = process.exit;
const LENGTH_BYTES = 4;
const HEADER_BYTES = 8;

class Frames {
  #file;
  #socket;
  /** @type {Buffer[]} */
  #parts = [];
  #received = 0;
  #wanted = LENGTH_BYTES;
  #inBody = false;

  /**
   * @param {number} file
   * @param {(kind: string, body: any) => void} onFrame
   */
  constructor(file, onFrame) {
    this.#file = file;
    this.#socket = new Socket({ fd: file, readable: true, writable: false });
    this.#socket.on("data", (part) => this.#receive(part, onFrame));
    for (const event of ["end", "error"]) this.#socket.on(event, () => exit(1));
  }

  /**
   * @param {string} kind
   * @param {object} body
   * @param {number} [runId]
   */
  send(kind, body, runId = 0) {
    this.sendText(kind, stringify(body), runId);
  }

  /**
   * @param {string} kind
   * @param {string} body JSON text.
   * @param {number} runId
   */
  sendText(kind, body, runId) {
    const frame = Buffer.from(`........{"${kind}":${body}}`);
    frame.writeUInt32BE(frame.length - HEADER_BYTES);
    frame.writeUInt32BE(runId, LENGTH_BYTES);
    writeAll(this.#file, frame);
  }

  /** Keeps the event loop going until `release`. */
  hold() {
    this.#socket.ref();
  }

  /** Lets the event loop end once the code has nothing left to do. */
  release() {
    this.#socket.unref();
  }

  /**
   * @param {Buffer} part
   * @param {(kind: string, body: any) => void} onFrame
   */
  #receive(part, onFrame) {
    this.#parts.push(part);
    this.#received += part.length;
    while (this.#received >= this.#wanted) {
      const all = Buffer.concat(this.#parts);
      const taken = all.subarray(0, this.#wanted);
      this.#parts = [all.subarray(this.#wanted)];
      this.#received -= this.#wanted;
      this.#inBody = !this.#inBody;
      this.#wanted = this.#inBody ? taken.readUInt32BE() : LENGTH_BYTES;
      if (!this.#inBody) onFrame(...Object.entries(parse(taken.toString()))[0]);
    }
  }
}

module.exports = { Frames };
