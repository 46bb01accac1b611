// Generated from the OpenAPI document by `python3 -m scripts.wire_types`. Do not edit.

export type Wire =
  | Action
  | ActiveSession
  | Adapter
  | Analysis
  | AnalysisPlan
  | AnalysisStatus
  | AnalysisSummary
  | AnalysisWarning
  | Approval
  | ApprovalStatus
  | ArchiveEntry
  | Artifact
  | AsideReason
  | AuditEntry
  | AuditedApproval
  | AuditedCall
  | AuditedFile
  | AuditedTool
  | Claim
  | ClaimKind
  | CodeError
  | CodeRule
  | Column
  | ColumnType
  | ContextInfo
  | Dataset
  | DateOrder
  | DecimalMark
  | Decision
  | Digest
  | Display
  | FilterAction
  | FilterRule
  | Finding
  | Handling
  | Identity
  | Image
  | Input
  | Inspection
  | InstalledPackage
  | Isolation
  | JsonType
  | Language
  | LimitName
  | Limits
  | MessageRef
  | NetworkFilter
  | NetworkOutcome
  | NetworkRequest
  | Origin
  | PackageAsked
  | PackageManager
  | PackageRequest
  | PlannedFile
  | Privacy
  | ProfileReport
  | Progress
  | ResultTable
  | Retry
  | Risk
  | Role
  | RunResult
  | SessionState
  | SessionUsage
  | SetAside
  | Sheet
  | SheetInfo
  | ShownMount
  | ShownPlan
  | ShownTool
  | Stage
  | Startup
  | Status
  | Subject
  | Summary
  | TableChoice
  | TableWarning
  | TemplateInfo
  | TemplatePackages
  | Tokens
  | Topic
  | Truncated
  | Usage
  | Variables
  | VolumeMount
  | Warning
  | WarningCode;
export type Action =
  | "run"
  | "file_uploaded"
  | "file_accepted"
  | "file_reviewed"
  | "file_released"
  | "file_deleted"
  | "key_created"
  | "key_revoked"
  | "sign_in_link_created"
  | "signed_in"
  | "signed_out"
  | "user_erased"
  | "session_created"
  | "session_reset"
  | "session_deleted"
  | "session_expired"
  | "startup_script"
  | "command"
  | "workspace_read"
  | "workspace_written"
  | "workspace_moved"
  | "workspace_deleted"
  | "volume_created"
  | "volume_deleted"
  | "tool_registered"
  | "tool_deleted"
  | "network_request"
  | "network_filter_changed"
  | "install"
  | "tool_call"
  | "approval_requested"
  | "approval_decided"
  | "approval_revoked"
  | "analysis"
  | "analysis_deleted"
  | "model_request";
export type AnalysisStatus =
  | "running"
  | "awaiting_approval"
  | "answered"
  | "unanswerable"
  | "failed"
  | "rejected"
  | "cancelled"
  | "interrupted";
export type ApprovalStatus = "pending" | "approved" | "denied" | "expired" | "cancelled";
export type AsideReason = "title" | "units" | "repeated_header" | "total" | "note";
export type ClaimKind = "number" | "link";
export type CodeRule =
  | "syntax"
  | "import"
  | "builtin"
  | "attribute"
  | "computed_name"
  | "async"
  | "shell"
  | "path"
  | "too_large"
  | "too_complex";
export type ColumnType = "integer" | "number" | "boolean" | "date" | "datetime" | "string";
export type DateOrder = "day_first" | "month_first";
export type DecimalMark = "point" | "comma";
export type Decision = "approve" | "always" | "always_with_arguments" | "deny";
export type FilterAction = "allow" | "deny";
/**
 * What an application may do with a file.
 */
export type Handling = "preview" | "download" | "review";
/**
 * Whose kernel answers the code's system calls.
 */
export type Isolation = "namespaces" | "gvisor";
export type JsonType = "object" | "array" | "string" | "number" | "boolean" | "null";
export type Language = "python" | "javascript" | "typescript" | "bash";
/**
 * A limit that can end a run, under its name in `limits`.
 */
export type LimitName =
  | "timeout_seconds"
  | "memory_mib"
  | "cpu_seconds"
  | "processes"
  | "open_files"
  | "disk_mib"
  | "workspace_mib";
export type NetworkOutcome = "allowed" | "refused" | "failed";
export type Origin = "run" | "command" | "startup_script";
export type PackageManager = "pip" | "npm";
export type Risk = "read_only" | "sensitive" | "side_effect" | "irreversible";
/**
 * No role implies another.
 */
