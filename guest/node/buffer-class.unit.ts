// Node's Buffer. There is no pool: each one starts with an ArrayBuffer of its own.
import { isAnyArrayBuffer, isBufferSource, native, viewOf, writeUtf8 } from '../web/bytes.ts';
import { defineNumberMethods } from './buffer-numbers.ts';
import { encode, encodingNamed, isEncoding } from './encodings.ts';
import { checkInteger, withCode, wrongType } from './errors.ts';

export const MAX_LENGTH = 2 ** 31 - 1;
export const INSPECT_MAX_BYTES = 50;

type Needle = string | number | Uint8Array;

/** The type leaves out what Buffer gives another signature. */
const Base = Uint8Array as new (
  source: unknown,
  offset?: unknown,
  length?: number,
) => Uint8Array<ArrayBuffer>;

function checkBytes(name: string, value: unknown): Uint8Array {
  if (value instanceof Uint8Array) return value;
  throw wrongType(name, 'an instance of Buffer or Uint8Array', value);
}

const checkSize = (name: string, value: unknown): number =>
  checkInteger(name, typeof value === 'number' ? Math.trunc(value) : value, 0, MAX_LENGTH);

function toPattern(value: Needle, encoding: unknown): Uint8Array {
  if (typeof value === 'string') return encode(value, encoding);
  return ArrayBuffer.isView(value) ? viewOf(value) : Uint8Array.of(value);
}

function swap(bytes: Buffer, width: number): Buffer {
  if (bytes.length % width) {
    throw withCode(
      'ERR_INVALID_BUFFER_SIZE',
      new RangeError(`Buffer size must be a multiple of ${width * 8}-bits`),
    );
  }
  for (let at = 0; at < bytes.length; at += width) bytes.subarray(at, at + width).reverse();
  return bytes;
}

export class Buffer extends Base {
  constructor(source: unknown, offsetOrEncoding?: unknown, length?: number) {
    if (typeof source === 'string') super(encodingNamed(offsetOrEncoding).encode(source));
    else super(source, offsetOrEncoding, length);
  }

  static from(value: unknown, offsetOrEncoding?: unknown, length?: number): Buffer {
    if (typeof value === 'string')
      return new Buffer(value, typeof offsetOrEncoding === 'string' ? offsetOrEncoding : undefined);
    if (isAnyArrayBuffer(value)) return new Buffer(value, offsetOrEncoding, length);
    if (typeof value === 'object' && value !== null) {
      const fields = value as { length?: number; type?: string; data?: unknown };
      if (value instanceof String) return Buffer.from(`${value}`, offsetOrEncoding);
      if (fields.length !== undefined || ArrayBuffer.isView(value)) return new Buffer(value);
      if (fields.type === 'Buffer' && Array.isArray(fields.data)) return new Buffer(fields.data);
    }
    throw wrongType('value', 'a string, a Buffer, an ArrayBuffer or an array', value);
  }

  static alloc(size: number, fill?: Needle, encoding?: string): Buffer {
    const buffer = new Buffer(checkSize('size', size));
    return fill ? buffer.fill(fill, encoding) : buffer;
  }

  static allocUnsafe(size: number): Buffer {
    return Buffer.alloc(size);
  }
  static allocUnsafeSlow(size: number): Buffer {
    return Buffer.alloc(size);
  }
  static isBuffer(value: unknown): value is Buffer {
    return value instanceof Buffer;
  }
  static isEncoding(name: unknown): boolean {
    return isEncoding(name);
  }

  static byteLength(value: unknown, encoding?: string): number {
    if (typeof value === 'string') return encode(value, encoding).length;
    if (isBufferSource(value)) return value.byteLength;
    throw wrongType('string', 'a string, a Buffer or an ArrayBuffer', value);
  }

  static compare(a: Uint8Array, b: Uint8Array): number {
    return native.compare(checkBytes('buf1', a), checkBytes('buf2', b));
  }

  static concat(list: Uint8Array[], length?: number): Buffer {
    if (!Array.isArray(list)) throw wrongType('list', 'an instance of Array', list);
    const total = list.reduce(
      (size, part, index) => size + checkBytes(`list[${index}]`, part).length,
      0,
    );
    const whole = Buffer.alloc(list.length ? (length ?? total) : 0);
    let at = 0;
    for (const part of list) at += copyWhatFits(part, whole, at);
    return whole;
  }

  override toString(encoding?: string, start = 0, end = this.length): string {
    return encodingNamed(encoding).decode(this.subarray(Math.max(start, 0), Math.max(end, 0)));
  }

