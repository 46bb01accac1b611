/** Whom a client, or one call, acts for. */

import type { ApprovalHandler } from "./approvals.js";
import type { Http, Options } from "./http.js";

export type ScopeOptions = Options<{
  /** The application's end user. What is made for one is found only under that name. */
  user: string;
  /** Scopes file names, a model's default session and remembered approvals. */
  conversation: string;
  onApproval: ApprovalHandler;
}>;

export interface Scope {
  /** Names the user in each request. */
  http: Http;
  conversation: string | undefined;
  onApproval: ApprovalHandler | undefined;
}

/** Gives the scope that the options ask for, and the other options. */
export function narrow<Given extends ScopeOptions>(
  scope: Scope,
  options: Given,
): [Scope, Omit<Given, keyof ScopeOptions>] {
  const {
    user,
    conversation = scope.conversation,
    onApproval = scope.onApproval,
    ...rest
  } = options;
  const http = user === undefined ? scope.http : scope.http.forUser(user);
  return [{ http, conversation, onApproval }, rest];
}
