/** A session's /workspace. These bypass the artifact checks, so the profile must allow them. */

import { Content, toBlob } from "./content.js";
import type { Bytes } from "./content.js";
import { openFile } from "./disk.js";
import { FumehoodError } from "./errors.js";
import type { Abortable, Http, Options } from "./http.js";
import type { WorkspaceEntry } from "./types.js";

export class Workspace {
  readonly #http: Http;
  readonly #path: string;

  constructor(http: Http, sessionPath: string) {
    this.#http = http;
    this.#path = `${sessionPath}/workspace`;
  }

  /** Fetches nothing until its `text()`, `json()`, `bytes()`, `stream()` or `save()` is called. */
  file(path: string): Content {
    return new Content(this.#http, `${this.#path}/content`, { path });
  }

  read(path: string, options?: Abortable): Promise<Uint8Array> {
    return this.file(path).bytes(options);
  }

  /** A string is text. The folders above are created. */
  async write(
    path: string,
    data: Bytes | string,
    { signal }: Abortable = {},
  ): Promise<WorkspaceEntry> {
    const request = { query: { path }, body: toBlob(data), signal, repeatable: true };
    return this.#http.json("PUT", `${this.#path}/content`, request);
  }

  /** Copies a local file in, by default under its own name. */
  async upload(source: string, path?: string, options?: Abortable): Promise<WorkspaceEntry> {
    const { name, data } = await openFile(source);
    return this.write(path ?? name, data, options);
  }

  download(path: string, to: string, options?: Abortable): Promise<void> {
    return this.file(path).save(to, options);
  }

  stat(path: string, { signal }: Abortable = {}): Promise<WorkspaceEntry> {
    return this.#http.json("GET", `${this.#path}/stat`, { query: { path }, signal });
  }

  /** Throws rather than give a part of a folder that has more entries than the server lists. */
  async list(
    path?: string,
    { signal, recursive }: Abortable & Options<{ recursive: boolean }> = {},
  ): Promise<WorkspaceEntry[]> {
    const request = { query: { path, recursive }, signal };
    const listing = await this.#http.json<{ items: WorkspaceEntry[]; truncated: boolean }>(
      "GET",
      this.#path,
      request,
    );
    if (listing.truncated)
      throw new FumehoodError(
        `${path ?? "the workspace"} is too large to list. List a folder within it`,
      );
    return listing.items;
  }

  mkdir(path: string, { signal }: Abortable = {}): Promise<WorkspaceEntry> {
    return this.#http.json("PUT", `${this.#path}/folder`, {
      query: { path },
      signal,
      repeatable: true,
    });
  }

  move(
    from: string,
    to: string,
    { signal, overwrite }: Abortable & Options<{ overwrite: boolean }> = {},
  ): Promise<WorkspaceEntry> {
    return this.#http.json("POST", `${this.#path}/move`, { json: { from, to, overwrite }, signal });
  }

  /** A folder goes with all that is in it. */
  async delete(path: string, { signal }: Abortable = {}): Promise<void> {
    await this.#http.json("DELETE", this.#path, { query: { path }, signal });
  }
}
