// All that the boot heap has of Intl: the global, and methods that load the unit when called.
import { defineLazyGlobals } from '../core/core.unit.ts';
import { defineMethods } from '../language/methods.ts';

type Unit = typeof import('./intl.unit.ts');

let loaded: Unit | undefined;
const intl = (): Unit => (loaded ??= loadUnit<Unit>('intl'));

const { toUpperCase, toLowerCase } = String.prototype;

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
  localeCompare(that: unknown, locales?: unknown, options?: unknown) {
    return (loaded ?? intl()).localeCompare(this, that, locales, options);
  },
  toLocaleUpperCase(locales?: unknown) {
    if (locales === undefined) return toUpperCase.call(this);
    return intl().changeCase(`${this}`, locales, true);
  },
  toLocaleLowerCase(locales?: unknown) {
    if (locales === undefined) return toLowerCase.call(this);
    return intl().changeCase(`${this}`, locales, false);
  },
});
