/** One run on a server: a first request, then a resume each time that this side has answers. */
import type { EngineRun, RunHost, Wire } from '../core/engine.ts';
import type { HutchErrorName } from '../core/errors.ts';
import { localResult } from '../core/result.ts';
import type { CallRecord, LogEntry, RunOutcome, RunResult } from '../core/types.ts';
import { Answers, type Batch, type Limits, type Pending } from './answers.ts';
import { Refusal, isPassing, readAnswer, toHutchError, type Connection } from './connection.ts';

/** Together, long enough for a replica or a database to restart. */
const RETRY_PAUSES_MS = [50, 200, 500, 1000, 2000, 4000, 8000];
const CANCEL_PATIENCE_MS = 2000;

export interface Plan {
  connection: Connection;
  host: RunHost;
  limits: Limits;
  /** Whether the host is asked about gated calls. */
  asks: boolean;
  /** Of the first request. With a `runId` that is a resume. */
  body: string;
  runId?: string;
  /** What must be over before the first request. */
  after?: Promise<unknown>;
}

const toBody = ({ approve, reject, results }: Batch): string =>
  `{"approve":${JSON.stringify(approve)},"reject":${JSON.stringify(reject)},"results":[${results.join()}]}`;

export class RemoteRun implements EngineRun {
  readonly result: Promise<Wire<RunResult>>;
  readonly #plan: Plan;
  readonly #answers: Answers;
  readonly #controller = new AbortController();
  readonly #startedAt = performance.now();
  #runId: string | undefined;
  #last: Pending | undefined;
  /** Those that have come since `#last`. */
  #logs: LogEntry[] = [];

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
    const { body, runId, after, limits } = this.#plan;
    if (after) await this.#unlessAborted(after);
    this.#runId = runId;
    let result = await (runId === undefined ? this.#post('v1/runs', body) : this.#resume(body));
    while (result.status === 'pending') {
      this.#runId = result.runId;
      this.#last = result;
      this.#logs = [];
      if (!this.#answers.attend(result)) break;
      const batch = await this.#answers.next();
      this.#controller.signal.throwIfAborted();
      if (!batch) {
        const message = `The run took longer than ${limits.caps.timeoutMs} ms (timeoutMs)`;
        return this.#cancel({
          status: 'limit',
          limit: 'timeout',
          error: { name: 'SandboxLimit', message },
        });
      }
      result = await this.#deliver(batch);
    }
    delete (result as Pending).names;
    return result;
  }

  async #deliver(batch: Batch): Promise<Wire<RunResult>> {
    try {
      return await this.#resume(toBody(batch));
    } catch (error) {
      const decides = batch.approve.length + batch.reject.length > 0;
      if (!(decides && error instanceof Refusal && error.status === 409)) throw error;
      // Someone else has decided first, and that stands.
      this.#answers.forgetDecisions();
      return this.#resume(toBody({ ...batch, approve: [], reject: [] }));
    }
  }

  /** A resume is safe to repeat, and any replica can take it. */
  async #resume(body: string): Promise<Wire<RunResult>> {
    for (let attempt = 0; ; attempt++) {
      try {
        return await this.#post(`${this.#path}/resume`, body);
      } catch (error) {
        if (!isPassing(error) || attempt === RETRY_PAUSES_MS.length) throw error;
        await this.#pause(Math.max(RETRY_PAUSES_MS[attempt], (error as Refusal).retryAfterMs ?? 0));
      }
    }
  }

  async #post(path: string, body: string): Promise<Wire<RunResult>> {
    const { connection, host } = this.#plan;
    const options = { body, streams: host.events.length > 0, signal: this.#controller.signal };
    const response = await connection.request('POST', path, options);
    this.#runId ??= response.headers.get('location')?.split('/').pop();
    const answer = await readAnswer(response, (name, data) => {
      if (name === 'call') host.callEnded(data as Wire<CallRecord>);
      if (name !== 'log') return;
      this.#logs.push(data as LogEntry);
      host.log(data as LogEntry);
    });
    return answer as Wire<RunResult>;
  }

  get #path(): string {
    return `v1/runs/${encodeURIComponent(this.#runId!)}`;
  }

  #unlessAborted(promise: Promise<unknown>): Promise<unknown> {
    const { signal } = this.#controller;
    signal.throwIfAborted();
    return new Promise((resolve, reject) => {
      signal.addEventListener('abort', reject);
      promise.then(resolve, resolve);
    });
  }

  async #pause(ms: number): Promise<void> {
    let timer: ReturnType<typeof setTimeout> | undefined;
    try {
      await this.#unlessAborted(new Promise((resolve) => (timer = setTimeout(resolve, ms))));
    } finally {
      clearTimeout(timer);
    }
  }

  async #recover(error: unknown): Promise<Wire<RunResult>> {
    if (this.#controller.signal.aborted) {
      return this.#cancel({
        status: 'aborted',
        error: { name: 'AbortError', message: 'The run was aborted' },
      });
    }
    const isNew = this.#plan.runId === undefined;
    const invalid: HutchErrorName = isNew ? 'InvalidRun' : 'BadDecision';
    const failure = toHutchError(error, invalid);
    // Once anything has happened, the caller needs the record of it more than an exception.
    if (!this.#answers.started.size && !(isNew && this.#runId)) throw failure;
    const lost = { name: 'SandboxLimit', message: failure.message };
    return this.#conclude({ status: 'limit', limit: 'crash', error: lost });
  }

  async #cancel(outcome: RunOutcome): Promise<Wire<RunResult>> {
    const result = this.#conclude(outcome);
    if (this.#runId === undefined) return result;
    // If this fails, the run is left pending until it expires.
    const signal = AbortSignal.timeout(CANCEL_PATIENCE_MS);
    await this.#plan.connection
      .request('DELETE', this.#path, { signal })
      .then((response) => response.body?.cancel())
      .catch(() => {});
    return result;
  }

  /** A result for a run that ends on this side, from the last that the server said of it. */
  #conclude(outcome: RunOutcome): Wire<RunResult> {
    const result = localResult(outcome, this.#runId ?? this.#plan.runId);
    const { logs = [], calls = [], pending = [], stats } = this.#last ?? {};
    const wasOpen = (seq: number): boolean =>
      this.#answers.started.has(seq) && pending.some((call) => call.seq === seq);
    result.logs = [...logs, ...this.#logs];
    result.calls = calls.map((call) => (wasOpen(call.seq) ? { ...call, unfinished: true } : call));
    result.stats = { ...(stats ?? result.stats), ms: performance.now() - this.#startedAt };
    return result;
  }
}
