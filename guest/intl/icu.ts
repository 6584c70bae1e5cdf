// The types of src/worker/natives/intl_*.c. A locale is always a language tag.

/** An ICU object, which only the natives can use. */
export type Handle = object;

/** The text, then four numbers for each field: its category, id, start and end. */
export type Formatted = [string, ...number[]];

interface LocaleNatives {
  start(): void;
  rewriteTag(tag: string, way: 'normalize' | 'maximize' | 'minimize'): string;
  replacement(kind: 'language' | 'territory', code: string): string | undefined;
  hasLocale(locale: string, forCollation: boolean): boolean;
  listValues(kind: string, locale: string): string[];
  /** The first day of the week and then the days of the weekend, with 1 for Monday. */
  weekDays(locale: string): number[];
  isRightToLeft(locale: string): boolean;
  numberingSystem(locale: string): string | undefined;
  openDisplayNames(locale: string, long: boolean, dialect: boolean): Handle;
  displayName(names: Handle, type: string, code: string): string;
}

interface NumberNatives {
  openNumber(locale: string, skeleton: string, forRanges: boolean): Handle;
  formatNumber(format: Handle, value: number | string, fields: false): string;
  formatNumber(format: Handle, value: number | string, fields: true): Formatted;
  formatRange(format: Handle, start: string, end: string): Formatted;
  currencyDigits(code: string): number;
  openPlurals(locale: string, ordinal: boolean): Handle;
  pluralCategories(rules: Handle): string[];
  selectPlural(rules: Handle, format: Handle, value: number): string;
  selectPluralRange(rules: Handle, format: Handle, start: string, end: string): string;
  openRelative(locale: string, style: string): Handle;
  formatRelative(format: Handle, amount: number, unit: string, numeric: boolean): Formatted;
}

interface DateNatives {
  canonicalZone(name: string): string | undefined;
  openGenerator(locale: string): Handle;
  bestPattern(generator: Handle, skeleton: string): string;
  fieldName(generator: Handle, field: string, width: string): string;
  skeletonOf(pattern: string): string;
  openStyled(locale: string, zone: string, dateStyle: string, timeStyle: string): Handle;
  openFormat(locale: string, zone: string, pattern: string, forIntervals: boolean): Handle;
  patternOf(format: Handle): string;
  formatDate(format: Handle, time: number, fields: false): string;
  formatDate(format: Handle, time: number, fields: true): Formatted;
  formatInterval(interval: Handle, plain: Handle, start: number, end: number): Formatted;
}

interface TextNatives {
  openCollator(locale: string): Handle;
  collatorTraits(collator: Handle): { caseFirst: string; ignorePunctuation: boolean };
  compare(collator: Handle, left: unknown, right: unknown): number;
  /** A String.prototype.localeCompare that leaves to `general` what the default collator cannot do. */
  wrapLocaleCompare(general: (...args: never[]) => number): unknown;
  setDefaultCollator(collator: Handle): void;
  changeCase(locale: string, text: string, upper: boolean): string;
  openList(locale: string, type: string, style: string): Handle;
  formatList(format: Handle, joined: string, lengths: Int32Array): Formatted;
  openSegmenter(locale: string, granularity: string): Handle;
  segment(segmenter: Handle, text: string): number[];
}

export const icuLocale = loadNatives<LocaleNatives>('intl-locale');
export const icuNumber = loadNatives<NumberNatives>('intl-number');
export const icuDate = loadNatives<DateNatives>('intl-date');
export const icuText = loadNatives<TextNatives>('intl-text');

icuLocale.start();
