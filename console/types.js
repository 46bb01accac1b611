// The parts of the API's replies that the console reads. /openapi.json has the whole of each.

/** @import { MessageRef } from "./lib/messages.js" */

/**
 * @template T
 * @typedef {{items: T[], next_cursor?: string | null}} List
 */

/**
 * @typedef {"run" | "approve" | "administer"} Role
 * @typedef {{tenant: string, user: string | null, key_id: string, roles: Role[], profiles: string[] | null, expires_at: string | null}} Identity
 * @typedef {{path: string[], query: URLSearchParams, signal: AbortSignal}} Visit
 * @typedef {{code: string, message: string, message_ref?: MessageRef, file?: string}} Warning
 * @typedef {{name: string, message: string, message_ref?: MessageRef, line: number | null, traceback: string}} CodeError
 * @typedef {{line: number, message: string, message_ref?: MessageRef, fix: string, fix_ref?: MessageRef}} Finding
 * @typedef {{pip: string[], npm: string[], reason: string | null}} Packages
 * @typedef {{cpu_ms: number, peak_memory_bytes: number}} Usage
 * @typedef {{columns: string[], rows: unknown[][], total_rows: number, index?: unknown[]}} Table
 */

/**
 * @typedef {object} Artifact
 * @property {string} id
 * @property {string} path
 * @property {string} type
 * @property {number} size_bytes
 * @property {string} handling
 * @property {string} [sha256]
 * @property {string | null} [review_reason]
 * @property {string | null} [expires_at]
 */

/**
 * @typedef {object} Display
 * @property {string} text
 * @property {string} [html]
 * @property {string} [markdown]
 * @property {unknown} [json]
 * @property {Table} [table]
 * @property {{id: string}} [image]
 * @property {{title?: string | null}} [chart]
 * @property {boolean} [is_value]
 */

/**
 * @typedef {object} Run
 * @property {string} id
 * @property {string} status
 * @property {string} stdout
 * @property {string} stderr
 * @property {string[]} truncated
 * @property {unknown} value
 * @property {CodeError | null} error
 * @property {Display[]} displays
 * @property {Artifact[]} artifacts
 * @property {Warning[]} warnings
 * @property {Finding[]} [findings]
 * @property {Usage} usage
 * @property {number} duration_ms
 * @property {string} [variables]
 */

/**
 * @typedef {object} RunSubject
 * @property {"run"} kind
 * @property {string} origin
 * @property {string} code
 * @property {string} language
 * @property {string} profile
 * @property {string} template
 * @property {Finding[]} findings
 * @property {Artifact[]} files
 * @property {string[]} env_names
 * @property {{path: string, writable: boolean, source?: string}[]} mounts
 * @property {string[]} network
 * @property {Packages | null} packages
 * @property {{name: string, risk: string | null}[]} tools
 * @property {boolean} covers_calls
 * @property {boolean} takes_input
 */

/**
 * @typedef {{columns: string[], steps: string[], charts: string[], output_files: string[]}} Plan
 * @typedef {Plan & {question: string, profile: string, files: {name: string, sheet: string | null}[]}} AskedPlan
 * @typedef {RunSubject
 *   | {kind: "tool_call", tool: string, description: string, risk: string | null, arguments: unknown}
 *   | {kind: "install", packages: Packages, profile: string}
 *   | {kind: "plan", plan: AskedPlan}
 *   | {kind: "artifact", file: Artifact, reason: string}} Subject
 */

/**
 * @typedef {object} Approval
 * @property {string} id
 * @property {string} status
 * @property {string} digest
 * @property {Subject} subject
 * @property {boolean} needs_confirmation
 * @property {string | null} user
 * @property {string | null} conversation
 * @property {string | null} session_id
 * @property {string} created_at
 * @property {string} expires_at
 * @property {string | null} reason
 * @property {string | null} decided_by
 */

/**
 * @typedef {{name: string, type: string, null_rate: number, unit: string | null, sample_values: unknown[]}} Column
 * @typedef {{sheet?: string, header_row?: number, encoding?: string, delimiter?: string, date_order?: string, decimal_mark?: string, keep_totals?: boolean}} ReadOptions
 */

