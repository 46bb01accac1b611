/** Bytes on the server, fetched when they are asked for. */

import { saveFile } from "./disk.js";
import type { Abortable, Http } from "./http.js";
import { parse } from "./json.js";
import type { Json } from "./json.js";

export type Bytes = Blob | ArrayBuffer | ArrayBufferView;

/** A string is text. */
export function toBlob(data: Bytes | string): Blob {
  if (data instanceof Blob) return data;
  const isBuffer = Object.prototype.toString.call(data) === "[object ArrayBuffer]";
  // A Blob would hold anything else as "[object Object]".
  if (typeof data !== "string" && !isBuffer && !ArrayBuffer.isView(data)) {
    throw new TypeError("a file's data must be a string, a Blob, an ArrayBuffer or a typed array");
  }
  return new Blob([data as string]);
}

export class Content {
  readonly #http: Http;
  readonly #open: (signal?: AbortSignal) => Promise<Response>;

  constructor(http: Http, path: string, query: object = {}) {
    this.#http = http;
    this.#open = (signal) => http.send("GET", path, { query, signal });
  }

  async bytes({ signal }: Abortable = {}): Promise<Uint8Array> {
    const response = await this.#open(signal);
    return new Uint8Array(await this.#http.guard(response.arrayBuffer(), signal));
  }

  async text({ signal }: Abortable = {}): Promise<string> {
    return this.#http.text(await this.#open(signal), signal);
  }

  async json(options?: Abortable): Promise<Json> {
    return parse(await this.text(options)) as Json;
  }

  async stream({ signal }: Abortable = {}): Promise<ReadableStream<Uint8Array>> {
    return ((await this.#open(signal)).body ?? new Blob([]).stream()) as ReadableStream<Uint8Array>;
  }

  /** Streams it to a local file, and creates the folders above that. */
  async save(path: string, { signal }: Abortable = {}): Promise<void> {
    await saveFile(path, this.#http.chunks(await this.#open(signal), signal));
  }
}
