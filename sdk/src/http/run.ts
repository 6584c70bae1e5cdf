/** One run on a server: a first request, then a resume each time that the SDK has answers. */
import type { EngineRun, RunHost, Wire } from '../core/engine.ts';
import type { HutchErrorName } from '../core/errors.ts';
import { randomHex } from '../core/json.ts';
import { ABORTED, exceeded, limited } from '../core/outcomes.ts';
import { localResult } from '../core/result.ts';
import type { CallRecord, LogEntry, RunOutcome, RunResult } from '../core/types.ts';
import { Answers, type Batch, type Limits, type Pending } from './answers.ts';
import { Refusal, isTransient, readAnswer, toHutchError, type Connection } from './connection.ts';

/** The pauses between tries. Together they are long enough for a replica or a database to restart. */
const RETRY_PAUSES_MS = [50, 200, 500, 1000, 2000, 4000, 8000];
const CANCEL_TIMEOUT_MS = 2000;

export interface Plan {
  connection: Connection;
  host: RunHost;
  limits: Limits;
  /** Whether the host is asked about gated calls. */
  asks: boolean;
  /** The body of the first request, which is a resume if there is a `runId`. */
  body: string;
  runId?: string;
  idempotencyKey?: string;
}

/** Splices in the results, which are JSON already. */
const toBody = ({ decisions, results }: Batch, skip: object): string =>
  `${JSON.stringify({ ...decisions, skip, results: [] }).slice(0, -2)}${results.join()}]}`;

export class RemoteRun implements EngineRun {
  readonly result: Promise<Wire<RunResult>>;
  readonly #plan: Plan;
  readonly #answers: Answers;
  readonly #controller = new AbortController();
  readonly #startedAt = performance.now();
  /** The name under which this client reserves calls. */
  readonly #client = randomHex(16);
  #runId: string | undefined;
  #last: Pending | undefined;
  /** The logs and ended calls that have been streamed since the result in `#last`. */
  #logs: LogEntry[] = [];
  #endedCalls: CallRecord[] = [];

  constructor(plan: Plan) {
    this.#plan = plan;
    this.#answers = new Answers(plan.host, plan.limits, plan.asks);
    this.result = this.#drive()
      .catch((error: unknown) => this.#recover(error))
      .finally(() => this.#answers.end());
  }

  abort(): void {
    this.#controller.abort();
    this.#answers.end();
  }

  async #drive(): Promise<Wire<RunResult>> {
    const { body, runId, idempotencyKey, limits } = this.#plan;
    this.#runId = runId;
    let result = await (runId === undefined
      ? this.#post('v1/runs', body, idempotencyKey)
      : this.#resume(body));
    while (result.status === 'pending') {
      this.#runId = result.runId;
      this.#last = result;
      this.#logs = [];
      this.#endedCalls = [];
      if (!(await this.#answers.startAnswering(result, (ids) => this.#reserve(ids)))) break;
      const batch = await this.#answers.next();
      this.#controller.signal.throwIfAborted();
      if (!batch) return this.#cancel(exceeded('timeout', limits.caps));
      result = await this.#deliverAfter(result, batch);
    }
    delete (result as Pending).names;
    return result;
  }

  /** Asks for only what `last` lacks. Its logs and its ended calls can no longer change. */
  async #deliverAfter(last: Pending, batch: Batch): Promise<Wire<RunResult>> {
    const firstOpen = last.calls.findIndex((call) => !call.ok && call.error === undefined);
    const ended = firstOpen < 0 ? last.calls : last.calls.slice(0, firstOpen);
    const result = await this.#deliver(batch, { calls: ended.length, logs: last.logs.length });
    return { ...result, calls: ended.concat(result.calls), logs: last.logs.concat(result.logs) };
  }

  async #deliver(batch: Batch, skip: object): Promise<Wire<RunResult>> {
    try {
      return await this.#resume(toBody(batch, skip));
    } catch (error) {
      if (!(batch.decisions && error instanceof Refusal && error.status === 409)) throw error;
      // Someone else decided one of these calls first, and the first decision stands.
      this.#answers.forgetDecisions();
      return this.#resume(toBody({ results: batch.results }, skip));
    }
  }

  #resume(body: string): Promise<Wire<RunResult>> {
    return this.#withRetries(() => this.#post(`${this.#path}/resume`, body));
  }

  #reserve(calls: string[]): Promise<string[]> {
    const body = JSON.stringify({ client: this.#client, calls });
    const options = { body, signal: this.#controller.signal };
    return this.#withRetries(async () => {
      const response = await this.#plan.connection.request(
        'POST',
        `${this.#path}/reserve`,
        options,
      );
      return ((await readAnswer(response)) as { granted: string[] }).granted;
    });
  }

