/** JSON as the server speaks it: integers of any size, and names in snake case. */

/** An integer beyond 2**53 is a `bigint`. */
export type Json = null | boolean | number | bigint | string | Json[] | { [key: string]: Json };

export type JsonSchema = Record<string, unknown>;

/** The known words, and any that a later server adds. */
export type Word<Known extends string> = Known | (string & {});

/** What these fields hold is the user's own data, whose keys must stay as they are. */
const VERBATIM = new Set([
  "arguments",
  "call",
  "chart",
  "column_descriptions",
  "columnDescriptions",
  "env",
  "headers",
  "json",
  "labels",
  "parameters",
  "plan",
  "request",
  "rows",
  "schemas",
  "table",
  "value",
]);

/** An analysis has a plan of the server's and a summary of the user's, unlike other records. */
function isVerbatim(name: string, record: object): boolean {
  const isSwapped = "claims" in record && (name === "plan" || name === "summary");
  return VERBATIM.has(name) !== isSwapped;
}

export function randomId(): string {
  const words = crypto.getRandomValues(new Uint32Array(4));
  return Array.from(words, (word) => word.toString(16).padStart(8, "0")).join("");
}

/** Node 20 cannot show a reviver a number's digits, so large integers pass as marked strings. */
export function parse(text: string): unknown {
  if (!/\d{16}/.test(text)) return JSON.parse(text);
  const mark = randomId();
  let inString = false;
  const marked = text.replace(/\\.|"|-?\d[\d.eE+-]*/g, (token) => {
    if (token === '"') inString = !inString;
    const rounds = !inString && /^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token));
    return rounds ? `"${mark}${token}"` : token;
  });
  return JSON.parse(marked, (_, value: unknown) =>
    typeof value === "string" && value.startsWith(mark) ? BigInt(value.slice(mark.length)) : value,
  );
}

export function stringify(data: object): string {
  let mark: string | undefined;
  const text = JSON.stringify(data, (_, value: unknown) =>
    typeof value === "bigint" ? (mark ??= randomId()) + value.toString() : value,
  );
  return mark ? text.replace(new RegExp(`"${mark}(-?\\d+)"`, "g"), "$1") : text;
}

export function snakeCase(name: string): string {
  return name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
}

function camelCase(name: string): string {
  return name.replace(/(?<=[a-z\d])_([a-z])/g, (_, letter: string) => letter.toUpperCase());
}

function renamed(data: unknown, rename: (name: string) => string): unknown {
  if (Array.isArray(data)) return data.map((item) => renamed(item, rename));
  if (typeof data !== "object" || data === null) return data;
  return Object.fromEntries(
    Object.entries(data).map(([name, value]) => [
      rename(name),
      isVerbatim(name, data) ? value : renamed(value, rename),
    ]),
  );
}

export function encode(request: object): string {
  return stringify(renamed(request, snakeCase) as object);
}

export function decode(reply: string): unknown {
  return renamed(parse(reply), camelCase);
}
