// Intl.DateTimeFormat, and the formats behind Date's toLocale… methods.
import {
  bestPattern,
  componentsOf,
  HOUR_LETTERS,
  hourCycleOf,
  fixCanadianPattern,
  readComponents,
  skeletonFor,
  type Components,
} from './date-patterns.ts';
import { icuDate, icuLocale, type Formatted, type Handle } from './icu.ts';
import { memoByOptions } from './memo.ts';
import { Options, withoutUndefined, type Resolved } from './options.ts';
import { Category, fieldsOf, toParts, type Part } from './parts.ts';
import { regional } from './regional.unit.ts';
import {
  listValues,
  namedOption,
  numberingKeyword,
  resolveLocale,
  type Keyword,
  type ResolvedLocale,
} from './resolve.ts';
import { withKeywords } from './tags.ts';
import { icuZone, resolveZone } from './time-zones.unit.ts';

const DATE = { year: 'numeric', month: 'numeric', day: 'numeric' };
const TIME = { hour: 'numeric', minute: 'numeric', second: 'numeric' };
const DATE_KEYS = ['weekday', ...Object.keys(DATE)];
const TIME_KEYS = ['dayPeriod', ...Object.keys(TIME), 'fractionalSecondDigits'];
const STYLES = ['full', 'long', 'medium', 'short'];
const LATEST_TIME = 8.64e15;

/** Unless one of `wanted` is given, `defaults` are added. */
interface Purpose {
  wanted: string[];
  defaults: Components;
  refused?: 'dateStyle' | 'timeStyle';
}

interface Plan {
  locale: ResolvedLocale;
  timeZone: string;
  styles: { dateStyle?: string; timeStyle?: string };
  format: Handle;
  interval?: Handle;
}

function calendarKeyword(options: Options): Keyword {
  const supports = (name: string): boolean => listValues('calendar').includes(name);
  const option = namedOption(options, 'calendar');
  if (option !== undefined && !supports(option)) throw options.outOfRange('calendar', option);
  return { key: 'ca', option, supports };
}

function chooseLocale(locales: unknown, options: Options): ResolvedLocale {
  const hour12 = options.flag('hour12');
  const option = options.choice('hourCycle', Object.keys(HOUR_LETTERS));
  const supports = (cycle: string): boolean => hour12 === undefined && cycle in HOUR_LETTERS;
  const keywords = [calendarKeyword(options), numberingKeyword(options)];
  const locale = resolveLocale(locales, options, [...keywords, { key: 'hc', option, supports }]);
  locale.full = withKeywords(locale.base, { ...locale.values, hc: undefined });
  if (hour12 !== undefined) {
    const twelve = locale.base.endsWith('-JP') ? 'h11' : 'h12';
    locale.values.hc = hour12 ? twelve : 'h23';
  }
  return locale;
}

function openStyled(locale: ResolvedLocale, zone: string, styles: Plan['styles']): Handle {
  const { base, full, values } = locale;
  const { dateStyle = 'none', timeStyle = 'none' } = styles;
  const format = icuDate.openStyled(full, zone, dateStyle, timeStyle);
  const usual = icuDate.patternOf(format);
  let pattern = usual;
  if (values.hc && styles.timeStyle && hourCycleOf(usual) !== values.hc) {
    pattern = bestPattern(full, icuDate.skeletonOf(usual).replace(/[abB]/g, ''), values.hc);
  }
  const fixed = fixCanadianPattern(base, pattern);
  if (fixed !== pattern) pattern = fixed.replace('yy', 'y');
  // The styled format is kept if possible: its pattern leaves out details such as Hebrew numerals.
  return pattern === usual ? format : icuDate.openFormat(full, zone, pattern, false);
}

function makePlan(locales: unknown, given: unknown, purpose: Purpose): Plan {
  const options = new Options('DateTimeFormat', given);
  const locale = chooseLocale(locales, options);
  const timeZone = resolveZone(options.text('timeZone') ?? regional.timeZone);
  const components = readComponents(options);
  options.choice('formatMatcher', ['basic', 'best fit']);
  const styles = {
    dateStyle: options.choice('dateStyle', STYLES),
    timeStyle: options.choice('timeStyle', STYLES),
  };

  if (styles.dateStyle || styles.timeStyle) {
    const [component] = Object.keys(components);
    const style = styles.dateStyle ? 'dateStyle' : 'timeStyle';
    if (component) throw new TypeError(`Can't set option ${component} when ${style} is used`);
    if (purpose.refused && styles[purpose.refused]) {
      throw new TypeError(`Invalid option : ${purpose.refused}`);
    }
    return { locale, timeZone, styles, format: openStyled(locale, icuZone(timeZone), styles) };
  }
  if (!purpose.wanted.some((key) => components[key])) Object.assign(components, purpose.defaults);
  const best = bestPattern(locale.full, skeletonFor(components), locale.values.hc);
  const pattern = fixCanadianPattern(locale.base, best);
  const format = icuDate.openFormat(locale.full, icuZone(timeZone), pattern, false);
  return { locale, timeZone, styles, format };
}

