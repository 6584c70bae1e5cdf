// Bytes and text, on src/worker/natives/bytes.c.

export type ByteArray = Uint8Array<ArrayBuffer>;
export type BufferSource = ArrayBufferLike | ArrayBufferView;

interface Natives {
  /** Half a surrogate pair becomes U+FFFD. */
  encodeUtf8(text: string): ArrayBuffer;
  /** The low byte of each code unit. */
  encodeLatin1(text: string): ArrayBuffer;
  /** Little-endian. */
  encodeUtf16(text: string): ArrayBuffer;
  /** Takes both alphabets, skips what is in neither, and stops at padding. */
  fromBase64(text: string): ArrayBuffer;
  /** Stops at the first pair that is not hexadecimal. */
  fromHex(text: string): ArrayBuffer;
  /** What is malformed becomes U+FFFD. A byte order mark stays. */
  decodeUtf8(bytes: Uint8Array): string;
  decodeLatin1(bytes: Uint8Array): string;
  /** Little-endian. Half a surrogate pair stays, and an odd byte is dropped. */
  decodeUtf16(bytes: Uint8Array): string;
  toBase64(bytes: Uint8Array): string;
  toHex(bytes: Uint8Array): string;
  isUtf8(bytes: Uint8Array): boolean;
  /** -1, 0 or 1. */
  compare(a: Uint8Array, b: Uint8Array): number;
  /** Where `part` first occurs, or -1. */
  find(whole: Uint8Array, part: Uint8Array): number;
  detach(buffer: ArrayBuffer): void;
}

export const native = /* @__PURE__ */ loadNatives<Natives>('bytes');

export const utf8 = (text: string): ByteArray => new Uint8Array(native.encodeUtf8(text));

export const isAnyArrayBuffer = (value: unknown): value is ArrayBufferLike =>
  value instanceof ArrayBuffer || value instanceof SharedArrayBuffer;

export const isBufferSource = (value: unknown): value is BufferSource =>
  ArrayBuffer.isView(value) || isAnyArrayBuffer(value);

/** A plain view of the same memory. */
export function viewOf(source: unknown, what = 'The data'): Uint8Array {
  if (ArrayBuffer.isView(source)) {
    return new Uint8Array(source.buffer, source.byteOffset, source.byteLength);
  }
  if (isAnyArrayBuffer(source)) return new Uint8Array(source);
  throw new TypeError(`${what} must be an ArrayBuffer, a typed array or a DataView`);
}

export function concat(parts: Uint8Array[]): ByteArray {
  const whole = new Uint8Array(parts.reduce((size, part) => size + part.length, 0));
  let at = 0;
  for (const part of parts) {
    whole.set(part, at);
    at += part.length;
  }
  return whole;
}

export const withoutBom = (text: string): string => (text[0] === '\ufeff' ? text.slice(1) : text);

export const toUrlAlphabet = (base64: string): string =>
  base64.replaceAll('+', '-').replaceAll('/', '_');

export const withoutPadding = (base64: string): string =>
  base64.slice(0, base64.endsWith('==') ? -2 : base64.endsWith('=') ? -1 : undefined);

/** How many bytes at the end begin a UTF-8 character that more bytes could finish. */
export function unfinishedUtf8(bytes: Uint8Array): number {
  for (let count = 1; count <= 3 && count <= bytes.length; count++) {
    const byte = bytes[bytes.length - count];
    if (byte >> 6 === 2) continue;
    const needed = byte > 0xf4 ? 1 : byte >= 0xf0 ? 4 : byte >= 0xe0 ? 3 : byte >= 0xc2 ? 2 : 1;
    return needed > count ? count : 0;
  }
  return 0;
}

/** The same for UTF-16. `highByte` is 1 for little-endian and 0 for big-endian. */
export function unfinishedUtf16(bytes: Uint8Array, highByte = 1): number {
  const odd = bytes.length % 2;
  return (bytes[bytes.length - odd - 2 + highByte] & 0xfc) === 0xd8 ? odd + 2 : odd;
}

export function swapPairs(bytes: Uint8Array): ByteArray {
  const swapped = new Uint8Array(bytes.length);
  for (let at = 0; at < bytes.length; at++) swapped[at] = bytes[at ^ 1];
  return swapped;
}

/** Writes as many whole characters as fit, and says how many bytes that took. */
export function writeUtf8(bytes: Uint8Array, target: Uint8Array): number {
  let size = Math.min(bytes.length, target.length);
  while (bytes[size] >> 6 === 2) size--;
  target.set(bytes.subarray(0, size));
  return size;
}
