// EventEmitter: the `events` package, with what Node has added to the class since it was made.
import Base from 'events/events.js';
import { timers } from '../core/core.unit.ts';
import { checkFunction, checkNumber, withCode, wrongType } from './errors.ts';
import { inspect } from './inspect.ts';

type Name = string | symbol;
type Listener = (...args: unknown[]) => unknown;

export const errorMonitor = Symbol('events.errorMonitor');
export const captureRejectionSymbol = Symbol.for('nodejs.rejection');
const CAPTURES = Symbol('kCapture');

type Emitter = Base & { [CAPTURES]?: boolean; [captureRejectionSymbol]?: Listener };

const prototype: Emitter = Base.prototype;
const { emit: emitPlainly, listenerCount: countAll, setMaxListeners } = prototype;

function checkBoolean(name: string, value: unknown): boolean {
  if (typeof value === 'boolean') return value;
  throw wrongType(name, 'of type boolean', value);
}

function reportRejection(emitter: Emitter, error: unknown, name: Name, args: unknown[]): void {
  const handler = emitter[captureRejectionSymbol];
  if (typeof handler === 'function') return void handler.call(emitter, error, name, ...args);
  // An error listener that rejects too must not start a loop.
  emitter[CAPTURES] = false;
  try {
    emitter.emit('error', error);
  } finally {
    emitter[CAPTURES] = true;
  }
}

function emitCapturing(emitter: Emitter, name: Name, args: unknown[]): boolean {
  const listeners = emitter.rawListeners(name);
  for (const listener of listeners) {
    const result = listener.apply(emitter, args) as Partial<Promise<unknown>> | undefined;
    if (typeof result?.then !== 'function') continue;
    result.then(undefined, (error) =>
      timers.queueMicrotask(() => reportRejection(emitter, error, name, args)),
    );
  }
  return listeners.length > 0;
}

/** Tells the monitors of an error, and throws it if it has no listener. */
function monitorError(emitter: Emitter, args: unknown[]): void {
  if (countAll.call(emitter, errorMonitor)) emitter.emit(errorMonitor, ...args);
  if (countAll.call(emitter, 'error')) return;
  const [context] = args;
  if (context instanceof Error) throw context;
  const error = withCode(
    'ERR_UNHANDLED_ERROR',
    new Error(`Unhandled error. (${inspect(context)})`),
  );
  throw Object.assign(error, { context });
}

Object.assign(prototype, {
  emit(this: Emitter, name: Name, ...args: unknown[]): boolean {
    if (name === 'error') monitorError(this, args);
    if (this[CAPTURES]) return emitCapturing(this, name, args);
    // A lone listener is the usual case, and the package copies the arguments slowly.
    const lone = this._events?.[name];
    if (typeof lone !== 'function') return emitPlainly.call(this, name, ...args);
    lone.apply(this, args);
    return true;
  },
  listenerCount(this: Emitter, name: Name, listener?: Listener): number {
    if (listener === undefined || listener === null) return countAll.call(this, name);
    const isIt = (raw: Listener & { listener?: Listener }): boolean =>
      raw === listener || raw.listener === listener;
    return this.rawListeners(name).filter(isIt).length;
  },
  setMaxListeners(this: Emitter, count: number): Base {
    return setMaxListeners.call(this, checkNumber('setMaxListeners', count, 0));
  },
});

// The package's own checks of a listener throw errors without a code.
for (const key of ['on', 'once', 'off', 'prependListener', 'prependOnceListener'] as const) {
  const method = prototype[key];
  prototype[key] = function (this: Emitter, name, listener) {
    checkFunction('listener', listener);
    return method.call(this, name, listener);
  };
}
Object.assign(prototype, { addListener: prototype.on, removeListener: prototype.off });

/** A plain function, since packages inherit with `EventEmitter.call(this)`. */
function construct(this: Emitter, options?: { captureRejections?: boolean }): void {
  Base.init.call(this);
  const captures = options?.captureRejections;
  this[CAPTURES] = captures
    ? checkBoolean('options.captureRejections', captures)
    : !!prototype[CAPTURES];
}

Object.defineProperties(construct, {
  ...Object.getOwnPropertyDescriptors(Base),
  name: { value: 'EventEmitter' },
  captureRejections: {
    get: () => !!prototype[CAPTURES],
    set: (value) => (prototype[CAPTURES] = checkBoolean('EventEmitter.captureRejections', value)),
    enumerable: true,
  },
});
Object.defineProperty(prototype, 'constructor', { value: construct });

export type EventEmitter = Base;
export const EventEmitter = construct as unknown as typeof Base;
