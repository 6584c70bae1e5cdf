/** Values, times and untrusted text, as a person should see them. */
import { inspect } from 'node-inspect-extracted';
import { element } from './dom.ts';

/** Whatever draws nothing, passes for a space, or reorders its neighbours. */
export const INVISIBLE =
  /(?![\n\t ])[\p{Cc}\p{Cf}\p{Z}\p{Default_Ignorable_Code_Point}\u2800\ufff9-\ufffc]/gu;
const INVISIBLE_RUNS = new RegExp(`((?:${INVISIBLE.source}){1,256})`, 'u');
/** Past this many pieces the escapes are plain text, since an element each would stall the page. */
const MAX_MARKED_PARTS = 2000;

function escapeUnits(text: string): string {
  return text.replace(/[^]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** The text, with each invisible character as a marked escape. */
export function revealed(text: string): DocumentFragment {
  const fragment = new DocumentFragment();
  const parts = text.split(INVISIBLE_RUNS, MAX_MARKED_PARTS);
  if (parts.length === MAX_MARKED_PARTS) {
    fragment.append(text.replace(INVISIBLE, escapeUnits));
    return fragment;
  }
  for (const [index, part] of parts.entries()) {
    if (part) fragment.append(index % 2 ? element('mark', escapeUnits(part)) : part);
  }
  return fragment;
}

export function formatValue(value: unknown): string {
  const breakLength = innerWidth > 640 ? 60 : 36;
  return inspect(value, { depth: 8, breakLength, maxArrayLength: 200 });
}

export function formatBriefly(value: unknown): string {
  const options = { compact: true, breakLength: Infinity, maxArrayLength: 8, maxStringLength: 80 };
  return inspect(value, options).slice(0, 200);
}

export function formatMs(ms: number): string {
  if (ms === 0) return '0 ms';
  if (ms >= 1000) return `${Number((ms / 1000).toPrecision(3))} s`;
  return `${Number(ms.toFixed(ms < 1 ? 2 : ms < 10 ? 1 : 0))} ms`;
}

export function formatTime(iso: string): string {
  const date = new Date(iso);
  const isToday = date.toDateString() === new Date().toDateString();
  return isToday ? date.toLocaleTimeString() : date.toLocaleString();
}

export function plural(count: number, noun: string): string {
  return `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;
}

export function messageOf(thrown: unknown): string {
  return thrown instanceof Error ? thrown.message : formatBriefly(thrown);
}
