// Bytes and text, on src/worker/natives/bytes.c.

export type ByteArray = Uint8Array<ArrayBuffer>;
export type BufferSource = ArrayBufferLike | ArrayBufferView;

interface Natives {
  /** The text must be well formed: `utf8` sees to that. */
  encodeUtf8(text: string): ArrayBuffer;
  /** The low byte of each code unit. */
  encodeLatin1(text: string): ArrayBuffer;
  /** Little-endian. */
  encodeUtf16(text: string): ArrayBuffer;
  /** Malformed bytes become U+FFFD. A byte order mark stays. */
  decodeUtf8(bytes: Uint8Array): string;
  decodeLatin1(bytes: Uint8Array): string;
  /** Little-endian. Half a surrogate pair stays, and an odd byte is dropped. */
  decodeUtf16(bytes: Uint8Array): string;
  isUtf8(bytes: Uint8Array): boolean;
  /** -1, 0 or 1. */
  compare(a: Uint8Array, b: Uint8Array): number;
  /** Where `part` first occurs, or -1. */
  find(whole: Uint8Array, part: Uint8Array): number;
  detach(buffer: ArrayBuffer): void;
}

export const native = /* @__PURE__ */ loadNatives<Natives>('bytes');

/** Half a surrogate pair becomes U+FFFD. */
export const utf8 = (text: string): ByteArray =>
  new Uint8Array(native.encodeUtf8(text.toWellFormed()));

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

/** The methods of Uint8Array that TypeScript has no types for yet. */
type WithText = Uint8Array & { toBase64(options?: object): string; toHex(): string };
type FromText = Uint8ArrayConstructor &
  Record<'fromBase64' | 'fromHex', (text: string) => ByteArray>;

export const toHex = (bytes: Uint8Array): string => (bytes as WithText).toHex();
export const toBase64 = (bytes: Uint8Array): string => (bytes as WithText).toBase64();
export const toBase64Url = (bytes: Uint8Array): string =>
  (bytes as WithText).toBase64({ alphabet: 'base64url', omitPadding: true });

/** As Node reads it: up to the first pair that is not hexadecimal. */
export function fromHex(text: string): ByteArray {
  const stop = text.search(/[^\da-f]/i);
  return (Uint8Array as FromText).fromHex(text.slice(0, (stop < 0 ? text.length : stop) & ~1));
}

/** As Node reads it: in both alphabets, past what is in neither, and up to the first padding. */
export function fromBase64(text: string): ByteArray {
  const standard = text.split('=', 1)[0].replaceAll('-', '+').replaceAll('_', '/');
  try {
    return (Uint8Array as FromText).fromBase64(standard);
  } catch {
    // Only malformed text pays for a pattern, which is far slower than the decoder.
    const digits = standard.replace(/[^A-Za-z\d+/]+/g, '');
    return (Uint8Array as FromText).fromBase64(
      digits.length % 4 === 1 ? digits.slice(0, -1) : digits,
    );
  }
}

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

/** Writes as many whole characters as fit, and says how many bytes that took. */
export function writeUtf8(bytes: Uint8Array, target: Uint8Array): number {
  let size = Math.min(bytes.length, target.length);
  while (bytes[size] >> 6 === 2) size--;
  target.set(bytes.subarray(0, size));
  return size;
}
