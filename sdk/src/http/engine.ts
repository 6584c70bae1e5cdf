/** The engine for a `hutch serve`, from Node or from a page. */
import type { CloneHooks } from '../../../guest/values/clone.ts';
import type { Engine, EngineRun, Query, RunHost, RunRequest } from '../core/engine.ts';
import { declareFunctions } from '../core/declarations/index.ts';
import { HutchError, checkKeys } from '../core/errors.ts';
import type { Functions } from '../core/functions.ts';
import type { Caps } from '../core/types.ts';
import type { Limits } from './answers.ts';
import { Connection, readAnswer, toHutchError } from './connection.ts';
import { RemoteRun, type Plan } from './run.ts';

export interface ServerOptions {
  /** The address of a `hutch serve`. In a page it may be relative. */
  url: string | URL;
  /** A bearer token of that server. */
  token?: string;
  /** The caps of every run. They can only lower the server's. */
  caps?: Caps;
}

interface Status extends Limits {
  approve: boolean;
  tenant?: string;
}

const OPTION_KEYS = new Set(['url', 'token', 'caps']);

/** True even if `url` is undefined, so that a missing setting fails and runs nothing locally. */
export const namesServer = (options: unknown): options is ServerOptions =>
  typeof options === 'object' && options !== null && 'url' in options;

function connect({ url, token }: ServerOptions): Connection {
  const page = (globalThis as { location?: Location }).location?.href;
  const base = url && URL.canParse(url, page) ? new URL(url, page) : undefined;
  if (!base || !/^https?:$/.test(base.protocol) || base.username || base.password) {
    throw new HutchError('InvalidConfig', 'url must be an http or https URL, without a password');
  }
  if (token !== undefined && !(typeof token === 'string' && /^[!-~]+$/.test(token))) {
    throw new HutchError('InvalidConfig', 'token must be ASCII text, without spaces');
  }
  return new Connection(base, token);
}

const readTypes = async (connection: Connection, signal?: AbortSignal): Promise<string> =>
  (await connection.request('GET', 'v1/types', { signal })).text();

function lower(ceiling: Required<Caps>, caps: Caps): Required<Caps> {
  const entries = Object.entries(ceiling) as [keyof Caps, number][];
  const lowered = entries.map(([key, most]) => [key, Math.min(most, caps[key] ?? most)]);
  return Object.fromEntries(lowered) as Required<Caps>;
}

/** Refuses an id such as `..`, which would name another route. */
function checkRunId(runId: string): string {
  if (/^\w+$/.test(runId)) return runId;
  throw new HutchError('UnknownRun', `there is no run "${runId}"`);
}

function routeOf(query: Query): [method: string, path: string] {
  switch (query.method) {
    case 'listRuns': {
      const { status, limit, after } = query;
      const given = Object.entries({ status, limit, after }).filter(
        ([, value]) => value !== undefined,
      );
      return ['GET', `v1/runs?${new URLSearchParams(given as string[][])}`];
    }
    case 'getRun':
      return ['GET', `v1/runs/${checkRunId(query.runId)}`];
    case 'cancelRun':
      return ['DELETE', `v1/runs/${checkRunId(query.runId)}`];
    case 'listSessions':
      return ['GET', 'v1/sessions'];
    case 'endSession':
      if (/^\.\.?$/.test(query.session)) {
        throw new HutchError('InvalidRun', `a URL cannot name the session "${query.session}"`);
      }
      return ['DELETE', `v1/sessions/${encodeURIComponent(query.session)}`];
    case 'listGrants':
      return ['GET', 'v1/grants'];
    case 'revokeGrants':
      return ['DELETE', `v1/grants/${encodeURIComponent(query.grant)}`];
  }
}

export class ServerEngine implements Engine {
  readonly hooks: CloneHooks = {};
  readonly #connection: Connection;
  readonly #status: Status;
  readonly #caps: Caps;
  readonly #runs = new Set<RemoteRun>();
  readonly #disposal = new AbortController();
  #types: string;
  #isReadingTypes = false;

