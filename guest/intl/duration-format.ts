// Intl.DurationFormat. ICU's C API has none, so it is made of NumberFormat and ListFormat, as
// ECMA-402 defines it.
import { bestPattern } from './date-patterns.ts';
import { icuLocale } from './icu.ts';
import { ListFormat } from './list-format.ts';
import { NumberFormat } from './number-format.ts';
import { Options, WIDTHS, withoutUndefined, type Resolved } from './options.ts';
import type { Part } from './parts.ts';
import { numberingKeyword, resolveLocale } from './resolve.ts';

// prettier-ignore
const UNITS = [
  'years', 'months', 'weeks', 'days', 'hours', 'minutes', 'seconds',
  'milliseconds', 'microseconds', 'nanoseconds',
];
const [DAYS, HOURS, MINUTES, SECONDS] = [3, 4, 5, 6];
/** The nanoseconds in each unit, from days on. */
const NANOSECONDS = [864e11, 36e11, 6e10, 1e9, 1e6, 1e3, 1].map(BigInt);

interface UnitOptions {
  /** One of the widths; `numeric` or `2-digit`; or `fractional`, as decimals of the unit before. */
  style: string;
  display: string;
}

const isDigits = (style: string | undefined): boolean =>
  style !== undefined && !WIDTHS.includes(style);

function readUnit(
  options: Options,
  index: number,
  baseStyle: string,
  previous?: string,
): UnitOptions {
  const unit = UNITS[index];
  const isClock = index >= HOURS && index <= SECONDS;
  const extra = index < HOURS ? [] : isClock ? ['numeric', '2-digit'] : ['numeric'];
  const given = options.choice(unit, [...WIDTHS, ...extra]);
  const isDigital = baseStyle === 'digital';
  let style =
    given ??
    (isDigital
      ? index < HOURS
        ? 'short'
        : 'numeric'
      : isDigits(previous)
        ? 'numeric'
        : baseStyle);
  if (style === 'numeric' && index > SECONDS) style = 'fractional';

  const isShown = style !== 'fractional' && (given !== undefined || (isClock && isDigits(style)));
  const display =
    options.choice(`${unit}Display`, ['auto', 'always']) ?? (isShown ? 'always' : 'auto');
  if (style === 'fractional' && display === 'always')
    throw options.outOfRange(`${unit}Display`, display);
  if (isDigits(previous) && !isDigits(style)) throw options.outOfRange(unit, style);
  return { style: isDigits(previous) && isClock ? '2-digit' : style, display };
}

const nanosecondsFrom = (values: number[], first: number): bigint =>
  values
    .slice(first)
    .reduce((sum, value, at) => sum + BigInt(value) * NANOSECONDS[first - DAYS + at], 0n);

/** The amount of each unit. */
function readDuration(given: unknown): number[] {
  if (typeof given === 'string') throw new RangeError(`Invalid duration: ${given}`);
  const fields = UNITS.map((unit) =>
    Object(given) === given ? (given as Resolved)[unit] : undefined,
  );
  if (fields.every((field) => field === undefined))
    throw new TypeError('A duration must be an object with a unit such as hours');
  const values = fields.map((field) => (field === undefined ? 0 : +(field as number) + 0));
  const isValid =
    values.every(Number.isInteger) &&
    (values.every((value) => value >= 0) || values.every((value) => value <= 0)) &&
    values.slice(0, DAYS).every((value) => Math.abs(value) < 2 ** 32) &&
    nanosecondsFrom(values.map(Math.abs), DAYS) < 2n ** 53n * 1_000_000_000n;
  if (!isValid)
    throw new RangeError('The units of a duration must be integers of one sign, and not too large');
  return values;
}

/** One duration on its way to parts. Only the first number that is shown has the sign. */
class Layout {
  /** The items of the list. The units of a clock, as in 1:02:03, are one item. */
  readonly items: Part[][] = [];
  readonly #magnitudes: number[];
  #sign: string;

  constructor(
    readonly plan: Plan,
    values: number[],
  ) {
    this.#magnitudes = values.map(Math.abs);
    this.#sign = values.some((value) => value < 0) ? '-' : '';
  }

