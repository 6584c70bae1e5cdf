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
  interval: number | undefined;
  callback: Callback;
  args: unknown[];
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
  while (heapSize && !live[heap[0].id]) dropFirst();
  return heapSize ? heap[0].due : Infinity;
}

function endBatch(): void {
  batchTime = undefined;
}

function schedule(timer: Timer, delay: number): void {
  if (batchTime === undefined) {
    batchTime = host.now();
    host.enqueueJob(endBatch);
  }
  timer.due = batchTime + delay;
  timer.order = ++lastOrder;
  push(timer);
  host.setAlarm(nextDue());
}

function start(callback: Callback, delay: number, repeats: boolean, args: unknown[]): number {
  if (typeof callback !== 'function') throw new TypeError('The callback must be a function');
  const interval = repeats ? delay : undefined;
  const timer: Timer = { id: ++lastId, order: 0, due: 0, interval, callback, args };
  live[timer.id] = timer;
  schedule(timer, delay);
  return timer.id;
}

function fire(timer: Timer): void {
  if (timer.interval === undefined) delete live[timer.id];
  else schedule(timer, timer.interval);
  apply(timer.callback, undefined, timer.args);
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

export function setTimeout(callback: Callback, delay?: number, ...args: unknown[]): number {
  return start(callback, toDelay(delay), false, args);
}

export function setInterval(callback: Callback, delay?: number, ...args: unknown[]): number {
  return start(callback, toDelay(delay), true, args);
}

export function setImmediate(callback: Callback, ...args: unknown[]): number {
  return start(callback, 0, false, args);
}

export function clearTimeout(id: number | undefined): void {
  delete live[+(id as number)];
  host.setAlarm(nextDue());
}

export { clearTimeout as clearImmediate, clearTimeout as clearInterval };

export function queueMicrotask(callback: () => void): void {
  if (typeof callback !== 'function') throw new TypeError('The callback must be a function');
  host.enqueueJob(callback);
}
