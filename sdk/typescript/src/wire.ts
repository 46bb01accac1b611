// Generated from the OpenAPI document by `python3 -m scripts.wire_types`. Do not edit.

import type { Json, JsonSchema, Word } from "./json.js";

export type Wire =
  | Adapter
  | AnalysisRecord
  | AnalysisPlan
  | AnalysisStatus
  | AnalysisSummary
  | Approval
  | ApprovalStatus
  | ArchiveEntry
  | ArtifactRecord
  | AsideReason
  | ShownFile
  | CheckResult
  | Claim
  | ClaimKind
  | CodeError
  | CodeRule
  | Column
  | ColumnType
  | Context
  | Dataset
  | DateOrder
  | DecimalMark
  | Decision
  | Digest
  | Display
  | Exchange
  | FileKind
  | FilterAction
  | FilterRule
  | Finding
  | Handling
  | HostTool
  | Image
  | Input
  | Inspection
  | InstalledPackage
  | JsonType
  | Language
  | LimitName
  | Limits
  | Link
  | MessageRef
  | NetworkFilter
  | Origin
  | OutputContract
  | PackageAsked
  | PackageManager
  | Packages
  | Privacy
  | ProcessRecord
  | Progress
  | RememberedApproval
  | RememberedScope
  | ResultTable
  | Retry
  | Risk
  | RunResult
  | RunSummary
  | ServedBy
  | SessionInfo
  | SessionState
  | SessionWithWarnings
  | SetAside
  | Sheet
  | SheetInfo
  | ShownMount
  | ShownTool
  | Stage
  | Status
  | FileRecord
  | Subject
  | FileSummary
  | TableChoice
  | TableWarning
  | Tokens
  | ToolCall
  | ToolSource
  | Truncated
  | Usage
  | Variable
  | Variables
  | VolumeMount
  | Warning
  | WarningCode
  | WorkspaceEntry;
export type AnalysisStatus = Word<
  | "running"
  | "awaiting_approval"
  | "answered"
  | "unanswerable"
  | "failed"
  | "rejected"
  | "cancelled"
  | "interrupted"
>;
export type ApprovalStatus = Word<"pending" | "approved" | "denied" | "expired" | "cancelled">;
export type AsideReason = Word<"title" | "units" | "repeated_header" | "total" | "note">;
export type ClaimKind = Word<"number" | "link">;
export type CodeRule = Word<
  | "syntax"
  | "import"
  | "builtin"
  | "attribute"
  | "computed_name"
  | "async"
  | "shell"
  | "path"
  | "too_large"
  | "too_complex"
>;
export type ColumnType = Word<"integer" | "number" | "boolean" | "date" | "datetime" | "string">;
export type DateOrder = Word<"day_first" | "month_first">;
export type DecimalMark = Word<"point" | "comma">;
export type Decision = "approve" | "always" | "always_with_arguments" | "deny";
export type FileKind = Word<"upload" | "artifact">;
export type FilterAction = Word<"allow" | "deny">;
/**
 * What an application may do with a file.
 */
export type Handling = Word<"preview" | "download" | "review">;
export type JsonType = Word<"object" | "array" | "string" | "number" | "boolean" | "null">;
export type Language = Word<"python" | "javascript" | "typescript" | "bash">;
/**
 * A limit that can end a run, under its name in `limits`.
 */
export type LimitName = Word<
  | "timeout_seconds"
  | "memory_mib"
  | "cpu_seconds"
  | "processes"
  | "open_files"
  | "disk_mib"
  | "workspace_mib"
>;
export type Origin = Word<"run" | "command" | "startup_script">;
export type PackageManager = Word<"pip" | "npm">;
export type RememberedScope = Word<"tool" | "arguments">;
export type Risk = "read_only" | "sensitive" | "side_effect" | "irreversible";
export type ServedBy = Word<"http" | "mcp">;
export type SessionState = Word<"active" | "paused" | "expired">;
export type Stage = Word<
  | "inspecting"
  | "planning"
  | "awaiting_approval"
  | "writing"
  | "running"
  | "repairing"
  | "explaining"
