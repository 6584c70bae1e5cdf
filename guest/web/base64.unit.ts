// atob, btoa, and the base64 and hex methods of Uint8Array.
import { native, toUrlAlphabet, withoutPadding, type ByteArray } from './bytes.ts';
import { domException } from './idl.ts';

const SPACES = /[\t\n\f\r ]+/g;
const FOREIGN = { base64: /[^A-Za-z0-9+/]/, base64url: /[^\w-]/ };

export function btoa(data: unknown): string {
  const text = `${data}`;
  if (/[\u0100-\uffff]/.test(text))
    throw domException('Invalid character', 'InvalidCharacterError');
  return native.toBase64(new Uint8Array(native.encodeLatin1(text)));
}

export function atob(data: unknown): string {
  const text = `${data}`.replace(SPACES, '');
  const digits = text.length % 4 ? text : withoutPadding(text);
  if (FOREIGN.base64.test(digits)) throw domException('Invalid character', 'InvalidCharacterError');
  if (digits.length % 4 === 1) {
    throw domException(
      'The string to be decoded is not correctly encoded.',
      'InvalidCharacterError',
    );
  }
  return native.decodeLatin1(new Uint8Array(native.fromBase64(digits)));
}

interface Options {
  alphabet?: 'base64' | 'base64url';
  lastChunkHandling?: 'loose' | 'strict' | 'stop-before-partial';
  omitPadding?: boolean;
}

interface Progress {
  read: number;
  written: number;
}

/** The first choice is the default. */
function choose<Choice>(name: string, value: Choice | undefined, ...choices: Choice[]): Choice {
  if (value === undefined || choices.includes(value)) return value ?? choices[0];
  throw new TypeError(`${name} must be one of: ${choices.join(', ')}`);
}

const alphabetOf = (options?: Options): keyof typeof FOREIGN =>
  choose('alphabet', options?.alphabet, 'base64', 'base64url');

function checkedBytes(value: unknown): Uint8Array {
  if (value instanceof Uint8Array) return value;
  throw new TypeError('The receiver must be a Uint8Array');
}

function checkedText(value: unknown): string {
  if (typeof value === 'string') return value;
  throw new TypeError('The input must be a string');
}

/** Where the text ends that has `count` characters other than spaces. */
function offsetAfter(text: string, count: number): number {
  let at = 0;
  for (; count > 0; at++) if (!'\t\n\f\r '.includes(text[at])) count--;
  return at;
}

/** Decodes whole chunks while they fit in `room` bytes. */
function decodeBase64(text: string, room: number, options?: Options): [ByteArray, read: number] {
  const foreign = FOREIGN[alphabetOf(options)];
  const handling = choose(
    'lastChunkHandling',
    options?.lastChunkHandling,
    'loose',
    'strict',
    'stop-before-partial',
  );
  const compact = checkedText(text).replace(SPACES, '');
  const digits = withoutPadding(compact);
  const partial = digits.length % 4;
  const padding = compact.length - digits.length;

  let end = digits.length;
  if (Math.floor(end * 0.75) > room) end = Math.floor(room / 3) * 4;
  else if (handling === 'stop-before-partial' && partial + padding < 4 && (partial > 1 || !padding))
    end -= partial;
  if (foreign.test(digits.slice(0, end))) throw new SyntaxError('The input is not valid base64');
  const bytes = new Uint8Array(native.fromBase64(digits.slice(0, end)));
  if (end < digits.length) return [bytes, offsetAfter(text, end)];

  const hasSpareBits =
    partial && !(partial === 2 ? 'AQgw' : 'AEIMQUYcgkosw048').includes(digits[end - 1]);
  const isBadlyPadded = padding ? partial + padding !== 4 : partial && handling === 'strict';
  if (partial === 1 || isBadlyPadded || (hasSpareBits && handling === 'strict')) {
    throw new SyntaxError('The base64 input ends with a malformed chunk');
  }
  return [bytes, text.length];
}

function decodeHex(text: string, room: number): ByteArray {
  const digits = checkedText(text).slice(0, room * 2);
  const bytes = new Uint8Array(native.fromHex(digits));
  if (text.length % 2 === 0 && bytes.length * 2 === digits.length) return bytes;
  throw new SyntaxError('The input must be pairs of hexadecimal digits');
}

export const uint8ArrayMethods = {
  fromBase64: (text: string, options?: Options): ByteArray =>
    decodeBase64(text, Infinity, options)[0],

  fromHex: (text: string): ByteArray => decodeHex(text, Infinity),

  toBase64(this: unknown, options?: Options): string {
    const standard = native.toBase64(checkedBytes(this));
    const text = alphabetOf(options) === 'base64' ? standard : toUrlAlphabet(standard);
    return options?.omitPadding ? withoutPadding(text) : text;
  },

  toHex(this: unknown): string {
    return native.toHex(checkedBytes(this));
  },

  setFromBase64(this: Uint8Array, text: string, options?: Options): Progress {
    const [bytes, read] = decodeBase64(text, checkedBytes(this).length, options);
    this.set(bytes);
    return { read, written: bytes.length };
  },

  setFromHex(this: Uint8Array, text: string): Progress {
    const bytes = decodeHex(text, checkedBytes(this).length);
    this.set(bytes);
    return { read: bytes.length * 2, written: bytes.length };
  },
};
