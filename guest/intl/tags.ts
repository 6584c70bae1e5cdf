// Language tags: their syntax, their canonical form and their parts.
import { icuLocale } from './icu.ts';

export interface Tag {
  language: string;
  script?: string;
  region?: string;
  /** Each with its leading hyphen, as are the other extensions. */
  variants: string;
  /** Those of the `-u-` extension. A keyword without a value has ''. */
  keywords: Record<string, string | undefined>;
  otherExtensions: string;
}

export const LANGUAGE = /^(?:[a-z]{2,3}|[a-z]{5,8})$/i;
export const SCRIPT = /^[a-z]{4}$/i;
export const REGION = /^(?:[a-z]{2}|\d{3})$/i;
export const KEYWORD_VALUE = /^[a-z\d]{3,8}(?:-[a-z\d]{3,8})*$/i;

const TAG =
  /^([a-z]{2,3}|[a-z]{5,8})(?:-([a-z]{4}))?(?:-([a-z]{2}|\d{3}))?((?:-(?:[a-z\d]{5,8}|\d[a-z\d]{3}))*)((?:-[a-wyz\d](?:-[a-z\d]{2,8})+)*)(-x(?:-[a-z\d]{1,8})+)?$/i;

export function parseTag(text: string): Tag {
  const match = TAG.exec(text);
  if (!match) throw new RangeError(`Invalid language tag: ${text}`);
  const [, language, script, region, variants, extensions, privateUse = ''] = match;
  const tag: Tag = { language, script, region, variants, keywords: {}, otherExtensions: '' };
  for (const extension of extensions.toLowerCase().match(/-\w(?:-\w{2,8})+/g) ?? []) {
    if (extension[1] !== 'u') {
      tag.otherExtensions += extension;
      continue;
    }
    for (const [, key, value] of extension.matchAll(/-(\w\w)\b((?:-\w{3,8})*)/g)) {
      tag.keywords[key] ??= value === '-true' ? '' : value.slice(1);
    }
  }
  tag.otherExtensions += privateUse;
  return tag;
}

export const baseName = ({ language, script, region, variants }: Tag): string =>
  [language, script, region].filter(Boolean).join('-') + variants;

export function withKeywords(base: string, keywords: Tag['keywords']): string {
  let extension = '';
  for (const key of Object.keys(keywords).sort()) {
    const value = keywords[key];
    if (value !== undefined)
      extension += value && value !== 'true' ? `-${key}-${value}` : `-${key}`;
  }
  return extension ? `${base}-u${extension}` : base;
}

/** Replaces withdrawn codes, such as `iw` by `he`, which ICU's C functions leave alone. */
function replaceOldCodes(tag: Tag): void {
  const language = icuLocale.replacement('language', tag.language.toLowerCase());
  if (language) {
    const current = parseTag(language.replaceAll('_', '-'));
    tag.language = current.language;
    tag.script ??= current.script;
    tag.region ??= current.region;
  }
  const regions = tag.region && icuLocale.replacement('territory', tag.region.toUpperCase());
  if (regions) tag.region = regions.split(' ')[0];
}

export function formatTag(tag: Tag): string {
  replaceOldCodes(tag);
  const text = withKeywords(baseName(tag), tag.keywords) + tag.otherExtensions;
  return icuLocale.rewriteTag(text, 'normalize');
}

/** The tag of each Intl.Locale. */
export const localeTags = new WeakMap<object, string>();

export function canonicalLocales(locales: unknown): string[] {
  if (locales === undefined) return [];
  if (locales === null) throw new TypeError('Incorrect locale information provided');
  const single = typeof locales === 'string' || localeTags.has(locales as object);
  const tags = new Set<string>();
  Array.prototype.forEach.call(single ? [locales] : locales, (item: unknown) => {
    if (typeof item !== 'string' && Object(item) !== item) {
      throw new TypeError('Language ID should be string or object.');
    }
    tags.add(localeTags.get(item as object) ?? formatTag(parseTag(`${item}`)));
  });
  return [...tags];
}
