/** The caller's side of one run: its functions, its listeners and its approver. */
import type { CloneHooks } from '../../../guest/values/clone.ts';
import { Approver } from './approvals.ts';
import type { Responder, RunHost, Wire, WireCall, WireDecisions } from './engine.ts';
import {
  defineFunctions,
  type FunctionLookup,
  type Functions,
  type RunContext,
} from './functions.ts';
import { HostCall } from './host-call.ts';
import { limited } from './outcomes.ts';
import { precheck, runIdOf } from './precheck.ts';
import { localResult, unpackCall } from './result.ts';
import type { CallRecord, LogEntry, PendingCall, RunResult, SharedRunOptions } from './types.ts';

function report(error: unknown): void {
  console.error('hutch: a listener failed:', error);
}

/** A listener's fault must not cost the run its result. */
function notify<T>(listener: ((event: T) => unknown) | undefined, event: T): void {
  try {
    const outcome = listener?.(event);
    if (outcome instanceof Promise) outcome.catch(report);
  } catch (error) {
    report(error);
  }
}

export class Caller implements RunHost {
  readonly functions: Functions;
  readonly events: ('log' | 'callEnded')[] = [];
  readonly #options: SharedRunOptions;
  readonly #runContext: RunContext;
  readonly #hooks: CloneHooks;
  readonly #startedAt = performance.now();
  readonly #calls: HostCall[] = [];
  readonly #logs: LogEntry[] = [];
  #runId: string | undefined;
  #approver: Approver | undefined;

  constructor(options: SharedRunOptions, hooks: CloneHooks, runId?: string) {
    this.functions = defineFunctions(options.functions);
    this.#options = options;
    this.#runContext = { context: options.context, tenant: options.tenant };
    this.#hooks = hooks;
    this.#runId = runId;
    if (options.onLog) this.events.push('log');
    if (options.onCall) this.events.push('callEnded');
  }

  call(wire: WireCall, responder: Responder, module?: FunctionLookup): HostCall {
    const call = new HostCall(wire, responder, this.#hooks);
    this.#runId = wire.runId;
    this.#calls.push(call);
    call.start(module ?? this.functions, this.#runContext);
    return call;
  }

  log(entry: LogEntry): void {
    this.#logs.push(entry);
    notify(this.#options.onLog, entry);
  }

  callEnded(call: Wire<CallRecord>): void {
    notify(this.#options.onCall, unpackCall(call, this.#hooks));
  }

  approve(batch: Wire<PendingCall>[]): Promise<WireDecisions[]> {
    this.#runId ??= runIdOf(batch[0].callId);
    this.#approver ??= new Approver(this.#options.approval, this.precheck.bind(this), this.#hooks);
    return this.#approver.ask(batch);
  }

  precheck(calls: Wire<PendingCall>[], signal: AbortSignal): ReturnType<typeof precheck> {
    return precheck(calls, this.functions, { ...this.#runContext, signal }, this.#hooks);
  }

  cancelApproval(seq: number): void {
    this.#approver?.cancel(seq);
  }

  crashed(message: string): Wire<RunResult> {
    const result = localResult(limited('crash', message), this.#runId);
    result.logs = this.#logs;
    result.calls = this.#calls.map((call) => call.record(this.#startedAt));
    result.stats.ms = performance.now() - this.#startedAt;
    result.stats.opsUsed = this.#calls.length;
    return result;
  }

  /** Aborts the signals of the calls and the questions that are still open. */
  end(): void {
    for (const call of this.#calls) call.cancel();
    this.#approver?.cancelAll();
  }
}
