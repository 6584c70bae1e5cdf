// The options for digits and rounding, which NumberFormat and PluralRules share.
import type { Options, Resolved } from './options.ts';

const ROUNDING_MODES: Record<string, string> = {
  halfExpand: 'half-up',
  ceil: 'ceiling',
  floor: 'floor',
  expand: 'up',
  trunc: 'down',
  halfCeil: 'half-ceiling',
  halfFloor: 'half-floor',
  halfTrunc: 'half-down',
  halfEven: 'half-even',
};

const INCREMENTS = [1, 2, 5, 10, 20, 25, 50, 100, 200, 250, 500, 1000, 2000, 2500, 5000];

/** The least and the most digits. */
type Range = [number, number];

export interface Digits {
  /** These options' fields of `resolvedOptions`, in two groups, since other fields come between. */
  counts: Resolved;
  rounding: Resolved;
  skeleton: string;
}

function readRange(options: Options, kind: string, least: number, most: number): Partial<Range> {
  return [`minimum${kind}Digits`, `maximum${kind}Digits`].map((key) =>
    options.integer(key, least, most),
  ) as Partial<Range>;
}

function completeRange(kind: string, [least, most]: Partial<Range>, defaults: Range): Range {
  least ??= Math.min(defaults[0], most ?? Infinity);
  most ??= Math.max(defaults[1], least);
  if (least > most) throw new RangeError(`maximum${kind}Digits value is out of range.`);
  return [least, most];
}

function chooseRanges(
  options: Options,
  priority: string,
  defaults: Range,
  compact: boolean,
): { fraction?: Range; significant?: Range } {
  const fraction = readRange(options, 'Fraction', 0, 100);
  const significant = readRange(options, 'Significant', 1, 21);
  const given = (range: Partial<Range>): boolean => (range[0] ?? range[1]) !== undefined;
  const both = priority !== 'auto';
  if (compact && !both && !given(fraction) && !given(significant)) {
    return { fraction: [0, 0], significant: [1, 2] };
  }
  return {
    fraction:
      both || !given(significant) ? completeRange('Fraction', fraction, defaults) : undefined,
    significant:
      both || given(significant) ? completeRange('Significant', significant, [1, 21]) : undefined,
  };
}

const stem = (required: string, [least, most]: Range): string =>
  required.repeat(least) + '#'.repeat(most - least);

function incrementStem(increment: number, fraction: Range | undefined): string {
  if (!fraction) throw new TypeError('roundingIncrement needs fraction digits alone');
  const [least, most] = fraction;
  if (least !== most) throw new RangeError('maximumFractionDigits value is out of range.');
  const digits = `${increment}`.padStart(most + 1, '0');
  return `precision-increment/${most ? `${digits.slice(0, -most)}.${digits.slice(-most)}` : digits}`;
}

export function readDigits(options: Options, defaults: Range, compact: boolean): Digits {
  const minimumIntegerDigits = options.integer('minimumIntegerDigits', 1, 21) ?? 1;
  const roundingIncrement = options.integer('roundingIncrement', 1, 5000) ?? 1;
  if (!INCREMENTS.includes(roundingIncrement)) {
    throw new RangeError('roundingIncrement value is out of range.');
  }
  const roundingMode = options.pick('roundingMode', Object.keys(ROUNDING_MODES));
  let roundingPriority = options.pick('roundingPriority', [
    'auto',
    'morePrecision',
    'lessPrecision',
  ]);
  const trailingZeroDisplay = options.pick('trailingZeroDisplay', ['auto', 'stripIfInteger']);
  if (roundingIncrement > 1) defaults = [defaults[0], defaults[0]];
  const { fraction, significant } = chooseRanges(options, roundingPriority, defaults, compact);

  let precision = [fraction && `.${stem('0', fraction)}`, significant && stem('@', significant)]
    .filter(Boolean)
    .join('/');
  if (fraction && significant) {
    if (roundingPriority === 'auto') roundingPriority = 'morePrecision';
    precision += roundingPriority === 'morePrecision' ? 'r' : 's';
  }
  if (roundingIncrement > 1) {
    precision = incrementStem(roundingIncrement, significant ? undefined : fraction);
  }
  if (trailingZeroDisplay !== 'auto') precision += '/w';
  const width = `integer-width/*${'0'.repeat(minimumIntegerDigits)}`;
  return {
    counts: {
      minimumIntegerDigits,
      minimumFractionDigits: fraction?.[0],
      maximumFractionDigits: fraction?.[1],
      minimumSignificantDigits: significant?.[0],
      maximumSignificantDigits: significant?.[1],
    },
    rounding: { roundingIncrement, roundingMode, roundingPriority, trailingZeroDisplay },
    skeleton: `${precision} ${width} rounding-mode-${ROUNDING_MODES[roundingMode]}`,
  };
}

/** A number, or the exact digits of a BigInt or of a decimal string. */
export function toExact(value: unknown): number | string {
  if (typeof value === 'number') return value;
  if (typeof value === 'object' && value !== null && typeof value.valueOf?.() === 'bigint') {
    return `${value.valueOf()}`;
  }
  if (typeof value === 'bigint') return `${value}`;
  const number = +(value as number);
  if (typeof value !== 'string' || number === 0 || !Number.isFinite(number)) return number;
  const text = value.trim();
  return /^0[box]/i.test(text) ? `${BigInt(text)}` : text;
}

/** The digits of one end of a range. */
export function rangeEnd(value: unknown, name: string): string {
  if (value === undefined) throw new TypeError(`Invalid ${name} : undefined`);
  const exact = toExact(value);
  if (Number.isNaN(exact)) throw new RangeError(`Invalid ${name} : NaN`);
  return Object.is(exact, -0) ? '-0' : `${exact}`;
}
