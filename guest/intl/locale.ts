import { icuLocale } from './icu.ts';
import { Options } from './options.ts';
import { namedOption } from './resolve.ts';
import { baseName, formatTag, LANGUAGE, localeTags, parseTag, REGION, SCRIPT } from './tags.ts';
import type { Tag } from './tags.ts';

const SUBTAGS = [
  ['language', LANGUAGE],
  ['script', SCRIPT],
  ['region', REGION],
] as const;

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
    fw: options.choice('firstDayOfWeek', ['mon', 'tue', 'wed', 'thu', 'fri', 'sat', 'sun']),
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

  get hourCycle(): string | undefined {
    return this.#tag.keywords.hc;
  }

  get numberingSystem(): string | undefined {
    return this.#tag.keywords.nu;
  }

  get numeric(): boolean {
    return this.#tag.keywords.kn === '';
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
