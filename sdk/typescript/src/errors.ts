/** What the client throws. Code that fails in the sandbox is a result, not an error. */

import type { RunResult } from "./result.js";

export class FumehoodError extends Error {
  override name = "FumehoodError";
}

/** The server could not be reached, or its reply broke off. */
export class ConnectionFailedError extends FumehoodError {
  override name = "ConnectionFailedError";
}

/** Throw this in a tool to fail the call with a message that the code may read. */
export class ToolError extends FumehoodError {
  override name = "ToolError";
}

/** Only `throwForStatus()` throws this. */
export class RunFailedError extends FumehoodError {
  override name = "RunFailedError";

  constructor(readonly result: RunResult) {
    const cause = result.error ? `: ${result.error.name}: ${result.error.message}` : "";
    super(`${result.id} has the status ${result.status}${cause}`);
  }
}

/** The profile's code rules refused the code. The result has the `findings`. */
export class CodeRefusedError extends RunFailedError {
  override name = "CodeRefusedError";
}

/** The run's approval was denied, or expired. */
export class RunDeniedError extends RunFailedError {
  override name = "RunDeniedError";
}

/** An RFC 9457 problem document. */
export interface Problem {
  status: number;
  code: string;
  title: string;
  detail: string;
}

/** The server refused a request. `code` is stable, and the message names the cause and the fix. */
export class APIError extends FumehoodError {
  override name = "APIError";
  readonly status: number;
  readonly code: string;

  constructor(
    problem: Problem,
    readonly retryAfterSeconds?: number,
  ) {
    super(problem.detail);
    this.status = problem.status;
    this.code = problem.code;
  }
}

export class InvalidRequestError extends APIError {
  override name = "InvalidRequestError";
}

export class AuthenticationError extends APIError {
  override name = "AuthenticationError";
}

export class ForbiddenError extends APIError {
  override name = "ForbiddenError";
}

/** A command, a start-up script or an install was denied, or nobody decided in time. */
export class ApprovalDeniedError extends ForbiddenError {
  override name = "ApprovalDeniedError";
}

export class HeldForReviewError extends ForbiddenError {
  override name = "HeldForReviewError";
}

export class NotFoundError extends APIError {
  override name = "NotFoundError";
}

export class ConflictError extends APIError {
  override name = "ConflictError";
}

export class SessionExpiredError extends NotFoundError {
  override name = "SessionExpiredError";
}

/** A request passed a size limit or a quota. */
export class TooLargeError extends APIError {
  override name = "TooLargeError";
}

/** The server is full or stopping, and has not acted on the request. */
export class BusyError extends APIError {
  override name = "BusyError";
}

export class ServerError extends APIError {
  override name = "ServerError";
}

const BY_CODE = new Map([
  ["approval_denied", ApprovalDeniedError],
  ["approval_expired", ApprovalDeniedError],
  ["held_for_review", HeldForReviewError],
  ["busy", BusyError],
  ["shutting_down", BusyError],
]);

const BY_STATUS = new Map([
  [400, InvalidRequestError],
  [401, AuthenticationError],
  [403, ForbiddenError],
  [404, NotFoundError],
  [409, ConflictError],
  [410, SessionExpiredError],
  [413, TooLargeError],
  [415, InvalidRequestError],
  [422, InvalidRequestError],
]);

export function errorFor(problem: Problem, retryAfterSeconds?: number): APIError {
  const fallback = problem.status >= 500 ? ServerError : APIError;
  const Kind = BY_CODE.get(problem.code) ?? BY_STATUS.get(problem.status) ?? fallback;
  return new Kind(problem, retryAfterSeconds);
}

/** Whether the same request may succeed later. A gateway answers for a server that restarts. */
export function isTransient(error: unknown): boolean {
  if (error instanceof ConnectionFailedError || error instanceof BusyError) return true;
  if (!(error instanceof APIError)) return false;
  return error.status === 503 || (error.code === "unknown" && [502, 504].includes(error.status));
}
