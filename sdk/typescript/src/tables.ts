/** What an inspection finds in a table. */

import { stageInputs } from "./files.js";
import type { Upload } from "./files.js";
import { route } from "./http.js";
import type { Abortable, Options } from "./http.js";
import { narrow } from "./scope.js";
import type { Scope, ScopeOptions } from "./scope.js";
import type { Inspection } from "./types.js";

/** How to read a table. What is left out is detected. */
export type Reading = Options<{
  encoding: string;
  delimiter: string;
  sheet: string;
  /** Counted from 1. 0 means that there is none. */
  headerRow: number;
  dateOrder: "day_first" | "month_first";
  decimalMark: "point" | "comma";
  keepTotals: boolean;
}>;

export type InspectOptions = Reading &
  Abortable &
  Omit<ScopeOptions, "onApproval"> &
  Options<{ excludedColumns: readonly string[]; sampleRows: number; cleanCopy: boolean }>;

export async function inspect(
  outer: Scope,
  file: Upload | { id: string },
  options: InspectOptions,
): Promise<Inspection> {
  const [scope, { signal, cleanCopy, ...json }] = narrow(outer, options);
  const [id = ""] = await stageInputs(scope, { files: [file] }, signal);
  const request = { json, query: { cleanCopy }, signal, held: true };
  return scope.http.json("POST", route`/v1/files/${id}/inspection`, request);
}
