// Intl.NumberFormat: the options become an ICU number skeleton.
import { rangeEnd, readDigits, toExact } from './digits.ts';
import { icuLocale, icuNumber, type Formatted, type Handle } from './icu.ts';
import { memoByOptions } from './memo.ts';
import { Options, withoutUndefined, type Resolved } from './options.ts';
import { Category, toParts, type Part } from './parts.ts';
import { numberingKeyword, resolveLocale } from './resolve.ts';

export const UNITS = (
  'acre bit byte celsius centimeter day degree fahrenheit fluid-ounce foot gallon gigabit ' +
  'gigabyte gram hectare hour inch kilobit kilobyte kilogram kilometer liter megabit megabyte ' +
  'meter microsecond mile mile-scandinavian milliliter millimeter millisecond minute month ' +
  'nanosecond ounce percent petabyte pound second stone terabit terabyte week yard year'
).split(' ');

// Each option's values, the default first, and what the skeleton calls them.
const CURRENCY_WIDTHS = {
  symbol: 'short',
  code: 'iso-code',
  narrowSymbol: 'narrow',
  name: 'full-name',
};
const UNIT_WIDTHS = { short: 'short', narrow: 'narrow', long: 'full-name' };
const GROUPINGS = { auto: 'auto', always: 'on-aligned', min2: 'min2' };
const SIGNS = {
  auto: ['auto', 'accounting'],
  never: ['never', 'never'],
  always: ['always', 'accounting-always'],
  exceptZero: ['except-zero', 'accounting-except-zero'],
  negative: ['negative', 'accounting-negative'],
};

const pickKey = <Table extends object>(options: Options, key: string, table: Table): keyof Table =>
  options.pick(key, Object.keys(table)) as keyof Table;

function isUnit(unit: string): boolean {
  const simple = unit.split('-per-');
  return simple.length <= 2 && simple.every((name) => UNITS.includes(name));
}

function readStyle(options: Options): { resolved: Resolved; skeleton: string } {
  const style = options.pick('style', ['decimal', 'percent', 'currency', 'unit']);
  const currency = options.text('currency')?.toUpperCase();
  if (currency !== undefined && !/^[A-Z]{3}$/.test(currency)) {
    throw new RangeError(`Invalid currency code : ${options.text('currency')}`);
  }
  const currencyDisplay = pickKey(options, 'currencyDisplay', CURRENCY_WIDTHS);
  const currencySign = options.pick('currencySign', ['standard', 'accounting']);
  const unit = options.text('unit');
  if (unit !== undefined && !isUnit(unit)) {
    throw new RangeError(`Invalid unit argument for Intl.NumberFormat() '${unit}'`);
  }
  const unitDisplay = pickKey(options, 'unitDisplay', UNIT_WIDTHS);

  if (style === 'currency') {
    if (!currency) throw new TypeError('Currency code is required with currency style.');
    const skeleton = `currency/${currency} unit-width-${CURRENCY_WIDTHS[currencyDisplay]}`;
    return { resolved: { style, currency, currencyDisplay, currencySign }, skeleton };
  }
  if (style === 'unit') {
    if (!unit) throw new TypeError('Unit is required with unit style.');
    const skeleton = `unit/${unit} unit-width-${UNIT_WIDTHS[unitDisplay]}`;
    return { resolved: { style, unit, unitDisplay }, skeleton };
  }
  return { resolved: { style }, skeleton: style === 'percent' ? 'percent scale/100' : '' };
}

function readGrouping(options: Options, compact: boolean): keyof typeof GROUPINGS | false {
  const value = options.raw('useGrouping');
  if (value === undefined || value === 'true' || value === 'false')
    return compact ? 'min2' : 'auto';
  if (value === true) return 'always';
  return value ? pickKey(options, 'useGrouping', GROUPINGS) : false;
}

function defaultFractionDigits({ style, currency }: Resolved): [number, number] {
  if (style !== 'currency') return [0, style === 'percent' ? 0 : 3];
  const digits = icuNumber.currencyDigits(currency as string);
  return [digits, digits];
}

