/**
 * A run's times as the page sees them, less its waits for a person. A server's own clock stands
 * still while the page answers a call, so it would show every host function as taking no time.
 */
import type {
  CallContext,
  CallRecord,
  FunctionDefinition,
  FunctionMap,
  RunResult,
} from 'hutch/browser';

type Span = Pick<CallRecord, 'at' | 'ms'>;

export class Stopwatch {
  /** By `seq`. */
  readonly #spans = new Map<number, Span>();
  #countedMs = 0;
  #startedAt: number | undefined;

  get #now(): number {
    return (
      this.#countedMs + (this.#startedAt === undefined ? 0 : performance.now() - this.#startedAt)
    );
  }

  /** The same functions, timed. */
  watch(functions: FunctionMap): FunctionMap {
    const time = (work: () => unknown, callId: string): Promise<unknown> =>
      this.#time(work, callId);
    const entries = Object.entries(functions).map(([name, given]) => {
      const definition: FunctionDefinition = typeof given === 'function' ? { call: given } : given;
      function call(this: CallContext, ...args: unknown[]): Promise<unknown> {
        return time(() => Reflect.apply(definition.call, this, args), this.callId);
      }
      return [name, { ...definition, call }];
    });
    return Object.fromEntries(entries);
  }

  /** Counts a run or a resume, and gives its result with the times so far. */
  async count(stretch: () => Promise<RunResult>): Promise<RunResult> {
    this.#startedAt = performance.now();
    const result = await stretch().finally(() => {
      this.#countedMs = this.#now;
      this.#startedAt = undefined;
    });
    const calls = result.calls.map((call) => this.place(call));
    return { ...result, calls, stats: { ...result.stats, ms: this.#now } };
  }

  /** A call that is not to the page's functions is taken to have ended when it is first heard of. */
  place(call: CallRecord): CallRecord {
    const span = this.#spans.get(call.seq) ?? { at: Math.max(this.#now - call.ms, 0), ms: call.ms };
    if (call.ok || call.error) this.#spans.set(call.seq, span);
    return { ...call, ...span };
  }

  async #time(work: () => unknown, callId: string): Promise<unknown> {
    const span = { at: this.#now, ms: 0 };
    this.#spans.set(Number(callId.split('-').at(-1)), span);
    try {
      return await work();
    } finally {
      span.ms = this.#now - span.at;
    }
  }
}