>;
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
/**
 * All that an approval allows.
 */
export type Subject =
  | {
      kind: "run";
      code: string;
      /**
       * Approving it also approves its calls of tools that would otherwise ask, unless its session
       * holds code that nobody approved.
       */
      coversCalls: boolean;
      /**
       * Changes with the variables' values, which are not shown.
       */
      envDigest: string;
      envNames: string[];
      files: ShownFile[];
      findings: Finding[];
      language: Language;
      mounts: ShownMount[];
      /**
       * What it can reach, in sentences.
       */
      network: string[];
      /**
       * One for each of those sentences. Absent in older requests.
       */
      networkRefs?: MessageRef[];
      origin: Origin;
      packages: Packages | null;
      profile: string;
      /**
       * A command that goes on to read input, which nobody will be asked about.
       */
      takesInput: boolean;
      template: string;
      tools: ShownTool[];
    }
  | {
      kind: "tool_call";
      arguments: {
        [k: string]: Json;
      };
      /**
       * Changes whenever the tool, or where it is served, does.
       */
      definitionSha256: string;
      description: string;
      risk: Risk | null;
      tool: string;
    }
  | {
      kind: "install";
      packages: Packages;
      profile: string;
    }
  | {
      kind: "plan";
      plan: Json;
    }
  | {
      kind: "artifact";
      file: ShownFile;
      reason: string;
      reasonRef?: MessageRef;
    };
/**
 * Lists and names are cut short; counts are not. `rows` leaves out the header.
 */
export type FileSummary =
  | {
      kind: "image";
      height: number;
      width: number;
    }
  | {
      kind: "table";
      columnCount: number;
      columns: string[];
      escapedFormulas: number;
      rows: number;
    }
  | {
      kind: "json";
      keys: string[];
      /**
       * The number of items in an array, or of keys in an object.
       */
      length: number | null;
      topLevel: JsonType;
    }
  | {
      kind: "workbook";
      sheets: Sheet[];
    }
  | {
      kind: "archive";
      /**
       * False when damage or a limit stopped the count before the end.
       */
      complete: boolean;
      entries: ArchiveEntry[];
      entryCount: number;
    };
export type ToolSource = Word<"api" | "settings">;
export type Truncated = Word<"stdout" | "stderr" | "value" | "displays">;
/**
 * What became of a context's variables.
 */
export type Variables = Word<"kept" | "rolled_back" | "reset">;
export type WarningCode = Word<
  | "missing_output"
  | "limit_lowered"
  | "limit_reached"
  | "file_left_out"
  | "missing_glyph"
  | "formulas_escaped"
  | "formulas_found"
  | "svg_sanitized"
  | "contract_violated"
  | "variables_rolled_back"
  | "variables_reset"
  | "workspace_restored"
  | "workspace_not_saved"
  | "threads_lost"
  | "files_closed"
  | "network_refused"
>;

/**
 * What an adapter keeps with a session.
 */