export type Role = "run" | "approve" | "administer";
export type SessionState = "active" | "paused" | "expired";
export type Stage =
  | "inspecting"
  | "planning"
  | "awaiting_approval"
  | "writing"
  | "running"
  | "repairing"
  | "explaining";
export type Status =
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
  | "interrupted";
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
      covers_calls: boolean;
      /**
       * Changes with the variables' values, which are not shown.
       */
      env_digest: string;
      env_names: string[];
      files: AuditedFile[];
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
      network_refs?: MessageRef[];
      origin: Origin;
      packages: PackageRequest | null;
      profile: string;
      /**
       * A command that goes on to read input, which nobody will be asked about.
       */
      takes_input: boolean;
      template: string;
      tools: ShownTool[];
    }
  | {
      kind: "tool_call";
      arguments: {
        [k: string]: unknown;
      };
      /**
       * Changes whenever the tool, or where it is served, does.
       */
      definition_sha256: string;
      description: string;
      risk: Risk | null;
      tool: string;
    }
  | {
      kind: "install";
      packages: PackageRequest;
      profile: string;
    }
  | {
      kind: "plan";
      plan: ShownPlan;
    }
  | {
      kind: "artifact";
      file: AuditedFile;
      reason: string;
      reason_ref?: MessageRef;
    };
/**
 * Lists and names are cut short; counts are not. `rows` leaves out the header.
 */
export type Summary =
  | {
      kind: "image";
      height: number;
      width: number;
    }
  | {
      kind: "table";
      column_count: number;
      columns: string[];
      escaped_formulas: number;
      rows: number;
    }
  | {
      kind: "json";
      keys: string[];
      /**
       * The number of items in an array, or of keys in an object.
       */
      length: number | null;
      top_level: JsonType;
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
      entry_count: number;
    };
export type Truncated = "stdout" | "stderr" | "value" | "displays";
/**
 * What became of a context's variables.
 */
export type Variables = "kept" | "rolled_back" | "reset";
export type WarningCode =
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
  | "network_refused";

