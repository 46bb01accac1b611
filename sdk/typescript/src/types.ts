/** The server's records, with their names in camel case. Times are RFC 3339 text. */

import type { Json } from "./json.js";
import type { ProcessRecord, RunResult, SessionInfo, Warning } from "./wire.js";

export type { JsonSchema, Word } from "./json.js";
export type {
  AnalysisStatus,
  AnalysisSummary,
  Approval,
  ArchiveEntry,
  ArtifactRecord,
  CheckResult,
  Claim,
  CodeError,
  Column,
  Context,
  Decision,
  Display,
  Exchange,
  FileRecord,
  FileSummary,
  Finding,
  Handling,
  HostTool,
  Input,
  Inspection,
  InstalledPackage,
  Language,
  Limits,
  Link,
  OutputContract,
  Packages,
  ProcessRecord,
  Progress,
  RememberedApproval,
  Risk,
  RunSummary,
  Sheet,
  ShownFile,
  Status,
  Subject,
  ToolCall,
  Usage,
  Variable,
  VolumeMount,
  Warning,
  WorkspaceEntry,
} from "./wire.js";

/** What runs and commands have in common. */
export type Outcome = Pick<ProcessRecord, keyof ProcessRecord & keyof RunResult>;

export interface RunRecord<Value = Json> extends Omit<RunResult, "value"> {
  /** The last expression, or what a directly called tool returned. */
  value: Value;
}

export interface SessionRecord extends SessionInfo {
  warnings?: Warning[];
}