interface Plan {
  resolved: Resolved;
  locale: string;
  skeleton: string;
  single: Handle;
  range?: Handle;
}

const planFor = memoByOptions((locales, given): Plan => {
  const options = new Options('NumberFormat', given);
  const { locale, full } = resolveLocale(locales, options, [numberingKeyword(options)]);
  const style = readStyle(options);
  const notation = options.pick('notation', ['standard', 'scientific', 'engineering', 'compact']);
  const compact = notation === 'compact';
  const digits = readDigits(options, defaultFractionDigits(style.resolved), compact);
  const compactDisplay = options.pick('compactDisplay', ['short', 'long']);
  const useGrouping = readGrouping(options, compact);
  const signDisplay = pickKey(options, 'signDisplay', SIGNS);

  const skeleton = [
    style.skeleton,
    digits.skeleton,
    compact ? `compact-${compactDisplay}` : notation === 'standard' ? '' : notation,
    `group-${useGrouping ? GROUPINGS[useGrouping] : 'off'}`,
    `sign-${SIGNS[signDisplay][style.resolved.currencySign === 'accounting' ? 1 : 0]}`,
  ].join(' ');
  const resolved = {
    locale,
    numberingSystem: icuLocale.numberingSystem(full),
    ...style.resolved,
    ...digits.counts,
    useGrouping,
    notation,
    compactDisplay: compact ? compactDisplay : undefined,
    signDisplay,
    ...digits.rounding,
  };
  return { resolved, locale: full, skeleton, single: icuNumber.openNumber(full, skeleton, false) };
});

/** In the order of UNumberFormatFields. */
const PART_TYPES = (
  'integer fraction decimal exponentSeparator exponentMinusSign exponentInteger group currency ' +
  'percentSign literal sign unit compact approximatelySign'
).split(' ');

export function numberPartType(id: number, text: string): string {
  const type = PART_TYPES[id];
  if (type === 'sign') return text.includes('+') ? 'plusSign' : 'minusSign';
  return text === '∞' ? 'infinity' : type;
}

export const formatNumber = (value: unknown, locales: unknown, options: unknown): string =>
  icuNumber.formatNumber(planFor(locales, options).single, toExact(value), false);

export class NumberFormat {
  readonly #plan: Plan;
  #format?: (value: unknown) => string;

  constructor(locales?: unknown, options?: unknown) {
    this.#plan = planFor(locales, options);
  }

  get format(): (value: unknown) => string {
    const { single } = this.#plan;
    return (this.#format ??= (value) => icuNumber.formatNumber(single, toExact(value), false));
  }

  formatToParts(value: unknown): Part[] {
    const exact = toExact(value);
    const formatted = icuNumber.formatNumber(this.#plan.single, exact, true);
    return toParts(formatted, Category.Number, (id, text) =>
      id === 0 && Number.isNaN(exact) ? 'nan' : this.#partType(id, text),
    );
  }

  formatRange(start: unknown, end: unknown): string {
    return this.#range(start, end)[0];
  }

  formatRangeToParts(start: unknown, end: unknown): Part[] {
    const typeOf = (id: number, text: string): string => this.#partType(id, text);
    return toParts(this.#range(start, end), Category.Number, typeOf, true);
  }

  resolvedOptions(): Resolved {
    return withoutUndefined(this.#plan.resolved);
  }

  #partType(id: number, text: string): string {
    const type = numberPartType(id, text);
    return type === 'percentSign' && this.#plan.resolved.style === 'unit' ? 'unit' : type;
  }

  #range(start: unknown, end: unknown): Formatted {
    const plan = this.#plan;
    plan.range ??= icuNumber.openNumber(plan.locale, plan.skeleton, true);
    return icuNumber.formatRange(plan.range, rangeEnd(start, 'start'), rangeEnd(end, 'end'));
  }
}
