// node:events: EventEmitter, and the functions that work on an emitter or an EventTarget.
import { timers } from '../core/core.unit.ts';
import type { AbortSignal } from '../web/abort.unit.ts';
import type { EventTarget } from '../web/event-target.unit.ts';
import { captureRejectionSymbol, errorMonitor, EventEmitter } from './emitter.ts';
import {
  abortError,
  checkFunction,
  checkInteger,
  checkNumber,
  checkSignal,
  wrongType,
} from './errors.ts';
import { EventQueue } from './event-iterator.ts';

type Source = EventEmitter | EventTarget;
type Listener = (...args: unknown[]) => void;

interface Options {
  signal?: AbortSignal;
  close?: string[];
  highWaterMark?: number;
  lowWaterMark?: number;
}

/** Throws if the source is neither an emitter nor an EventTarget. */
function isEmitter(source: Source): source is EventEmitter {
  if (typeof (source as EventEmitter | undefined)?.on === 'function') return true;
  if (typeof (source as EventTarget | undefined)?.addEventListener === 'function') return false;
  throw wrongType('emitter', 'an instance of EventEmitter or EventTarget', source);
}

/** Adds a listener, and returns the function that removes it. */
function listen(source: Source, name: string, listener: Listener): () => void {
  if (isEmitter(source)) {
    source.on(name, listener);
    return () => source.removeListener(name, listener);
  }
  source.addEventListener(name, listener);
  return () => source.removeEventListener(name, listener);
}

/** Listens for an event, and for an error or an abort. Returns the functions that stop that. */
function watch(
  source: Source,
  name: string,
  signal: AbortSignal | undefined,
  onEvent: (args: unknown[]) => void,
  onFailure: (error: unknown) => void,
): (() => void)[] {
  if (signal !== undefined) checkSignal('options.signal', signal);
  if (signal?.aborted) throw abortError(signal.reason);
  const stops = [listen(source, name, (...args) => onEvent(args))];
  if (isEmitter(source) && name !== 'error') stops.push(listen(source, 'error', onFailure));
  if (signal) stops.push(listen(signal, 'abort', () => onFailure(abortError(signal.reason))));
  return stops;
}

function once(source: Source, name: string, options: Options = {}): Promise<unknown[]> {
  return new Promise((resolve, reject) => {
    const finishing =
      <Value>(settle: (value: Value) => void) =>
      (value: Value) => {
        for (const stop of stops) stop();
        settle(value);
      };
    const stops = watch(source, name, options.signal, finishing(resolve), finishing(reject));
  });
}

function on(source: Source, name: string, options: Options = {}): AsyncIterableIterator<unknown[]> {
  const { signal, close = [], highWaterMark = Number.MAX_SAFE_INTEGER, lowWaterMark = 1 } = options;
  const flowing = source as Partial<Record<'pause' | 'resume', () => void>>;
  const queue = new EventQueue<unknown[]>({
    highWaterMark: checkInteger('options.highWaterMark', highWaterMark, 1),
    lowWaterMark: checkInteger('options.lowWaterMark', lowWaterMark, 1),
    pause: () => flowing.pause?.(),
    resume: () => flowing.resume?.(),
    stop: () => stops.forEach((stop) => stop()),
  });
  const stops = watch(
    source,
    name,
    signal,
    (args) => queue.push([args]),
    (error) => queue.fail(error),
  );
  for (const closing of close) stops.push(listen(source, closing, () => queue.finish()));
  return queue.iterator;
}

function addAbortListener(signal: AbortSignal, listener: Listener): Disposable {
  checkSignal('signal', signal);
  checkFunction('listener', listener);
  if (signal.aborted) timers.queueMicrotask(listener);
  else signal.addEventListener('abort', listener, { once: true });
  return { [Symbol.dispose]: () => signal.removeEventListener('abort', listener) };
}

function getEventListeners(source: Source, name: string): unknown[] {
  if (isEmitter(source)) return source.listeners(name);
  return loadUnit<typeof import('../web/event-target.unit.ts')>('event-target').callbacksOf(
    source,
    name,
  );
}

/** An EventTarget has no limit on listeners here, so its number is only remembered. */
const targetLimits = new WeakMap<EventTarget, number>();

function setMaxListeners(count = EventEmitter.defaultMaxListeners, ...sources: Source[]): void {
  checkNumber('setMaxListeners', count, 0);
  if (!sources.length) EventEmitter.defaultMaxListeners = count;
  for (const source of sources) {
    if (isEmitter(source)) source.setMaxListeners(count);
    else targetLimits.set(source, count);
  }
}

function getMaxListeners(source: Source): number {
  if (isEmitter(source)) return source.getMaxListeners();
  return targetLimits.get(source) ?? ('aborted' in source ? 0 : EventEmitter.defaultMaxListeners);
}

export const events = Object.assign(EventEmitter, {
  EventEmitter,
  addAbortListener,
  captureRejectionSymbol,
  errorMonitor,
  getEventListeners,
  getMaxListeners,
  listenerCount: (source: Source, name: string) => getEventListeners(source, name).length,
  on,
  once,
  setMaxListeners,
});

export default events;
