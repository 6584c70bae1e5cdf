/** Answers a run that is pending on a server: calls the host functions, and asks the person. */
import type { Responder, RunHost, Wire, WireDecisions } from '../core/engine.ts';
import { HutchError, type Thrown } from '../core/errors.ts';
import { byteLength } from '../core/text.ts';
import type { CallRecord, Caps, PendingCall, RunResult } from '../core/types.ts';
import type { Packed } from '../core/values.ts';

export type Pending = Wire<Extract<RunResult, { status: 'pending' }>> & {
  names?: Record<string, string>;
};

export interface Limits {
  caps: Required<Caps>;
  maxBodyBytes: number;
}

/** The body of a resume. Each result is JSON already. */
export interface Batch {
  decisions?: WireDecisions;
  results: string[];
}

/** The room in a body for the brackets and keys around the results. */
const ENVELOPE_BYTES = 64;

/** How often a run is looked at while another client makes its calls. */
const POLL_MS = 200;

/** The state of a call that this client has made. */
type Progress = Pick<CallRecord, 'ok' | 'ms' | 'error' | 'unfinished'>;

export class Answers {
  /** By `seq`, each call that was given to its function. */
  readonly #made = new Map<number, { startedAt: number; outcome?: Progress }>();
  readonly #host: RunHost;
  readonly #limits: Limits;
  readonly #asks: boolean;
  readonly #asked = new Set<number>();
  readonly #results: { json: string; bytes: number }[] = [];
  /** The decisions that are yet to be sent. Each needs a request of its own. */
  #decisions: WireDecisions[] = [];
  #pending!: Pending;
  #openCalls = 0;
  /** Whether another client has reserved calls that the run waits for. */
  #hasOtherClient = false;
  #deadline: number | undefined;
  /** Set while a person is being asked, and the run's clock stands still. */
  #askedAt: number | undefined;
  #approvalTimer: ReturnType<typeof setTimeout> | undefined;
  #isOver = false;
  #wake = (): void => {};

  constructor(host: RunHost, limits: Limits, asks: boolean) {
    this.#host = host;
    this.#limits = limits;
    this.#asks = asks;
  }

  get hasMadeCalls(): boolean {
    return this.#made.size > 0;
  }

  /** Whether this client does nothing but wait for another client. */
  get waitsOnlyForOthers(): boolean {
    return this.#hasOtherClient && !this.#hasWork;
  }

