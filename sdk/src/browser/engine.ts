/** The engine for a page: it starts runs on its own Workers. */
import type { CloneHooks } from '../../../guest/values/clone.ts';
import { declareFunctions } from '../core/declarations/index.ts';
import type { Engine, EngineRun, Query, RunHost, RunRequest } from '../core/engine.ts';
import { HutchError } from '../core/errors.ts';
import type { Functions } from '../core/functions.ts';
import { ABORTED } from '../core/outcomes.ts';
import { GrantTable } from './grants.ts';
import { History } from './history.ts';
import { readLocale, readRunCaps, type Settings } from './options.ts';
import { Pool } from './pool.ts';
import { Run } from './run.ts';

const noSessions = (): HutchError =>
  new HutchError(
    'InvalidRun',
    'a sandbox in a page has no sessions: use Node, or a server by its url',
  );

export class PageEngine implements Engine {
  readonly hooks: CloneHooks = {};
  readonly #settings: Settings;
  readonly #pool: Pool;
  readonly #grants = new GrantTable();
  readonly #history = new History();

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

  run(request: RunRequest, host: RunHost): EngineRun {
    const { tenant, approval } = request;
    if ('runId' in request) return this.#history.find(request.runId, tenant).resume(request, host);
    const { retryOf } = request;
    if (request.session !== undefined) throw noSessions();
    const repeated = this.#history.findRepeated(request);
    if (repeated) return repeated.resume({ runId: repeated.runId, approval }, host);
    const { max } = this.#settings.pool;
    if (this.#history.unended.filter((run) => run.isPending).length >= max) {
      throw new HutchError('SandboxBusy', `${max} pending runs hold every Worker: resume some`);
    }
    const retried = retryOf === undefined ? undefined : this.#history.find(retryOf, tenant);
    if (retried && !retried.isOver) {
      throw new HutchError('InvalidRun', `the run ${retryOf} is not over, so it cannot be retried`);
    }
    const locale = readLocale(request, 'InvalidRun') ?? this.#settings.locale;
    const run = new Run({ ...request, locale }, host, {
      caps: readRunCaps(request.caps, this.#settings.caps),
      pool: this.#pool,
      grants: this.#grants,
      retried,
      onEnd: (ended) => this.#history.retire(ended),
    });
    this.#history.add(run, request);
    try {
      return run.begin();
    } catch (error) {
      this.#history.forget(run.runId);
      throw error;
    }
  }

  describe(functions: Functions): string {
    return declareFunctions(functions);
  }

  async query(query: Query): Promise<unknown> {
    const { method, tenant } = query;
    if (method === 'listSessions' || method === 'endSession') throw noSessions();
    if (method === 'listRuns') return this.#history.list(query);
    if (method === 'listGrants') return { grants: this.#grants.list(tenant) };
    if (method === 'revokeGrants') return { grants: this.#grants.revoke(tenant, query.grant) };
    const run = this.#history.find(query.runId, tenant);
    if (method === 'cancelRun') run.end(ABORTED);
    return this.#history.read(run);
  }

  async dispose(): Promise<void> {
    this.#pool.close();
    for (const run of this.#history.unended) run.end(ABORTED);
  }
}