  /** Rejects unless the server answers, and takes the token. */
  static async start(options: ServerOptions): Promise<ServerEngine> {
    checkKeys(options, OPTION_KEYS, 'InvalidConfig', 'the options of a sandbox on a server');
    const connection = connect(options);
    try {
      const status = (await readAnswer(await connection.request('GET', 'v1/status'))) as Status;
      const { caps = {} } = options;
      checkKeys(caps, new Set(Object.keys(status.caps)), 'InvalidConfig', 'caps');
      for (const [name, cap = 0] of Object.entries(caps)) {
        if (!Number.isInteger(cap))
          throw new HutchError('InvalidConfig', `${name} must be a whole number`);
      }
      return new ServerEngine(connection, status, caps, await readTypes(connection));
    } catch (error) {
      throw toHutchError(error, 'InvalidConfig');
    }
  }

  private constructor(connection: Connection, status: Status, caps: Caps, types: string) {
    this.#types = types;
    this.#connection = connection;
    this.#status = status;
    this.#caps = caps;
  }

  run({ tenant, approval, ...request }: RunRequest, host: RunHost): EngineRun {
    this.#checkTenant(tenant);
    const asks = approval === 'pause';
    if ('runId' in request) {
      const { runId, ...decisions } = request;
      const first = { body: JSON.stringify(decisions), runId: checkRunId(runId) };
      return this.#start(host, asks, this.#caps, first);
    }
    const { idempotencyKey, ...params } = request;
    const given = Object.entries(params.caps ?? {}).filter(([, cap]) => cap !== undefined);
    const caps: Caps = { ...this.#caps, ...Object.fromEntries(given) };
    // A server asks nobody. It leaves the run pending, and this side asks.
    const fields = JSON.stringify({ ...params, caps, approval: asks ? 'later' : approval });
    const { size, signature } = host.functions;
    const body = size ? `{"functions":${signature},${fields.slice(1)}` : fields;
    return this.#start(host, asks, caps, { body, idempotencyKey });
  }

  /** Declares the server's tools as they were last read, and reads them again for the next call. */
  describe(functions: Functions, tenant: string | undefined): string {
    this.#checkTenant(tenant);
    if (!this.#isReadingTypes) void this.#refreshTypes();
    return declareFunctions(functions, this.#types);
  }

  async query(query: Query): Promise<unknown> {
    this.#checkTenant(query.tenant);
    try {
      return await readAnswer(await this.#connection.request(...routeOf(query)));
    } catch (error) {
      throw toHutchError(error, 'InvalidRun');
    }
  }

  async dispose(): Promise<void> {
    this.#disposal.abort();
    for (const run of this.#runs) run.abort();
    await Promise.allSettled(Array.from(this.#runs, (run) => run.result));
  }

  /** On a server the token sets the tenant. To ignore another would mix two users' runs. */
  #checkTenant(tenant: string | undefined): void {
    if (tenant === undefined || tenant === this.#status.tenant) return;
    throw new HutchError('InvalidRun', `this token is not of the tenant ${JSON.stringify(tenant)}`);
  }

  async #refreshTypes(): Promise<void> {
    this.#isReadingTypes = true;
    this.#types = await readTypes(this.#connection, this.#disposal.signal).catch(() => this.#types);
    this.#isReadingTypes = false;
  }

  #start(
    host: RunHost,
    asks: boolean,
    caps: Caps,
    first: Pick<Plan, 'body' | 'runId' | 'idempotencyKey'>,
  ): RemoteRun {
    const { hasPredicates } = host.functions;
    if ((asks || hasPredicates) && !this.#status.approve) {
      const what = hasPredicates ? 'a function as `approval`' : "the approval mode 'pause'";
      throw new HutchError('InvalidRun', `${what} needs a token that may approve`);
    }
    const limits = { ...this.#status, caps: lower(this.#status.caps, caps) };
    const run = new RemoteRun({ connection: this.#connection, host, limits, asks, ...first });
    const forget = (): boolean => this.#runs.delete(run);
    this.#runs.add(run);
    run.result.then(forget, forget);
    return run;
  }
}