export interface Adapter {
  /**
   * A second path of the workspace, at which its code starts.
   */
  home?: string | null;
  /**
   * The key that made it, for which a request with only its alias acts.
   */
  keyId: string;
  /**
   * What only that protocol has a name for.
   */
  notes: {
    [k: string]: Json;
  };
  /**
   * When it pauses by itself.
   */
  pauseAt?: string | null;
  /**
   * `e2b` or `opensandbox`.
   */
  protocol: string;
  /**
   * A port in the sandbox that accepts connections while code can run, for clients that look.
   */
  readyPort?: number | null;
}
export interface AnalysisRecord {
  id: string;
  /**
   * Markdown, from the model. Show its links only where a claim supports them.
   */
  answer: string | null;
  /**
   * The request that it waits for.
   */
  approvalId: string | null;
  approvePlan: boolean;
  charts: ArtifactRecord[];
  /**
   * Each number and link in the answer.
   */
  claims: Claim[];
  /**
   * The script that gave the result, and its run.
   */
  code: string | null;
  columnDescriptions: {
    [k: string]: string;
  };
  /**
   * Ask a follow-up question with this.
   */
  conversation: string;
  createdAt: string;
  datasets: Dataset[];
  downloads: ArtifactRecord[];
  error: CodeError | null;
  excludedColumns: string[];
  files: TableChoice[];
  instructions: string | null;
  model: string | null;
  packageRequests: PackageAsked[];
  plan: AnalysisPlan | null;
  privacy: Privacy;
  profile: string;
  progress: Progress[];
  question: string;
  /**
   * The scripts that were sent back.
   */
  retries: Retry[];
  runId: string | null;
  status: AnalysisStatus;
  /**
   * The plan's, in plain language.
   */
  steps: string[];
  /**
   * The content of `summary.json`.
   */
  summary: Json;
  tables: ResultTable[];
  tenant: string;
  tokens: Tokens;
  user: string | null;
  warnings: Warning[];
}
export interface AnalysisPlan {
  charts: string[];
  columns: string[];
  outputFiles: string[];
  steps: string[];
}
export interface AnalysisSummary {
  id: string;
  conversation: string;
  createdAt: string;
  question: string;
  status: AnalysisStatus;
}
export interface Approval {
  id: string;
  conversation: string | null;
  createdAt: string;
  decidedAt: string | null;
  /**
   * The id of the key that decided.
   */
  decidedBy: string | null;
  decision: Decision | null;
  /**
   * The hash of `subject`. A decision must repeat it.
   */
  digest: string;
  expiresAt: string;
  /**
   * An irreversible call has been approved once, and awaits its confirmation.
   */
  needsConfirmation: boolean;
  reason: string | null;
  reasonRef?: MessageRef;
  runId: string | null;
  sessionId: string | null;
  status: ApprovalStatus;
  subject: Subject;
  tenant: string;
  user: string | null;
}
export interface ArchiveEntry {
  name: string;
  /**
   * The unpacked size that the archive declares.
   */
  sizeBytes: number;
}
export interface ArtifactRecord {
  id: string;
  expiresAt: string | null;
  handling: Handling;
  hasThumbnail: boolean;
  /**
   * What the code wrote. Null unless the download differs from it.
   */
  original: Digest | null;
  /**
   * Relative to `output/`, or to `/workspace` for a file written elsewhere.
   */
  path: string;
  /**
   * Why the file is held, when `handling` is `review`.
   */
  reviewReason: string | null;
  reviewReasonRef?: MessageRef;
  sha256: string;
  /**
   * Of the download, as `sha256` is.
   */
  sizeBytes: number;
  summary: FileSummary | null;
  type: string;
}
export interface ShownFile {
  id: string;
  handling: Handling;
  /**
   * What the code wrote, if the download differs from it.
   */
  original?: Digest;
  /**
   * An artifact's path, or an upload's name.
   */
  path: string;
  sha256: string;
  sizeBytes: number;
  type: string;
}
export interface CheckResult {
  /**
   * The first 50, in the order of the source.
   */
  findings: Finding[];
  /**
   * Whether the profile's review accepts the code.
   */
  ok: boolean;
}
/**
 * A number or a link in the answer.
 */
export interface Claim {
  kind: ClaimKind;
  end: number;
  /**
   * Where it comes from, such as `summary.json#/total`. Null if nothing supports it.
   */
  source: string | null;
  /**
   * Its place in the answer, in characters from 0.
   */
  start: number;
  text: string;
}
/**
 * Why the code did not succeed, short enough to hand to a model.
 */
