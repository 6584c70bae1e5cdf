import { defineHidden, timers } from '../core/core.unit.ts';
import { TextDecoder, TextEncoder } from '../web/encoding.unit.ts';
import { toWellFormed } from '../web/idl.ts';
import { isDeepStrictEqual } from './deep-equal.unit.ts';
import { checkFunction, withCode } from './errors.ts';
import { format, formatWithOptions, inspect, stripVTControlCharacters } from './inspect.ts';
import { types } from './util-types.ts';

type Callable = (...args: unknown[]) => unknown;

const CUSTOM = Symbol.for('nodejs.util.promisify.custom');

function promisify(original: Callable & { [CUSTOM]?: Callable }): unknown {
  checkFunction('original', original);
  if (original[CUSTOM]) return original[CUSTOM];
  for (const name of ['setTimeout', 'setImmediate'] as const) {
    if (original !== (timers[name] as unknown)) continue;
    return loadUnit<typeof import('./node-timers.unit.ts')>('node-timers').default.promises[name];
  }
  function promisified(this: unknown, ...args: unknown[]): Promise<unknown> {
    return new Promise((resolve, reject) => {
      original.call(this, ...args, (error: unknown, value: unknown) =>
        error ? reject(error) : resolve(value),
      );
    });
  }
  defineHidden(promisified, CUSTOM, promisified);
  return Object.defineProperty(promisified, 'name', { value: original.name });
}
promisify.custom = CUSTOM;

function callbackify(original: (...args: unknown[]) => Promise<unknown>): Callable {
  checkFunction('original', original);
  return function (this: unknown, ...args: unknown[]): void {
    const callback = args.pop() as Callable;
    checkFunction('callback', callback);
    const later = (...outcome: unknown[]): void =>
      timers.queueMicrotask(() => callback.apply(this, outcome));
    original.apply(this, args).then(
      (value) => later(null, value),
      (reason) =>
        later(
          reason ||
            withCode(
              'ERR_FALSY_VALUE_REJECTION',
              new Error('Promise was rejected with falsy value'),
            ),
        ),
    );
  };
}

function inherits(child: Callable, parent: Callable): void {
  defineHidden(child, 'super_', parent);
  Object.setPrototypeOf(child.prototype, parent.prototype);
}

export default {
  callbackify,
  format,
  formatWithOptions,
  inherits,
  inspect,
  isDeepStrictEqual,
  promisify,
  stripVTControlCharacters,
  TextDecoder,
  TextEncoder,
  types,
  // As in Node without NODE_DEBUG, and with --no-deprecation.
  debuglog: () => Object.assign(() => {}, { enabled: false }),
  deprecate: (original: Callable) => original,
  isArray: Array.isArray,
  toUSVString: toWellFormed,
};
