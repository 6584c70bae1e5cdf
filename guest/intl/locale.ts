import { bestPattern, hourCycleOf } from './date-patterns.ts';
import { icuLocale } from './icu.ts';
import { Options } from './options.ts';
import { listValues, namedOption } from './resolve.ts';
import { baseName, formatTag, LANGUAGE, localeTags, parseTag, REGION, SCRIPT } from './tags.ts';
import type { Tag } from './tags.ts';

const SUBTAGS = [
  ['language', LANGUAGE],
  ['script', SCRIPT],
  ['region', REGION],
] as const;

const WEEKDAYS = ['sun', 'mon', 'tue', 'wed', 'thu', 'fri', 'sat', 'sun'];

/** A day's name, or its number. */
function readFirstDay(options: Options): string | undefined {
  const given = options.text('firstDayOfWeek') ?? '';
  return /^[0-7]$/.test(given) ? WEEKDAYS[+given] : namedOption(options, 'firstDayOfWeek');
}

function applyOptions(tag: Tag, options: Options): void {
  for (const [name, syntax] of SUBTAGS) {
    const value = options.text(name);
    if (value === undefined) continue;
    if (!syntax.test(value)) throw options.outOfRange(name, value);
    tag[name] = value;
  }
  options.choice('variants', []);
  const keywords = {
    ca: namedOption(options, 'calendar'),
    co: namedOption(options, 'collation'),
    fw: readFirstDay(options),
    hc: options.choice('hourCycle', ['h11', 'h12', 'h23', 'h24']),
    kf: options.choice('caseFirst', ['upper', 'lower', 'false']),
    kn: options.flag('numeric')?.toString(),
    nu: namedOption(options, 'numberingSystem'),
  };
  for (const [key, value] of Object.entries(keywords))
    tag.keywords[key] = value ?? tag.keywords[key];
}

export class Locale {
  readonly #text: string;
  readonly #tag: Tag;

  constructor(given: unknown, options?: unknown) {
    if (typeof given !== 'string' && Object(given) !== given) {
      throw new TypeError('First argument to Intl.Locale constructor must be a string or a Locale');
    }
    const tag = parseTag(`${given}`);
    applyOptions(tag, new Options('Locale', options));
    this.#text = formatTag(tag);
    this.#tag = parseTag(this.#text);
    localeTags.set(this, this.#text);
  }

  get baseName(): string {
    return baseName(this.#tag);
  }

  get language(): string {
    return this.#tag.language;
  }

  get script(): string | undefined {
    return this.#tag.script;
  }

  get region(): string | undefined {
    return this.#tag.region;
  }

  get calendar(): string | undefined {
    return this.#tag.keywords.ca;
  }

  get caseFirst(): string | undefined {
    return this.#tag.keywords.kf;
  }

  get collation(): string | undefined {
    return this.#tag.keywords.co;
  }

  get firstDayOfWeek(): string | undefined {
    return this.#tag.keywords.fw;
  }

  get hourCycle(): string | undefined {
    return this.#tag.keywords.hc;
  }

  get numberingSystem(): string | undefined {
    return this.#tag.keywords.nu;
  }

  get numeric(): boolean {
    return this.#tag.keywords.kn === '';
  }

  getCalendars(): string[] {
    return this.calendar ? [this.calendar] : listValues('calendar', this.#text);
  }

  getCollations(): string[] {
    return this.collation ? [this.collation] : listValues('collation', this.#text).sort();
  }

  getHourCycles(): (string | undefined)[] {
    return [this.hourCycle ?? hourCycleOf(bestPattern(this.#text, 'j'))];
  }

  getNumberingSystems(): (string | undefined)[] {
    return [this.numberingSystem ?? icuLocale.numberingSystem(this.#text)];
  }

  getTimeZones(): string[] | undefined {
    return this.region ? listValues('timeZone', `und-${this.region}`).sort() : undefined;
  }

  getTextInfo(): object {
    return { direction: icuLocale.isRightToLeft(this.#text) ? 'rtl' : 'ltr' };
  }

  getWeekInfo(): object {
    const [usual, ...weekend] = icuLocale.weekDays(this.#text);
    const chosen = WEEKDAYS.lastIndexOf(this.firstDayOfWeek ?? '');
    return { firstDay: chosen > 0 ? chosen : usual, weekend };
  }

  maximize(): Locale {
    return new Locale(icuLocale.rewriteTag(this.#text, 'maximize'));
  }

  minimize(): Locale {
    return new Locale(icuLocale.rewriteTag(this.#text, 'minimize'));
  }

  toString(): string {
    return this.#text;
  }
}

// Node also has each of these as a getter, which was the proposal's first form.
for (const name of [
  'Calendars',
  'Collations',
  'HourCycles',
  'NumberingSystems',
  'TextInfo',
  'TimeZones',
  'WeekInfo',
] as const) {
  const key = name[0].toLowerCase() + name.slice(1);
  Object.defineProperty(Locale.prototype, key, {
    get: Locale.prototype[`get${name}`],
    configurable: true,
  });
}
