// Timers, as Node has them.
import { frame_kind } from '../../src/wire/numbers.ts';
import { apply, TypeError } from './builtins.ts';
import { host } from './host.ts';
import { onFrame, takeTurn } from './loop.ts';
import { fireDueTimers, schedule, timerById, unschedule, type Timer } from './timer-queue.ts';

type Callback = Timer['callback'];

const MAX_DELAY = 2 ** 31 - 1;
let lastId = 0;

/** What Node gives for a timer. It converts to the number that a browser would. */
export class Timeout {
  readonly #timer: Timer;
  #hasRef = true;
  #isCleared = false;

  constructor(callback: Callback, delay: number, repeats: boolean, args: unknown[]) {
    const id = ++lastId;
    this.#timer = { id, order: 0, due: 0, delay, repeats, callback, args, handle: this };
    schedule(this.#timer);
  }

  ref(): this {
    this.#hasRef = true;
    return this;
  }

  /** The run then neither waits for this timer nor reports it as dropped. */
  unref(): this {
    this.#hasRef = false;
    return this;
  }

  hasRef(): boolean {
    return this.#hasRef;
  }

  refresh(): this {
    if (!this.#isCleared) schedule(this.#timer);
    return this;
  }

  close(): this {
    this.#isCleared = true;
    unschedule(this.#timer.id);
    return this;
  }

  [Symbol.toPrimitive](): number {
    return this.#timer.id;
  }
}

function start(callback: Callback, delay: number, repeats: boolean, args: unknown[]): Timeout {
  if (typeof callback !== 'function') throw new TypeError('The callback must be a function');
  return new Timeout(callback, delay, repeats, args);
}

function fire(timer: Timer): void {
  if (timer.repeats) schedule(timer);
  apply(timer.callback, timer.handle, timer.args);
}

/** Gives each timer that is due a turn of its own, up to `most` of them. */
export const tick = (most?: number): void => fireDueTimers((timer) => takeTurn(fire, timer), most);

onFrame(frame_kind.FRAME_TICK, () => tick());

function toDelay(delay: unknown): number {
  const ms = +(delay as number);
  return ms >= 1 && ms <= MAX_DELAY ? ms : 1;
}

function setTimeout(callback: Callback, delay?: number, ...args: unknown[]): Timeout {
  return start(callback, toDelay(delay), false, args);
}

function setInterval(callback: Callback, delay?: number, ...args: unknown[]): Timeout {
  return start(callback, toDelay(delay), true, args);
}

function setImmediate(callback: Callback, ...args: unknown[]): Timeout {
  return start(callback, 0, false, args);
}

function clearTimeout(id: Timeout | number | undefined): void {
  (id instanceof Timeout ? id : timerById(+(id as number))?.handle)?.close();
}

function queueMicrotask(callback: () => void): void {
  if (typeof callback !== 'function') throw new TypeError('The callback must be a function');
  host.enqueueJob(callback);
}

/** Each of these is also a global. */
export const timers = {
  clearImmediate: clearTimeout,
  clearInterval: clearTimeout,
  clearTimeout,
  queueMicrotask,
  setImmediate,
  setInterval,
  setTimeout,
};
