// An async iterator over values that arrive as events, for `events.on` and readline.

export interface Flow {
  /** Called when over `highWaterMark` values wait, and again when under `lowWaterMark` do. */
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
      next: () =>
        this.#head + this.#flow.lowWaterMark < this.#values.length
          ? Promise.resolve({ value: this.#values[this.#head++], done: false })
          : this.#nextWhenLow(),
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

  /** Takes several values at once, since a call for each line of a large file would cost much. */
  push(values: Value[]): void {
    if (this.#head * 2 > this.#values.length) {
      this.#values = this.#values.slice(this.#head);
      this.#head = 0;
    }
    if (this.#values.length) for (const value of values) this.#values.push(value);
    else this.#values = values;
    while (this.#readers.length && this.#waiting)
      this.#readers.shift()!.resolve({ value: this.#values[this.#head++], done: false });
    if (this.#waiting <= this.#flow.highWaterMark || this.#isPaused) return;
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

  get #waiting(): number {
    return this.#values.length - this.#head;
  }

  #nextWhenLow(): Promise<IteratorResult<Value>> {
    if (this.#waiting) {
      const value = this.#values[this.#head++];
      if (this.#isPaused && !this.#isFinished) {
        this.#isPaused = false;
        this.#flow.resume();
      }
      return Promise.resolve({ value, done: false });
    }
    const failure = this.#failure;
    this.#failure = undefined;
    if (failure) return Promise.reject(failure.error);
    if (this.#isFinished) return Promise.resolve({ value: undefined, done: true });
    const reader = Promise.withResolvers<IteratorResult<Value>>();
    this.#readers.push(reader);
    return reader.promise;
  }
}