export interface CodeError {
  line: number | null;
  message: string;
  messageRef?: MessageRef;
  name: string;
  traceback: string;
}
export interface Column {
  max: Json;
  /**
   * This, `max` and `sample_values` are cell values.
   */
  min: Json;
  name: string;
  nullRate: number;
  sampleValues: Json[];
  type: ColumnType;
  /**
   * Such as a currency. `%` means that 12% is stored as 0.12.
   */
  unit: string | null;
}
/**
 * A set of variables, whose runs execute in order.
 */
export interface Context {
  /**
   * `python`, `javascript` and `bash` name each language's default context.
   */
  id: string;
  cwd: string | null;
  language: Language;
}
export interface Dataset {
  fileId: string;
  /**
   * Where the code finds the clean copy, and the name that it gives it.
   */
  path: string;
  schema: Inspection;
  variable: string;
}
/**
 * The size and the hash of some bytes.
 */
export interface Digest {
  sha256: string;
  sizeBytes: number;
}
/**
 * One thing that the code displayed, in each form that it has.
 */
export interface Display {
  /**
   * A chart's kind, title, axes and series.
   */
  chart?: Json;
  html?: string;
  image?: Image;
  /**
   * Whether this is the last expression.
   */
  isValue?: boolean;
  json?: Json;
  latex?: string;
  markdown?: string;
  /**
   * The first rows and columns of a table, and its full size.
   */
  table?: Json;
  text: string;
}
/**
 * One request to the model, recorded before it is sent.
 */
export interface Exchange {
  /**
   * Null if none came.
   */
  reply: string | null;
  /**
   * The body, exactly as it was sent.
   */
  request: Json;
  stage: Stage;
  time: string;
}
export interface FilterRule {
  action: FilterAction;
  /**
   * Every port, if it is empty.
   */
  ports: number[];
  /**
   * `example.com`, `*.example.com`, `*`, an address, or a range such as `10.0.0.0/8`.
   */
  target: string;
}
export interface Finding {
  /**
   * In characters, from 1.
   */
  column: number;
  /**
   * What to do instead.
   */
  fix: string;
  fixRef?: MessageRef;
  /**
   * From 1.
   */
  line: number;
  message: string;
  messageRef?: MessageRef;
  rule: CodeRule;
}
/**
 * A registered tool, without its credentials.
 */
export interface HostTool {
  description: string;
  headerNames: string[];
  name: string;
  /**
   * The URL's scheme, host and port. Null for a command.
   */
  origin: string | null;
  parameters: JsonSchema;
  risk: Risk | null;
  servedBy: ServedBy;
  source: ToolSource;
  timeoutSeconds: number | null;
}
/**
 * The artifact that holds a displayed image.
 */
export interface Image {
  id: string;
  path: string;
  type: string;
}
export interface Input {
  id: string;
  /**
   * The name it was uploaded under.
   */
  name: string;
  /**
   * Where the code finds it, relative to `/workspace`.
   */
  path: string;
  /**
   * Whether the code opened it. Null until the run ends, or if that could not be observed.
   */
  read: boolean | null;
}
export interface Inspection {
  /**
   * A Parquet file with the reported types, if one was asked for.
   */
  cleanFile: string | null;
  columns: Column[];
  delimiter: string | null;
  encoding: string | null;
  /**
   * Those of the options' that the table has.
   */
  excludedColumns: string[];
  file: string;
  headerRow: number | null;
  rows: number;
  /**
   * Cell values: the first rows, in the order of `columns`.
   */
  sampleRows: Json[][];
  /**
   * The rows that are not data.
   */
  setAside: SetAside[];
  /**
   * The one that was read.
   */
  sheet: string | null;
  sheets?: SheetInfo[];
  /**
   * What the table says its numbers are in, such as `万元`.
   */
  unit: string | null;
  /**
   * No message holds a cell's value.
   */
  warnings: TableWarning[];
}
export interface InstalledPackage {
  manager: PackageManager;
  name: string;
  /**
   * A registry's origin, `wheel folder` or `default index`.
   */
  source: string;
  version: string;
}
/**
 * The limits in force for one run.
 */
