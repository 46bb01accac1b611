/** The server's records, with their names in camel case. Times are RFC 3339 text. */

import type { Json } from "./json.js";

/** The known words, and any that a later server adds. */
export type Word<Known extends string> = Known | (string & {});

export type Language = Word<"python" | "javascript" | "typescript" | "bash">;

export type Status = Word<
  | "queued"
  | "awaiting_approval"
  | "running"
  | "success"
  | "error"
  | "timeout"
  | "out_of_memory"
  | "limit_exceeded"
  | "crashed"
  | "rejected"
  | "cancelled"
  | "interrupted"
>;

export type Handling = Word<"preview" | "download" | "review">;

export type Risk = "read_only" | "sensitive" | "side_effect" | "irreversible";

export type JsonSchema = Record<string, unknown>;

export interface Limits {
  timeoutSeconds: number;
  memoryMib: number;
  cpuSeconds: number;
  cpus: number;
  processes: number;
  openFiles: number;
  diskMib: number;
  workspaceMib: number;
  outputKib: number;
  artifactCount: number;
  artifactMib: number;
  artifactTotalMib: number;
}

export interface Usage {
  cpuMs: number;
  peakMemoryBytes: number;
}

export interface Warning {
  code: string;
  message: string;
  path?: string;
}

export interface CodeError {
  name: string;
  message: string;
  line: number | null;
  traceback: string;
}

export interface Finding {
  rule: string;
  line: number;
  column: number;
  message: string;
  fix: string;
}

export interface CheckResult {
  ok: boolean;
  findings: Finding[];
}

/** A file as the code sees it. */
export interface Input {
  id: string;
  name: string;
  path: string;
  read: boolean | null;
}

/** Everything but `image` comes from the code unchecked. Show `html` only in a sandboxed frame. */
export interface Display {
  text: string;
  html?: string;
  markdown?: string;
  latex?: string;
  json?: Json;
  table?: Json;
  chart?: Json;
  image?: { id: string; path: string; type: string };
  isValue?: boolean;
}

export interface Packages {
  pip?: readonly string[];
  npm?: readonly string[];
  reason?: string;
}

export interface InstalledPackage {
  manager: Word<"pip" | "npm">;
  name: string;
  version: string;
  source: string;
}

export interface OutputContract {
  required?: readonly string[];
  optional?: readonly string[];
  blockedExtensions?: readonly string[];
  maxTotalBytes?: number;
  schemas?: Record<string, JsonSchema>;
}

export type FileSummary =
  | { kind: "image"; width: number; height: number }
  | { kind: "table"; rows: number; columnCount: number; columns: string[]; escapedFormulas: number }
  | { kind: "json"; topLevel: string; keys: string[]; length?: number | null }
  | { kind: "workbook"; sheets: Sheet[] }
  | { kind: "archive"; entryCount: number; entries: ArchiveEntry[]; complete: boolean };

export interface Sheet {
  name: string;
  rows: number;
  columnCount: number;
  columns: string[];
  formulas: number;
}

export interface ArchiveEntry {
  name: string;
  sizeBytes: number;
}

interface FileFacts {
  id: string;
  type: string;
  sizeBytes: number;
  sha256: string;
  /** Of what the code wrote, if the download differs from it. */
  original?: { sizeBytes: number; sha256: string } | null;
  handling: Handling;
  reviewReason?: string | null;
  summary?: FileSummary | null;
  hasThumbnail: boolean;
  expiresAt: string | null;
}

export interface ArtifactRecord extends FileFacts {
  path: string;
}

export interface FileRecord extends FileFacts {
  kind: Word<"upload" | "artifact">;
  name: string;
  user: string | null;
  conversation: string | null;
  runId?: string | null;
  path?: string | null;
  createdAt: string;
}

/** A file as an approval shows it. */
export interface ShownFile {
  id: string;
  path: string;
  type: string;
  sizeBytes: number;
  sha256: string;
  handling: Handling;
}

export interface Link {
  url: string;
  expiresAt: string;
}

export interface RunSummary {
  id: string;
  status: Status;
  conversation: string | null;
  createdAt: string;
}

/** What runs and commands have in common. */
export interface Outcome {
  id: string;
  status: Status;
  /** The limit that ended it, as the server's settings spell it. */
  limit: string | null;
  stdout: string;
  stderr: string;
  truncated: Word<"stdout" | "stderr" | "value" | "displays">[];
  exitCode: number | null;
  warnings: Warning[];
  usage: Usage;
}

export interface RunRecord<Value = Json> extends Outcome {
  /** The last expression, or what a directly called tool returned. */
  value: Value;
  error: CodeError | null;
  inputs: Input[];
  displays: Display[];
  artifacts: ArtifactRecord[];
  limits: Limits;
  durationMs: number;
  createdAt: string;
  sessionId?: string;
  context?: string;
  variables?: Word<"kept" | "rolled_back" | "reset">;
  findings?: Finding[];
  packages?: InstalledPackage[];
  approvalId?: string;
  tool?: string;
}

export interface ProcessRecord extends Outcome {
  pid: number;
  command: string;
  startedAt: string;
}

export interface Context {
  id: string;
  language: Language;
  cwd?: string | null;
}

export interface VolumeMount {
  name: string;
  readOnly?: boolean;
  /** `/workspace` itself, or beneath `/workspace`, `/mnt` or `/tmp`. By default, `/workspace/NAME`. */
  path?: string;
  subPath?: string;
  /** `name` is one of the profile's host mounts. */
  host?: boolean;
}

export interface SessionRecord {
  id: string;
  state: Word<"active" | "paused" | "expired">;
  user: string | null;
  conversation: string | null;
  profile: string;
  labels: Record<string, string>;
  limits: Limits;
  contexts: Context[];
  inputs: Input[];
  volumes: VolumeMount[];
  recovery: boolean;
  idleTimeoutSeconds: number;
  /** A sign-in that is bound to its user made it. */
  createdByUser: boolean;
  createdAt: string;
  expiresAt: string;
  warnings?: Warning[];
}

export interface Variable {
  name: string;
  type: string;
  shape?: number[];
}

export interface WorkspaceEntry {
  path: string;
  kind: Word<"file" | "folder" | "link" | "special">;
  sizeBytes: number;
  mode: string;
  modifiedAt: string;
  linkTarget?: string | null;
}
