/** The interface of a back end that runs code: a child process, a server, a page's own worker. */
import type { CloneHooks } from '../../../guest/values/clone.ts';
import type { Thrown } from './errors.ts';
import type { FunctionLookup, Functions, FunctionSpec } from './functions.ts';
import type { WorkerLoader } from './loader.ts';
import type { ListRunsOptions } from './records.ts';
import type {
  CallRecord,
  Caps,
  Decisions,
  LogEntry,
  PendingCall,
  Regional,
  RunResult,
  TenantOption,
} from './types.ts';
import type { Packed } from './values.ts';

/** A result or a call in the form of docs/rpc.md: its value or input may still have tags. */
export type Wire<T> = T & { tagged?: boolean };

export type ApprovalMode = 'deny' | 'pause' | 'later';

export interface StartRequest extends Regional, TenantOption {
  code: string;
  input?: unknown;
  tagged?: boolean;
  caps?: Caps;
  approval: ApprovalMode;
  retryOf?: string;
  idempotencyKey?: string;
  session?: string;
  clone: boolean;
}

export interface WireDecisions extends Decisions {
  /** By call id: why the function's Standard Schema refuses the input. Nobody was asked. */
  invalid?: Readonly<Record<string, string>>;
}

export interface ResumeRequest extends WireDecisions, TenantOption {
  runId: string;
  approval?: ApprovalMode;
}

export type RunRequest = StartRequest | ResumeRequest;

/** The methods of docs/rpc.md that read or change the records of runs, grants and sessions. */
export type Query = TenantOption &
  (
    | ({ method: 'listRuns' } & ListRunsOptions)
    | { method: 'getRun' | 'cancelRun'; runId: string }
    | { method: 'listGrants' }
    | { method: 'listSessions' }
    | { method: 'endSession'; session: string }
    | { method: 'revokeGrants'; grant: string }
  );

export interface WireCall {
  runId: string;
  seq: number;
  /** The name that the function was defined with. */
  fn: string;
  /** Set if the function is a module's. */
  module?: string;
  timeLeftMs: number;
  input?: unknown;
  tagged?: boolean;
}

/** A module that the caller answers for all of a sandbox's runs. */
export interface DefinedModule {
  spec: { name: string; description?: string; functions: FunctionSpec[] };
  functions: FunctionLookup;
}

/** Takes a call's outcome. One method is called once, perhaps at once, unless the call is cancelled. */
export interface Responder {
  /** May throw, if the value cannot be sent. `reject` then follows. */
  resolve(result: Packed): void;
  reject(thrown: Thrown): void;
}

/** The caller's side of one run, for an engine to report to. No method throws. */
export interface RunHost {
  readonly functions: Functions;
  /** Which of `log` and `callEnded` anyone listens to. */
  readonly events: readonly ('log' | 'callEnded')[];
  /** `module` has the function, if it is not one of the run's own. */
  call(call: WireCall, responder: Responder, module?: FunctionLookup): { cancel(): void };
  log(entry: LogEntry): void;
  callEnded(call: Wire<CallRecord>): void;
  /** Decides on every call of the batch, in messages that are to be applied in order. */
  approve(batch: Wire<PendingCall>[]): Promise<WireDecisions[]>;
  /** The engine has rejected that call itself, so the questions about its batch are to stop. */
  cancelApproval(seq: number): void;
  /** The result of a run whose engine was lost, from what the caller has seen of it. */
  crashed(why: string): Wire<RunResult>;
}

export interface EngineRun {
  /** Rejects with a HutchError if the run cannot begin. */
  result: Promise<Wire<RunResult>>;
  abort(): void;
}

export interface Engine {
  readonly hooks: CloneHooks;
  /** Absent where there are no long-lived workers. */
  readonly loader?: WorkerLoader;
  /** Starts a run, or resumes the one that the request's `runId` names. */
  run(request: RunRequest, host: RunHost): EngineRun;
  describe(functions: Functions, tenant: string | undefined): string;
  /** Gives that method's result, or rejects with a HutchError. */
  query(query: Query): Promise<unknown>;
  /** Ends every run as aborted, and resolves once the back end has stopped. */
  dispose(): Promise<void>;
}
