// The `Intl` object.
import { defineHidden } from '../core/core.unit.ts';
import { Collator } from './collator.ts';
import { DateTimeFormat } from './date-time-format.ts';
import { DisplayNames } from './display-names.ts';
import { DurationFormat } from './duration-format.ts';
import { ListFormat } from './list-format.ts';
import { Locale } from './locale.ts';
import { NumberFormat, UNITS } from './number-format.ts';
import { PluralRules } from './plural-rules.ts';
import { RelativeTimeFormat } from './relative-time-format.ts';
import { isNumberingSystem, listValues, supportedLocales } from './resolve.ts';
import { Segmenter } from './segmenter.ts';
import { canonicalLocales } from './tags.ts';

type Class = new (...args: never[]) => object;

export const Intl = {};

function setTag(target: object, value: string): void {
  Object.defineProperty(target, Symbol.toStringTag, { value, configurable: true });
}

/** The three oldest constructors also work without `new`. */
function callable(type: Class): Class {
  function make(...args: unknown[]): object {
    return Reflect.construct(type, args, new.target ?? make);
  }
  make.prototype = type.prototype;
  defineHidden(type.prototype, 'constructor', make);
  return make as unknown as Class;
}

function supportedValuesOf(given: unknown): string[] {
  const key = `${given}`;
  if (key === 'unit') return [...UNITS];
  if (key === 'numberingSystem') return listValues(key).filter(isNumberingSystem).sort();
  if (['calendar', 'collation', 'currency', 'timeZone'].includes(key))
    return listValues(key).sort();
  throw new RangeError(`Invalid key : ${key}`);
}

const classes: Record<string, Class> = {
  Collator: callable(Collator),
  DateTimeFormat: callable(DateTimeFormat),
  NumberFormat: callable(NumberFormat),
  DisplayNames,
  DurationFormat,
  ListFormat,
  Locale,
  PluralRules,
  RelativeTimeFormat,
  Segmenter,
};

for (const [name, type] of Object.entries(classes)) {
  Object.defineProperty(type, 'name', { value: name });
  setTag(type.prototype, `Intl.${name}`);
  defineHidden(Intl, name, type);
  if (type === Locale) continue;
  defineHidden(type, 'supportedLocalesOf', (locales: unknown, options?: unknown) =>
    supportedLocales(locales, options, name === 'Collator'),
  );
}
defineHidden(Intl, 'getCanonicalLocales', canonicalLocales);
defineHidden(Intl, 'supportedValuesOf', supportedValuesOf);
setTag(Intl, 'Intl');