const plannerFor = (purpose: Purpose): ((locales: unknown, options: unknown) => Plan) =>
  memoByOptions((locales, options) => makePlan(locales, options, purpose));

const planners = {
  any: plannerFor({ wanted: [...DATE_KEYS, ...TIME_KEYS], defaults: DATE }),
  both: plannerFor({ wanted: [...DATE_KEYS, ...TIME_KEYS], defaults: { ...DATE, ...TIME } }),
  date: plannerFor({ wanted: DATE_KEYS, defaults: DATE, refused: 'timeStyle' }),
  time: plannerFor({ wanted: TIME_KEYS, defaults: TIME, refused: 'dateStyle' }),
};

function toTime(date: unknown): number {
  const time = date === undefined ? Date.now() : +(date as number);
  if (!(Math.abs(time) <= LATEST_TIME)) throw new RangeError('Invalid time value');
  return Math.trunc(time);
}

/** Node keeps a plain space before AM and PM, where the locale data has a narrow one. */
const formatTime = (plan: Plan, time: number): string =>
  icuDate.formatDate(plan.format, time, false).replaceAll('\u202f', ' ');

export function formatDate(
  date: unknown,
  purpose: keyof typeof planners,
  locales: unknown,
  options: unknown,
): string {
  const time = Date.prototype.getTime.call(date);
  return Number.isNaN(time)
    ? 'Invalid Date'
    : formatTime(planners[purpose](locales, options), time);
}

/** The zone's name, as `Date.prototype.toString` ends in it. */
export function zoneNameAt(date: Date): string {
  const parts = new DateTimeFormat(undefined, { timeZoneName: 'long' }).formatToParts(date);
  return parts.find(({ type }) => type === 'timeZoneName')!.value;
}

/** The ids of UDateFormatField. */
const FIELD_IDS: Record<string, number[]> = {
  era: [0],
  year: [1, 20],
  month: [2, 26],
  day: [3],
  hour: [4, 5, 15, 16],
  minute: [6],
  second: [7],
  fractionalSecond: [8],
  weekday: [9, 19, 25],
  dayPeriod: [14, 35, 36],
  timeZoneName: [17, 24, 31],
  yearName: [30],
  relatedYear: [34],
};

const partType = (id: number): string =>
  Object.keys(FIELD_IDS).find((type) => FIELD_IDS[type].includes(id)) ?? 'unknown';

export class DateTimeFormat {
  readonly #plan: Plan;
  #format?: (date?: unknown) => string;

  constructor(locales?: unknown, options?: unknown) {
    this.#plan = planners.any(locales, options);
  }

  get format(): (date?: unknown) => string {
    return (this.#format ??= (date) => formatTime(this.#plan, toTime(date)));
  }

  formatToParts(date?: unknown): Part[] {
    return toParts(this.#fields(date), Category.Date, partType);
  }

  formatRange(start: unknown, end: unknown): string {
    return this.#range(start, end)?.[0] ?? this.format(start);
  }

  formatRangeToParts(start: unknown, end: unknown): Part[] {
    return toParts(this.#range(start, end) ?? this.#fields(start), Category.Date, partType, true);
  }

  resolvedOptions(): Resolved {
    const { locale, timeZone, styles, format } = this.#plan;
    const pattern = icuDate.patternOf(format);
    const hourCycle = hourCycleOf(pattern);
    return withoutUndefined({
      locale: locale.locale,
      calendar: locale.values.ca ?? listValues('calendar', locale.base)[0],
      numberingSystem: icuLocale.numberingSystem(locale.full),
      timeZone,
      hourCycle,
      hour12: hourCycle && (hourCycle === 'h11' || hourCycle === 'h12'),
      ...(styles.dateStyle || styles.timeStyle ? styles : componentsOf(pattern)),
    });
  }

  #fields(date: unknown): Formatted {
    return icuDate.formatDate(this.#plan.format, toTime(date), true);
  }

  /** Undefined if the two ends would read the same. */
  #range(start: unknown, end: unknown): Formatted | undefined {
    if (start === undefined || end === undefined) {
      throw new TypeError('startDate and endDate are required');
    }
    const plan = this.#plan;
    if (!plan.interval) {
      const pattern = icuDate.patternOf(plan.format);
      const { base, values } = plan.locale;
      const locale = withKeywords(base, { ...values, hc: hourCycleOf(pattern) });
      const skeleton = icuDate.skeletonOf(pattern);
      plan.interval = icuDate.openFormat(locale, icuZone(plan.timeZone), skeleton, true);
    }
    const range = icuDate.formatInterval(plan.interval, plan.format, toTime(start), toTime(end));
    return fieldsOf(range).some((field) => field.category >= Category.Span) ? range : undefined;
  }
}
