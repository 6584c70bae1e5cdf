/** The runs that a page remembers, for `resume`, `retryOf`, idempotency keys and `sandbox.runs`. */
import type { StartRequest } from '../core/engine.ts';
import { HutchError } from '../core/errors.ts';
import type { ListRunsOptions, RunPage, RunSummary } from '../core/records.ts';
import { isSame, toJson, valueOf } from './json.ts';
import type { Json } from './messages.ts';
import type { Run } from './run.ts';

/** Of the runs that have ended. Past this, the oldest is forgotten. */
const KEPT_RUNS = 32;
const PREVIEW_CHARS = 120;
const MAX_PAGE = 1000;
const STATUSES = ['ok', 'error', 'limit', 'aborted', 'pending', 'running', 'interrupted'];

interface Entry extends Pick<StartRequest, 'code' | 'idempotencyKey'> {
  run: Run;
  input: Json;
  /** Its place in the order of starts, which is the cursor of a listing. */
  position: number;
  createdAt: string;
  updatedAt: string;
}

const inputOf = ({ input, tagged }: StartRequest): Json => toJson({ value: input, tagged });

function headingOf({ run, createdAt, updatedAt }: Entry): Omit<RunSummary, 'preview'> {
  const { runId, status, tenant } = run;
  return { runId, status, ...(tenant && { tenant }), createdAt, updatedAt };
}

export class History {
  readonly #entries = new Map<string, Entry>();
  /** The ids of the ended runs, oldest first. */
  readonly #ended: string[] = [];
  #started = 0;

  get unended(): Run[] {
    return Array.from(this.#entries.values(), ({ run }) => run).filter((run) => !run.isOver);
  }

  add(run: Run, request: StartRequest): void {
    const { code, idempotencyKey } = request;
    const now = new Date().toISOString();
    const times = { position: ++this.#started, createdAt: now, updatedAt: now };
    this.#entries.set(run.runId, { run, code, idempotencyKey, input: inputOf(request), ...times });
  }

  /** Keeps a run that has ended, if anything could still ask for it. */
  retire({ runId, canBeContinued }: Run): void {
    const entry = this.#entries.get(runId)!;
    entry.updatedAt = new Date().toISOString();
    if (!canBeContinued && entry.idempotencyKey === undefined) this.forget(runId);
    else if (this.#ended.push(runId) > KEPT_RUNS) this.forget(this.#ended.shift()!);
  }

  forget(runId: string): void {
    this.#entries.delete(runId);
  }

  find(runId: string, tenant: string | undefined): Run {
    const run = this.#entries.get(runId)?.run;
    if (run && run.tenant === tenant) return run;
    throw new HutchError('UnknownRun', `this sandbox holds no run ${runId}`);
  }

  /** The run that this request repeats, by its idempotency key. */
  findRepeated(request: StartRequest): Run | undefined {
    const { idempotencyKey: key, tenant, code } = request;
    if (key === undefined) return undefined;
    const entry = this.#of(tenant).find(({ idempotencyKey }) => idempotencyKey === key);
    if (!entry || (entry.code === code && isSame(entry.input, inputOf(request)))) return entry?.run;
    throw new HutchError('InvalidRun', 'that idempotency key was used for another request');
  }

  read(run: Run): object {
    const entry = this.#entries.get(run.runId)!;
    const { code, input } = entry;
    const given = input.text && { input: valueOf(input), inputTagged: input.tagged };
    const { logs, calls, stats, ...outcome } = run.result();
    return {
      ...(run.status !== 'running' && outcome),
      ...headingOf(entry),
      code,
      ...given,
      logs,
      calls,
      stats,
    };
  }

  list({ tenant, status, limit = 50, after }: ListRunsOptions): RunPage {
    if (status !== undefined && !STATUSES.includes(status)) {
      throw new HutchError('InvalidRun', `status must be one of ${STATUSES.join(', ')}`);
    }
    if (!Number.isInteger(limit) || limit < 1 || limit > MAX_PAGE) {
      throw new HutchError('InvalidRun', `limit must be a whole number from 1 to ${MAX_PAGE}`);
    }
    const matching = this.#of(tenant)
      .filter(
        ({ run, position }) =>
          (status ?? run.status) === run.status && position < Number(after ?? Infinity),
      )
      .reverse();
    const runs = matching
      .slice(0, limit)
      .map((entry) => ({ ...headingOf(entry), preview: entry.code.slice(0, PREVIEW_CHARS) }));
    return matching.length > limit
      ? { runs, next: String(matching[limit - 1].position) }
      : { runs };
  }

  #of(tenant: string | undefined): Entry[] {
    return [...this.#entries.values()].filter(({ run }) => run.tenant === tenant);
  }
}
