// TextEncoder and TextDecoder.
import {
  concat,
  native,
  unfinishedUtf8,
  utf8,
  viewOf,
  withoutBom,
  writeUtf8,
  type BufferSource,
  type ByteArray,
} from './bytes.ts';
import { defineInterface, showing } from './idl.ts';

export class TextEncoder {
  get encoding(): string {
    return 'utf-8';
  }

  encode(text: unknown = ''): ByteArray {
    return utf8(`${text}`);
  }

  encodeInto(text: string, target: Uint8Array): { read: number; written: number } {
    if (!(target instanceof Uint8Array)) throw new TypeError('The target must be a Uint8Array');
    const written = writeUtf8(utf8(`${text}`.slice(0, target.length + 1)), target);
    return { read: native.decodeUtf8(target.subarray(0, written)).length, written };
  }
}
defineInterface(TextEncoder, 'TextEncoder');

/** Decodes the next chunk, and with `flush` ends the text. Undefined for a fatal error. */
type Decode = (bytes: Uint8Array, flush: boolean) => string | undefined;

const UTF8_LABEL = /^(utf-?8|unicode-1-1-utf-8|unicode(11|20)utf8|x-unicode20utf8)$/;
const NO_BYTES = new Uint8Array();

function openUtf8(fatal: boolean): Decode {
  let held = NO_BYTES;
  return (fresh, flush) => {
    const bytes = held.length ? concat([held, fresh]) : fresh;
    const end = bytes.length - (flush ? 0 : unfinishedUtf8(bytes));
    held = end < bytes.length ? bytes.slice(end) : NO_BYTES;
    const whole = bytes.subarray(0, end);
    return fatal && !native.isUtf8(whole) ? undefined : native.decodeUtf8(whole);
  };
}

function openDecoder(label: string, fatal: boolean): [encoding: string, decode: Decode] {
  const wanted = label.replace(/^[\t\n\f\r ]+|[\t\n\f\r ]+$/g, '').toLowerCase();
  if (UTF8_LABEL.test(wanted)) return ['utf-8', openUtf8(fatal)];
  const { encodingOf, openConverter } =
    loadUnit<typeof import('./converters.unit.ts')>('converters');
  const encoding = encodingOf(wanted);
  if (encoding) return [encoding, openConverter(encoding, fatal)];
  const message = `The "${label}" encoding is not supported`;
  throw Object.assign(new RangeError(message), { code: 'ERR_ENCODING_NOT_SUPPORTED' });
}

export interface DecoderOptions {
  fatal?: boolean;
  ignoreBOM?: boolean;
}

export class TextDecoder {
  readonly #encoding: string;
  readonly #decode: Decode;
  readonly #fatal: boolean;
  readonly #ignoreBOM: boolean;
  #atStart = true;

  constructor(label = 'utf-8', options?: DecoderOptions | null) {
    this.#fatal = !!options?.fatal;
    this.#ignoreBOM = !!options?.ignoreBOM;
    [this.#encoding, this.#decode] = openDecoder(`${label}`, this.#fatal);
  }

  get encoding(): string {
    return this.#encoding;
  }

  get fatal(): boolean {
    return this.#fatal;
  }

  get ignoreBOM(): boolean {
    return this.#ignoreBOM;
  }

  decode(input: BufferSource = NO_BYTES, options?: { stream?: boolean } | null): string {
    const stream = !!options?.stream;
    const text = this.#decode(viewOf(input, 'The input'), !stream);
    const dropsBom = this.#atStart && !this.#ignoreBOM && this.#encoding.startsWith('utf');
    this.#atStart = !stream || (this.#atStart && !text);
    if (text !== undefined) return dropsBom ? withoutBom(text) : text;
    const message = `The encoded data was not valid for encoding ${this.encoding}`;
    throw Object.assign(new TypeError(message), { code: 'ERR_ENCODING_INVALID_ENCODED_DATA' });
  }
}
defineInterface(TextDecoder, 'TextDecoder', showing('encoding', 'fatal', 'ignoreBOM'));
