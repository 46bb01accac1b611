// What the playground holds. It lasts as long as the tab, so a reload picks up the same run.

import { recall, remember } from "../../lib/identity.js";
import { EXAMPLES } from "./examples.js";

/**
 * @typedef {object} State
 * @property {string} code
 * @property {string} language
 * @property {string} profile
 * @property {boolean} keepsState
 * @property {import("../../parts/uploads.js").Upload[]} files
 * @property {string} conversation So that a decision can be remembered.
 * @property {{id: string, profile: string} | null} session
 * @property {string | null} run
 * @property {number} snippet
 */

/** @returns {State} */
export function recallState() {
  const [{ code, language }] = EXAMPLES;
  const conversation = `playground-${crypto.getRandomValues(new Uint32Array(1))[0].toString(36)}`;
  const usual = { code, language, conversation, profile: "standard", keepsState: false };
  return recall("playground", { ...usual, files: [], session: null, run: null, snippet: 0 });
}

/** @param {State} state */
export function rememberState(state) {
  remember("playground", state);
}

/** @param {{code: string, language: string, profile: string}} wanted */
export function openInPlayground(wanted) {
  rememberState({ ...recallState(), ...wanted, run: null });
  location.hash = "#/playground";
}