export interface ActiveSession {
  id: string;
  /**
   * Present if it was made in another system's protocol.
   */
  adapter?: Adapter;
  /**
   * What its runs and commands get, unless a run says otherwise.
   */
  allow_network: boolean | null;
  contexts: ContextInfo[];
  conversation: string | null;
  created_at: string;
  /**
   * Whether a sign-in that is bound to its user made it. Such a sign-in can enter no other.
   */
  created_by_user: boolean;
  /**
   * When it ends even if it is in use.
   */
  expires_at: string;
  idle_timeout_seconds: number;
  inputs: Input[];
  labels: {
    [k: string]: string;
  };
  limits: Limits;
  /**
   * Present if an adapter has narrowed its network.
   */
  network_filter?: NetworkFilter;
  profile: string;
  /**
   * Whether Python contexts keep a standby to recover from.
   */
  recovery: boolean;
  /**
   * Present if the replica that held it was lost: the time of the saved files that it went on with.
   */
  restored_from?: string;
  runs_under_way: number;
  state: SessionState;
  template: string;
  tenant: string;
  /**
   * Null while its sandbox has not started, as after a restart, and if another replica holds it.
   */
  usage: SessionUsage | null;
  user: string | null;
  volumes: VolumeMount[];
}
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
  key_id: string;
  /**
   * What only that protocol has a name for.
   */
  notes: {
    [k: string]: unknown;
  };
  /**
   * When it pauses by itself.
   */
  pause_at?: string | null;
  /**
   * `e2b` or `opensandbox`.
   */
  protocol: string;
  /**
   * A port in the sandbox that accepts connections while code can run, for clients that look.
   */
  ready_port?: number | null;
}
export interface Analysis {
  id: string;
  /**
   * Markdown, from the model. Show its links only where a claim supports them.
   */
  answer: string | null;
  /**
   * The request that it waits for.
   */
  approval_id: string | null;
  approve_plan: boolean;
  charts: Artifact[];
  /**
   * Each number and link in the answer.
   */
  claims: Claim[];
  /**
   * The script that gave the result, and its run.
   */
  code: string | null;
  column_descriptions: {
    [k: string]: string;
  };
  /**
   * Ask a follow-up question with this.
   */
  conversation: string;
  created_at: string;
  datasets: Dataset[];
  downloads: Artifact[];
  error: CodeError | null;
  excluded_columns: string[];
  files: TableChoice[];
  instructions: string | null;
  model: string | null;
  package_requests: PackageAsked[];
  plan: AnalysisPlan | null;
  privacy: Privacy;
  profile: string;
  progress: Progress[];
  question: string;
  /**
   * The scripts that were sent back.
   */
  retries: Retry[];
  run_id: string | null;
  status: AnalysisStatus;
  /**
   * The plan's, in plain language.
   */
  steps: string[];
  /**
   * The content of `summary.json`.
   */
  summary: unknown;
  tables: ResultTable[];
  tenant: string;
  tokens: Tokens;
  user: string | null;
  warnings: AnalysisWarning[];
}
export interface AnalysisPlan {
  charts: string[];
  columns: string[];
  output_files: string[];
  steps: string[];
}
export interface AnalysisSummary {
  id: string;
  conversation: string;
  created_at: string;
  question: string;
  status: AnalysisStatus;
}
export interface AnalysisWarning {
  code: string;
  message: string;
  message_ref?: MessageRef;
}
export interface Approval {
  id: string;
  conversation: string | null;
  created_at: string;
  decided_at: string | null;
  /**
   * The id of the key that decided.
   */
  decided_by: string | null;
  decision: Decision | null;
  /**
   * The hash of `subject`. A decision must repeat it.
   */
  digest: string;
  expires_at: string;
  /**
   * An irreversible call has been approved once, and awaits its confirmation.
   */
  needs_confirmation: boolean;
  reason: string | null;
  reason_ref?: MessageRef;
  run_id: string | null;
  session_id: string | null;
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
  size_bytes: number;
}
export interface Artifact {
  id: string;
  expires_at: string | null;
  handling: Handling;
  has_thumbnail: boolean;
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
  review_reason: string | null;
  review_reason_ref?: MessageRef;
  sha256: string;
  /**
   * Of the download, as `sha256` is.
   */
  size_bytes: number;
  summary: Summary | null;
  type: string;
}
export interface AuditEntry {
  id: string;
  action: Action;
  analysis_id?: string | null;
  approval?: AuditedApproval | null;
  /**
   * Whether all of that came from the cache.
   */
  cached?: boolean | null;
  /**
   * The entry's `code` holds the call's arguments.
   */
  call?: AuditedCall | null;
  /**
   * With secrets masked. Null once its retention has passed.
   */
  code: string | null;
  /**
   * Of `code`, as recorded.
   */
  code_sha256?: string | null;
  conversation: string | null;
  duration_ms?: number | null;
  /**
   * The names of the run's variables, never their values.
   */
  env_names?: string[] | null;
  /**
   * Set when the entry's user was erased, along with all that could identify them.
   */
  erased?: boolean;
  exit_code?: number | null;
  /**
   * The file that a file action concerns.
   */
  file?: AuditedFile | null;
  /**
   * Why the code was refused.
   */
  findings?: Finding[] | null;
  inputs?: Input[] | null;
  /**
   * That of the profile at the time.
   */
  isolation?: Isolation | null;
  /**
   * The key that asked: its id, `admin` or `run` for a configured key, `cli` for the command
   * line, or `system` for an expiry.
   */
  key_id: string;
  language?: Language | null;
  limit?: LimitName | null;
  limits?: Limits | null;
  /**
   * The model that was asked. `code_sha256` is then that of the request.
   */
  model?: string | null;
  network?: NetworkRequest | null;
  /**
   * A session's own network rules, as they were set.
   */
  network_filter?: NetworkFilter | null;
  outputs?: AuditedFile[] | null;
  /**
   * What it added.
   */
  packages?: InstalledPackage[] | null;
  /**
   * The workspace paths, or the volume, that the action concerns.
   */
  paths?: string[] | null;
  profile?: string | null;
  /**
   * Why something was asked for, or refused.
   */
  reason?: string | null;
  reason_ref?: MessageRef | null;
  /**
   * What an install was asked for.
   */
  requested?: PackageRequest | null;
  /**
   * Of a sign-in, or of its link.
   */
  roles?: Role[] | null;
  run_id: string | null;
  session_id: string | null;
  status: Status | null;
  /**
   * The key that a key action concerns.
   */
  subject_key_id?: string | null;
  template?: string | null;
  tenant: string;
  time: string;
  /**
   * The host tool that was registered or deleted.
   */
  tool?: AuditedTool | null;
  usage?: Usage | null;
  user: string | null;
}
export interface AuditedApproval {
  id: string;
  kind: string;
  decision: Decision | null;
  /**
   * Of what was shown. Null when a remembered decision is revoked.
   */
  digest: string | null;
  /**
   * The remembered decision that was made, applied or revoked.
   */
  remembered_id: string | null;
  status: ApprovalStatus;
  tool: string;
}
export interface AuditedCall {
  id: string;
  risk: Risk | null;
  tool: string;
}
export interface AuditedFile {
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
  size_bytes: number;
  type: string;
}
export interface AuditedTool {
  name: string;
  /**
   * The scheme, host and port that serve it.
   */
  origin: string | null;
  risk: Risk | null;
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
  message_ref?: MessageRef;
  name: string;
  traceback: string;
}
export interface Column {
  max: unknown;
  /**
   * This, `max` and `sample_values` are cell values.
   */
  min: unknown;
  name: string;
  null_rate: number;
  sample_values: unknown[];
  type: ColumnType;
  /**
   * Such as a currency. `%` means that 12% is stored as 0.12.
   */
  unit: string | null;
}
/**
 * A set of variables, whose runs execute in order.
 */