export interface Limits {
  /**
   * Files returned.
   */
  artifactCount: number;
  /**
   * The largest file returned.
   */
  artifactMib: number;
  /**
   * All files returned.
   */
  artifactTotalMib: number;
  /**
   * CPU time of all processes together.
   */
  cpuSeconds: number;
  /**
   * How many cores' worth of CPU may be used at once.
   */
  cpus: number;
  /**
   * `/tmp` and `/dev/shm`, and outside a session `/workspace` too.
   */
  diskMib: number;
  /**
   * Memory of all processes together, not counting files.
   */
  memoryMib: number;
  /**
   * Open files of each process.
   */
  openFiles: number;
  /**
   * Each of stdout, stderr, the value and the displays.
   */
  outputKib: number;
  /**
   * Processes and threads.
   */
  processes: number;
  /**
   * Wall-clock time.
   */
  timeoutSeconds: number;
  /**
   * A session's `/workspace`, with its volumes.
   */
  workspaceMib: number;
}
export interface Link {
  expiresAt: string;
  url: string;
}
/**
 * The entry of the message catalogue from which the text beside it was made.
 */
export interface MessageRef {
  id: string;
  /**
   * Each is a string, another reference, or a list of those.
   */
  arguments: {
    [k: string]: Json;
  };
}
/**
 * Narrows what a session's profile lets it reach. It never widens that.
 */
export interface NetworkFilter {
  /**
   * For a request that no rule matches.
   */
  otherwise: FilterAction;
  /**
   * The first that matches decides.
   */
  rules: FilterRule[];
}
/**
 * Paths are those of artifacts, so relative to `output/`. Each list holds at most 100 entries.
 */
export interface OutputContract {
  blockedExtensions?: readonly string[];
  maxTotalBytes?: number | null;
  /**
   * Glob patterns of other files to return. When this or `required` is given, nothing else is.
   */
  optional?: readonly string[] | null;
  /**
   * The run fails without each of these files.
   */
  required?: readonly string[];
  /**
   * A JSON Schema for each named file: at most 10, of 64 KiB each. A mismatch fails the run.
   */
  schemas?: Record<string, JsonSchema>;
}
export interface PackageAsked {
  isInstalled: boolean;
  package: string;
  /**
   * The model's own.
   */
  reason: string;
}
export interface Packages {
  /**
   * Such as `dayjs` or `lodash@^4`.
   */
  npm?: readonly string[];
  /**
   * Such as `tqdm` or `plotly>=6`.
   */
  pip?: readonly string[];
  /**
   * Shown to an approver, and audited.
   */
  reason?: string | null;
}
export interface Privacy {
  /**
   * Neither the model nor the sandbox gets these.
   */
  excludedColumns: string[];
  /**
   * The code can use these, but the model sees none of their values, and so no result.
   */
  maskedColumns: string[];
  /**
   * How many of each table's first rows the model sees.
   */
  sampleRows: number;
  /**
   * No cell's value reaches the model, nor any result computed from one.
   */
  schemaOnly: boolean;
}
export interface ProcessRecord {
  id: string;
  command: string;
  exitCode: number | null;
  limit: LimitName | null;
  /**
   * Inside the sandbox.
   */
  pid: number;
  startedAt: string;
  status: Status;
  stderr: string;
  /**
   * This and `stderr` are filled in once it has ended, and never in a list.
   */
  stdout: string;
  truncated: Truncated[];
  usage: Usage;
  warnings: Warning[];
}
export interface Progress {
  approvalId: string | null;
  stage: Stage;
  time: string;
}
/**
 * A decision that holds for the rest of a conversation.
 */
