/** The engine for a page: its runs, and the memory in which they can be resumed or retried. */
import type { CloneHooks } from '../../../guest/values/clone.ts';
import { declareFunctions } from '../core/declarations/index.ts';
import type { Engine, EngineRun, ResumeRequest, RunHost, StartRequest } from '../core/engine.ts';
import { HutchError } from '../core/errors.ts';
import type { Functions } from '../core/functions.ts';
import { ABORTED } from '../core/outcomes.ts';
import type { Grants } from './broker.ts';
import { readLocale, readRunCaps, type Settings } from './options.ts';
import { Pool } from './pool.ts';
import { Run } from './run.ts';

/** Runs that are over. Past this, the oldest is forgotten. */
const KEPT_RUNS = 32;

export class PageEngine implements Engine {
  readonly hooks: CloneHooks = {};
  readonly #settings: Settings;
  readonly #pool: Pool;
  readonly #grants: Grants = new Set();
  readonly #live = new Map<string, Run>();
  readonly #kept = new Map<string, Run>();

  static async start(settings: Settings): Promise<PageEngine> {
    if (typeof document === 'undefined') {
      throw new HutchError(
        'SandboxUnavailable',
        'hutch/browser needs a page. In Node, import hutch',
      );
    }
    const engine = new PageEngine(settings);
    await engine.#pool.open();
    return engine;
  }

  private constructor(settings: Settings) {
    this.#settings = settings;
    this.#pool = new Pool(settings);
  }

  run(request: StartRequest, host: RunHost): EngineRun {
    const { max } = this.#settings.pool;
    if ([...this.#live.values()].filter((run) => run.isPending).length >= max) {
      throw new HutchError('SandboxBusy', `${max} pending runs hold every Worker: resume some`);
    }
    const retried = request.retryOf === undefined ? undefined : this.#find(request.retryOf);
    if (retried && !retried.isOver) {
      throw new HutchError(
        'InvalidRun',
        `the run ${retried.runId} is not over, so it cannot be retried`,
      );
    }
    const locale = readLocale(request, 'InvalidRun') ?? this.#settings.locale;
    const run = new Run({ ...request, locale }, host, {
      caps: readRunCaps(request.caps, this.#settings.caps),
      pool: this.#pool,
      grants: this.#grants,
      retried,
      onEnd: (ended) => this.#retire(ended),
    });
    const handle = run.begin();
    if (!run.isOver) this.#live.set(run.runId, run);
    return handle;
  }

  resume(request: ResumeRequest, host: RunHost): EngineRun {
    return this.#find(request.runId).resume(request, host);
  }

  describe(functions: Functions): string {
    return declareFunctions(functions);
  }

  async dispose(): Promise<void> {
    this.#pool.close();
    for (const run of this.#live.values()) run.end(ABORTED);
    this.#kept.clear();
  }

  #find(runId: string): Run {
    const run = this.#live.get(runId) ?? this.#kept.get(runId);
    if (run) return run;
    throw new HutchError('UnknownRun', `this sandbox holds no run ${runId}`);
  }

  #retire(run: Run): void {
    this.#live.delete(run.runId);
    if (run.isWorthKeeping) this.#kept.set(run.runId, run);
    const [oldest] = this.#kept.keys();
    if (this.#kept.size > KEPT_RUNS) this.#kept.delete(oldest);
  }
}