  #takesFraction(index: number): boolean {
    return this.plan.units[index + 1]?.style === 'fractional';
  }

  #isShown(index: number): boolean {
    const amounts = this.#magnitudes.slice(
      index,
      this.#takesFraction(index) ? undefined : index + 1,
    );
    return amounts.some(Boolean) || this.plan.units[index].display === 'always';
  }

  #number(index: number, style: object): Part[] {
    const { locale, fractionalDigits } = this.plan;
    let digits = `${BigInt(this.#magnitudes[index])}`;
    if (this.#takesFraction(index)) {
      digits = `${nanosecondsFrom(this.#magnitudes, index)}e-${9 - (index - SECONDS) * 3}`;
      const [least, most] = [fractionalDigits ?? 0, fractionalDigits ?? 9];
      style = {
        ...style,
        minimumFractionDigits: least,
        maximumFractionDigits: most,
        roundingMode: 'trunc',
      };
    }
    const parts = new NumberFormat(locale, style).formatToParts(this.#sign + digits);
    this.#sign = '';
    return parts.map((part) => ({ ...part, unit: UNITS[index].slice(0, -1) }));
  }

  #addClock(first: number): void {
    const shown = [HOURS, MINUTES, SECONDS].filter(
      (index) => index >= first && this.#isShown(index),
    );
    if (shown.includes(HOURS) && shown.includes(SECONDS))
      shown.splice(1, Infinity, MINUTES, SECONDS);
    const parts = shown.flatMap((index, at) => [
      ...(at ? [{ type: 'literal', value: this.plan.separator }] : []),
      ...this.#number(index, {
        minimumIntegerDigits: this.plan.units[index].style === '2-digit' ? 2 : 1,
        useGrouping: false,
      }),
    ]);
    if (parts.length) this.items.push(parts);
  }

  addUnits(): this {
    for (const [index, { style }] of this.plan.units.entries()) {
      if (isDigits(style)) {
        if (index <= SECONDS) this.#addClock(index);
        break;
      }
      if (this.#isShown(index))
        this.items.push(
          this.#number(index, {
            style: 'unit',
            unit: UNITS[index].slice(0, -1),
            unitDisplay: style,
          }),
        );
    }
    return this;
  }
}

interface Plan {
  locale: string;
  units: UnitOptions[];
  fractionalDigits: number | undefined;
  separator: string;
}

export class DurationFormat {
  readonly #plan: Plan;
  readonly #list: ListFormat;
  readonly #resolved: Resolved;

  constructor(locales?: unknown, given?: unknown) {
    const options = new Options('DurationFormat', given);
    const { locale, full } = resolveLocale(locales, options, [numberingKeyword(options)]);
    const style = options.pick('style', ['short', 'long', 'narrow', 'digital']);
    this.#resolved = { locale, numberingSystem: icuLocale.numberingSystem(full), style };
    const units: UnitOptions[] = [];
    for (const [index, name] of UNITS.entries()) {
      const unit = (units[index] = readUnit(options, index, style, units[index - 1]?.style));
      this.#resolved[name] = unit.style === 'fractional' ? 'numeric' : unit.style;
      this.#resolved[`${name}Display`] = unit.display;
    }
    const fractionalDigits = (this.#resolved.fractionalDigits = options.integer(
      'fractionalDigits',
      0,
      9,
    ));
    const separator =
      units.some((unit) => isDigits(unit.style)) && bestPattern(full, 'Hm').includes('H.m')
        ? '.'
        : ':';
    this.#plan = { locale: full, units, fractionalDigits, separator };
    this.#list = new ListFormat(full, {
      type: 'unit',
      style: style === 'digital' ? 'short' : style,
    });
  }

  format(duration: unknown): string {
    return textOf(this.formatToParts(duration));
  }

  formatToParts(duration: unknown): Part[] {
    const { items } = new Layout(this.#plan, readDuration(duration)).addUnits();
    return this.#list
      .formatToParts(items.map(textOf))
      .flatMap((part) => (part.type === 'element' ? items.shift()! : part));
  }

  resolvedOptions(): Resolved {
    return withoutUndefined(this.#resolved);
  }
}

const textOf = (parts: Part[]): string => parts.map(({ value }) => value).join('');
