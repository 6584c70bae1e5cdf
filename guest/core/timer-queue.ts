// The timers that have yet to fire, in the order in which they will.
import { newTable } from './builtins.ts';
import { host } from './host.ts';

export interface Timer {
  id: number;
  /** When it was last scheduled among all timers, which breaks ties. */
  order: number;
  due: number;
  delay: number;
  repeats: boolean;
  callback: (...args: never[]) => unknown;
  args: unknown[];
  /** The callback's `this`. */
  handle: { hasRef(): boolean; close(): unknown };
}

const live = newTable<Timer>();
/** A binary heap by due time. A cleared timer stays in it until it reaches the top. */
const heap = newTable<Timer>() as Record<number, Timer>;
let heapSize = 0;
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
export function schedule(settings: Timer): void {
  if (batchTime === undefined) {
    batchTime = host.now();
    host.enqueueJob(endBatch);
  }
  const timer = { ...settings, due: batchTime + settings.delay, order: ++lastOrder };
  live[timer.id] = timer;
  push(timer);
  host.setAlarm(nextDue());
}

export function unschedule(id: number): void {
  delete live[id];
  host.setAlarm(nextDue());
}

export function unscheduleAll(): void {
  for (let i = 0; i < heapSize; i++) delete live[heap[i].id];
  host.setAlarm(nextDue());
}

export const timerById = (id: number): Timer | undefined => live[id];

export const liveTimers = (): Timer[] => Object.values(live) as Timer[];

export function hasTimer(test: (timer: Timer) => boolean): boolean {
  for (let i = 0; i < heapSize; i++) if (live[heap[i].id] === heap[i] && test(heap[i])) return true;
  return false;
}

/** Passes the timers that are due to `fire`, up to `most`. Those that they set wait for the next tick. */
export function fireDueTimers(fire: (timer: Timer) => void, most = Infinity): void {
  const now = host.now();
  const newest = lastOrder;
  for (let fired = 0; fired < most && nextDue() <= now && heap[0].order <= newest; fired++) {
    const timer = heap[0];
    dropFirst();
    if (!timer.repeats) delete live[timer.id];
    fire(timer);
  }
  host.setAlarm(nextDue());
}
