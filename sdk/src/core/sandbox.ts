/// <reference lib="esnext.disposable" preserve="true" />
import { checkApproval } from './approvals.ts';
import { Caller } from './caller.ts';
import type { ApprovalMode, Engine, EngineRun, RunRequest, Wire, WireDecisions } from './engine.ts';
import { HutchError, checkKeys } from './errors.ts';
import { defineFunctions, type FunctionMap, type Functions } from './functions.ts';
import { randomHex } from './json.ts';
import type { WorkerLoader } from './loader.ts';
import { Grants, Runs, checkString, checkTenant, readTenantOption } from './records.ts';
import { localResult, unpackResult } from './result.ts';
import { Session, Sessions } from './sessions.ts';
import type { PendingCall, ResumeOptions, RunOptions, RunResult, TenantOption } from './types.ts';
import { pack } from './values.ts';

const SHARED_KEYS = ['functions', 'approval', 'tenant', 'context', 'signal', 'onLog', 'onCall'];
const RUN_KEYS = new Set([
  'code',
  'input',
  'caps',
  'retryOf',
  'idempotencyKey',
  'session',
  'clone',
  'timeZone',
  'locale',
  ...SHARED_KEYS,
]);
const RESUME_KEYS = new Set(['approve', 'scope', 'reject', 'reason', 'stop', ...SHARED_KEYS]);

/** In the mode 'deny' an engine asks nobody, so it would reject what a predicate lets through. */
const engineMode = (mode: ApprovalMode, functions: Functions): ApprovalMode =>
  mode === 'deny' && functions.hasPredicates ? 'pause' : mode;

/** Runs programs, any number at once, each in a fresh worker. Make one with `createSandbox`. */
export class Sandbox {
  /** Lists, reads and cancels runs. */
  readonly runs = new Runs(() => this.#openEngine());
  /** Lists and revokes the approvals that have the scope `always`. */
  readonly grants = new Grants(() => this.#openEngine());
  /** Lists and ends sessions. */
  readonly sessions = new Sessions(() => this.#openEngine());
  readonly #engine: Engine;
  #disposal: Promise<void> | undefined;

  constructor(engine: Engine) {
    this.#engine = engine;
  }

  /** Resolves whatever the guest does. It rejects only if the run could not begin. */
  async run<T = unknown>(options: RunOptions): Promise<RunResult<T>> {
    checkKeys(options, RUN_KEYS, 'InvalidRun', "a run's options");
    const {
      code,
      caps,
      retryOf,
      idempotencyKey,
      session,
      clone = true,
      timeZone,
      locale,
    } = options;
    checkString(code, 'code');
    if (idempotencyKey !== undefined && !checkString(idempotencyKey, 'idempotencyKey')) {
      throw new HutchError('InvalidRun', 'idempotencyKey cannot be empty');
    }
    if (session !== undefined) checkString(session, 'session');
    const tenant = checkTenant(options.tenant);
    for (const [name, cap] of Object.entries(caps ?? {})) {
      // JSON would turn NaN and Infinity into null, which means no cap was given.
      if (typeof cap === 'number' ? Number.isFinite(cap) : cap === undefined) continue;
      throw new HutchError('InvalidRun', `${name} must be a whole number`);
    }
    const caller = new Caller(options, this.#engine.hooks);
    const approval = engineMode(checkApproval(options.approval) ?? 'deny', caller.functions);
    const { value: input, tagged } = pack(options.input, this.#engine.hooks);
    const request = {
      code,
      input,
      tagged,
      caps,
      approval,
      tenant,
      retryOf,
      idempotencyKey,
      session,
      clone,
      timeZone,
      locale,
    };
    return this.#drive(request, caller, options.signal);
  }

  /** Continues a pending run, even one from another process. Safe to repeat. */
  async resume<T = unknown>(runId: string, options: ResumeOptions = {}): Promise<RunResult<T>> {
    checkKeys(options, RESUME_KEYS, 'InvalidRun', "a resume's options");
    checkString(runId, 'runId');
    const tenant = checkTenant(options.tenant);
    const { approve, scope, reject, reason, stop } = options;
    const caller = new Caller(options, this.#engine.hooks, runId);
    const mode = checkApproval(options.approval);
    const approval = mode && engineMode(mode, caller.functions);
    const request = { runId, approve, scope, reject, reason, stop, approval, tenant };
    return this.#drive(request, caller, options.signal);
  }

  /** A handle on the session of that name, or on a new one. Disposing of the handle ends it. */
  session(name = randomHex(10), options: TenantOption = {}): Session {
    return new Session(this, name, options);
  }

  /** TypeScript declarations of all that a run with these functions can call, for the model. */
  describe(functions?: Functions | FunctionMap, options: TenantOption = {}): string {
    return this.#openEngine().describe(defineFunctions(functions), readTenantOption(options));
  }

  /** Warm, stateful workers, by Cloudflare's Worker Loader API. */
  get loader(): WorkerLoader {
    const { loader } = this.#openEngine();
    if (loader) return loader;
    throw new HutchError('SandboxUnavailable', 'only a sandbox on a local hutch has a loader');
  }

  /** Ends the runs as aborted, and stops the workers and the servers. */
  dispose(): Promise<void> {
    return (this.#disposal ??= this.#engine.dispose());
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.dispose();
  }

  #openEngine(): Engine {
    if (this.#disposal) throw new HutchError('SandboxUnavailable', 'the sandbox is disposed');
    return this.#engine;
  }

  /** Takes a run to its end, or to a wait that only a person can end. */
  async #drive<T>(first: RunRequest, caller: Caller, signal?: AbortSignal): Promise<RunResult<T>> {
    const engine = this.#openEngine();
    const { tenant } = first;
    if (signal?.aborted) {
      const error = { name: 'AbortError', message: 'the run was aborted before it began' };
      const runId = 'runId' in first ? first.runId : undefined;
      return localResult({ status: 'aborted', error }, runId) as RunResult<T>;
    }
    let run: EngineRun | undefined = undefined;
    const abort = (): void => run?.abort();
    signal?.addEventListener('abort', abort);
    try {
      let result = await (run = engine.run(first, caller)).result;
      while (result.status === 'pending') {
        const decisions = await decideWithoutPerson(caller, result.pending, signal);
        if (!decisions) break;
        const request = { ...decisions, runId: result.runId, tenant, approval: 'later' as const };
        run = engine.run(request, caller);
        if (signal?.aborted) abort();
        result = await run.result;
      }
      return unpackResult(result, engine.hooks) as RunResult<T>;
    } finally {
      signal?.removeEventListener('abort', abort);
      caller.end();
    }
  }
}

/** Undefined if every pending call needs a person. */
async function decideWithoutPerson(
  caller: Caller,
  pending: Wire<PendingCall>[],
  signal = new AbortController().signal,
): Promise<WireDecisions | undefined> {
  const { approve, invalid } = await caller.precheck(pending, signal);
  if (approve.length) return { approve, invalid };
  return Object.keys(invalid).length ? { invalid } : undefined;
}
