/** The public types that every platform shares. */
import type { Functions, FunctionMap } from './functions.ts';

export interface Caps {
  /** Wall time, calls included, waits for a person excluded. */
  timeoutMs?: number;
  /** CPU time. */
  busyMs?: number;
  memoryMb?: number;
  /** Calls. The one past the cap is not sent. */
  maxOps?: number;
  maxFileOps?: number;
  /** The code, and each call's arguments. */
  maxInputBytes?: number;
  /** Each call's result, and the final value. */
  maxOutputBytes?: number;
  maxConcurrentOps?: number;
  maxLogLines?: number;
  maxLogChars?: number;
  /** How long `onApproval` may take before its calls are rejected. */
  approvalTimeoutMs?: number;
}

export interface LogEntry {
  level: 'log' | 'info' | 'warn' | 'error' | 'debug';
  text: string;
  /** Milliseconds from the run's start. */
  at: number;
}

export interface CallRecord {
  seq: number;
  fn: string;
  input: unknown;
  ok: boolean;
  at: number;
  ms: number;
  decision?: 'approved' | 'rejected' | 'deferred' | 'replayed';
  error?: string;
  /** It was sent and never answered, so it may have taken effect. */
  unfinished?: true;
  /** The call has ended, and `input` is only the start of an input of more than 16 KiB. */
  inputCut?: true;
}

export interface PendingCall {
  callId: string;
  seq: number;
  fn: string;
  input: unknown;
  kind: 'approval' | 'call';
  /** The server or folder that the call would act on. Host functions have none. */
  target?: string;
  /** The config's `approval.require` matches it, so no approval of it outlasts the run. */
  required?: true;
}

export interface RunError {
  name: string;
  message: string;
  line?: number;
  column?: number;
  stack?: string;
}

export interface RunStats {
  ms: number;
  cpuMs: number;
  memoryBytes: number;
  opsUsed: number;
  fileOpsUsed?: number;
  logsDropped: number;
}

export type Limit = 'timeout' | 'busy' | 'memory' | 'ops' | 'input' | 'output' | 'crash';

export type RunOutcome<T = unknown> =
  | { status: 'ok'; value: T }
  | { status: 'error' | 'aborted'; error: RunError }
  | { status: 'limit'; limit: Limit; error: RunError }
  | { status: 'pending'; pending: PendingCall[] };

export type RunResult<T = unknown> = RunOutcome<T> & {
  runId: string;
  logs: LogEntry[];
  calls: CallRecord[];
  stats: RunStats;
  /** Work that the program started and that did not finish, such as a timer, each in words. */
  dropped?: string[];
  /** The `$content` of results and errors that the program did not read: MCP content blocks. */
  unread?: { fn: string; content: unknown[] }[];
};

export interface ApprovalRequest extends PendingCall {
  /** The call as text for a person: its exact arguments, with control characters made visible. */
  readonly display: string;
}

export interface ApprovalContext {
  /** The gated calls that are outstanding together. Each is asked about in turn. */
  batch: readonly ApprovalRequest[];
  /** Aborted once the answer is no longer wanted. */
  signal: AbortSignal;
}

/** What an approval covers: its calls, their functions for this run, or their functions for good. */
export type ApprovalScope = 'call' | 'run' | 'connection' | 'always';

export type Decision =
  | 'approve'
  | 'reject'
  | { decision: 'approve'; scope?: ApprovalScope }
  | { decision: 'reject'; reason?: string; stop?: boolean };

export interface Decisions {
  /** The `callId`s of pending calls. */
  approve?: readonly string[];
  /** Of the approvals. */
  scope?: ApprovalScope;
  reject?: readonly string[];
  /** Of the rejections. The program's ApprovalRejected has it. */
  reason?: string;
  /** The rejections end the run, as aborted. */
  stop?: boolean;
}

export type Approval =
  | { mode: 'deny' | 'later' }
  | {
      mode: 'pause';
      /** Anything but an approval, an exception included, rejects the call. */
      onApproval(call: ApprovalRequest, context: ApprovalContext): Decision | Promise<Decision>;
    };

export interface TenantOption {
  /** Whose runs, grants and workspace folder these are, such as your user's id. */
  tenant?: string;
}

export interface SharedRunOptions extends TenantOption {
  functions?: Functions | FunctionMap;
  approval?: Approval;
  /** Anything that host functions need, such as the signed-in user. The guest never sees it. */
  context?: unknown;
  signal?: AbortSignal;
  onLog?(entry: LogEntry): void;
  /** A call has ended, one way or another. */
  onCall?(call: CallRecord): void;
}

export interface Regional {
  /** Of `Date` and `Intl`: a name such as `Europe/Paris`, or an offset. */
  timeZone?: string;
  /** The default locale of `Intl`, such as `de-CH`. */
  locale?: string;
}

export interface RunOptions extends SharedRunOptions, Regional {
  code: string;
  input?: unknown;
  caps?: Caps;
  /** A failed run's id. Its effects are answered from the record, and its reads are sent again. */
  retryOf?: string;
  /** Runs that give the same name share their top-level variables. Not in a page. */
  session?: string;
  /** A repeat with the same key starts nothing, and gets the first run's outcome. */
  idempotencyKey?: string;
  /** `false` makes the value leave as JSON, as it would for a model. */
  clone?: boolean;
}

export interface ResumeOptions extends SharedRunOptions, Decisions {}
