// The methods of a Buffer, apart from those for numbers. They coerce and check as Node's do.
import { defineVisible } from '../core/core.unit.ts';
import { native, toHex, viewOf, writeUtf8 } from '../web/bytes.ts';
import type { Inspect } from '../web/idl.ts';
import { encode, encodingNamed, type Encoding } from './encodings.ts';
import {
  checkInteger,
  checkString,
  outOfRange,
  withCode,
  wrongType,
  wrongValue,
} from './errors.ts';

type Needle = string | number | Uint8Array;

/** `buffer.INSPECT_MAX_BYTES`. */
export const inspectSettings = { maxBytes: 50 };

/** Uint8Array, typed without the overloads of its constructor. */
const Base = Uint8Array as new (
  source: unknown,
  offset?: number,
  length?: number,
) => Uint8Array<ArrayBuffer>;

export function checkBytes(name: string, value: unknown): Uint8Array {
  if (value instanceof Uint8Array) return value;
  throw wrongType(name, 'an instance of Buffer or Uint8Array', value);
}

/** Copies as much of `source` as fits into `target` from `at` on, and returns how many bytes. */
export function copyWhatFits(source: Uint8Array, target: Uint8Array, at: number): number {
  const size = Math.min(source.length, target.length - at);
  if (size <= 0) return 0;
  target.set(size < source.length ? source.subarray(0, size) : source, at);
  return size;
}

function swap<Bytes extends Uint8Array>(bytes: Bytes, width: number): Bytes {
  if (bytes.length % width) {
    const message = `Buffer size must be a multiple of ${width * 8}-bits`;
    throw withCode('ERR_INVALID_BUFFER_SIZE', new RangeError(message));
  }
  for (let at = 0; at < bytes.length; at += width) {
    for (let low = at, high = at + width - 1; low < high; low++, high--) {
      const byte = bytes[low];
      bytes[low] = bytes[high];
      bytes[high] = byte;
    }
  }
  return bytes;
}

/** A position for `copy`, which rounds down and takes what is no number as 0. */
function toPosition(name: string, given: unknown, most = Infinity): number {
  const position = Number.isSafeInteger(Math.floor(Number(given))) ? Math.floor(Number(given)) : 0;
  if (position >= 0 && position <= most) return position;
  throw outOfRange(name, most < Infinity ? `>= 0 && <= ${most}` : '>= 0', position);
}

/** Writes as many whole characters as fit, and returns how many bytes they took. */
function writeText(room: Uint8Array, text: string, { name, encode }: Encoding): number {
  const bytes = new Uint8Array(encode(text));
  if (name === 'utf8') return writeUtf8(bytes, room);
  return copyWhatFits(bytes, name === 'utf16le' ? room.subarray(0, room.length & ~1) : room, 0);
}

function toPattern(value: unknown, encoding: unknown): Uint8Array {
  if (typeof value === 'number') return Uint8Array.of(value);
  if (typeof value === 'string') return encode(value, encoding);
  if (value instanceof Uint8Array) return value;
  throw wrongType(
    'value',
    'one of type number or string or an instance of Buffer or Uint8Array',
    value,
  );
}

/** The first match at `from` or after it, at a multiple of `step`. */
function findForward(bytes: Uint8Array, pattern: Uint8Array, from: number, step: number): number {
  for (let at = from; ; at++) {
    const found = native.find(bytes.subarray(at), pattern);
    if (found < 0) return -1;
    if ((at += found) % step === 0) return at;
  }
}

/** The last match at `from` or before it, at a multiple of `step`. */
function findBackward(bytes: Uint8Array, pattern: Uint8Array, from: number, step: number): number {
  for (let at = from; at >= 0 && (at = bytes.lastIndexOf(pattern[0], at)) >= 0; at--) {
    if (at % step === 0 && native.compare(bytes.subarray(at, at + pattern.length), pattern) === 0)
      return at;
  }
  return -1;
}

function search(
  buffer: Uint8Array,
  value: unknown,
  from: unknown,
  encoding: unknown,
  forward: boolean,
): number {
  if (typeof from === 'string') return search(buffer, value, undefined, from, forward);
  const { length } = buffer;
  const given = Math.trunc(Number(from));
  const start = Number.isNaN(given) ? (forward ? 0 : length) : given < 0 ? given + length : given;
  let pattern = toPattern(value, encoding);
  if (pattern.length === 0) return Math.min(Math.max(start, 0), length);

  // UTF-16 is searched by whole code units.
  const isWide = typeof value !== 'number' && /^(utf-?16le|ucs-?2)$/i.test(`${encoding}`);
  const step = isWide ? 2 : 1;
  if (pattern.length < step || (forward ? start + pattern.length > length : start < 0)) return -1;
  pattern = pattern.subarray(0, pattern.length - (pattern.length % step));
  const first = Math.min(Math.max(start, 0), length);
  return (forward ? findForward : findBackward)(
    viewOf(buffer),
    pattern,
    first - (first % step),
    step,
  );
}

/** The class of every Buffer. `Buffer` itself shares its prototype. */
export class BufferMethods extends Base {
  get parent(): ArrayBuffer | undefined {
    return ArrayBuffer.isView(this) ? this.buffer : undefined;
  }
  get offset(): number | undefined {
    return ArrayBuffer.isView(this) ? this.byteOffset : undefined;
  }

  override toString(encoding?: string, start?: number, end?: number): string {
    if (start === undefined && end === undefined)
      return this.length ? encodingNamed(encoding).decode(this) : '';
    const from = Math.max(Math.trunc(start!) || 0, 0);
    const to = end === undefined ? this.length : Math.min(Math.trunc(end) || 0, this.length);
    return from < to ? encodingNamed(encoding).decode(this.subarray(from, to)) : '';
  }

