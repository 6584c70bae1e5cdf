// Intl.Collator: the options become keywords of the locale that ICU is asked for.
import { icuText, type Handle } from './icu.ts';
import { memoByOptions } from './memo.ts';
import { Options, type Resolved } from './options.ts';
import { listValues, namedOption, resolveLocale, type Keyword } from './resolve.ts';
import { withKeywords } from './tags.ts';

const SENSITIVITIES: Record<string, Record<string, string>> = {
  variant: { ks: 'level3' },
  base: { ks: 'level1' },
  accent: { ks: 'level2' },
  case: { ks: 'level1', kc: 'true' },
};

const CASE_ORDERS = ['upper', 'lower', 'false'];

function keywordsOf(options: Options, usage: string): Keyword[] {
  const collation = namedOption(options, 'collation');
  if (collation && collation !== 'default' && !listValues('collation').includes(collation)) {
    throw options.outOfRange('collation', collation);
  }
  return [
    {
      key: 'co',
      option: collation,
      supports: (name, locale) =>
        usage === 'sort' && listValues('collation', locale).includes(name),
    },
    {
      key: 'kn',
      option: options.flag('numeric')?.toString(),
      supports: (value) => value === 'true' || value === 'false',
    },
    {
      key: 'kf',
      option: options.choice('caseFirst', CASE_ORDERS),
      supports: (value) => CASE_ORDERS.includes(value),
    },
  ];
}

interface Plan {
  resolved: Resolved;
  handle: Handle;
}

const planFor = memoByOptions((locales, given): Plan => {
  const options = new Options('Collator', given);
  const usage = options.pick('usage', ['sort', 'search']);
  const { locale, base, values } = resolveLocale(
    locales,
    options,
    keywordsOf(options, usage),
    true,
  );
  const sensitivity = options.pick('sensitivity', Object.keys(SENSITIVITIES));
  const ignore = options.flag('ignorePunctuation');

  const keywords = { ...values, ...SENSITIVITIES[sensitivity] };
  if (usage === 'search') keywords.co = usage;
  if (ignore !== undefined) keywords.ka = ignore ? 'shifted' : 'noignore';
  const handle = icuText.openCollator(withKeywords(base, keywords));
  const { ignorePunctuation, caseFirst } = icuText.collatorTraits(handle);
  const collation = values.co ?? 'default';
  const numeric = values.kn === 'true';
  return {
    resolved: { locale, usage, sensitivity, ignorePunctuation, collation, numeric, caseFirst },
    handle,
  };
});

const { compare } = icuText;

export function localeCompare(a: unknown, b: unknown, locales: unknown, options: unknown): number {
  if (a === undefined || a === null) {
    throw new TypeError('String.prototype.localeCompare called on null or undefined');
  }
  const { handle } = planFor(locales, options);
  if (locales === undefined && options === undefined) icuText.setDefaultCollator(handle);
  return compare(handle, a, b);
}

export class Collator {
  readonly #plan: Plan;
  #compare?: (a: unknown, b: unknown) => number;

  constructor(locales?: unknown, options?: unknown) {
    this.#plan = planFor(locales, options);
  }

  get compare(): (a: unknown, b: unknown) => number {
    return (this.#compare ??= compare.bind(undefined, this.#plan.handle));
  }

  resolvedOptions(): Resolved {
    return { ...this.#plan.resolved };
  }
}
