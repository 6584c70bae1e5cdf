import { rangeEnd, readDigits } from './digits.ts';
import { icuNumber, type Handle } from './icu.ts';
import { Options, withoutUndefined, type Resolved } from './options.ts';
import { resolveLocale } from './resolve.ts';

const CATEGORIES = ['zero', 'one', 'two', 'few', 'many', 'other'];

export class PluralRules {
  readonly #resolved: Resolved;
  readonly #rules: Handle;
  readonly #single: Handle;
  readonly #openRange: () => Handle;

  constructor(locales?: unknown, given?: unknown) {
    const options = new Options('PluralRules', given);
    const { locale } = resolveLocale(locales, options);
    const type = options.pick('type', ['cardinal', 'ordinal']);
    options.choice('notation', ['standard']);
    const { counts, rounding, skeleton } = readDigits(options, [0, 3], false);
    this.#rules = icuNumber.openPlurals(locale, type === 'ordinal');
    this.#single = icuNumber.openNumber(locale, skeleton, false);
    this.#openRange = () => icuNumber.openNumber(locale, skeleton, true);
    this.#resolved = { locale, type, ...counts, pluralCategories: [], ...rounding };
  }

  select(value: unknown): string {
    return icuNumber.selectPlural(this.#rules, this.#single, +(value as number));
  }

  selectRange(start: unknown, end: unknown): string {
    const ends = [rangeEnd(start, 'start'), rangeEnd(end, 'end')] as const;
    return icuNumber.selectPluralRange(this.#rules, this.#openRange(), ...ends);
  }

  resolvedOptions(): Resolved {
    const used = icuNumber.pluralCategories(this.#rules);
    const pluralCategories = CATEGORIES.filter((name) => used.includes(name));
    return withoutUndefined({ ...this.#resolved, pluralCategories });
  }
}
