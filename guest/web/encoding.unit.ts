// TextEncoder and TextDecoder.
import {
  concat,
  native,
  swapPairs,
  unfinishedUtf16,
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

interface Charset {
  /** The first is its name. */
  labels: string;
  unfinished(bytes: Uint8Array): number;
  /** Undefined if the bytes are malformed and that is fatal. */
  decode(bytes: Uint8Array, fatal: boolean): string | undefined;
}

/** Where windows-1252 differs from Latin-1: the bytes 0x80 to 0x9F. */
const WINDOWS_1252 = '€\x81‚ƒ„…†‡ˆ‰Š‹Œ\x8dŽ\x8f\x90‘’“”•–—˜™š›œ\x9džŸ';

function decodeUtf16(bytes: Uint8Array, fatal: boolean): string | undefined {
  const unfinished = unfinishedUtf16(bytes);
  const text = native.decodeUtf16(bytes.subarray(0, bytes.length - unfinished));
  if (fatal && (unfinished || !text.isWellFormed())) return undefined;
  return text.toWellFormed() + (unfinished ? '\ufffd' : '');
}

const CHARSETS: Charset[] = [
  {
    labels: 'utf-8 utf8 unicode-1-1-utf-8 unicode11utf8 unicode20utf8 x-unicode20utf8',
    unfinished: unfinishedUtf8,
    decode: (bytes, fatal) =>
      fatal && !native.isUtf8(bytes) ? undefined : native.decodeUtf8(bytes),
  },
  {
    labels: 'utf-16le utf-16 ucs-2 unicode unicodefeff csunicode iso-10646-ucs-2',
    unfinished: unfinishedUtf16,
    decode: decodeUtf16,
  },
  {
    labels: 'utf-16be unicodefffe',
    unfinished: (bytes) => unfinishedUtf16(bytes, 0),
    decode: (bytes, fatal) => decodeUtf16(swapPairs(bytes), fatal),
  },
  {
    labels:
      'windows-1252 latin1 l1 ascii us-ascii cp1252 x-cp1252 cp819 ibm819 csisolatin1 iso-8859-1 ' +
      'iso8859-1 iso88591 iso_8859-1 iso_8859-1:1987 iso-ir-100 ansi_x3.4-1968',
    unfinished: () => 0,
    decode: (bytes) =>
      native
        .decodeLatin1(bytes)
        .replace(/[\x80-\x9f]/g, (char) => WINDOWS_1252[char.charCodeAt(0) - 0x80]),
  },
];
const NO_BYTES = new Uint8Array();

export interface DecoderOptions {
  fatal?: boolean;
  ignoreBOM?: boolean;
}

export class TextDecoder {
  readonly #charset: Charset;
  readonly #fatal: boolean;
  readonly #ignoreBOM: boolean;
  #held = NO_BYTES;
  #atStart = true;

  constructor(label = 'utf-8', options?: DecoderOptions | null) {
    const wanted = `${label}`.trim().toLowerCase();
    const charset = CHARSETS.find(({ labels }) => labels.split(' ').includes(wanted));
    if (!charset) {
      const message = `The "${label}" encoding is not supported. These are: utf-8, utf-16le, utf-16be, latin1`;
      throw Object.assign(new RangeError(message), { code: 'ERR_ENCODING_NOT_SUPPORTED' });
    }
    this.#charset = charset;
    this.#fatal = !!options?.fatal;
    this.#ignoreBOM = !!options?.ignoreBOM;
  }

  get encoding(): string {
    return this.#charset.labels.split(' ')[0];
  }

  get fatal(): boolean {
    return this.#fatal;
  }

  get ignoreBOM(): boolean {
    return this.#ignoreBOM;
  }

  decode(input: BufferSource = NO_BYTES, options?: { stream?: boolean } | null): string {
    const fresh = viewOf(input, 'The input');
    const bytes = this.#held.length ? concat([this.#held, fresh]) : fresh;
    const stream = !!options?.stream;
    const end = bytes.length - (stream ? this.#charset.unfinished(bytes) : 0);
    const dropsBom = this.#atStart && !this.#ignoreBOM;
    this.#held = end < bytes.length ? bytes.slice(end) : NO_BYTES;
    this.#atStart = !stream || (this.#atStart && end === 0);

    const text = this.#charset.decode(bytes.subarray(0, end), this.#fatal);
    if (text !== undefined) return dropsBom ? withoutBom(text) : text;
    const message = `The encoded data was not valid for encoding ${this.encoding}`;
    throw Object.assign(new TypeError(message), { code: 'ERR_ENCODING_INVALID_ENCODED_DATA' });
  }
}
defineInterface(TextDecoder, 'TextDecoder', showing('encoding', 'fatal', 'ignoreBOM'));
