// The requests that wait for a decision, for the badge and for the queue.

import { get } from "./api.js";

/** @import { Approval, List } from "../types.js" */

/** @type {List<Approval>} */
export let pending = { items: [] };

/** Ends with a `pending` event on the window. */
export async function refreshPending() {
  pending = await get("approvals", { status: "pending" });
  dispatchEvent(new Event("pending"));
}

export function pendingCount() {
  return `${pending.items.length || ""}${pending.next_cursor ? "+" : ""}`;
}
