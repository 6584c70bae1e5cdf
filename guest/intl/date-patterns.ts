// Between the options of DateTimeFormat and ICU's date patterns.
import { icuDate, type Handle } from './icu.ts';
import { memo } from './memo.ts';
import type { Options, Resolved } from './options.ts';

const NUMERIC = { numeric: 1, '2-digit': 2 };
const NAMED = { short: 3, long: 4, narrow: 5 };

const spell = (letter: string, lengths: Record<string, number>): Record<string, string> =>
  Object.fromEntries(Object.entries(lengths).map(([value, n]) => [value, letter.repeat(n)]));

/** For each component, the symbols of each of its values. */
const COMPONENTS: Record<string, Record<string, string>> = {
  weekday: spell('E', { ...NAMED, short: 1 }),
  era: spell('G', { ...NAMED, short: 1 }),
  year: spell('y', NUMERIC),
  month: spell('M', { ...NUMERIC, ...NAMED }),
  day: spell('d', NUMERIC),
  dayPeriod: spell('B', { ...NAMED, short: 1 }),
  hour: spell('j', NUMERIC),
  minute: spell('m', NUMERIC),
  second: spell('s', NUMERIC),
  fractionalSecondDigits: spell('S', { 1: 1, 2: 2, 3: 3 }),
  timeZoneName: {
    short: 'z',
    long: 'zzzz',
    shortOffset: 'O',
    longOffset: 'OOOO',
    shortGeneric: 'v',
    longGeneric: 'vvvv',
  },
};

export const HOUR_LETTERS: Record<string, string> = { h11: 'K', h12: 'h', h23: 'H', h24: 'k' };

/** Letters that a pattern may have in place of a skeleton's. */
const SKELETON_LETTERS: Record<string, string | undefined> = {
  c: 'E',
  L: 'M',
  b: 'B',
  K: 'j',
  h: 'j',
  H: 'j',
  k: 'j',
};

export type Components = Record<string, string | undefined>;

/** Reads the component options, such as `year`, that are given. */
export function readComponents(options: Options): Components {
  const components: Components = {};
  for (const name in COMPONENTS) {
    const value =
      name === 'fractionalSecondDigits'
        ? options.integer(name, 1, 3)?.toString()
        : options.choice(name, Object.keys(COMPONENTS[name]));
    if (value) components[name] = value;
  }
  return components;
}

export const skeletonFor = (components: Components): string =>
  Object.entries(COMPONENTS)
    .map(([name, symbols]) => symbols[components[name] ?? ''] ?? '')
    .join('');

/** The runs of one letter in a pattern, outside its quoted text. */
function symbolsOf(pattern: string): string[] {
  const symbols: string[] = [];
  pattern.split("'").forEach((stretch, index) => {
    if (index % 2 === 0) symbols.push(...(stretch.match(/([a-zA-Z])\1*/g) ?? []));
  });
  return symbols;
}

export function componentsOf(pattern: string): Resolved {
  const symbols = symbolsOf(pattern).map((symbol) => {
    const letter = SKELETON_LETTERS[symbol[0]] ?? symbol[0];
    return letter.repeat('EGB'.includes(letter) && symbol.length < 4 ? 1 : symbol.length);
  });
  const components: Resolved = {};
  for (const [name, values] of Object.entries(COMPONENTS)) {
    const value = Object.keys(values).find((key) => symbols.includes(values[key]));
    components[name] = value && name === 'fractionalSecondDigits' ? Number(value) : value;
  }
  return components;
}

export function hourCycleOf(pattern: string): string | undefined {
  const letters = symbolsOf(pattern).map((symbol) => symbol[0]);
  return Object.keys(HOUR_LETTERS).find((cycle) => letters.includes(HOUR_LETTERS[cycle]));
}

const rememberGenerator = memo<Handle>();

export const generatorFor = (locale: string): Handle =>
  rememberGenerator(locale, () => icuDate.openGenerator(locale));

/** The generator may choose the locale's own way to count hours, so the wanted one is put back. */
export function bestPattern(locale: string, skeleton: string, hourCycle?: string): string {
  // Given `j`, the generator would put its own AM or PM in place of a day period.
  if (skeleton.includes('B')) hourCycle ??= hourCycleOf(bestPattern(locale, 'j'));
  if (!hourCycle) return icuDate.bestPattern(generatorFor(locale), skeleton);
  const letter = HOUR_LETTERS[hourCycle];
  return icuDate
    .bestPattern(generatorFor(locale), skeleton.replace(/[jhHkK]/g, letter))
    .split("'")
    .map((stretch, index) => (index % 2 ? stretch : stretch.replace(/[hHkK]/g, letter)))
    .join("'");
}

/**
 * Programs ask for en-CA to get 2024-03-05. The data of ICU 72, alone among its neighbours, has the
 * American order there.
 */
export function fixCanadianPattern(base: string, pattern: string): string {
  if (base !== 'en-CA') return pattern;
  return pattern
    .replace(/M+\/d+\/(y+)/, '$1-MM-dd')
    .replace(/M+\/(y+)/, '$1-MM')
    .replace(/M+\/d+/, 'MM-dd');
}