  toJSON(): object {
    return { type: 'Buffer', data: Array.from(this) };
  }

  inspect(_depth?: number, options?: object, inspect?: Inspect): string {
    const { maxBytes } = inspectSettings;
    const more = this.length - maxBytes;
    let text = toHex(this.subarray(0, maxBytes)).replace(/..(?!$)/g, '$& ');
    if (more > 0) text += ` ... ${more} more byte${more > 1 ? 's' : ''}`;
    // To find a Buffer's other keys takes a list of all its indexes, so a large one is not asked.
    const keys = inspect && this.length <= 4096 ? Object.keys(this).slice(this.length) : [];
    const fields = keys.map((key) => `${key}: ${inspect!(Reflect.get(this, key), options)}`);
    return `<${this.constructor.name} ${(text ? [text, ...fields] : fields).join(', ')}>`;
  }

  /** Unlike a typed array's `slice`, this shares the memory. */
  override slice(start?: number, end?: number): BufferMethods {
    return this.subarray(start, end) as BufferMethods;
  }

  equals(other: Uint8Array): boolean {
    return native.compare(this, checkBytes('otherBuffer', other)) === 0;
  }

  compare(
    target: Uint8Array,
    targetStart = 0,
    targetEnd?: number,
    start = 0,
    end = this.length,
  ): number {
    const { length } = checkBytes('target', target);
    const other = target.subarray(
      checkInteger('targetStart', targetStart, 0),
      checkInteger('targetEnd', targetEnd === undefined ? length : targetEnd, 0, length),
    );
    const own = this.subarray(
      checkInteger('sourceStart', start, 0),
      checkInteger('sourceEnd', end, 0, this.length),
    );
    return native.compare(own, other);
  }

  copy(target: Uint8Array, targetStart = 0, start = 0, end = this.length): number {
    if (!ArrayBuffer.isView(target)) checkBytes('target', target);
    const at = toPosition('targetStart', targetStart);
    const source = this.subarray(
      toPosition('sourceStart', start, this.length),
      toPosition('sourceEnd', end),
    );
    return copyWhatFits(source, viewOf(target), at);
  }

  /** Takes `(text, offset?, length?, encoding?)`. The encoding may follow any of the others. */
  write(text: string, offset?: unknown, length?: unknown, encoding?: unknown): number {
    if (offset === undefined) return this.write(text, 0, undefined, encoding);
    if (typeof offset === 'string' && length === undefined) return this.write(text, 0, offset);
    const start = checkInteger('offset', offset, 0, this.length);
    if (typeof length === 'string') return this.write(text, start, undefined, length);
    const size =
      length === undefined ? this.length : checkInteger('length', length, 0, this.length);
    const charset = encodingNamed(encoding || undefined);
    return writeText(this.subarray(start, start + size), checkString('string', text), charset);
  }

  /** Takes `(value, offset?, end?, encoding?)`, where the encoding may come early. */
  override fill(value: Needle, offset?: unknown, end?: unknown, encoding?: unknown): this {
    let pattern: Uint8Array;
    if (typeof value === 'string') {
      if (typeof offset === 'string') return this.fill(value, 0, undefined, offset);
      if (typeof end === 'string' && offset !== undefined)
        return this.fill(value, offset, undefined, end);
      if (encoding !== undefined && encoding !== null) checkString('encoding', encoding);
      const bytes = encode(value, encoding || undefined);
      pattern = value ? bytes : Uint8Array.of(0);
    } else {
      pattern = ArrayBuffer.isView(value) ? viewOf(value) : Uint8Array.of(value);
    }
    const start = offset === undefined ? 0 : checkInteger('offset', offset, 0);
    const isBounded = offset !== undefined && end !== undefined;
    const room = this.subarray(
      start,
      isBounded ? checkInteger('end', end, 0, this.length) : undefined,
    );
    if (room.length && !pattern.length) throw wrongValue('value', value);
    for (let done = copyWhatFits(pattern, room, 0); done < room.length; done *= 2)
      room.copyWithin(done, 0, done);
    return this;
  }

  override indexOf(value: Needle, from?: number | string, encoding?: string): number {
    return search(this, value, from, encoding, true);
  }
  override lastIndexOf(value: Needle, from?: number | string, encoding?: string): number {
    return search(this, value, from, encoding, false);
  }
  override includes(value: Needle, from?: number | string, encoding?: string): boolean {
    return search(this, value, from, encoding, true) >= 0;
  }

  swap16(): this {
    return swap(this, 2);
  }
  swap32(): this {
    return swap(this, 4);
  }
  swap64(): this {
    return swap(this, 8);
  }
}

const { prototype } = BufferMethods;
defineVisible(prototype, 'toLocaleString', prototype.toString);
defineVisible(prototype, Symbol.for('nodejs.util.inspect.custom'), prototype.inspect);

// Node does not document `utf8Slice`, `utf8Write` and the like, but packages call them.
for (const name of ['ascii', 'base64', 'base64url', 'hex', 'latin1', 'ucs2', 'utf8']) {
  const encoding = encodingNamed(name);
  defineVisible(
    prototype,
    `${name}Slice`,
    function (this: Uint8Array, start?: number, end?: number) {
      return encoding.decode(this.subarray(start, end));
    },
  );
  defineVisible(
    prototype,
    `${name}Write`,
    function (this: Uint8Array, text: string, offset = 0, length = Infinity) {
      return writeText(this.subarray(offset, offset + length), text, encoding);
    },
  );
}
