// ECMA-402 on ICU. stubs.ts has the few functions that lead here from the boot heap.
import { icuText } from './icu.ts';
import { regional } from './regional.unit.ts';
import { canonicalLocales } from './tags.ts';

export { localeCompare } from './collator.ts';
export { formatDate, zoneNameAt } from './date-time-format.ts';
export { Intl } from './namespace.ts';
export { formatNumber } from './number-format.ts';

export function changeCase(text: string, locales: unknown, upper: boolean): string {
  return icuText.changeCase(canonicalLocales(locales)[0] ?? regional.locale, text, upper);
}

export function formatItems(items: ArrayLike<unknown>, locales: unknown, options: unknown): string {
  type Localized = { toLocaleString(locales: unknown, options: unknown): string };
  const format = (item: unknown): string =>
    item === undefined || item === null
      ? ''
      : `${(item as Localized).toLocaleString(locales, options)}`;
  return Array.from({ length: items.length }, (_, index) => format(items[index])).join(',');
}
