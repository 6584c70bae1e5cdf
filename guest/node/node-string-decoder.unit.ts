import { concat, unfinishedUtf8, viewOf } from '../web/bytes.ts';
import { encodingNamed } from './encodings.ts';
import { wrongType } from './errors.ts';

const unfinishedBase64 = (bytes: Uint8Array): number => bytes.length % 3;

/** An odd byte, and a first half of a surrogate pair before it. */
function unfinishedUtf16(bytes: Uint8Array): number {
  const odd = bytes.length % 2;
  return (bytes[bytes.length - odd - 1] & 0xfc) === 0xd8 ? odd + 2 : odd;
}

/** How many bytes at the end of a chunk must wait for the next. */
const UNFINISHED: Record<string, ((bytes: Uint8Array) => number) | undefined> = {
  utf8: unfinishedUtf8,
  utf16le: unfinishedUtf16,
  base64: unfinishedBase64,
  base64url: unfinishedBase64,
};

const HELD = Symbol('held');
const NO_BYTES = new Uint8Array();

interface Decoder {
  encoding: string;
  [HELD]: Uint8Array;
}

/** A plain function, since packages such as iconv-lite inherit with `StringDecoder.call(this)`. */
function construct(this: Decoder, encoding?: string): void {
  this.encoding = encodingNamed(encoding || undefined).name;
  this[HELD] = NO_BYTES;
}

function write(this: Decoder, chunk: string | ArrayBufferView): string {
  if (typeof chunk === 'string') return chunk;
  if (!ArrayBuffer.isView(chunk))
    throw wrongType('buf', 'an instance of Buffer, TypedArray, or DataView', chunk);
  const bytes = this[HELD].length ? concat([this[HELD], viewOf(chunk)]) : viewOf(chunk);
  const whole = bytes.length - (UNFINISHED[this.encoding]?.(bytes) ?? 0);
  this[HELD] = bytes.slice(whole);
  return encodingNamed(this.encoding).decode(bytes.subarray(0, whole));
}

function end(this: Decoder, chunk: string | ArrayBufferView = ''): string {
  const text = write.call(this, chunk) + encodingNamed(this.encoding).decode(this[HELD]);
  this[HELD] = NO_BYTES;
  return text;
}

Object.assign(construct.prototype, { write, end });

export const StringDecoder = construct as unknown as new (encoding?: string) => {
  write(chunk: string | ArrayBufferView): string;
  end(): string;
};
Object.defineProperty(StringDecoder, 'name', { value: 'StringDecoder' });

export default { StringDecoder };
