// A stream to a host through the proxy. It can be written to at once, as a connecting socket can.
"use strict";

const net = require("node:net");
const { Duplex } = require("node:stream");

const { Buffer, Error, Object } = globalThis;
const END_OF_HEAD = "\r\n\r\n";

class Tunnel extends Duplex {
  #head = Buffer.alloc(0);
  #isOpen = false;
  /** @type {(() => void) | undefined} */
  #firstWrite;
  #fail;

  /**
   * @param {{ host: string, port: number }} proxy
   * @param {string} host
   * @param {number} port
   * @param {(error: Error) => void} fail
   */
  constructor(proxy, host, port, fail) {
    super();
    this.#fail = fail;
    const target = `${net.isIPv6(host) ? `[${host}]` : encodeURIComponent(host)}:${Number(port)}`;
    this.socket = net.connect({ ...proxy, noDelay: true });
    this.socket.write(`CONNECT ${target} HTTP/1.1\r\nHost: ${target}${END_OF_HEAD}`);
    this.socket.on("data", (data) => (this.#isOpen ? this.#pass(data) : this.#readHead(data)));
    this.socket.on("end", () => this.push(null));
    this.socket.on("error", fail);
  }

  /** @param {Buffer} data */
  #readHead(data) {
    this.#head = Buffer.concat([this.#head, data]);
    if (!this.#head.includes(END_OF_HEAD)) return;
    const [, status, reason] = /^\S+ (\d+) ?(.*)/.exec(this.#head.toString()) ?? [];
    if (status !== "200") {
      const error = new Error(`The proxy answered ${status}: ${reason}`);
      return this.#fail(Object.assign(error, { code: "ERR_PROXY_TUNNEL" }));
    }
    this.#isOpen = true;
    this.#firstWrite?.();
  }

  /** @param {Buffer} data */
  #pass(data) {
    if (!this.push(data)) this.socket.pause();
  }

  _read() {
    this.socket.resume();
  }

  /**
   * @param {Buffer} data
   * @param {string} _encoding
   * @param {() => void} written
   */
  _write(data, _encoding, written) {
    // The socket reports its own errors.
    const write = () => void this.socket.write(data, () => written());
    if (this.#isOpen) write();
    else this.#firstWrite = write;
  }

  /** @param {() => void} ended */
  _final(ended) {
    this.socket.end();
    ended();
  }

  /**
   * @param {Error | null} error
   * @param {(error: Error | null) => void} destroyed
   */
  _destroy(error, destroyed) {
    this.socket.destroy();
    destroyed(error);
  }
}

module.exports = { Tunnel };
