// EventEmitter, and the functions that wait on one, which are newer than the package.
import EventEmitter from 'events/events.js';
import type { AbortSignal } from '../web/abort.unit.ts';
import type { EventTarget } from '../web/event-target.unit.ts';
import { abortError } from './errors.ts';

type Source = EventEmitter | EventTarget;
type Options = { signal?: AbortSignal; close?: string[] };

/** Returns the function that stops it. */
function listen(source: Source, name: string, listener: (...args: unknown[]) => void): () => void {
  if ('on' in source) {
    source.on(name, listener);
    return () => source.off(name, listener);
  }
  source.addEventListener(name, listener);
  return () => source.removeEventListener(name, listener);
}

/** Listens for an event and for what ends the wait for it. */
function watch(
  source: Source,
  name: string,
  signal: AbortSignal | undefined,
  onEvent: (args: unknown[]) => void,
  onFailure: (error: unknown) => void,
): (() => void)[] {
  if (signal?.aborted) throw abortError(signal.reason);
  const stops = [listen(source, name, (...args) => onEvent(args))];
  if ('on' in source && name !== 'error') stops.push(listen(source, 'error', onFailure));
  if (signal) stops.push(listen(signal, 'abort', () => onFailure(abortError(signal.reason))));
  return stops;
}

function once(source: Source, name: string, { signal }: Options = {}): Promise<unknown[]> {
  return new Promise((resolve, reject) => {
    const finishing =
      <Value>(settle: (value: Value) => void) =>
      (value: Value) => {
        for (const stop of stops) stop();
        settle(value);
      };
    const stops = watch(source, name, signal, finishing(resolve), finishing(reject));
  });
}

function on(
  source: Source,
  name: string,
  { signal, close = [] }: Options = {},
): AsyncGenerator<unknown[]> {
  const queue: unknown[][] = [];
  let ending: { error?: unknown } | undefined;
  let wake = (): void => {};
  const end = (how: { error?: unknown }): void => {
    for (const stop of stops.splice(0)) stop();
    ending ??= how;
    wake();
  };
  const enqueue = (args: unknown[]): void => {
    queue.push(args);
    wake();
  };
  const stops = watch(source, name, signal, enqueue, (error) => end({ error }));
  for (const closing of close) stops.push(listen(source, closing, () => end({})));

  return (async function* () {
    try {
      while (queue.length || !ending) {
        if (queue.length) yield* queue.splice(0);
        else await new Promise<void>((resolve) => (wake = resolve));
      }
      if ('error' in ending) throw ending.error;
    } finally {
      end({});
    }
  })();
}

function setMaxListeners(count: number, ...sources: Source[]): void {
  if (!sources.length) Object.assign(EventEmitter, { defaultMaxListeners: count });
  // An EventTarget has no limit to raise.
  for (const source of sources) if ('on' in source) source.setMaxListeners(count);
}

/** The package's constructor drops its options, so this one takes its place. */
function CheckedEmitter(this: EventEmitter, options?: { captureRejections?: boolean }): void {
  if (options?.captureRejections) throw new TypeError('captureRejections is not supported');
  EventEmitter.init.call(this);
}
Object.defineProperties(CheckedEmitter, Object.getOwnPropertyDescriptors(EventEmitter));
Object.defineProperty(CheckedEmitter, 'name', { value: 'EventEmitter' });
Object.defineProperty(EventEmitter.prototype, 'constructor', { value: CheckedEmitter });

export default Object.assign(CheckedEmitter, {
  EventEmitter: CheckedEmitter,
  getEventListeners: (emitter: EventEmitter, name: string) => emitter.listeners(name),
  on,
  once,
  setMaxListeners,
});
