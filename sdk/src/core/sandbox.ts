/// <reference lib="esnext.disposable" preserve="true" />
import { checkApproval } from './approvals.ts';
import type { Engine, EngineRun } from './engine.ts';
import { HutchError, checkKeys } from './errors.ts';
import { defineFunctions, type FunctionMap, type Functions } from './functions.ts';
import type { WorkerLoader } from './loader.ts';
import { findInvalidCalls } from './precheck.ts';
import { localResult, unpackResult } from './result.ts';
import { Session } from './session.ts';
import type { ResumeOptions, RunOptions, RunResult, SharedRunOptions } from './types.ts';
import { pack } from './values.ts';

const SHARED_KEYS = ['functions', 'approval', 'signal', 'onLog', 'onCall'];
const RUN_KEYS = new Set(['code', 'input', 'caps', 'retryOf', 'clone', ...SHARED_KEYS]);
const RESUME_KEYS = new Set(['approve', 'reject', ...SHARED_KEYS]);

/** Runs programs, any number at once, each in a fresh worker. Make one with `createSandbox`. */
export class Sandbox {
  readonly #engine: Engine;
  #disposal: Promise<void> | undefined;

  constructor(engine: Engine) {
    this.#engine = engine;
  }

  /** Resolves whatever the guest does. It rejects only if the run could not begin. */
  async run<T = unknown>(options: RunOptions): Promise<RunResult<T>> {
    checkKeys(options, RUN_KEYS, 'InvalidRun', "a run's options");
    const { code, caps, retryOf, clone = true } = options;
    if (typeof code !== 'string') throw new HutchError('InvalidRun', 'code must be a string');
    for (const [name, cap] of Object.entries(caps ?? {})) {
      // JSON would make null of these.
      if (typeof cap === 'number' ? Number.isFinite(cap) : cap === undefined) continue;
      throw new HutchError('InvalidRun', `${name} must be a whole number`);
    }
    const approval = checkApproval(options.approval);
    const { value: input, tagged } = pack(options.input, this.#engine.hooks);
    const request = { code, input, tagged, caps, approval, retryOf, clone };
    return this.#attend(options, undefined, (host) => this.#engine.run(request, host));
  }

  /** Continues a pending run, even one from another process. Safe to repeat. */
  async resume<T = unknown>(runId: string, options: ResumeOptions = {}): Promise<RunResult<T>> {
    checkKeys(options, RESUME_KEYS, 'InvalidRun', "a resume's options");
    if (typeof runId !== 'string') throw new HutchError('InvalidRun', 'runId must be a string');
    const { approve, reject } = options;
    const request = { runId, approve, reject, approval: checkApproval(options.approval) };
    return this.#attend(options, runId, (host) => this.#engine.resume(request, host));
  }

  /** TypeScript declarations of all that a run with these functions can call, for the model. */
  describe(functions?: Functions | FunctionMap): string {
    this.#checkOpen();
    return this.#engine.describe(defineFunctions(functions));
  }

  /** Warm, stateful workers, by Cloudflare's Worker Loader API. */
  get loader(): WorkerLoader {
    this.#checkOpen();
    if (this.#engine.loader) return this.#engine.loader;
    throw new HutchError('SandboxUnavailable', 'only a sandbox on a local hutch has a loader');
  }

  /** Ends the runs as aborted, and stops the workers and the servers. */
  dispose(): Promise<void> {
    return (this.#disposal ??= this.#engine.dispose());
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.dispose();
  }

  #checkOpen(): void {
    if (this.#disposal) throw new HutchError('SandboxUnavailable', 'the sandbox is disposed');
  }

  async #attend<T>(
    options: SharedRunOptions,
    runId: string | undefined,
    start: (host: Session) => EngineRun,
  ): Promise<RunResult<T>> {
    this.#checkOpen();
    const { signal } = options;
    const { hooks } = this.#engine;
    const session = new Session(options, hooks, runId);
    if (signal?.aborted) {
      const error = { name: 'AbortError', message: 'the run was aborted before it began' };
      return localResult({ status: 'aborted', error }, runId) as RunResult<T>;
    }
    let run: EngineRun | undefined = undefined;
    const abort = (): void => run?.abort();
    signal?.addEventListener('abort', abort);
    try {
      run = start(session);
      let result = await run.result;
      // Whoever is asked later sees only the calls that their Standard Schemas accept.
      while (result.status === 'pending') {
        const invalid = await findInvalidCalls(result.pending, session.functions, hooks);
        if (Object.keys(invalid).length === 0) break;
        run = this.#engine.resume({ runId: result.runId, invalid, approval: 'later' }, session);
        if (signal?.aborted) abort();
        result = await run.result;
      }
      return unpackResult(result, hooks) as RunResult<T>;
    } finally {
      signal?.removeEventListener('abort', abort);
      session.end();
    }
  }
}
