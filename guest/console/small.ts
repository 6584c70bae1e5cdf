// Prints small plain data as Node does, to spare most programs the loading of the inspector.
import { host } from '../core/core.unit.ts';

const MAX_DEPTH = 2;
/** What Node leaves of 80 columns for the entries of one line. */
const LINE_WIDTH = 67;
/** Node sets longer arrays in columns. */
const MAX_ITEMS = 6;
const IDENTIFIER = /^[a-zA-Z_][a-zA-Z_0-9]*$/;
// eslint-disable-next-line no-control-regex
const NEEDS_ESCAPES = /[\x00-\x1f'\\\x7f-\x9f\ud800-\udfff]/;
const MAX_STRING = 10_000;

const quote = (text: string): string | undefined =>
  text.length > MAX_STRING || NEEDS_ESCAPES.test(text) ? undefined : `'${text}'`;

function print(value: unknown, depth: number): string | undefined {
  if (typeof value === 'string') return quote(value);
  if (typeof value !== 'object' || value === null) return `${value}`;
  const isArray = Array.isArray(value);
  const keys = Object.keys(value);
  if (Reflect.ownKeys(value).length !== keys.length + Number(isArray)) return undefined;
  const [open, close] = isArray ? '[]' : '{}';
  if (!keys.length) return open + close;
  if (depth > MAX_DEPTH) return isArray ? '[Array]' : '[Object]';
  if (isArray && keys.length > MAX_ITEMS) return undefined;

  const entries: string[] = [];
  for (const key of keys) {
    const label = isArray ? '' : IDENTIFIER.test(key) ? key : quote(key);
    const text = print((value as Record<string, unknown>)[key], depth + 1);
    if (label === undefined || text === undefined || key === '__proto__') return undefined;
    entries.push(isArray ? text : `${label}: ${text}`);
  }
  return arrange(entries, open, close, depth);
}

function arrange(entries: string[], open: string, close: string, depth: number): string {
  const line = entries.join(', ');
  const fits = line.length + depth * 2 <= LINE_WIDTH && !line.includes('\n');
  if (fits) return `${open} ${line} ${close}`;
  const margin = `\n${'  '.repeat(depth)}`;
  return `${open}${margin}  ${entries.join(`,${margin}  `)}${margin}${close}`;
}

/** Undefined for a value that only the full inspector can print. */
export const printSmall = (value: unknown): string | undefined =>
  host.isPlain(value) ? print(value, 0) : undefined;
