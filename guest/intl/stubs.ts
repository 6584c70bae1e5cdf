// All that the boot heap has of Intl: the global, and methods that load the unit when called.
import { defineLazyGlobals } from '../core/core.unit.ts';
import { defineMethods } from '../language/methods.ts';

type Unit = typeof import('./intl.unit.ts');
type IcuText = typeof import('./icu.ts').icuText;

let loaded: Unit | undefined;
const intl = (): Unit => (loaded ??= loadUnit<Unit>('intl'));

const { toUpperCase, toLowerCase } = String.prototype;
const { toString, toTimeString } = Date.prototype;

/** Whether the run has the default time zone and locale, for which some answers need no ICU. */
function isDefault(): boolean {
  const { regional } = loadUnit<typeof import('./regional.unit.ts')>('regional');
  return regional.timeZone === 'UTC' && regional.locale === 'en-US';
}

/** The engine leaves out the name of the zone. */
function withZoneName(date: Date, text: string): string {
  if (text === 'Invalid Date') return text;
  return `${text} (${isDefault() ? 'Coordinated Universal Time' : intl().zoneNameAt(date)})`;
}

defineLazyGlobals('intl', ['Intl']);

for (const { prototype } of [Number, BigInt]) {
  const valueOf: () => unknown = prototype.valueOf;
  defineMethods(prototype, {
    toLocaleString(locales?: unknown, options?: unknown) {
      return intl().formatNumber(valueOf.call(this), locales, options);
    },
  });
}

for (const prototype of [Array.prototype, Object.getPrototypeOf(Uint8Array.prototype)]) {
  defineMethods(prototype, {
    toLocaleString(this: unknown[], locales?: unknown, options?: unknown) {
      return intl().formatItems(this, locales, options);
    },
  });
}

defineMethods(Date.prototype, {
  toString(this: Date) {
    return withZoneName(this, toString.call(this));
  },
  toTimeString(this: Date) {
    return withZoneName(this, toTimeString.call(this));
  },
  toLocaleString(locales?: unknown, options?: unknown) {
    return intl().formatDate(this, 'both', locales, options);
  },
  toLocaleDateString(locales?: unknown, options?: unknown) {
    return intl().formatDate(this, 'date', locales, options);
  },
  toLocaleTimeString(locales?: unknown, options?: unknown) {
    return intl().formatDate(this, 'time', locales, options);
  },
});

defineMethods(String.prototype, {
  localeCompare: loadNatives<IcuText>('intl-text').wrapLocaleCompare(function (
    this: unknown,
    that: unknown,
    locales?: unknown,
    options?: unknown,
  ) {
    return intl().localeCompare(this, that, locales, options);
  }),
  toLocaleUpperCase(locales?: unknown) {
    if (locales === undefined && isDefault()) return toUpperCase.call(this);
    return intl().changeCase(`${this}`, locales, true);
  },
  toLocaleLowerCase(locales?: unknown) {
    if (locales === undefined && isDefault()) return toLowerCase.call(this);
    return intl().changeCase(`${this}`, locales, false);
  },
});
