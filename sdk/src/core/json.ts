/** JSON text in which an integer beyond 2^53 means a BigInt. */
import { MAX_BIGINT_DIGITS } from '../../../guest/values/decode.ts';

/** Matches 16 digits that are no fraction. The lookbehind comes last, which makes the search fast. */
const MAY_HOLD_BIGINT = /\d{16}(?<![.\d]\d{16})/;

export function parseJson(text: string): unknown {
  if (!MAY_HOLD_BIGINT.test(text)) return JSON.parse(text);
  const mark = randomHex(16);
  const marked = quoteBigInts(text, mark);
  if (marked.length === text.length) return JSON.parse(text);
  return JSON.parse(marked, (_, value: unknown) =>
    typeof value === 'string' && value.startsWith(mark) ? BigInt(value.slice(mark.length)) : value,
  );
}

export function stringifyJson(value: unknown, indent?: number): string {
  const mark = randomHex(16);
  const text = JSON.stringify(
    value ?? null,
    (_, item: unknown) => (typeof item === 'bigint' ? mark + item : item),
    indent,
  );
  return text.replace(new RegExp(`"${mark}(-?\\d+)"`, 'g'), '$1');
}

export function randomHex(bytes: number): string {
  const random = crypto.getRandomValues(new Uint8Array(bytes));
  return Array.from(random, (byte) => byte.toString(16).padStart(2, '0')).join('');
}

function quoteBigInts(text: string, mark: string): string {
  const token = /"|-?\d[\d.eE+-]*/g;
  let marked = '';
  let copied = 0;
  for (let found; (found = token.exec(text));) {
    if (found[0] === '"') {
      token.lastIndex = endOfString(text, found.index);
    } else if (isBigInt(found[0])) {
      marked += `${text.slice(copied, found.index)}"${mark}${found[0]}"`;
      copied = token.lastIndex;
    }
  }
  return marked + text.slice(copied);
}

function isBigInt(number: string): boolean {
  if (number.length < 16 || number.length > MAX_BIGINT_DIGITS) return false;
  return /^-?\d+$/.test(number) && !Number.isSafeInteger(Number(number));
}

function endOfString(text: string, opening: number): number {
  let at = opening + 1;
  while (at < text.length && text[at] !== '"') at += text[at] === '\\' ? 2 : 1;
  return at + 1;
}
