/** Standard, padded base64 with nothing but the language. */
import { cloneError } from './tags.ts';

const ALPHABET = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/';
const PAD = 0x3d;
/** A multiple of three, and few enough to pass as arguments. */
const CHUNK_BYTES = 3 * 2048;

export function toBase64(bytes: Uint8Array): string {
  const chunks: string[] = [];
  for (let start = 0; start < bytes.length; start += CHUNK_BYTES) {
    const end = Math.min(start + CHUNK_BYTES, bytes.length);
    const codes: number[] = [];
    for (let at = start; at < end; at += 3) {
      const bits = (bytes[at] << 16) | (bytes[at + 1] << 8) | bytes[at + 2];
      codes.push(
        ALPHABET.charCodeAt(bits >> 18),
        ALPHABET.charCodeAt((bits >> 12) & 63),
        at + 1 < end ? ALPHABET.charCodeAt((bits >> 6) & 63) : PAD,
        at + 2 < end ? ALPHABET.charCodeAt(bits & 63) : PAD,
      );
    }
    chunks.push(String.fromCharCode(...codes));
  }
  return chunks.join('');
}

/** How many bytes the text stands for, if it is well formed. */
export function decodedSize(text: string): number {
  return (text.length / 4) * 3 - (text.endsWith('==') ? 2 : text.endsWith('=') ? 1 : 0);
}

export function fromBase64(text: string): Uint8Array {
  const digits = new Int8Array(128).fill(-1);
  for (let digit = 0; digit < 64; digit++) digits[ALPHABET.charCodeAt(digit)] = digit;

  const bytes = new Uint8Array(decodedSize(text));
  for (let at = 0, size = 0, bits = 0, held = 0; size < bytes.length; at++) {
    const digit = digits[text.charCodeAt(at)];
    if (!(digit >= 0)) throw cloneError('a tagged value holds malformed base64');
    bits = (bits << 6) | digit;
    held += 6;
    if (held >= 8) bytes[size++] = bits >> (held -= 8);
  }
  return bytes;
}
