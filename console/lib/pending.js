// The requests that wait for a decision. One loop in each tab asks for them, for the badge, the
// queue and the cards.

import { get, request } from "./api.js";
import { pause } from "./dom.js";
import { may } from "./identity.js";

/** @import { Approval, List } from "../types.js" */

const TURN_MILLISECONDS = 2000;
/** A held file may wait for days, and the badge alone is in no hurry. */
const TURNS_FOR_THE_BADGE = 8;
const WAIT_SECONDS = 30;

/** @type {List<Approval>} */
export let pending = { items: [] };
/** @type {Promise<unknown>} */
let latest = Promise.resolve();

/** Ends with a `pending` event on the window. Calls take turns, so that no reply is overtaken. */
export function refreshPending() {
  const refresh = async () => {
    if (may("approve")) pending = await get("approvals", { status: "pending" });
    dispatchEvent(new Event("pending"));
  };
  return (latest = latest.then(refresh, refresh));
}

/** @param {AbortSignal} signal */
export async function watchPending(signal) {
  pending = { items: [] };
  while (!signal.aborted) {
    if (document.hidden) {
      await new Promise((resolve) => addEventListener("visibilitychange", resolve, { once: true }));
      continue;
    }
    const isEmpty = await refreshPending().then(
      () => pending.items.length === 0,
      () => false,
    );
    if (isEmpty && may("approve") && (await arrival(signal))) continue;
    for (let turn = 0; turn < TURNS_FOR_THE_BADGE; turn += 1) {
      await pause(TURN_MILLISECONDS);
      if (pending.items.length === 0 || document.querySelector(".approval")) break;
    }
  }
}

/**
 * Whether a request came. A hidden tab stops waiting, since a browser has few connections.
 * @param {AbortSignal} signal
 */
async function arrival(signal) {
  const waiting = new AbortController();
  const stop = () => waiting.abort();
  const options = { signal: waiting.signal };
  addEventListener("visibilitychange", stop, options);
  signal.addEventListener("abort", stop, options);
  if (signal.aborted || document.hidden) stop();
  const query = { wait_seconds: WAIT_SECONDS };
  const next = await request("GET", "approvals/next", { query, ...options }).catch(() => null);
  stop();
  return next !== null;
}

export function pendingCount() {
  return `${pending.items.length || ""}${pending.next_cursor ? "+" : ""}`;
}
