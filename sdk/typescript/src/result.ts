/** The result of a run. */

import { beneath } from "./disk.js";
import { CodeRefusedError, FumehoodError, RunDeniedError, RunFailedError } from "./errors.js";
import { FileHandle } from "./files.js";
import type { Artifact } from "./files.js";
import type { Abortable, Http } from "./http.js";
import type { Json } from "./json.js";
import { withFields } from "./record.js";
import type { RunRecord, Status } from "./types.js";

const UNFINISHED = ["queued", "awaiting_approval", "running"];
const REJECTIONS = new Map([
  ["CodeRefused", CodeRefusedError],
  ["ApprovalDenied", RunDeniedError],
  ["ApprovalExpired", RunDeniedError],
]);

/** `Value` is the caller's word for what the code returns; nothing checks it. */
export type RunResult<Value = Json> = ResultMethods & Omit<RunRecord<Value>, "artifacts">;

export class ResultMethods {
  declare readonly status: Status;
  declare readonly artifacts: Artifact[];

  get ok(): boolean {
    return this.status === "success";
  }

  get finished(): boolean {
    return !UNFINISHED.includes(this.status);
  }

  /** Gives the result back if it is a success, and otherwise throws `RunFailedError`. */
  throwForStatus(): this {
    if (this.ok) return this;
    const result = this as unknown as RunResult;
    // Code can raise an error of any name, but cannot make its run a rejected one.
    const Kind = this.status === "rejected" && REJECTIONS.get(result.error?.name ?? "");
    throw new (Kind || RunFailedError)(result);
  }

  artifact(path: string): Artifact {
    const found = this.artifacts.find((artifact) => artifact.path === path);
    if (found) return found;
    const paths = JSON.stringify(this.artifacts.map((artifact) => artifact.path));
    throw new FumehoodError(`the run returned no ${path}. Its artifacts are ${paths}`);
  }

  /** Saves each artifact that is not held for review, and gives the local paths. */
  async save(folder: string, options?: Abortable): Promise<string[]> {
    const saved = [];
    for (const artifact of this.artifacts.filter(({ handling }) => handling !== "review")) {
      const path = await beneath(folder, artifact.path);
      await artifact.save(path, options);
      saved.push(path);
    }
    return saved;
  }
}

export function toResult<Value>(http: Http, record: RunRecord<Value>): RunResult<Value> {
  const artifacts = record.artifacts.map((file) => withFields(new FileHandle(http, file.id), file));
  return withFields(new ResultMethods(), { ...record, artifacts });
}
