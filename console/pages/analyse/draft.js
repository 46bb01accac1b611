// A question that has not been asked yet, and the request that it becomes.

import { recall, remember } from "../../lib/identity.js";

/** @import { Inspection, ReadOptions } from "../../types.js" */

/**
 * @typedef {object} DraftTable
 * @property {import("../../parts/uploads.js").Upload} file
 * @property {ReadOptions} options
 * @property {Inspection | null} schema Null until it has been read with these options.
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
  const present = new Set(
    tables.flatMap(({ schema }) => schema?.columns.map(({ name }) => name) ?? []),
  );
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
