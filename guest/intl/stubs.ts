// All that the boot heap has of Intl: the global, and methods that load the unit when called.
import { defineHidden, defineLazyGlobals } from '../core/core.unit.ts';

type Unit = typeof import('./intl.unit.ts');

let loaded: Unit | undefined;
const intl = (): Unit => (loaded ??= loadUnit<Unit>('intl'));

const { toUpperCase, toLowerCase } = String.prototype;

function install(target: object, methods: Record<string, unknown>): void {
  for (const name in methods) defineHidden(target, name, methods[name]);
}

defineLazyGlobals('intl', ['Intl']);

for (const { prototype } of [Number, BigInt]) {
  const valueOf: () => unknown = prototype.valueOf;
  install(prototype, {
    toLocaleString(locales?: unknown, options?: unknown) {
      return intl().formatNumber(valueOf.call(this), locales, options);
    },
  });
}

for (const prototype of [Array.prototype, Object.getPrototypeOf(Uint8Array.prototype)]) {
  install(prototype, {
    toLocaleString(this: unknown[], locales?: unknown, options?: unknown) {
      return intl().formatItems(this, locales, options);
    },
  });
}

install(Date.prototype, {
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

install(String.prototype, {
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
