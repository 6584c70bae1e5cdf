// AbortController and AbortSignal.
import { timers } from '../core/core.unit.ts';
import { Event, EventTarget } from './event-target.unit.ts';
import { defineInterface, domException, showing } from './idl.ts';

const INTERNAL = Symbol();
let abort: (signal: AbortSignal, reason: unknown) => void;

export class AbortSignal extends EventTarget {
  #reason: unknown;
  #handler: ((event: Event) => unknown) | null | undefined;
  /** The signals that `any` made from this one. */
  #followers: AbortSignal[] = [];

  static {
    abort = (signal, reason = domException('This operation was aborted', 'AbortError')) => {
      // Every dependent signal is marked as aborted before any listener runs.
      const aborted: AbortSignal[] = [];
      const queue = [signal];
      for (const next of queue) {
        if (next.aborted) continue;
        next.#reason = reason;
        aborted.push(next);
        for (const follower of next.#followers.splice(0)) queue.push(follower);
      }
      for (const next of aborted) next.dispatchEvent(new Event('abort'));
    };
  }

  constructor(key: symbol) {
    if (key !== INTERNAL) throw new TypeError('Illegal constructor');
    super();
  }

  static abort(reason?: unknown): AbortSignal {
    const signal = new AbortSignal(INTERNAL);
    abort(signal, reason);
    return signal;
  }

  static timeout(delay: number): AbortSignal {
    if (typeof delay !== 'number') throw new TypeError('The delay must be a number');
    if (!(delay >= 0 && delay < Infinity)) throw new RangeError('The delay must be 0 or more');
    const signal = new AbortSignal(INTERNAL);
    const reason = domException('The operation was aborted due to timeout', 'TimeoutError');
    timers.setTimeout(() => abort(signal, reason), Math.min(delay, 2 ** 31 - 1)).unref();
    return signal;
  }

  static any(signals: Iterable<AbortSignal>): AbortSignal {
    const sources = [...signals];
    if (!sources.every((source) => source instanceof AbortSignal)) {
      throw new TypeError('Each item must be an AbortSignal');
    }
    const aborted = sources.find((source) => source.aborted);
    if (aborted) return AbortSignal.abort(aborted.reason);
    const signal = new AbortSignal(INTERNAL);
    for (const source of sources) source.#followers.push(signal);
    return signal;
  }

  get aborted(): boolean {
    return this.#reason !== undefined;
  }
  get reason(): unknown {
    return this.#reason;
  }
  get onabort(): ((event: Event) => unknown) | null {
    return this.#handler ?? null;
  }

  set onabort(handler: ((event: Event) => unknown) | null) {
    if (this.#handler === undefined)
      this.addEventListener('abort', (event) => this.#handler?.(event));
    this.#handler = typeof handler === 'function' ? handler : null;
  }

  throwIfAborted(): void {
    if (this.aborted) throw this.#reason;
  }
}
defineInterface(AbortSignal, 'AbortSignal', showing('aborted'));

export class AbortController {
  readonly #signal = new AbortSignal(INTERNAL);

  get signal(): AbortSignal {
    return this.#signal;
  }

  abort(reason?: unknown): void {
    abort(this.#signal, reason);
  }
}
defineInterface(AbortController, 'AbortController', showing('signal'));
