// The API's replies under the console's names, and what the OpenAPI document cannot describe.

import type * as wire from "./wire.js";

export type * from "./wire.js";
export type {
  ActiveSession as Session,
  AnalysisPlan as Plan,
  PackageRequest as Packages,
  TemplateInfo as Template,
} from "./wire.js";

export type List<T> = { items: T[]; next_cursor?: string | null };
export type Profile = Omit<wire.ProfileReport, "languages"> & { languages: string[] };
export type Run = Omit<wire.RunResult, "displays"> & { displays: Display[] };
export type RunSubject = Extract<wire.Subject, { kind: "run" }>;
export type ReadOptions = Omit<wire.TableChoice, "file">;
export type Visit = { path: string[]; query: URLSearchParams; signal: AbortSignal };

/** Of a run, a table or an analysis. The console adds `file`. */
export type Warning = (wire.Warning | wire.TableWarning | wire.AnalysisWarning) & { file?: string };

/** What these two should be. They come from the code unchecked. */
export type Display = wire.Display & { table?: Table; chart?: { title?: string | null } };
export type Table = { columns: string[]; rows: unknown[][]; total_rows: number; index?: unknown[] };