export interface RememberedApproval {
  id: string;
  /**
   * The request that it was made on, which shows the arguments.
   */
  approvalId: string;
  conversation: string;
  createdAt: string;
  decidedBy: string;
  scope: RememberedScope;
  tenant: string;
  /**
   * A tool's name, or `run`, `install` or `plan`.
   */
  tool: string;
  user: string | null;
}
/**
 * The start of a table that the run wrote.
 */
export interface ResultTable {
  columns: string[];
  fileId: string;
  path: string;
  rows: Json[][];
  totalRows: number;
}
export interface Retry {
  code: string;
  error: CodeError;
  /**
   * Null if the reply held no script that could be run.
   */
  runId: string | null;
}
export interface RunResult {
  id: string;
  /**
   * The request that the run waits for.
   */
  approvalId?: string;
  artifacts: ArtifactRecord[];
  context?: string;
  createdAt: string;
  displays: Display[];
  durationMs: number;
  error: CodeError | null;
  exitCode: number | null;
  /**
   * Why the code was refused.
   */
  findings?: Finding[];
  inputs: Input[];
  /**
   * The limit that ended the run, if one did.
   */
  limit: LimitName | null;
  limits: Limits;
  /**
   * What was installed for the run, or by it.
   */
  packages?: InstalledPackage[];
  /**
   * This, `context` and `variables` are present for a run in a session.
   */
  sessionId?: string;
  status: Status;
  stderr: string;
  stdout: string;
  /**
   * Present for a direct call of a host tool.
   */
  tool?: string;
  /**
   * The parts of this result that were shortened to fit `output_kib`.
   */
  truncated: Truncated[];
  usage: Usage;
  /**
   * The last expression, or what a directly called tool returned. Integers of any size are exact.
   */
  value: Json;
  variables?: Variables;
  warnings: Warning[];
}
export interface RunSummary {
  id: string;
  conversation: string | null;
  createdAt: string;
  status: Status;
}
export interface SessionInfo {
  id: string;
  /**
   * Present if it was made in another system's protocol.
   */
  adapter?: Adapter;
  /**
   * What its runs and commands get, unless a run says otherwise.
   */
  allowNetwork: boolean | null;
  contexts: Context[];
  conversation: string | null;
  createdAt: string;
  /**
   * Whether a sign-in that is bound to its user made it. Such a sign-in can enter no other.
   */
  createdByUser: boolean;
  /**
   * When it ends even if it is in use.
   */
  expiresAt: string;
  idleTimeoutSeconds: number;
  inputs: Input[];
  labels: {
    [k: string]: string;
  };
  limits: Limits;
  /**
   * Present if an adapter has narrowed its network.
   */
  networkFilter?: NetworkFilter;
  profile: string;
  /**
   * Whether Python contexts keep a standby to recover from.
   */
  recovery: boolean;
  /**
   * Present if the replica that held it was lost: the time of the saved files that it went on with.
   */
  restoredFrom?: string;
  state: SessionState;
  template: string;
  tenant: string;
  user: string | null;
  volumes: VolumeMount[];
}
export interface SessionWithWarnings {
  id: string;
  /**
   * Present if it was made in another system's protocol.
   */
  adapter?: Adapter;
  /**
   * What its runs and commands get, unless a run says otherwise.
   */
  allowNetwork: boolean | null;
  contexts: Context[];
  conversation: string | null;
  createdAt: string;
  /**
   * Whether a sign-in that is bound to its user made it. Such a sign-in can enter no other.
   */
  createdByUser: boolean;
  /**
   * When it ends even if it is in use.
   */
  expiresAt: string;
  idleTimeoutSeconds: number;
  inputs: Input[];
  labels: {
    [k: string]: string;
  };
  limits: Limits;
  /**
   * Present if an adapter has narrowed its network.
   */
  networkFilter?: NetworkFilter;
  profile: string;
  /**
   * Whether Python contexts keep a standby to recover from.
   */
  recovery: boolean;
  /**
   * Present if the replica that held it was lost: the time of the saved files that it went on with.
   */
  restoredFrom?: string;
  state: SessionState;
  template: string;
  tenant: string;
  user: string | null;
  volumes: VolumeMount[];
  warnings: Warning[];
}
export interface SetAside {
  count: number;
  reason: AsideReason;
  /**
   * The first 100, counted from 1.
   */
  rows: number[];
}
export interface Sheet {
  columnCount: number;
  columns: string[];
  formulas: number;
  name: string;
  rows: number;
}
export interface SheetInfo {
  isEmpty: boolean;
  isHidden: boolean;
  name: string;
}
export interface ShownMount {
  path: string;
  /**
   * Where the path does not say so: `volume:NAME` or `host:NAME`, and the folder of it, if any.
   */
  source?: string;
  writable: boolean;
}
export interface ShownTool {
  definitionSha256: string;
  name: string;
  risk: Risk | null;
}
export interface FileRecord {
  id: string;
  kind: FileKind;
  conversation: string | null;
  createdAt: string;
  /**
   * Null once the file is accepted.
   */
  expiresAt: string | null;
  /**
   * `review` until the file is released, and `download` from then on.
   */
  handling: Handling;
  hasThumbnail: boolean;
  name: string;
  /**
   * What the code wrote, and what code is given. Null unless the download differs from it.
   */
  original: Digest | null;
  /**
   * An artifact's path in that run's result.
   */
  path: string | null;
  reviewReason: string | null;
  reviewReasonRef?: MessageRef;
  /**
   * The run that produced an artifact.
   */
  runId: string | null;
  sha256: string;
  /**
   * Of the download, as `sha256` is.
   */
  sizeBytes: number;
  summary: FileSummary | null;
  tenant: string;
  type: string;
  user: string | null;
}
/**
 * A file, and how to read it.
 */
