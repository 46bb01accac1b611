/** Uploads and artifacts. */

import { Content, toBlob } from "./content.js";
import type { Bytes } from "./content.js";
import { openFile } from "./disk.js";
import { route } from "./http.js";
import type { Abortable, Http, Options } from "./http.js";
import { withFields } from "./record.js";
import type { Scope } from "./scope.js";
import type { ArtifactRecord, FileRecord, Link } from "./types.js";

/** A local path, a `File`, or data and a name. A string in `data` is text. */
export type Upload = string | (Blob & { name: string }) | { name: string; data: Bytes | string };

export type InputOptions = Options<{
  /** Uploaded first, unless it is a stored file or an artifact. A string is a local path. */
  files: readonly (Upload | { id: string })[];
  /** Ids of stored files, or their names in the conversation. Never read from the local disk. */
  inputFiles: readonly string[];
}>;

export type UploadOptions = Abortable & Options<{ name: string; conversation: string }>;
export type LinkOptions = Abortable & Options<{ expiresInSeconds: number; thumbnail: boolean }>;

export type StoredFile = FileHandle & FileRecord;
export type Artifact = FileHandle & ArtifactRecord;

export class FileHandle extends Content {
  readonly #http: Http;
  readonly #path: string;

  constructor(http: Http, id: string) {
    super(http, route`/v1/files/${id}/content`);
    this.#http = http;
    this.#path = route`/v1/files/${id}`;
  }

  /** What the code wrote. The download of a CSV or SVG file is a copy that is safe to open. */
  originalContent(): Content {
    return new Content(this.#http, `${this.#path}/original`);
  }

  /** An address that works without a key, until it expires. */
  link({ signal, ...json }: LinkOptions = {}): Promise<Link> {
    return this.#http.json("POST", `${this.#path}/links`, { json, signal, repeatable: true });
  }

  /** Keeps it from expiring. */
  async accept({ signal }: Abortable = {}): Promise<void> {
    await this.#http.json("POST", `${this.#path}/accept`, { signal, repeatable: true });
  }

  async delete({ signal }: Abortable = {}): Promise<void> {
    await this.#http.json("DELETE", this.#path, { signal });
  }
}

export class Files {
  readonly #scope: Scope;

  constructor(scope: Scope) {
    this.#scope = scope;
  }

  /** A Blob or bytes without a name of their own need `options.name`. */
  async upload(file: Upload | Bytes, options: UploadOptions = {}): Promise<StoredFile> {
    const { conversation = this.#scope.conversation, signal } = options;
    const source = await named(file);
    const name = options.name ?? source.name;
    if (!name) throw new TypeError("a Blob or bytes need a name: pass { name, data }");
    const body = new FormData();
    // A part's own file name would have its quotes escaped.
    body.set("name", name);
    if (conversation !== undefined) body.set("conversation", conversation);
    body.set("file", source.data, "upload");
    return this.#stored(await this.#scope.http.json("POST", "/v1/files", { body, signal }));
  }

  async get(id: string, { signal }: Abortable = {}): Promise<StoredFile> {
    return this.#stored(await this.#scope.http.json("GET", route`/v1/files/${id}`, { signal }));
  }

  /** Newest first, through every page. */
  async *list(
    options: Abortable & Options<{ conversation: string; runId: string }> = {},
  ): AsyncGenerator<StoredFile, void> {
    const { signal, conversation = this.#scope.conversation, runId } = options;
    const records = this.#scope.http.pages<FileRecord>(
      "/v1/files",
      { conversation, runId },
      signal,
    );
    for await (const record of records) yield this.#stored(record);
  }

  async download(id: string, options?: Abortable): Promise<Uint8Array> {
    return new FileHandle(this.#scope.http, id).bytes(options);
  }

  async delete(id: string, options?: Abortable): Promise<void> {
    await new FileHandle(this.#scope.http, id).delete(options);
  }

  #stored(record: FileRecord): StoredFile {
    return withFields(new FileHandle(this.#scope.http, record.id), record);
  }
}

async function named(file: Upload | Bytes): Promise<{ name?: string | undefined; data: Blob }> {
  if (typeof file === "string") return openFile(file);
  if ("data" in file) return { name: file.name, data: toBlob(file.data) };
  return { name: "name" in file ? file.name : undefined, data: toBlob(file) };
}

/** Uploads what is local, and gives a request's `input_files`. */
export async function stageInputs(
  scope: Scope,
  { files = [], inputFiles = [] }: InputOptions,
  signal: AbortSignal | undefined,
): Promise<string[]> {
  // A string would be taken apart, a letter for each file.
  if (![files, inputFiles].every(Array.isArray))
    throw new TypeError("files and inputFiles must be arrays");
  const ids = [];
  for (const file of files) {
    const stored = typeof file === "object" && "id" in file;
    ids.push((stored ? file : await new Files(scope).upload(file, { signal })).id);
  }
  return [...ids, ...inputFiles];
}
