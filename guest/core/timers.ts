// Timers, as Node has them. Every export is a global.
import { apply, newTable, TypeError } from './builtins.ts';
import { FrameKind } from './frames.ts';
import { host } from './host.ts';
import { onFrame, takeTurn } from './loop.ts';

type Callback = (...args: never[]) => unknown;

interface Timer {
  id: number;
  /** When it was last scheduled among all timers, which breaks ties. */
  order: number;
  due: number;
  delay: number;
  repeats: boolean;
  callback: Callback;
  args: unknown[];
  /** The callback's `this`. */
  handle: Timeout;
}

const MAX_DELAY = 2 ** 31 - 1;
const live = newTable<Timer>();
/** A binary heap by due time. A cleared timer stays in it until it reaches the top. */
const heap = newTable<Timer>() as Record<number, Timer>;
let heapSize = 0;
let lastId = 0;
let lastOrder = 0;
/** As in Node, timers set in one go count from one moment, so their order follows their delays. */
let batchTime: number | undefined;

const before = (a: Timer, b: Timer): boolean => (a.due - b.due || a.order - b.order) < 0;

function push(timer: Timer): void {
  let index = heapSize++;
  for (let parent; index > 0 && before(timer, heap[(parent = (index - 1) >> 1)]); index = parent) {
    heap[index] = heap[parent];
  }
  heap[index] = timer;
}

function dropFirst(): void {
  const last = heap[--heapSize];
  let index = 0;
  for (let child; (child = index * 2 + 1) < heapSize; index = child) {
    if (child + 1 < heapSize && before(heap[child + 1], heap[child])) child++;
    if (!before(heap[child], last)) break;
    heap[index] = heap[child];
  }
  heap[index] = last;
  delete heap[heapSize];
}

function nextDue(): number {
  while (heapSize && live[heap[0].id] !== heap[0]) dropFirst();
  return heapSize ? heap[0].due : Infinity;
}

function endBatch(): void {
  batchTime = undefined;
}

/** A timer that is scheduled again is a new record, which leaves any earlier one stale. */
function schedule(settings: Timer): void {
  if (batchTime === undefined) {
    batchTime = host.now();
    host.enqueueJob(endBatch);
  }
  const timer = { ...settings, due: batchTime + settings.delay, order: ++lastOrder };
  live[timer.id] = timer;
  push(timer);
  host.setAlarm(nextDue());
}

/** What Node gives for a timer. It converts to the number that a browser would. */
class Timeout {
  readonly #timer: Timer;
  #hasRef = true;
  #isCleared = false;

  constructor(callback: Callback, delay: number, repeats: boolean, args: unknown[]) {
    const id = ++lastId;
    this.#timer = { id, order: 0, due: 0, delay, repeats, callback, args, handle: this };
    schedule(this.#timer);
  }

  /** No timer holds a run, so this and `unref` change nothing else. */
  ref(): this {
    this.#hasRef = true;
    return this;
  }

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
    delete live[this.#timer.id];
    host.setAlarm(nextDue());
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
  else delete live[timer.id];
  apply(timer.callback, timer.handle, timer.args);
}

onFrame(FrameKind.Tick, () => {
  const now = host.now();
  const newest = lastOrder;
  while (nextDue() <= now && heap[0].order <= newest) {
    const timer = heap[0];
    dropFirst();
    takeTurn(fire, timer);
  }
  host.setAlarm(nextDue());
});

function toDelay(delay: unknown): number {
  const ms = +(delay as number);
  return ms >= 1 && ms <= MAX_DELAY ? ms : 1;
}

export function setTimeout(callback: Callback, delay?: number, ...args: unknown[]): Timeout {
  return start(callback, toDelay(delay), false, args);
}

export function setInterval(callback: Callback, delay?: number, ...args: unknown[]): Timeout {
  return start(callback, toDelay(delay), true, args);
}

export function setImmediate(callback: Callback, ...args: unknown[]): Timeout {
  return start(callback, 0, false, args);
}

export function clearTimeout(id: Timeout | number | undefined): void {
  (id instanceof Timeout ? id : live[+(id as number)]?.handle)?.close();
}

export { clearTimeout as clearImmediate, clearTimeout as clearInterval };

export function queueMicrotask(callback: () => void): void {
  if (typeof callback !== 'function') throw new TypeError('The callback must be a function');
  host.enqueueJob(callback);
}
