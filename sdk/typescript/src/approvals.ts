/** Requests for approval, and decisions on them. */

import { route } from "./http.js";
import type { Abortable, Http, Options } from "./http.js";
import type { Approval, ApprovalStatus, Decision, RememberedApproval } from "./wire.js";

const DECISIONS: readonly Decision[] = ["approve", "always", "always_with_arguments", "deny"];

/** `true` approves once, and `false` denies. */
export type Verdict = boolean | Decision | { decision: Decision; reason?: string | undefined };

/** `undefined` leaves the request to someone else. The signal aborts when no answer is wanted. */
export type ApprovalHandler = (
  approval: Approval,
  options: { signal: AbortSignal },
) => Verdict | undefined | Promise<Verdict | undefined>;

/** What was shown to whoever decides. */
type Shown = Pick<Approval, "id" | "digest" | "needsConfirmation">;
type Filter = Abortable & Options<{ user: string; conversation: string }>;

/** These need a key with the approve role. They cover its tenant, or the client's user if it has one. */
export class Approvals {
  readonly #http: Http;

  constructor(http: Http) {
    this.#http = http;
  }

  /** Newest first, through every page. */
  list({
    signal,
    ...query
  }: Filter &
    Options<{ status: ApprovalStatus; runId: string; sessionId: string }> = {}): AsyncGenerator<
    Approval,
    void
  > {
    return this.#http.pages("/v1/approvals", query, signal);
  }

  /** The oldest request that can be decided now, or undefined if none comes within `waitSeconds`. */
  next({
    signal,
    ...query
  }: Filter & Options<{ runId: string; sessionId: string; waitSeconds: number }> = {}): Promise<
    Approval | undefined
  > {
    return this.#http.json("GET", "/v1/approvals/next", { query, signal });
  }

  /** The request's owner may do this too. */
  async get(id: string, { signal }: Abortable = {}): Promise<Approval> {
    return this.#http.json("GET", route`/v1/approvals/${id}`, { signal });
  }

  /** An irreversible call stays pending until the approval that this returns is approved too. */
  async decide(
    { id, digest, needsConfirmation }: Shown,
    verdict: Verdict,
    { signal }: Abortable = {},
  ): Promise<Approval> {
    const plain = typeof verdict === "boolean" ? (verdict ? "approve" : "deny") : verdict;
    const { decision, reason } =
      typeof plain === "string" ? { decision: plain, reason: undefined } : { ...plain };
    if (!DECISIONS.includes(decision)) {
      throw new TypeError(`a decision must be true, false or one of ${DECISIONS.join(", ")}`);
    }
    const json = { decision, digest, reason, confirm: needsConfirmation && decision !== "deny" };
    return this.#http.json("POST", route`/v1/approvals/${id}/decision`, { json, signal });
  }

  remembered({ signal, ...query }: Filter = {}): AsyncGenerator<RememberedApproval, void> {
    return this.#http.pages("/v1/remembered-approvals", query, signal);
  }

  async revoke(id: string, { signal }: Abortable = {}): Promise<void> {
    await this.#http.json("DELETE", route`/v1/remembered-approvals/${id}`, { signal });
  }
}