  /**
   * Starts the calls that `reserve` grants, and the questions to the person. False if no client
   * has anything more to answer.
   */
  async startAnswering(
    pending: Pending,
    reserve: (ids: string[]) => Promise<string[]>,
  ): Promise<boolean> {
    const { timeoutMs, maxConcurrentOps } = this.#limits.caps;
    // While another client works, its clock counts, and the run's stats bring that time here.
    if (this.#deadline === undefined || (this.#hasOtherClient && !this.hasMadeCalls)) {
      this.#deadline = performance.now() + timeoutMs - pending.stats.ms;
    }
    this.#pending = pending;
    const calls = this.#waiting('call');
    const missing = calls.find((call) => !this.#host.functions.get(this.#nameOf(call)));
    if (missing) {
      throw new HutchError('BadDecision', `the run needs the function ${this.#nameOf(missing)}`);
    }
    const wanted = calls.slice(0, maxConcurrentOps - this.#openCalls);
    const granted = new Set(wanted.length ? await reserve(wanted.map((call) => call.callId)) : []);
    this.#hasOtherClient = granted.size < wanted.length;
    for (const call of wanted) if (granted.has(call.callId) && !this.#isOver) this.#make(call);
    if (this.#asks && this.#askedAt === undefined && !this.#isOver) void this.#ask();
    return this.#isOver || this.#hasOtherClient || this.#hasWork;
  }

  /**
   * The answers that are ready, once there is one, or once it is time to see what another client
   * has done. Nothing if time runs out or `end` is called.
   */
  async next(): Promise<Batch | undefined> {
    while (!this.#hasAnswers && !this.#isOver && this.#timeLeft > 0) {
      const most = this.#askedAt === undefined ? this.#timeLeft : undefined;
      await this.#sleep(this.#hasOtherClient ? POLL_MS : most);
      if (this.#hasOtherClient) break;
    }
    // Each request costs a replay, so calls that end together should share one.
    if (this.#openCalls) await new Promise((resolve) => setTimeout(resolve));
    if (this.#isOver || this.#timeLeft <= 0) return undefined;

    const batch: Batch = { decisions: this.#decisions.shift(), results: [] };
    let room = this.#limits.maxBodyBytes - ENVELOPE_BYTES - JSON.stringify(batch).length;
    while (this.#results.length && (room -= this.#results[0].bytes + 1) >= 0) {
      batch.results.push(this.#results.shift()!.json);
    }
    return batch;
  }

  /** Undefined for a call that this client has not made. */
  progressOf(seq: number): Progress | undefined {
    const call = this.#made.get(seq);
    if (!call) return undefined;
    return call.outcome ?? { ok: false, ms: performance.now() - call.startedAt, unfinished: true };
  }

  /** Call this when the server refuses decisions, so that what still waits is asked about again. */
  forgetDecisions(): void {
    this.#asked.clear();
    this.#decisions = [];
  }

  end(): void {
    this.#isOver = true;
    clearTimeout(this.#approvalTimer);
    this.#wake();
  }

  get #hasAnswers(): boolean {
    return this.#results.length > 0 || this.#decisions.length > 0;
  }

  get #hasWork(): boolean {
    return this.#hasAnswers || this.#openCalls > 0 || this.#askedAt !== undefined;
  }

  get #timeLeft(): number {
    return this.#deadline! - (this.#askedAt ?? performance.now());
  }

  #sleep(ms: number | undefined): Promise<void> {
    return new Promise((resolve) => {
      const timer = ms === undefined ? undefined : setTimeout(resolve, ms);
      this.#wake = () => (clearTimeout(timer), resolve());
    });
  }

  #nameOf({ fn }: PendingCall): string {
    const { names = {} } = this.#pending;
    return Object.hasOwn(names, fn) ? names[fn] : fn;
  }

  #waiting(kind: PendingCall['kind']): Wire<PendingCall>[] {
    const seen = kind === 'call' ? this.#made : this.#asked;
    return this.#pending.pending.filter((call) => call.kind === kind && !seen.has(call.seq));
  }

  #make(call: Wire<PendingCall>): void {
    const { seq, input, tagged } = call;
    const wire = { runId: this.#pending.runId, seq, fn: this.#nameOf(call), input, tagged };
    this.#made.set(seq, { startedAt: performance.now() });
    this.#openCalls++;
    this.#host.call({ ...wire, timeLeftMs: Math.floor(this.#timeLeft) }, this.#responder(call));
  }

  #responder({ seq, callId }: PendingCall): Responder {
    const most = this.#limits.maxBodyBytes - 2 * ENVELOPE_BYTES;
    const made = this.#made.get(seq)!;
    const settle = (outcome: Packed | { error: Thrown }): boolean => {
      // The server takes 0 for "unknown", and a page's clock is coarse.
      const ms = Math.max(Number((performance.now() - made.startedAt).toFixed(3)), 0.001);
      const json = JSON.stringify({ callId, ms, ...outcome });
      const bytes = byteLength(json);
      if (bytes > most) return false;
      made.outcome =
        'error' in outcome ? { ok: false, ms, error: outcome.error.message } : { ok: true, ms };
      this.#results.push({ json, bytes });
      this.#openCalls--;
      this.#wake();
      return true;
    };
    const message = `the result is larger than the server takes (${most} bytes)`;
    return {
      resolve(result) {
        if (!settle(result)) throw new RangeError(message);
      },
      reject(error) {
        if (!settle({ error })) settle({ error: { message } });
      },
    };
  }

  async #ask(): Promise<void> {
    const calls = this.#waiting('approval');
    if (!calls.length) return;
    for (const { seq } of calls) this.#asked.add(seq);
    const askedAt = (this.#askedAt = performance.now());
    const withdraw = (): void => this.#host.cancelApproval(calls[0].seq);
    this.#approvalTimer = setTimeout(withdraw, this.#limits.caps.approvalTimeoutMs);

    const decisions = await this.#host.approve(calls);
    clearTimeout(this.#approvalTimer);
    this.#decisions.push(...decisions);
    this.#deadline! += performance.now() - askedAt;
    this.#askedAt = undefined;
    this.#wake();
  }
}
