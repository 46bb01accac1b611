// A question that has not been asked yet, and the request that it becomes.

import { recall, remember } from "../../lib/identity.js";

/** @import { Inspection, ReadOptions } from "../../types.js" */

/**
 * @typedef {object} DraftTable
 * @property {import("../../parts/uploads.js").Upload} file
 * @property {ReadOptions} options
 * @property {Inspection | null} schema Null until it has been read with these options.
 * @property {{columns: string[], hidden: string[]}[]} [earlier] Readings in which a column was hidden.
 */

/**
 * @typedef {object} Draft
 * @property {DraftTable[]} tables
 * @property {{name: string, access: string, description: string}[]} columns By name, across the tables.
 * @property {string} samples How many rows the model sees, or `schema`.
 * @property {string} instructions
 * @property {boolean} approvesPlan
 * @property {string} profile
 * @property {string} question
 */

/** @returns {Draft} */
export function recallDraft() {
  const usual = {
    samples: "3",
    instructions: "",
    approvesPlan: false,
    profile: "analyst",
    question: "",
  };
  return recall("draft", { ...usual, tables: [], columns: [] });
}

/** @param {Draft | null} draft */
export function rememberDraft(draft) {
  remember("draft", draft);
}

/**
 * @param {Draft} draft
 * @param {string} name
 */
export function columnChoice({ columns }, name) {
  const found = columns.find((column) => column.name === name);
  return found ?? columns[columns.push({ name, access: "values", description: "" }) - 1];
}

/** @param {DraftTable} table */
const columnsOf = ({ schema }) => schema?.columns.map(({ name }) => name) ?? [];
/** @type {(one: string[], other: string[]) => boolean} */
const areSame = (one, other) => JSON.stringify(one) === JSON.stringify(other);

/**
 * Choices go by name, and the next reading may give the same cells another.
 * @param {DraftTable} table About to be read again.
 * @param {Draft} draft
 */
export function noteHidden(table, draft) {
  const columns = columnsOf(table);
  const hidden = draft.columns
    .filter(({ name, access }) => access !== "values" && columns.includes(name))
    .map(({ name }) => name);
  const others = table.earlier?.filter((reading) => !areSame(reading.columns, columns)) ?? [];
  table.earlier = hidden.length > 0 ? [...others, { columns, hidden }] : others;
}

/**
 * The columns that were hidden when the table had others than it has now.
 * @param {DraftTable} table
 */
export function displaced(table) {
  const others = table.earlier?.filter(({ columns }) => !areSame(columns, columnsOf(table))) ?? [];
  return [...new Set(others.flatMap(({ hidden }) => hidden))];
}

/** @param {Draft} draft */
export function requestFor({
  tables,
  columns,
  samples,
  instructions,
  approvesPlan,
  profile,
  question,
}) {
  const present = new Set(tables.flatMap(columnsOf));
  const chosen = columns.filter(({ name }) => present.has(name));
  /** @param {string} access */
  const named = (access) =>
    chosen.filter((column) => column.access === access).map(({ name }) => name);
  const described = chosen.filter(
    ({ description, access }) => description.trim() && access !== "excluded",
  );
  return {
    question,
    profile,
    // Without a sheet every sheet would be read, also those whose columns nobody has looked at.
    files: tables.map(({ file, options, schema }) => ({
      file: file.id,
      ...options,
      sheet: schema?.sheet,
    })),
    instructions: instructions.trim() || undefined,
    column_descriptions: Object.fromEntries(
      described.map(({ name, description }) => [name, description]),
    ),
    privacy: {
      sample_rows: Number(samples) || 0,
      schema_only: samples === "schema",
      masked_columns: named("masked"),
      excluded_columns: named("excluded"),
    },
    approve_plan: approvesPlan,
  };
}