export interface ContextInfo {
  /**
   * `python`, `javascript` and `bash` name each language's default context.
   */
  id: string;
  cwd: string | null;
  language: Language;
}
export interface Dataset {
  file_id: string;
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
  size_bytes: number;
}
/**
 * One thing that the code displayed, in each form that it has.
 */
export interface Display {
  /**
   * A chart's kind, title, axes and series.
   */
  chart?: unknown;
  html?: string;
  image?: Image;
  /**
   * Whether this is the last expression.
   */
  is_value?: boolean;
  json?: unknown;
  latex?: string;
  markdown?: string;
  /**
   * The first rows and columns of a table, and its full size.
   */
  table?: unknown;
  text: string;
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
  fix_ref?: MessageRef;
  /**
   * From 1.
   */
  line: number;
  message: string;
  message_ref?: MessageRef;
  rule: CodeRule;
}
/**
 * Who a caller is.
 */
export interface Identity {
  /**
   * When the sign-in ends. Null for a key.
   */
  expires_at: string | null;
  key_id: string;
  /**
   * Null if it may use them all.
   */
  profiles: string[] | null;
  roles: Role[];
  tenant: string;
  user: string | null;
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
  clean_file: string | null;
  columns: Column[];
  delimiter: string | null;
  encoding: string | null;
  /**
   * Those of the options' that the table has.
   */
  excluded_columns: string[];
  file: string;
  header_row: number | null;
  rows: number;
  /**
   * Cell values: the first rows, in the order of `columns`.
   */
  sample_rows: unknown[][];
  /**
   * The rows that are not data.
   */
  set_aside: SetAside[];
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
  artifact_count: number;
  /**
   * The largest file returned.
   */
  artifact_mib: number;
  /**
   * All files returned.
   */
  artifact_total_mib: number;
  /**
   * CPU time of all processes together.
   */
  cpu_seconds: number;
  /**
   * How many cores' worth of CPU may be used at once.
   */
  cpus: number;
  /**
   * `/tmp` and `/dev/shm`, and outside a session `/workspace` too.
   */
  disk_mib: number;
  /**
   * Memory of all processes together, not counting files.
   */
  memory_mib: number;
  /**
   * Open files of each process.
   */
  open_files: number;
  /**
   * Each of stdout, stderr, the value and the displays.
   */
  output_kib: number;
  /**
   * Processes and threads.
   */
  processes: number;
  /**
   * Wall-clock time.
   */
  timeout_seconds: number;
  /**
   * A session's `/workspace`, with its volumes.
   */
  workspace_mib: number;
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
    [k: string]: unknown;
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
 * It holds no query, header or body.
 */
export interface NetworkRequest {
  /**
   * The address that was dialled, or refused.
   */
  address?: string | null;
  duration_ms?: number;
  host?: string | null;
  /**
   * Set on the last refusal that one run may write to the log.
   */
  later_refusals_omitted?: boolean;
  /**
   * `CONNECT` for a tunnel, which has no scheme or path.
   */
  method?: string;
  outcome?: NetworkOutcome;
  path?: string | null;
  port?: number | null;
  reason?: string | null;
  reason_ref?: MessageRef;
  received_bytes?: number;
  /**
   * The rule that refused it, or else the one that allowed it.
   */
  rule?: string | null;
  scheme?: string | null;
  /**
   * The names of the secrets that were attached.
   */
  secrets?: string[];
  /**
   * Of bodies, or of everything in a tunnel.
   */
  sent_bytes?: number;
  /**
   * The HTTP status that the code was given.
   */
  status?: number | null;
}
export interface PackageAsked {
  is_installed: boolean;
  package: string;
  /**
   * The model's own.
   */
  reason: string;
}
export interface PackageRequest {
  /**
   * Such as `dayjs` or `lodash@^4`.
   */
  npm?: string[];
  /**
   * Such as `tqdm` or `plotly>=6`.
   */
  pip?: string[];
  /**
   * Shown to an approver, and audited.
   */
  reason?: string | null;
}
export interface PlannedFile {
  id: string;
  name: string;
  sheet: string | null;
}
export interface Privacy {
  /**
   * Neither the model nor the sandbox gets these.
   */
  excluded_columns: string[];
  /**
   * The code can use these, but the model sees none of their values, and so no result.
   */
  masked_columns: string[];
  /**
   * How many of each table's first rows the model sees.
   */
  sample_rows: number;
  /**
   * No cell's value reaches the model, nor any result computed from one.
   */
  schema_only: boolean;
}
export interface ProfileReport {
  allows_inputs: boolean;
  allows_sessions: boolean;
  description: string;
  description_ref?: MessageRef;
  languages: Language[];
  name: string;
  topics: Topic[];
}
export interface Progress {
  approval_id: string | null;
  stage: Stage;
  time: string;
}
/**
 * The start of a table that the run wrote.
 */
export interface ResultTable {
  columns: string[];
  file_id: string;
  path: string;
  rows: unknown[][];
  total_rows: number;
}
export interface Retry {
  code: string;
  error: CodeError;
  /**
   * Null if the reply held no script that could be run.
   */
  run_id: string | null;
}
export interface RunResult {
  id: string;
  /**
   * The request that the run waits for.
   */
  approval_id?: string;
  artifacts: Artifact[];
  context?: string;
  created_at: string;
  displays: Display[];
  duration_ms: number;
  error: CodeError | null;
  exit_code: number | null;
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
  session_id?: string;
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
  value: unknown;
  variables?: Variables;
  warnings: Warning[];
}
/**
 * What a session's sandbox uses now.
 */
export interface SessionUsage {
  /**
   * Since the sandbox started.
   */
  cpu_ms: number;
  memory_bytes: number;
  processes: number;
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
  column_count: number;
  columns: string[];
  formulas: number;
  name: string;
  rows: number;
}
export interface SheetInfo {
  is_empty: boolean;
  is_hidden: boolean;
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
/**
 * A plan as its approver sees it.
 */
export interface ShownPlan {
  charts: string[];
  columns: string[];
  files: PlannedFile[];
  output_files: string[];
  profile: string;
  question: string;
  steps: string[];
}
export interface ShownTool {
  definition_sha256: string;
  name: string;
  risk: Risk | null;
}
/**
 * Runs in its language's default context whenever the session's sandbox starts.
 */
export interface Startup {
  /**
   * At most 64 KiB.
   */
  code: string;
  /**
   * By default, bash.
   */
  language?: Language | null;
  /**
   * By default, 30.
   */
  timeout_seconds?: number | null;
}
/**
 * A file, and how to read it.
 */
export interface TableChoice {
  date_order?: DateOrder | null;
  decimal_mark?: DecimalMark | null;
  delimiter?: string | null;
  encoding?: string | null;
  /**
   * An id, or a name in the conversation.
   */
  file: string;
  header_row?: number | null;
  keep_totals?: boolean;
  /**
   * By default, each visible sheet that holds a table.
   */
  sheet?: string | null;
}
export interface TableWarning {
  code: string;
  column: string | null;
  message: string;
  message_ref?: MessageRef;
}
export interface TemplateInfo {
  built_at: string | null;
  built_in: boolean;
  description: string | null;
  env_names: string[];
  name: string;
  packages: TemplatePackages;
  preload: string[];
  python_version: string;
  /**
   * Whether a root filesystem of its own replaces the host's programs.
   */
  rootfs: boolean;
  /**
   * For sessions that bring none of their own.
   */
  startup: Startup | null;
  /**
   * Whether it has the TypeScript compiler.
   */
  typescript: boolean;
}
/**
 * Versions, by name.
 */
export interface TemplatePackages {
  debian: {
    [k: string]: string;
  };
  npm: {
    [k: string]: string;
  };
  python: {
    [k: string]: string;
  };
}
/**
 * As the endpoint reports them.
 */
export interface Tokens {
  input: number;
  output: number;
}
export interface Topic {
  /**
   * `isolation`, `files`, `limits`, `network`, `packages`, `secrets`, `logs`, `review` or `clean-up`.
   */
  name: string;
  /**
   * One for each statement.
   */
  statement_refs: MessageRef[];
  statements: string[];
}
export interface Usage {
  cpu_ms: number;
  peak_memory_bytes: number;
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
  read_only?: boolean;
  /**
   * With `path`: the one folder of the volume to show.
   */
  sub_path?: string | null;
}
export interface Warning {
  code: WarningCode;
  message: string;
  message_ref?: MessageRef;
  /**
   * The file that the warning is about.
   */
  path?: string;
}
