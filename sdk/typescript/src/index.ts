export { Fumehood } from "./client.js";
export {
  APIError,
  ApprovalDeniedError,
  AuthenticationError,
  BusyError,
  CodeRefusedError,
  ConflictError,
  ConnectionFailedError,
  ForbiddenError,
  FumehoodError,
  HeldForReviewError,
  InvalidRequestError,
  NotFoundError,
  RunDeniedError,
  RunFailedError,
  ServerError,
  SessionExpiredError,
  ToolError,
  TooLargeError,
} from "./errors.js";
export { tool } from "./tool.js";

export type { Analysis, AnalyzeOptions, Privacy } from "./analyses.js";
export type { ApprovalHandler, Verdict } from "./approvals.js";
export type { CallOptions, ClientOptions } from "./client.js";
export type { Bytes, Content } from "./content.js";
export type { OutputEvent } from "./events.js";
export type { Artifact, StoredFile, Upload } from "./files.js";
export type { FollowOptions, RunEvent } from "./following.js";
export type { HostToolOptions } from "./host-tools.js";
export type { Json } from "./json.js";
export type { Command, CommandOptions, Process, ProcessOptions } from "./processes.js";
export type { RunResult } from "./result.js";
export type { RunOptions } from "./runs.js";
export type { ScopeOptions } from "./scope.js";
export type { Session, SessionRunOptions } from "./session.js";
export type { SessionOptions } from "./sessions.js";
export type { InspectOptions, Reading } from "./tables.js";
export type { Caller, Schema, Tool, ToolOptions, Tools } from "./tool.js";
export type { Definitions, Reply, Toolkit, ToolkitOptions, ToolMessage } from "./toolkit.js";
export type * from "./types.js";
export type { Workspace } from "./workspace.js";
