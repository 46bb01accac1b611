/** Puts pending approvals to an `onApproval` callback, and sends its decisions. */

import { Approvals } from "./approvals.js";
import { ConflictError, ForbiddenError } from "./errors.js";
import { childOf, sleep } from "./http.js";
import type { Scope } from "./scope.js";
import type { Approval } from "./types.js";

const POLL_MS = 250;
const TURN_WAIT_SECONDS = 1;

export type Filter = (approval: Approval) => boolean;

/** Several calls may learn of one request, and a person should be asked once. */
const underWay = new Map<string, AbortSignal>();

export async function ask(
  { http, onApproval }: Scope,
  id: string,
  signal: AbortSignal,
): Promise<void> {
  if (!onApproval) return;
  // If the one that is asking leaves, this takes over.
  while (underWay.get(id)?.aborted === false) await sleep(POLL_MS, signal);
  const approvals = new Approvals(http);
  const persist = <Value>(step: () => Promise<Value>) => http.persist(step, signal);
  underWay.set(id, signal);
  try {
    let approval = await persist(() => inItsTurn(approvals, id, signal));
    // An irreversible call is still pending after its first approval.
    while (approval.status === "pending") {
      const shown = approval;
      const verdict = await onApproval(structuredClone(shown), { signal });
      if (verdict === undefined) return;
      try {
        approval = await persist(() => approvals.decide(shown, verdict, { signal }));
      } catch (error) {
        if (!(error instanceof ConflictError)) throw error;
        // Someone else was quicker, or the request expired.
        approval = await persist(() => approvals.get(id, { signal }));
        if (approval.status === "pending" && approval.needsConfirmation === shown.needsConfirmation)
          throw error;
      }
    }
  } finally {
    if (underWay.get(id) === signal) underWay.delete(id);
  }
}

/** A conversation's requests are decided one at a time, and so are shown one at a time. */
async function inItsTurn(approvals: Approvals, id: string, signal: AbortSignal): Promise<Approval> {
  for (;;) {
    const approval = await approvals.get(id, { signal });
    const { status, conversation, runId, sessionId } = approval;
    if (status !== "pending" || conversation === null) return approval;
    const filter = { conversation, runId: runId ?? undefined, sessionId: sessionId ?? undefined };
    try {
      const first = await approvals.next({ ...filter, waitSeconds: TURN_WAIT_SECONDS, signal });
      if (first?.id === id) return first;
      if (first) await sleep(POLL_MS, signal);
    } catch (error) {
      // This key cannot decide, but the callback may pass the request to one that can.
      if (error instanceof ForbiddenError) return approval;
      throw error;
    }
  }
}

/**
 * Work that is not a run has no event that names its approvals. So this looks for them, until
 * `life` aborts; a failure aborts it.
 */
export function watch(scope: Scope, isItsOwn: Filter, life: AbortController): void {
  const { http } = scope;
  const { signal } = life;
  const asked = new Set<string>();
  const look = async () => {
    const found = [];
    for await (const approval of new Approvals(http).list({ status: "pending", signal })) {
      const blocksThisUser = (approval.user ?? undefined) === http.user && approval.runId === null;
      if (blocksThisUser && !asked.has(approval.id) && isItsOwn(approval))
        found.unshift(approval.id);
    }
    return found;
  };
  const poll = async () => {
    for (;;) {
      await sleep(POLL_MS, signal);
      // A key that may not list approvals cannot be asked about them, and its work may need none.
      const found = await http.persist(look, signal).catch((error: unknown) => {
        if (!(error instanceof ForbiddenError)) throw error;
      });
      if (!found) return;
      for (const id of found) {
        asked.add(id);
        await ask(scope, id, signal);
      }
    }
  };
  if (!scope.onApproval) return;
  poll().catch((error: unknown) => {
    life.abort(error);
  });
}

/** Sends a request that the server holds until a decision, and attends to its approvals. */
export async function attend<Reply>(
  scope: Scope,
  isItsOwn: Filter,
  signal: AbortSignal | undefined,
  send: (request: { signal: AbortSignal; held: true }) => Promise<Reply>,
): Promise<Reply> {
  const life = childOf(signal);
  watch(scope, isItsOwn, life);
  try {
    return await send({ signal: life.signal, held: true });
  } finally {
    life.abort();
  }
}
