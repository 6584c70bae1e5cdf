/** `sandbox.runs` and `sandbox.grants`: what an engine has on record. */
import type { Engine, Query, Wire } from './engine.ts';
import { HutchError, checkKeys } from './errors.ts';
import { unpackResult } from './result.ts';
import type { RunResult, TenantOption } from './types.ts';
import { unpack } from './values.ts';

/** `interrupted` is a run whose process died. A resume takes it over. */
export type RunStatus = RunResult['status'] | 'running' | 'interrupted';

interface RunHeading {
  runId: string;
  tenant?: string;
  /** In ISO 8601. */
  createdAt: string;
  updatedAt: string;
}

export interface RunSummary extends RunHeading {
  status: RunStatus;
  /** The start of the code. */
  preview: string;
}

type Unended = Pick<RunResult, 'logs' | 'calls' | 'stats'> & { status: 'running' | 'interrupted' };

/** A run that is not in the store has only its summary while it runs, or if it was large. */
export type RunRecord =
  | (RunHeading & (RunResult | Unended) & { code: string; input?: unknown; truncated?: undefined })
  | (RunSummary & { truncated: true });

export interface ListRunsOptions extends TenantOption {
  status?: RunStatus;
  /** 50 by default, and 1,000 at most. */
  limit?: number;
  /** The `next` of the page before. */
  after?: string;
}

export interface RunPage {
  runs: RunSummary[];
  next?: string;
}

/** An approval with the scope `always`. */
export interface Grant {
  id: string;
  fn: string;
  target?: string;
  tenant?: string;
  createdAt: string;
}

const TENANT_KEYS = new Set(['tenant']);
const LIST_KEYS = new Set(['tenant', 'status', 'limit', 'after']);

/** Refuses `null` too: an engine would read it as no tenant, which reaches every tenant's folder. */
export function checkTenant(tenant: unknown): string | undefined {
  if (tenant === undefined) return undefined;
  if (typeof tenant === 'string' && tenant && tenant.isWellFormed()) return tenant;
  throw new HutchError('InvalidRun', 'tenant must be a string of well-formed text, and not empty');
}

export function checkString(value: unknown, name: string): string {
  if (typeof value === 'string') return value;
  throw new HutchError('InvalidRun', `${name} must be a string`);
}

export function readTenantOption(options: TenantOption, keys = TENANT_KEYS): string | undefined {
  checkKeys(options, keys, 'InvalidRun', 'the options');
  return checkTenant(options.tenant);
}

/** Undefined if the query names no record. An engine refuses any of those as an UnknownRun. */
export function orNoneIfMissing<T>(query: Promise<T>): Promise<T | undefined> {
  return query.catch((error: Error) =>
    error.name === 'UnknownRun' ? undefined : Promise.reject(error),
  );
}

export class Runs {
  readonly #engine: () => Engine;

  /** `engine` throws once the sandbox is disposed. */
  constructor(engine: () => Engine) {
    this.#engine = engine;
  }

  /** Newest first. */
  async list(options: ListRunsOptions = {}): Promise<RunPage> {
    const tenant = readTenantOption(options, LIST_KEYS);
    return (await this.#engine().query({ method: 'listRuns', ...options, tenant })) as RunPage;
  }

  get(runId: string, options: TenantOption = {}): Promise<RunRecord> {
    return this.#read('getRun', runId, options);
  }

  /** Ends the run as aborted. The status `running` means that it will stop shortly. */
  cancel(runId: string, options: TenantOption = {}): Promise<RunRecord> {
    return this.#read('cancelRun', runId, options);
  }

  async #read(
    method: 'getRun' | 'cancelRun',
    id: string,
    options: TenantOption,
  ): Promise<RunRecord> {
    const engine = this.#engine();
    const query = { method, runId: checkString(id, 'runId'), tenant: readTenantOption(options) };
    const found = (await engine.query(query)) as RunRecord & { inputTagged?: boolean };
    if (found.truncated) return found;
    const { inputTagged, ...run } = found;
    if (inputTagged) run.input = unpack(run.input, true, engine.hooks);
    return unpackResult(run as Wire<RunResult>, engine.hooks) as RunRecord;
  }
}

export class Grants {
  readonly #engine: () => Engine;

  constructor(engine: () => Engine) {
    this.#engine = engine;
  }

  async list(options: TenantOption = {}): Promise<Grant[]> {
    return this.#query({ method: 'listGrants', tenant: readTenantOption(options) });
  }

  /** `which` is a grant's id, a function's name or `*`. Gives the grants that were revoked. */
  async revoke(which: string, options: TenantOption = {}): Promise<Grant[]> {
    const grant = checkString(which, 'the grant');
    const revoked = this.#query({
      method: 'revokeGrants',
      grant,
      tenant: readTenantOption(options),
    });
    return (await orNoneIfMissing(revoked)) ?? [];
  }

  async #query(query: Query): Promise<Grant[]> {
    return ((await this.#engine().query(query)) as { grants: Grant[] }).grants;
  }
}
