// Chooses a formatter's locale and keyword values from those that were asked for.
import { icuLocale } from './icu.ts';
import { memo } from './memo.ts';
import { Options } from './options.ts';
import { regional } from './regional.unit.ts';
import { baseName, canonicalLocales, KEYWORD_VALUE, parseTag, withKeywords } from './tags.ts';

/** Where ICU's name for a calendar or collation is not that of language tags. */
const TAG_SPELLINGS: Record<string, string | undefined> = {
  gregorian: 'gregory',
  'ethiopic-amete-alem': 'ethioaa',
  phonebook: 'phonebk',
  traditional: 'trad',
  dictionary: 'dict',
  gb2312han: 'gb2312',
};

export const icuSpelling = (name: string): string =>
  Object.keys(TAG_SPELLINGS).find((key) => TAG_SPELLINGS[key] === name) ?? name;

export const listValues = (kind: string, locale = 'und'): string[] =>
  icuLocale
    .listValues(kind, locale)
    .filter((name) => name !== 'standard' && name !== 'search')
    .map((name) => TAG_SPELLINGS[name] ?? name);

/** A setting that a tag's `-u-` extension can make, and an option override. */
export interface Keyword {
  key: string;
  option?: string;
  supports(value: string, locale: string): boolean;
}

export const isNumberingSystem = (name: string): boolean =>
  icuLocale.numberingSystem(`und-u-nu-${name}`) === name;

/** An option that names something in the locale data, such as a calendar. */
export function namedOption(options: Options, name: string): string | undefined {
  const value = options.text(name);
  if (value === undefined || KEYWORD_VALUE.test(value)) return value?.toLowerCase();
  throw new RangeError(`Invalid ${name} : ${value}`);
}

export function numberingKeyword(options: Options): Keyword {
  const option = namedOption(options, 'numberingSystem');
  if (option !== undefined && !isNumberingSystem(option)) {
    throw options.outOfRange('numberingSystem', option);
  }
  return { key: 'nu', option, supports: isNumberingSystem };
}

/** The longest start of the tag for which there is data. */
function bestAvailable(base: string, forCollation: boolean): string | undefined {
  for (const subtags = base.split('-'); subtags.length > 0; subtags.pop()) {
    const candidate = subtags.join('-');
    if (icuLocale.hasLocale(candidate, forCollation)) return candidate;
    // The collation of zh-TW is listed only as zh-Hant-TW.
    const spelt = subtags.length === 2 && icuLocale.rewriteTag(candidate, 'maximize');
    if (spelt && forCollation && icuLocale.hasLocale(spelt, true)) return candidate;
  }
  return undefined;
}

interface Match {
  base: string;
  keywords: Record<string, string | undefined>;
}

function findMatch(locales: unknown, forCollation: boolean): Match | undefined {
  for (const text of canonicalLocales(locales)) {
    const tag = parseTag(text);
    const base = bestAvailable(baseName(tag), forCollation);
    if (base) return { base, keywords: tag.keywords };
  }
  return undefined;
}

const rememberMatch = memo<Match>();

function match(locales: unknown = regional.locale, forCollation: boolean): Match {
  // The usual case needs neither the tag's parser nor the list of locales.
  if (locales === 'en-US') return { base: locales, keywords: {} };
  const find = (): Match =>
    findMatch(locales, forCollation) ??
    (locales === regional.locale ? withoutData(forCollation) : match(undefined, forCollation));
  return typeof locales === 'string' ? rememberMatch(`${forCollation} ${locales}`, find) : find();
}

/** Many locales have no collation of their own. One that has no data at all is a mistake. */
function withoutData(forCollation: boolean): Match {
  if (forCollation) return match(undefined, false);
  throw new RangeError(`The sandbox's locale setting, ${regional.locale}, is not a known locale`);
}

export interface ResolvedLocale {
  /** For `resolvedOptions`: with those of the requested keywords that hold. */
  locale: string;
  base: string;
  values: Record<string, string | undefined>;
  /** For ICU: with all the values. */
  full: string;
}

export function resolveLocale(
  locales: unknown,
  options: Options,
  keywords: Keyword[] = [],
  forCollation = false,
): ResolvedLocale {
  const { base, keywords: requested } = match(locales, forCollation);
  options.choice('localeMatcher', ['lookup', 'best fit']);
  const kept: Match['keywords'] = {};
  const values: Match['keywords'] = {};
  for (const { key, option, supports } of keywords) {
    const asked = requested[key] === '' ? 'true' : requested[key];
    const inTag = asked !== undefined && supports(asked, base) ? asked : undefined;
    values[key] = option !== undefined && supports(option, base) ? option : inTag;
    if (values[key] === inTag) kept[key] = inTag;
  }
  return { locale: withKeywords(base, kept), base, values, full: withKeywords(base, values) };
}

export function supportedLocales(locales: unknown, given: unknown, forCollation = false): string[] {
  new Options('supportedLocalesOf', given).choice('localeMatcher', ['lookup', 'best fit']);
  return canonicalLocales(locales).filter((tag) =>
    bestAvailable(baseName(parseTag(tag)), forCollation),
  );
}
