// The character encodings of Node's Buffer.
import { fromBase64, fromHex, native, toBase64, toBase64Url, toHex, utf8 } from '../web/bytes.ts';
import { withCode } from './errors.ts';

export interface Encoding {
  name: string;
  encode(text: string): ArrayBuffer;
  decode(bytes: Uint8Array): string;
  /** As `Buffer.byteLength` counts, which takes base64 and hex to be well formed. */
  byteLength(text: string): number;
}

const UTF8: Encoding = {
  name: 'utf8',
  encode: (text) => utf8(text).buffer,
  decode: native.decodeUtf8,
  byteLength: (text) => utf8(text).length,
};
const UTF16: Encoding = {
  name: 'utf16le',
  encode: native.encodeUtf16,
  decode: native.decodeUtf16,
  byteLength: (text) => text.length * 2,
};
const LATIN1: Encoding = {
  name: 'latin1',
  encode: native.encodeLatin1,
  decode: native.decodeLatin1,
  byteLength: (text) => text.length,
};
const BASE64: Encoding = {
  name: 'base64',
  encode: (text) => fromBase64(text).buffer,
  decode: toBase64,
  byteLength: (text) => Math.floor((text.length - /=*$/.exec(text.slice(-2))![0].length) * 0.75),
};

const ENCODINGS = new Map<unknown, Encoding>(
  Object.entries({
    utf8: UTF8,
    'utf-8': UTF8,
    utf16le: UTF16,
    'utf-16le': UTF16,
    ucs2: UTF16,
    'ucs-2': UTF16,
    latin1: LATIN1,
    binary: LATIN1,
    ascii: {
      ...LATIN1,
      name: 'ascii',
      decode: (bytes: Uint8Array) =>
        native
          .decodeLatin1(bytes)
          .replace(/[\x80-\xff]/g, (char) => String.fromCharCode(char.charCodeAt(0) & 0x7f)),
    },
    hex: {
      name: 'hex',
      encode: (text: string) => fromHex(text).buffer,
      decode: toHex,
      byteLength: (text: string) => text.length >>> 1,
    },
    base64: BASE64,
    base64url: { ...BASE64, name: 'base64url', decode: toBase64Url },
  }),
);

export const isEncoding = (name: unknown): boolean =>
  typeof name === 'string' && ENCODINGS.has(name.toLowerCase());

export function encodingNamed(name: unknown = 'utf8'): Encoding {
  const encoding = ENCODINGS.get(name) ?? ENCODINGS.get(`${name}`.toLowerCase());
  if (encoding) return encoding;
  throw withCode('ERR_UNKNOWN_ENCODING', new TypeError(`Unknown encoding: ${name}`));
}

export const encode = (text: string, encoding?: unknown): Uint8Array<ArrayBuffer> =>
  new Uint8Array(encodingNamed(encoding).encode(text));
