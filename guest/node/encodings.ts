// Node's character encodings.
import { native, toUrlAlphabet, withoutPadding } from '../web/bytes.ts';
import { withCode } from './errors.ts';

export interface Encoding {
  name: string;
  encode(text: string): ArrayBuffer;
  decode(bytes: Uint8Array): string;
}

const utf8: Encoding = { name: 'utf8', encode: native.encodeUtf8, decode: native.decodeUtf8 };
const utf16: Encoding = { name: 'utf16le', encode: native.encodeUtf16, decode: native.decodeUtf16 };
const latin1: Encoding = {
  name: 'latin1',
  encode: native.encodeLatin1,
  decode: native.decodeLatin1,
};

const ENCODINGS: Record<string, Encoding> = {
  utf8,
  'utf-8': utf8,
  utf16le: utf16,
  'utf-16le': utf16,
  ucs2: utf16,
  'ucs-2': utf16,
  latin1,
  binary: latin1,
  ascii: {
    name: 'ascii',
    encode: native.encodeLatin1,
    decode: (bytes) => native.decodeLatin1(Uint8Array.from(bytes, (byte) => byte & 0x7f)),
  },
  hex: { name: 'hex', encode: native.fromHex, decode: native.toHex },
  base64: { name: 'base64', encode: native.fromBase64, decode: native.toBase64 },
  base64url: {
    name: 'base64url',
    encode: native.fromBase64,
    decode: (bytes) => withoutPadding(toUrlAlphabet(native.toBase64(bytes))),
  },
};

export const isEncoding = (name: unknown): boolean =>
  typeof name === 'string' && Object.hasOwn(ENCODINGS, name.toLowerCase());

export function encodingNamed(name: unknown): Encoding {
  if (name === undefined || name === null || name === '') return utf8;
  if (isEncoding(name)) return ENCODINGS[(name as string).toLowerCase()];
  throw withCode('ERR_UNKNOWN_ENCODING', new TypeError(`Unknown encoding: ${name}`));
}

export const encode = (text: string, encoding?: unknown): Uint8Array<ArrayBuffer> =>
  new Uint8Array(encodingNamed(encoding).encode(text));
