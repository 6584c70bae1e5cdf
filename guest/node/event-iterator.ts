// An async iterator over values that arrive as events, for `events.on` and readline.

export interface Flow {
  /** Called when more than `highWaterMark` values wait, and again once fewer than `lowWaterMark` do. */
  pause(): void;
  resume(): void;
  highWaterMark: number;
  lowWaterMark: number;
  /** Called once, when no more values are wanted. */
  stop(): void;
}

const AsyncIteratorPrototype = Object.getPrototypeOf(
  Object.getPrototypeOf(async function* () {}).prototype,
);

/** The source calls `push`, `fail` and `finish`. The consumer gets `iterator`. */
export class EventQueue<Value> {
  readonly #flow: Flow;
  #values: Value[] = [];
  /** The index of the next value. `shift` would move all the others. */
  #head = 0;
  readonly #readers: PromiseWithResolvers<IteratorResult<Value>>[] = [];
  #failure: { error: unknown } | undefined;
  #isPaused = false;
  #isFinished = false;

  readonly iterator: AsyncIterableIterator<Value> = Object.setPrototypeOf(
    {
      next: () => this.#next(),
      return: async () => {
        this.finish();
        return { value: undefined, done: true };
      },
      throw: (error: unknown) => this.fail(error),
    },
    AsyncIteratorPrototype,
  );

  constructor(flow: Flow) {
    this.#flow = flow;
  }

  push(value: Value): void {
    if (this.#readers.length) return this.#readers.shift()!.resolve({ value, done: false });
    if (this.#values.push(value) - this.#head <= this.#flow.highWaterMark || this.#isPaused) return;
    this.#isPaused = true;
    this.#flow.pause();
  }

  fail(error: unknown): void {
    if (this.#readers.length) this.#readers.shift()!.reject(error);
    else this.#failure = { error };
    this.finish();
  }

  finish(): void {
    if (!this.#isFinished) this.#flow.stop();
    this.#isFinished = true;
    for (const reader of this.#readers.splice(0)) reader.resolve({ value: undefined, done: true });
  }

  #take(): Value {
    const value = this.#values[this.#head++];
    const left = this.#values.length - this.#head;
    if (this.#head > 64 && left < this.#head) {
      this.#values = this.#values.slice(this.#head);
      this.#head = 0;
    }
    if (this.#isPaused && left < this.#flow.lowWaterMark && !this.#isFinished) {
      this.#isPaused = false;
      this.#flow.resume();
    }
    return value;
  }

  #next(): Promise<IteratorResult<Value>> {
    if (this.#head < this.#values.length)
      return Promise.resolve({ value: this.#take(), done: false });
    const failure = this.#failure;
    this.#failure = undefined;
    if (failure) return Promise.reject(failure.error);
    if (this.#isFinished) return Promise.resolve({ value: undefined, done: true });
    const reader = Promise.withResolvers<IteratorResult<Value>>();
    this.#readers.push(reader);
    return reader.promise;
  }
}
