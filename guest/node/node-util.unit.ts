import { defineHidden, timers } from '../core/core.unit.ts';
import type { AbortSignal } from '../web/abort.unit.ts';
import { TextDecoder, TextEncoder } from '../web/encoding.unit.ts';
import { toWellFormed } from '../web/idl.ts';
import { isDeepStrictEqual } from './deep-equal.unit.ts';
import {
  checkFunction,
  checkSignal,
  checkString,
  withCode,
  wrongType,
  wrongValue,
} from './errors.ts';
import { format, formatWithOptions, inspect, stripVTControlCharacters } from './inspect.ts';
import { MIMEParams, MIMEType } from './util-mime.ts';
import { types } from './util-types.ts';

type Callable = (...args: unknown[]) => unknown;

const CUSTOM = Symbol.for('nodejs.util.promisify.custom');

/** Gives a wrapper the name, the length and the other properties of the function that it wraps. */
function imitate<Wrapper>(
  wrapper: Wrapper,
  original: object,
  changes: PropertyDescriptorMap = {},
): Wrapper {
  const properties = { ...Object.getOwnPropertyDescriptors(original), ...changes };
  for (const key of ['arguments', 'caller', 'prototype']) delete properties[key];
  return Object.defineProperties(wrapper, properties);
}

function customPromisified(original: Callable & { [CUSTOM]?: Callable }): unknown {
  const timer = (['setTimeout', 'setImmediate'] as const).find(
    (name) => original === (timers[name] as unknown),
  );
  if (timer)
    return loadUnit<typeof import('./node-timers.unit.ts')>('node-timers').default.promises[timer];
  const custom = original[CUSTOM];
  if (custom) checkFunction('util.promisify.custom', custom);
  return custom;
}

function promisify(original: Callable): unknown {
  checkFunction('original', original);
  function promisified(this: unknown, ...args: unknown[]): Promise<unknown> {
    return new Promise((resolve, reject) => {
      original.call(this, ...args, (error: unknown, value: unknown) =>
        error ? reject(error) : resolve(value),
      );
    });
  }
  const result = customPromisified(original) || imitate(promisified, original);
  defineHidden(result, CUSTOM, result);
  return result;
}
promisify.custom = CUSTOM;

function toFailure(reason: unknown): unknown {
  if (reason) return reason;
  const error = withCode(
    'ERR_FALSY_VALUE_REJECTION',
    new Error('Promise was rejected with falsy value'),
  );
  return Object.assign(error, { reason });
}

function callbackify(original: (...args: unknown[]) => Promise<unknown>): Callable {
  checkFunction('original', original);
  function callbackified(this: unknown, ...args: unknown[]): void {
    const callback = args.pop() as Callable;
    checkFunction('callback', callback);
    const later = (...outcome: unknown[]): void =>
      timers.queueMicrotask(() => callback.apply(this, outcome));
    original.apply(this, args).then(
      (value) => later(null, value),
      (reason) => later(toFailure(reason)),
    );
  }
  return imitate(callbackified, original, {
    name: { value: `${original.name}Callbackified` },
    length: { value: original.length + 1 },
  });
}

function inherits(child: Callable, parent: Callable): void {
  if (child === undefined || child === null) throw wrongType('ctor', 'of type function', child);
  if (parent?.prototype === undefined) throw wrongType('superCtor', 'a constructor', parent);
  defineHidden(child, 'super_', parent);
  Object.setPrototypeOf(child.prototype, parent.prototype);
}

/** Logs go to no terminal, so as in Node the text is styled only with `validateStream: false`. */
function styleText(
  formats: string | string[],
  text: string,
  options?: { validateStream?: boolean },
): string {
  checkString('text', text);
  const colors = Reflect.get(inspect, 'colors') as Record<string, number[] | undefined>;
  const codes = [formats]
    .flat()
    .filter((name) => name !== 'none')
    .map((name) => {
      if (colors[name]) return colors[name];
      throw wrongValue('format', name, 'must be a key of inspect.colors');
    });
  if (options?.validateStream !== false) return text;
  return codes.reduceRight((inner, [open, close]) => `\x1b[${open}m${inner}\x1b[${close}m`, text);
}

const ENV_LINE =
  /^[ \t]*(?:export )?([^#=\n][^=\n]*)=[ \t]*(?:"([^"]*)"|'([^']*)'|`([^`]*)`|([^#\n]*))/gm;

function parseEnv(content: string): Record<string, string> {
  const variables = new Map<string, string>();
  const text = checkString('content', content).replaceAll('\r', '');
  for (const [, key, double, single, backtick, bare] of text.matchAll(ENV_LINE)) {
    const name = key.trim();
    if (name && name[0] !== '#')
      variables.set(name, double?.replaceAll('\\n', '\n') ?? single ?? backtick ?? bare.trim());
  }
  return Object.fromEntries([...variables].sort(([a], [b]) => (a < b ? -1 : 1)));
}

async function aborted(signal: AbortSignal): Promise<unknown> {
  checkSignal('signal', signal);
  if (signal.aborted) return undefined;
  return new Promise((resolve) => signal.addEventListener('abort', resolve, { once: true }));
}

/** As in Node without NODE_DEBUG. */
const debuglog = (): Callable => Object.assign(() => {}, { enabled: false });

export default {
  _extend: Object.assign,
  aborted,
  callbackify,
  debug: debuglog,
  debuglog,
  /** As in Node with --no-deprecation. */
  deprecate: (original: Callable) => original,
  format,
  formatWithOptions,
  inherits,
  inspect,
  isArray: Array.isArray,
  isDeepStrictEqual,
  MIMEParams,
  MIMEType,
  parseArgs: (config?: object) =>
    loadUnit<typeof import('./parse-args.unit.ts')>('parse-args').parseArgs(config),
  parseEnv,
  promisify,
  stripVTControlCharacters,
  styleText,
  TextDecoder,
  TextEncoder,
  toUSVString: toWellFormed,
  types,
};