  override toLocaleString(): string {
    return this.toString();
  }

  toJSON(): object {
    return { type: 'Buffer', data: Array.from(this) };
  }

  [Symbol.for('nodejs.util.inspect.custom')](): string {
    const shown = native.toHex(this.subarray(0, INSPECT_MAX_BYTES)).replace(/..(?!$)/g, '$& ');
    const more = this.length - INSPECT_MAX_BYTES;
    return `<Buffer ${shown}${more > 0 ? ` ... ${more} more byte${more > 1 ? 's' : ''}` : ''}>`;
  }

  /** Unlike a typed array's, it shares the memory. */
  override slice(start?: number, end?: number): Buffer {
    return this.subarray(start, end) as Buffer;
  }

  equals(other: Uint8Array): boolean {
    return native.compare(this, checkBytes('otherBuffer', other)) === 0;
  }

  compare(
    target: Uint8Array,
    targetStart?: number,
    targetEnd?: number,
    start?: number,
    end?: number,
  ): number {
    return native.compare(
      this.subarray(start, end),
      checkBytes('target', target).subarray(targetStart, targetEnd),
    );
  }

  copy(target: Uint8Array, targetStart = 0, start = 0, end = this.length): number {
    const source = this.subarray(checkSize('sourceStart', start), checkSize('sourceEnd', end));
    return copyWhatFits(
      source,
      checkBytes('target', target),
      checkSize('targetStart', targetStart),
    );
  }

  /** `(text, offset?, length?, encoding?)`, where the encoding may come early. */
  write(text: string, ...args: unknown[]): number {
    if (typeof text !== 'string') throw wrongType('string', 'of type string', text);
    const { name } = encodingNamed(typeof args.at(-1) === 'string' ? args.pop() : undefined);
    const offset = checkInteger('offset', args[0] ?? 0, 0, this.length);
    const room = this.subarray(
      offset,
      offset + checkInteger('length', args[1] ?? this.length, 0, this.length),
    );
    if (name === 'utf8') return writeUtf8(encode(text), room);
    return copyWhatFits(
      encode(text, name),
      name === 'utf16le' ? room.subarray(0, room.length & ~1) : room,
      0,
    );
  }

  /** `(value, offset?, end?, encoding?)`, where the encoding may come early. */
  override fill(value: Needle, ...args: unknown[]): this {
    const pattern = toPattern(
      value === '' ? 0 : value,
      typeof args.at(-1) === 'string' ? args.pop() : undefined,
    );
    if (!pattern.length)
      throw withCode('ERR_INVALID_ARG_VALUE', new TypeError("The argument 'value' is invalid"));
    const room = this.subarray(
      checkSize('offset', args[0] ?? 0),
      checkInteger('end', args[1] ?? this.length, 0, this.length),
    );
    for (let done = copyWhatFits(pattern, room, 0); done < room.length; done *= 2)
      room.copyWithin(done, 0, done);
    return this;
  }

  override indexOf(value: Needle, from?: number | string, encoding?: string): number {
    if (typeof from === 'string') return this.indexOf(value, 0, from);
    const rest = this.subarray(from);
    const at = native.find(rest, toPattern(value, encoding));
    return at < 0 ? at : at + this.length - rest.length;
  }

  override lastIndexOf(
    value: Needle,
    from: number | string = this.length,
    encoding?: string,
  ): number {
    if (typeof from === 'string') return this.lastIndexOf(value, this.length, from);
    const pattern = toPattern(value, encoding);
    let at = Math.min(
      Math.trunc(from < 0 ? from + this.length : from),
      this.length - pattern.length,
    );
    if (!pattern.length) return Math.max(at, 0);
    for (; at >= 0 && (at = super.lastIndexOf(pattern[0], at)) >= 0; at--) {
      if (native.compare(this.subarray(at, at + pattern.length), pattern) === 0) return at;
    }
    return -1;
  }

  override includes(value: Needle, from?: number | string, encoding?: string): boolean {
    return this.indexOf(value, from, encoding) >= 0;
  }

  swap16(): Buffer {
    return swap(this, 2);
  }
  swap32(): Buffer {
    return swap(this, 4);
  }
  swap64(): Buffer {
    return swap(this, 8);
  }
}
Object.defineProperty(Buffer, 'name', { value: 'Buffer' });
defineNumberMethods(Buffer.prototype);

function copyWhatFits(source: Uint8Array, target: Uint8Array, at: number): number {
  const size = Math.min(source.length, target.length - at);
  if (size <= 0) return 0;
  target.set(size < source.length ? source.subarray(0, size) : source, at);
  return size;
}
