/** What this side does while a run is pending: it makes the calls, and asks the person. */
import type { Responder, RunHost, Wire } from '../core/engine.ts';
import { HutchError } from '../core/errors.ts';
import type { Caps, PendingCall, RunResult } from '../core/types.ts';

export type Pending = Wire<Extract<RunResult, { status: 'pending' }>> & {
  names?: Record<string, string>;
};

export interface Limits {
  caps: Required<Caps>;
  maxBodyBytes: number;
}

/** The body of a resume. Each result is JSON already. */
export interface Batch {
  approve: string[];
  reject: string[];
  results: string[];
}

/** Of a body, for the brackets and keys around the results. */
const ENVELOPE_BYTES = 64;

const byteLength = (text: string): number => new TextEncoder().encode(text).length;

export class Answers {
  /** The `seq` of each call that was given to its function. */
  readonly started = new Set<number>();
  readonly #host: RunHost;
  readonly #limits: Limits;
  readonly #asks: boolean;
  readonly #asked = new Set<number>();
  readonly #results: { json: string; bytes: number }[] = [];
  #decisions: Omit<Batch, 'results'> = { approve: [], reject: [] };
  #pending!: Pending;
  #openCalls = 0;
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

  /** Begins on all that the run now waits for. False if nothing more will come from this side. */
  attend(pending: Pending): boolean {
    this.#pending = pending;
    this.#deadline ??= performance.now() + this.#limits.caps.timeoutMs - pending.stats.ms;
    const missing = this.#waiting('call').find(
      (call) => !this.#host.functions.get(this.#nameOf(call)),
    );
    if (missing) {
      throw new HutchError('BadDecision', `the run needs the function ${this.#nameOf(missing)}`);
    }
    this.#startCalls();
    if (this.#asks && this.#askedAt === undefined) void this.#ask();
    return this.#hasAny || this.#openCalls > 0 || this.#askedAt !== undefined;
  }

  /** The answers that are ready, once there is one. Nothing if time runs out or `end` is called. */
  async next(): Promise<Batch | undefined> {
    while (!this.#hasAny && !this.#isOver && this.#timeLeft > 0) {
      await new Promise<void>((resolve) => {
        const timer = this.#askedAt === undefined ? setTimeout(resolve, this.#timeLeft) : undefined;
        this.#wake = () => (clearTimeout(timer), resolve());
      });
    }
    // Each request costs a replay, so calls that end together should share one.
    if (this.#openCalls) await new Promise((resolve) => setTimeout(resolve));
    if (this.#isOver || this.#timeLeft <= 0) return undefined;

    const batch: Batch = { ...this.#decisions, results: [] };
    this.#decisions = { approve: [], reject: [] };
    let room = this.#limits.maxBodyBytes - ENVELOPE_BYTES - JSON.stringify(batch).length;
    while (this.#results.length && (room -= this.#results[0].bytes + 1) >= 0) {
      batch.results.push(this.#results.shift()!.json);
    }
    return batch;
  }

  /** The last decisions were not taken, so what still waits is to be asked about again. */
  forgetDecisions(): void {
    this.#asked.clear();
  }

  end(): void {
    this.#isOver = true;
    clearTimeout(this.#approvalTimer);
    this.#wake();
  }

  get #hasAny(): boolean {
    const { approve, reject } = this.#decisions;
    return this.#results.length + approve.length + reject.length > 0;
  }

  get #timeLeft(): number {
    return this.#deadline! - (this.#askedAt ?? performance.now());
  }

  #nameOf({ fn }: PendingCall): string {
    const { names = {} } = this.#pending;
    return Object.hasOwn(names, fn) ? names[fn] : fn;
  }

  #waiting(kind: PendingCall['kind']): Wire<PendingCall>[] {
    const seen = kind === 'call' ? this.started : this.#asked;
    return this.#pending.pending.filter((call) => call.kind === kind && !seen.has(call.seq));
  }

  #startCalls(): void {
    for (const call of this.#waiting('call')) {
      if (this.#isOver || this.#openCalls >= this.#limits.caps.maxConcurrentOps) return;
      const { seq, input, tagged, callId } = call;
      this.started.add(seq);
      this.#openCalls++;
      const wire = { runId: this.#pending.runId, seq, fn: this.#nameOf(call), input, tagged };
      this.#host.call({ ...wire, timeLeftMs: Math.floor(this.#timeLeft) }, this.#responder(callId));
    }
  }

  #responder(callId: string): Responder {
    const most = this.#limits.maxBodyBytes - 2 * ENVELOPE_BYTES;
    const settle = (outcome: object): boolean => {
      const json = JSON.stringify({ callId, ...outcome });
      const bytes = byteLength(json);
      if (bytes > most) return false;
      this.#results.push({ json, bytes });
      if (this.#openCalls-- === this.#limits.caps.maxConcurrentOps) {
        queueMicrotask(() => this.#startCalls());
      }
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

    // Copies, since the host unpacks their inputs in place.
    const { approve = [], reject = [] } = await this.#host.approve(
      calls.map((call) => ({ ...call })),
    );
    clearTimeout(this.#approvalTimer);
    this.#decisions.approve.push(...approve);
    this.#decisions.reject.push(...reject);
    this.#deadline! += performance.now() - askedAt;
    this.#askedAt = undefined;
    this.#wake();
  }
}
