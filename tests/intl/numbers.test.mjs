import { test } from 'node:test';
import { assertSameAsNode, combine, LOCALES } from './differential.mjs';

const STYLES = [
  {},
  { style: 'percent', maximumFractionDigits: 1 },
  { style: 'currency', currency: 'USD' },
  { style: 'currency', currency: 'eur', currencyDisplay: 'code' },
  { style: 'currency', currency: 'JPY', currencyDisplay: 'narrowSymbol' },
  { style: 'currency', currency: 'GBP', currencyDisplay: 'name' },
  { style: 'currency', currency: 'USD', currencySign: 'accounting' },
  { style: 'unit', unit: 'kilometer-per-hour' },
  { style: 'unit', unit: 'megabyte', unitDisplay: 'long' },
  { notation: 'compact' },
  { notation: 'compact', compactDisplay: 'long' },
  { notation: 'scientific' },
];

const DIGITS = [
  {},
  { minimumFractionDigits: 2 },
  { maximumFractionDigits: 0 },
  { minimumFractionDigits: 1, maximumFractionDigits: 4, minimumIntegerDigits: 3 },
  { maximumSignificantDigits: 3 },
  { minimumSignificantDigits: 5, maximumFractionDigits: 1 },
  { maximumSignificantDigits: 2, maximumFractionDigits: 2, roundingPriority: 'morePrecision' },
  { maximumSignificantDigits: 2, maximumFractionDigits: 2, roundingPriority: 'lessPrecision' },
  { minimumFractionDigits: 2, maximumFractionDigits: 2, roundingIncrement: 5 },
  { minimumFractionDigits: 0, maximumFractionDigits: 0, roundingIncrement: 250 },
  { minimumFractionDigits: 2, trailingZeroDisplay: 'stripIfInteger' },
  ...'ceil floor expand trunc halfCeil halfFloor halfTrunc halfEven'
    .split(' ')
    .map((roundingMode) => ({ roundingMode, maximumFractionDigits: 0 })),
  ...['never', 'always', 'exceptZero', 'negative'].map((signDisplay) => ({ signDisplay })),
  ...[false, true, 'min2', 'always'].map((useGrouping) => ({ useGrouping })),
  { notation: 'engineering', maximumFractionDigits: 2, minimumFractionDigits: 0 },
  { numberingSystem: 'arab' },
];

test('every style, in many locales', (t) =>
  assertSameAsNode(
    t,
    combine([...LOCALES, 'nl', 'ko', 'th'], STYLES).filter(
      ([locale, { notation }]) => locale !== 'en-GB' || notation !== 'compact',
    ),
    (locale, options) =>
      [0, 1, -1234.5, 0.256, 98765432.1].map(new Intl.NumberFormat(locale, options).format),
  ));

test('digits, rounding, signs and grouping, in every style', (t) =>
  assertSameAsNode(t, combine(STYLES, DIGITS), (style, digits) =>
    [0, -0, 1, 2.5, -2.5, 1.005, -0.0004, 999.9996, 1234.5, 1e21, NaN, -Infinity].map((number) =>
      number.toLocaleString('en-US', { ...style, ...digits }),
    ),
  ));

test('parts, ranges and resolved options', (t) =>
  assertSameAsNode(t, combine(['en-US', 'de', 'hi-u-nu-deva'], STYLES), (locale, options) => {
    const format = Intl.NumberFormat(locale, options);
    return [
      [-12345.678, NaN, Infinity].map((number) => format.formatToParts(number)),
      format.formatRange(3, 5000),
      format.formatRangeToParts(3, 5),
      options.notation ? null : format.resolvedOptions(),
    ];
  }));

test('BigInts and decimal strings keep every digit', (t) =>
  assertSameAsNode(t, combine(['en-US', 'de']), (locale) => {
    const { format } = new Intl.NumberFormat(locale, { maximumFractionDigits: 20 });
    const values = ['12345678901234567890.123456789', ' 1e3 ', '0x1f', '', 'x', '-0', null, true];
    return [
      (2n ** 80n).toLocaleString(locale),
      [...values, -(10n ** 30n), Object(5n), undefined, [7], new Date(5)].map(format),
      [1234.5, null, 'a', [1e4, 2n], new Date(0)].toLocaleString(locale),
      new Float64Array([1234.5, 2]).toLocaleString(locale, { style: 'percent' }),
    ];
  }));

test('every unit', (t) =>
  assertSameAsNode(
    t,
    combine(Intl.supportedValuesOf('unit'), ['long', 'short', 'narrow']),
    (unit, unitDisplay) =>
      [unit, `meter-per-${unit}`].map((name) =>
        (2.5).toLocaleString('en', { style: 'unit', unit: name, unitDisplay }),
      ),
  ));

test('bad options throw what Node throws', (t) =>
  assertSameAsNode(
    t,
    combine([
      null,
      { style: 'money' },
      { style: 'currency' },
      { style: 'currency', currency: '$' },
      { style: 'unit' },
      { style: 'unit', unit: 'parsec' },
      { minimumFractionDigits: 3, maximumFractionDigits: 1 },
      { maximumFractionDigits: -1 },
      { maximumSignificantDigits: 22 },
      { minimumIntegerDigits: 'many' },
      { roundingIncrement: 3 },
      { roundingIncrement: 5, maximumSignificantDigits: 2 },
      { roundingMode: 'up' },
      { useGrouping: 'sometimes' },
      { numberingSystem: '!' },
      { localeMatcher: 'any' },
    ]),
    (options) => (1).toLocaleString('en', options),
  ));

test('plural rules', (t) =>
  assertSameAsNode(
    t,
    combine(LOCALES, [{}, { type: 'ordinal' }, { minimumFractionDigits: 1 }]),
    (locale, options) => {
      const rules = new Intl.PluralRules(locale, options);
      return [
        [0, 1, 2, 3, 5, 11, 21, 22, 101, 1.5, -1, NaN].map((number) => rules.select(number)),
        rules.selectRange(1, 2),
        rules.resolvedOptions().pluralCategories.sort(),
      ];
    },
  ));
