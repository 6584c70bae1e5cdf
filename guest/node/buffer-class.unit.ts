// Node's Buffer: how one is made, and its static functions. There is no pool, so each Buffer starts
// with an ArrayBuffer of its own.
import { isAnyArrayBuffer, isBufferSource, native, viewOf } from '../web/bytes.ts';
import { checkBytes, copyWhatFits, BufferMethods } from './buffer-methods.ts';
import { defineNumberMethods } from './buffer-numbers.ts';
import { encodingNamed, isEncoding } from './encodings.ts';
import { checkInteger, checkNumber, outOfBounds, wrongType } from './errors.ts';

export { inspectSettings } from './buffer-methods.ts';

export const MAX_LENGTH = 2 ** 31 - 1;

export type Buffer = BufferMethods;

interface Convertible {
  length?: unknown;
  type?: string;
  data?: unknown;
  [Symbol.toPrimitive]?(hint: string): unknown;
}

function fromArrayBuffer(memory: ArrayBufferLike, start: unknown, size: unknown): Buffer {
  const offset = Number(start) || 0;
  const room = memory.byteLength - offset;
  if (room < 0) throw outOfBounds('offset');
  if (size === undefined) return new BufferMethods(memory, offset);
  if (Number(size) > room) throw outOfBounds('length');
  return new BufferMethods(memory, offset, Math.max(Number(size) || 0, 0));
}

/** Undefined if the object holds no bytes or text. */
function fromObject(value: Convertible, encoding: unknown, length: unknown): Buffer | undefined {
  if (isAnyArrayBuffer(value)) return fromArrayBuffer(value, encoding, length);
  const inner: unknown = value.valueOf?.();
  if (inner && inner !== value && (typeof inner === 'string' || typeof inner === 'object'))
    return statics.from(inner, encoding, length);
  if (value.length !== undefined || ArrayBuffer.isView(value)) {
    const count = typeof value.length === 'number' && value.length > 0 ? value.length : 0;
    const copy = new BufferMethods(count);
    if (count) copy.set(value as ArrayLike<number>);
    return copy;
  }
  if (value.type === 'Buffer' && Array.isArray(value.data)) return new BufferMethods(value.data);
  const text = value[Symbol.toPrimitive]?.('string');
  return typeof text === 'string' ? statics.from(text, encoding) : undefined;
}

const statics = {
  poolSize: 8192,

  from(value: unknown, encodingOrOffset?: unknown, length?: unknown): Buffer {
    if (typeof value === 'string') {
      const name = typeof encodingOrOffset === 'string' ? encodingOrOffset : undefined;
      return new BufferMethods(encodingNamed(name || undefined).encode(value));
    }
    const made = typeof value === 'object' && value && fromObject(value, encodingOrOffset, length);
    if (made) return made;
    const expected =
      'of type string or an instance of Buffer, ArrayBuffer, or Array or an Array-like Object';
    throw wrongType('value', expected, value);
  },

  copyBytesFrom(view: Uint8Array, offset = 0, length?: number): Buffer {
    if (!ArrayBuffer.isView(view) || view instanceof DataView)
      throw wrongType('view', 'an instance of TypedArray', view);
    checkInteger('offset', offset, 0);
    const end = length === undefined ? undefined : offset + checkInteger('length', length, 0);
    return new BufferMethods(viewOf(view.subarray(offset, end)));
  },

  of: (...bytes: number[]): Buffer => new BufferMethods(bytes),

  alloc(size: number, fill?: string | number | Uint8Array, encoding?: string): Buffer {
    const buffer = new BufferMethods(checkNumber('size', size, 0, Number.MAX_SAFE_INTEGER));
    return fill && size >= 1 ? buffer.fill(fill, 0, buffer.length, encoding) : buffer;
  },
  allocUnsafe: (size: number): Buffer => statics.alloc(size),
  allocUnsafeSlow: (size: number): Buffer => statics.alloc(size),

  isBuffer: (value: unknown): value is Buffer => value instanceof BufferMethods,
  compare: (a: Uint8Array, b: Uint8Array): number =>
    native.compare(checkBytes('buf1', a), checkBytes('buf2', b)),
  isEncoding,

  concat(list: Uint8Array[], length?: number): Buffer {
    if (!Array.isArray(list)) throw wrongType('list', 'an instance of Array', list);
    if (list.length === 0) return new BufferMethods(0);
    if (length !== undefined) checkInteger('length', length, 0);
    let total = 0;
    for (let i = 0; i < list.length; i++)
      total += (list[i] instanceof Uint8Array ? list[i] : checkBytes(`list[${i}]`, list[i])).length;
    const whole = new BufferMethods(length ?? total);
    for (let i = 0, at = 0; i < list.length; i++) at += copyWhatFits(list[i], whole, at);
    return whole;
  },

  byteLength(value: unknown, encoding?: string): number {
    if (typeof value === 'string')
      return encodingNamed(isEncoding(encoding) ? encoding : undefined).byteLength(value);
    if (isBufferSource(value)) return value.byteLength;
    throw wrongType('string', 'of type string or an instance of Buffer or ArrayBuffer', value);
  },
};

/** As in Node it is a plain function, which old packages call without `new`. */
function construct(value: unknown, encodingOrOffset?: unknown, length?: unknown): Buffer {
  if (typeof value !== 'number') return statics.from(value, encodingOrOffset, length);
  if (typeof encodingOrOffset === 'string') throw wrongType('string', 'of type string', value);
  return statics.alloc(value);
}

const { prototype } = BufferMethods;
defineNumberMethods(prototype);

// Packages such as safer-buffer copy the static functions with `for...in`, so they are enumerable.
export const Buffer = Object.assign(construct, statics, { prototype });
Object.setPrototypeOf(Buffer, Uint8Array);
Object.defineProperties(Buffer, {
  name: { value: 'Buffer' },
  [Symbol.species]: { value: BufferMethods, configurable: true },
});
Object.defineProperty(prototype, 'constructor', { value: Buffer });