export interface TableChoice {
  dateOrder?: DateOrder | null;
  decimalMark?: DecimalMark | null;
  delimiter?: string | null;
  encoding?: string | null;
  /**
   * An id, or a name in the conversation.
   */
  file: string;
  headerRow?: number | null;
  keepTotals?: boolean;
  /**
   * By default, each visible sheet that holds a table.
   */
  sheet?: string | null;
}
export interface TableWarning {
  code: string;
  column: string | null;
  message: string;
  messageRef?: MessageRef;
}
/**
 * As the endpoint reports them.
 */
export interface Tokens {
  input: number;
  output: number;
}
/**
 * One call, as its tool is told of it.
 */
export interface ToolCall {
  id: string;
  arguments: {
    [k: string]: Json;
  };
  conversation: string | null;
  keyId: string;
  name: string;
  runId: string;
  sessionId: string | null;
  tenant: string;
  user: string | null;
}
export interface Usage {
  cpuMs: number;
  peakMemoryBytes: number;
}
export interface Variable {
  name: string;
  /**
   * An array's dimensions, or a collection's length.
   */
  shape: number[] | null;
  type: string;
}
export interface VolumeMount {
  /**
   * With `path`: `name` is one of the profile's host mounts, to show there too.
   */
  host?: boolean;
  name: string;
  /**
   * `/workspace` itself, or beneath `/workspace`, `/mnt` or `/tmp`. By default, `/workspace/NAME`.
   */
  path?: string | null;
  readOnly?: boolean;
  /**
   * With `path`: the one folder of the volume to show.
   */
  subPath?: string | null;
}
export interface Warning {
  code: WarningCode;
  message: string;
  messageRef?: MessageRef;
  /**
   * The file that the warning is about.
   */
  path?: string;
}
export interface WorkspaceEntry {
  kind: Word<"file" | "folder" | "link" | "special">;
  linkTarget: string | null;
  /**
   * In octal, such as `644`.
   */
  mode: string;
  modifiedAt: string;
  /**
   * Relative to `/workspace`.
   */
  path: string;
  sizeBytes: number;
}