/**
 * @typedef {object} Inspection
 * @property {string} file
 * @property {string | null} encoding
 * @property {string | null} delimiter
 * @property {string | null} sheet
 * @property {{name: string, is_empty: boolean, is_hidden: boolean}[]} [sheets]
 * @property {number | null} header_row
 * @property {number} rows
 * @property {string | null} unit
 * @property {Column[]} columns
 * @property {unknown[][]} sample_rows
 * @property {Warning[]} warnings
 */

/**
 * @typedef {{kind: string, text: string, start: number, end: number, source: string | null}} Claim
 * @typedef {{sample_rows: number, schema_only: boolean, masked_columns: string[], excluded_columns: string[]}} Privacy
 * @typedef {{id: string, status: string, conversation: string, question: string, created_at: string}} AnalysisSummary
 * @typedef {AnalysisSummary & AnalysisParts} Analysis
 */

/**
 * @typedef {object} AnalysisParts
 * @property {string | null} approval_id
 * @property {string} profile
 * @property {({file: string} & ReadOptions)[]} files
 * @property {string | null} instructions
 * @property {Record<string, string>} column_descriptions
 * @property {Privacy} privacy
 * @property {boolean} approve_plan
 * @property {string | null} answer
 * @property {Claim[]} claims
 * @property {CodeError | null} error
 * @property {unknown} summary
 * @property {Artifact[]} charts
 * @property {(Table & {file_id: string})[]} tables
 * @property {Artifact[]} downloads
 * @property {{schema: Inspection}[]} datasets
 * @property {Plan | null} plan
 * @property {string | null} code
 * @property {string | null} run_id
 * @property {{code: string, run_id: string | null, error: CodeError}[]} retries
 * @property {{package: string, reason: string, is_installed: boolean}[]} package_requests
 * @property {Warning[]} warnings
 * @property {{stage: string}[]} progress
 * @property {string | null} model
 * @property {{input: number, output: number}} tokens
 */

/**
 * @typedef {object} AuditEntry
 * @property {string} id
 * @property {string} time
 * @property {string} action
 * @property {string | null} user
 * @property {string} key_id
 * @property {string | null} conversation
 * @property {string | null} session_id
 * @property {string | null} run_id
 * @property {string | null} status
 * @property {string | null} code
 * @property {string} [language]
 * @property {string} [profile]
 * @property {number} [duration_ms]
 * @property {{name: string}[]} [inputs]
 * @property {Artifact[]} [outputs]
 * @property {Artifact} [file]
 * @property {string[]} [paths]
 * @property {string[]} [roles]
 * @property {string} [reason]
 * @property {string} [subject_key_id]
 * @property {Packages} [requested]
 * @property {{name: string}} [tool]
 * @property {{tool: string}} [call]
 * @property {{kind: string, tool: string, status: string}} [approval]
 * @property {{method: string, host: string | null}} [network]
 */

/**
 * @typedef {object} Session
 * @property {string} id
 * @property {string} state
 * @property {string | null} user
 * @property {string} profile
 * @property {string} created_at
 * @property {{memory_mib: number}} limits
 * @property {{cpu_ms: number, memory_bytes: number, processes: number} | null} usage
 * @property {number} runs_under_way
 */

/**
 * @typedef {object} Profile
 * @property {string} name
 * @property {string} description
 * @property {string[]} languages
 * @property {boolean} allows_sessions
 * @property {boolean} allows_inputs
 * @property {MessageRef} [description_ref]
 * @property {{name: string, statements: string[], statement_refs: MessageRef[]}[]} topics
 */

/**
 * @typedef {object} Template
 * @property {string} name
 * @property {string | null} description
 * @property {boolean} built_in
 * @property {string | null} built_at
 * @property {string} python_version
 * @property {boolean} typescript
 * @property {boolean} rootfs
 * @property {Record<string, Record<string, string>>} packages
 * @property {string[]} preload
 * @property {string[]} env_names
 * @property {{code: string, language: string | null} | null} startup
 */

export {};
