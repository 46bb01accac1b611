/** The local disk. Node's modules load on first use, so that other runtimes can load the rest. */

import type * as Fs from "node:fs";
import type * as Path from "node:path";

import { FumehoodError } from "./errors.js";
import { randomId } from "./json.js";

async function node(): Promise<{ fs: typeof Fs; path: typeof Path }> {
  const load = (name: string) => import(/* webpackIgnore: true */ /* @vite-ignore */ name);
  try {
    return {
      fs: (await load("node:fs")) as typeof Fs,
      path: (await load("node:path")) as typeof Path,
    };
  } catch (cause) {
    throw new FumehoodError("this runtime has no disk: use a Blob or bytes, not a path", { cause });
  }
}

/** The file is read only as it is sent. */
export async function openFile(location: string): Promise<{ name: string; data: Blob }> {
  const { fs, path } = await node();
  const found = await fs.promises.stat(location);
  if (!found.isFile()) throw new TypeError(`${location} is not a regular file`);
  return { name: path.basename(location), data: await fs.openAsBlob(location) };
}

/** The file is replaced only once all has arrived. */
export async function saveFile(location: string, chunks: AsyncIterable<Uint8Array>): Promise<void> {
  const { fs, path } = await node();
  const partial = path.join(path.dirname(location), `.fumehood-${randomId()}`);
  await fs.promises.mkdir(path.dirname(location), { recursive: true });
  try {
    await fs.promises.writeFile(partial, chunks);
    await fs.promises.rename(partial, location);
  } finally {
    await fs.promises.rm(partial, { force: true });
  }
}

/** Code chose the name, and on Windows a backslash in it would be a separator. */
export async function beneath(folder: string, name: string): Promise<string> {
  const { path } = await node();
  if (name.split(/[\\/]/).includes("..")) throw new FumehoodError(`${name} leads out of ${folder}`);
  return path.join(folder, name);
}
