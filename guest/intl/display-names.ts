import { generatorFor } from './date-patterns.ts';
import { icuDate, icuLocale, type Handle } from './icu.ts';
import { Options, WIDTHS, withoutUndefined, type Resolved } from './options.ts';
import { icuSpelling, resolveLocale } from './resolve.ts';
import { baseName, formatTag, KEYWORD_VALUE, parseTag, REGION, SCRIPT } from './tags.ts';

const FIELD =
  /^(?:era|year|quarter|month|weekOfYear|weekday|day|dayPeriod|hour|minute|second|timeZoneName)$/;

/** For each type, the canonical form of a code; false if it is malformed. */
const CODES: Record<string, (code: string) => string | false> = {
  language: (code) => baseName(parseTag(code)) === code && formatTag(parseTag(code)),
  region: (code) => REGION.test(code) && code.toUpperCase(),
  script: (code) => SCRIPT.test(code) && code[0].toUpperCase() + code.slice(1).toLowerCase(),
  currency: (code) => /^[a-z]{3}$/i.test(code) && code.toUpperCase(),
  calendar: (code) => KEYWORD_VALUE.test(code) && code.toLowerCase(),
  dateTimeField: (code) => FIELD.test(code) && code,
};

export class DisplayNames {
  readonly #resolved: Record<'locale' | 'style' | 'type' | 'fallback', string> & Resolved;
  readonly #handle: Handle;

  constructor(locales: unknown, given: unknown) {
    const options = new Options('DisplayNames', given);
    const { locale } = resolveLocale(locales, options);
    const style = options.pick('style', WIDTHS);
    const type = options.choice('type', Object.keys(CODES));
    if (!type) throw new TypeError('Intl.DisplayNames needs the option type');
    const fallback = options.pick('fallback', ['code', 'none']);
    const display = options.pick('languageDisplay', ['dialect', 'standard']);
    const languageDisplay = type === 'language' ? display : undefined;
    this.#resolved = { locale, style, type, fallback, languageDisplay };
    this.#handle = icuLocale.openDisplayNames(locale, style === 'long', display === 'dialect');
  }

  of(given: unknown): string | undefined {
    const { type, fallback } = this.#resolved;
    const code = CODES[type](`${given}`);
    if (!code) throw new RangeError(`Invalid ${type} code: ${given}`);
    return this.#name(code) || (fallback === 'code' ? code : undefined);
  }

  resolvedOptions(): Resolved {
    return withoutUndefined(this.#resolved);
  }

  #name(code: string): string {
    const { locale, style, type } = this.#resolved;
    if (type === 'dateTimeField') return icuDate.fieldName(generatorFor(locale), code, style);
    const name = icuLocale.displayName(this.#handle, type, icuSpelling(code));
    return type === 'currency' && name === code ? '' : name;
  }
}