  /** Repeats a request after a transient failure. The request must be safe to repeat. */
  async #withRetries<T>(request: () => Promise<T>): Promise<T> {
    for (let attempt = 0; ; attempt++) {
      try {
        return await request();
      } catch (error) {
        if (!isTransient(error) || attempt === RETRY_PAUSES_MS.length) throw error;
        await this.#pause(Math.max(RETRY_PAUSES_MS[attempt], (error as Refusal).retryAfterMs ?? 0));
      }
    }
  }

  async #post(path: string, body: string, idempotencyKey?: string): Promise<Wire<RunResult>> {
    const { connection, host } = this.#plan;
    const streams = host.events.length > 0;
    const options = { body, streams, idempotencyKey, signal: this.#controller.signal };
    const response = await connection.request('POST', path, options);
    this.#runId ??= response.headers.get('location')?.split('/').pop();
    const answer = await readAnswer(response, (name, data) => {
      if (name === 'call') {
        this.#endedCalls.push({ ...(data as CallRecord) });
        host.callEnded(data as Wire<CallRecord>);
      } else if (name === 'log') {
        this.#logs.push(data as LogEntry);
        host.log(data as LogEntry);
      }
    });
    return answer as Wire<RunResult>;
  }

  get #path(): string {
    return `v1/runs/${encodeURIComponent(this.#runId!)}`;
  }

  /** Sleeps, and rejects if the run is aborted meanwhile. */
  #pause(ms: number): Promise<void> {
    const { signal } = this.#controller;
    signal.throwIfAborted();
    return new Promise((resolve, reject) => {
      const abort = (): void => (clearTimeout(timer), reject(signal.reason));
      const timer = setTimeout(() => resolve(signal.removeEventListener('abort', abort)), ms);
      signal.addEventListener('abort', abort);
    });
  }

  async #recover(error: unknown): Promise<Wire<RunResult>> {
    if (this.#controller.signal.aborted) return this.#cancel(structuredClone(ABORTED));
    const isNew = this.#plan.runId === undefined;
    const invalid: HutchErrorName = isNew ? 'InvalidRun' : 'BadDecision';
    const failure = toHutchError(error, invalid);
    // Once anything has happened, the caller needs the record of it more than an exception.
    if (!this.#answers.hasMadeCalls && !(isNew && this.#runId)) throw failure;
    return this.#endLocally(limited('crash', failure.message));
  }

  async #cancel(outcome: RunOutcome): Promise<Wire<RunResult>> {
    const result = this.#endLocally(outcome);
    if (this.#runId === undefined || this.#answers.waitsOnlyForOthers) return result;
    // If this fails, the run is left pending until it expires.
    const signal = AbortSignal.timeout(CANCEL_TIMEOUT_MS);
    await this.#plan.connection
      .request('DELETE', this.#path, { signal })
      .then((response) => response.body?.cancel())
      .catch(() => {});
    return result;
  }

  /** The result of a run that the SDK ends, built from the server's last report. */
  #endLocally(outcome: RunOutcome): Wire<RunResult> {
    const result = localResult(outcome, this.#runId ?? this.#plan.runId);
    const { logs = [], calls = [], stats } = this.#last ?? {};
    const bySeq = new Map([...calls, ...this.#endedCalls].map((call) => [call.seq, call]));
    result.logs = [...logs, ...this.#logs];
    result.calls = Array.from(bySeq.values(), (call) => this.#update(call));
    result.calls.sort((a, b) => a.seq - b.seq);
    result.stats = { ...(stats ?? result.stats), ms: performance.now() - this.#startedAt };
    return result;
  }

  /** Adds the outcome of a host function's call, if the server has not yet been sent it. */
  #update(call: CallRecord): CallRecord {
    const progress = this.#answers.progressOf(call.seq);
    if (!progress || call.ok || call.error !== undefined) return call;
    const updated = { ...call, ...progress };
    if (!progress.unfinished) delete updated.unfinished;
    return updated;
  }
}
